package e2e

import (
	"flag"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9/logging"

	"github.com/picket-ha/picket/internal/testbed"
)

var supervisorFlag = flag.String("supervisor", string(testbed.PicketSupervisor), "kind of supervisor to test, such as redis-sentinel")

func TestMain(m *testing.M) {
	logging.Disable() // Broken connections are the subject here, not news.
	// The tests mostly wait, so more of them fit than there are cores. A -parallel flag still wins.
	if err := flag.Set("test.parallel", strconv.Itoa(3*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func supervisorKind() testbed.Kind { return testbed.Kind(*supervisorFlag) }

func picketOnly(t testing.TB) {
	t.Helper()
	if supervisorKind() != testbed.PicketSupervisor {
		t.Skip("only Picket does this")
	}
}

// overEachNode runs a test of what only Picket does, over every kind of data node.
func overEachNode(t *testing.T, test func(*testing.T, testbed.Kind)) {
	over(t, test, testbed.Redis, testbed.Valkey, testbed.PicketNode)
}

// overStockNodes leaves out Picket's node, which renames no commands, and whose ACLs and TLS are tested in durabletest.
func overStockNodes(t *testing.T, test func(*testing.T, testbed.Kind)) {
	over(t, test, testbed.Redis, testbed.Valkey)
}

func over(t *testing.T, test func(*testing.T, testbed.Kind), kinds ...testbed.Kind) {
	picketOnly(t)
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

func wantContains(t testing.TB, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%s lacks %q:\n%s", what, part, text)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}
