package testbed

import (
	"testing"
	"time"
)

// Patience bounds every wait. It is long because only a failing test uses it up.
const Patience = 45 * time.Second

const pollInterval = 10 * time.Millisecond

// Eventually waits until done returns true, and fails the test after Patience.
// what completes the phrase "waiting for".
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !poll(Patience, done) {
		t.Fatalf("gave up after %v waiting for %s", Patience, what)
	}
}

// Retry waits until check returns nil. After Patience it fails the test with the
// last error, which should say what was seen instead.
func Retry(t testing.TB, check func() error) {
	t.Helper()
	var err error
	if !poll(Patience, func() bool { err = check(); return err == nil }) {
		t.Fatalf("gave up after %v: %v", Patience, err)
	}
}

func poll(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
