package testbed

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Kind is a program in one role.
type Kind string

// The kinds of server that a test can start.
const (
	Redis            Kind = "redis"
	Valkey           Kind = "valkey"
	RedisSentinel    Kind = "redis-sentinel"
	ValkeySentinel   Kind = "valkey-sentinel"
	PicketSupervisor Kind = "picket-supervisor"
	PicketNode       Kind = "picket-node"
)

// command returns the command line that runs this kind on a config file.
func (k Kind) command(t testing.TB, file string) []string {
	t.Helper()
	switch k {
	case Redis, Valkey:
		return []string{Binary(t, string(k)+"-server"), file}
	case RedisSentinel:
		return append(Redis.command(t, file), "--sentinel")
	case ValkeySentinel:
		return append(Valkey.command(t, file), "--sentinel")
	case PicketSupervisor:
		return []string{Picket(t), "supervise", file}
	case PicketNode:
		return []string{Picket(t), "node", file}
	}
	t.Fatalf("unknown kind of server %q", k)
	return nil
}

func (k Kind) holdsData() bool { return k == Redis || k == Valkey || k == PicketNode }

// Binary finds a program on PATH. When it is absent the test is skipped, or
// fails under CI=true, where a skip would go unnoticed.
func Binary(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI must provide %s: %v", name, err)
	}
	if err != nil {
		t.Skipf("this test needs %s on PATH", name)
	}
	return path
}

var picketBinary = sync.OnceValues(buildPicket)

// Picket returns the path of the picket binary. It is built on first use, with
// the race detector if the test has it.
func Picket(t testing.TB) string {
	t.Helper()
	path, err := picketBinary()
	must(t, err)
	return path
}

func buildPicket() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := self + ".picket" // go test removes this directory when it is done.
	build := exec.Command("go", "build", fmt.Sprintf("-race=%t", raceDetector), "-buildvcs=false", "-ldflags=-w", "-o", path, "./cmd/picket")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build picket: %w\n%s", err, output)
	}
	return path, nil
}

// dependOnSources lists the source directories. go test notes what a test opens,
// and would otherwise reuse a cached pass after the binary's sources changed.
func dependOnSources(root string) error {
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
