package e2e

import (
	"flag"
	"os"
	"testing"

	"github.com/redis/go-redis/v9/logging"

	"github.com/picket-ha/picket/internal/testbed"
)

var supervisorFlag = flag.String("supervisor", string(testbed.PicketSupervisor), "kind of supervisor to test, such as redis-sentinel")

func TestMain(m *testing.M) {
	logging.Disable() // Broken connections are the subject here, not news.
	os.Exit(m.Run())
}

func supervisorKind() testbed.Kind { return testbed.Kind(*supervisorFlag) }

func picketOnly(t testing.TB) {
	t.Helper()
	if supervisorKind() != testbed.PicketSupervisor {
		t.Skip("only Picket does this")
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
