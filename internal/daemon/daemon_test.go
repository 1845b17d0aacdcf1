package daemon_test

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestServersDetachAndReportAFailedStart(t *testing.T) {
	for _, server := range []string{"supervise", "node"} {
		t.Run(server, func(t *testing.T) {
			port, dir := testbed.Port(t), t.TempDir()
			argv := []string{testbed.Picket(t), server, "--daemonize", "yes", "--bind", testbed.Host, "--port", strconv.Itoa(port), "--pidfile", "pid", "--dir"}
			if code := testbed.Run(t, append(argv, dir)...).Wait(); code != 0 {
				t.Fatalf("exit status %d", code)
			}
			defer stop(t, filepath.Join(dir, "pid"))
			conn, err := net.Dial("tcp", testbed.Addr(port))
			if err != nil {
				t.Fatalf("the starter returned before the server listened: %v", err)
			}
			_ = conn.Close()
			second := testbed.Run(t, append(argv, t.TempDir())...)
			if second.Wait() != 1 || !strings.Contains(second.Log(), "in use") || strings.Count(second.Log(), "picket:") != 1 {
				t.Errorf("a port in use gave %q", second.Log())
			}
		})
	}
}

func stop(t *testing.T, pidFile string) {
	text, _ := os.ReadFile(pidFile)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err == nil {
		err = syscall.Kill(pid, syscall.SIGTERM)
	}
	if err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "the server to remove its pid file", func() bool {
		_, err := os.Stat(pidFile)
		return err != nil
	})
}

func TestAPipedConfigIsNotMistakenForAnEmptyOne(t *testing.T) {
	p := testbed.Run(t, "sh", "-c", `echo daemonize yes | "$0" supervise /dev/stdin --bind 127.0.0.1 --port "$1"`, testbed.Picket(t), strconv.Itoa(testbed.Port(t)))
	if p.Wait() != 1 || !strings.Contains(p.Log(), "not a pipe") {
		t.Errorf("got %q", p.Log())
	}
}
