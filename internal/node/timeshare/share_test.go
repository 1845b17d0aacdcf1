package timeshare

import (
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

func TestARequestIsServedWithinAFewTurnsOnOneCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	requests, client, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	var served atomic.Int64
	done := make(chan struct{})
	go func() {
		defer close(done)
		for buffer := make([]byte, 1); ; served.Add(1) {
			if _, err := requests.Read(buffer); err != nil {
				return
			}
		}
	}()
	defer func() { _ = client.Close(); <-done; _ = requests.Close() }()
	share := New()
	defer share.Close()
	for sent := range int64(100) {
		if _, err := io.WriteString(client, "x"); err != nil {
			t.Fatal(err)
		}
		for turns := 0; served.Load() <= sent; turns++ {
			if turns == 20 {
				t.Fatalf("request %d waits after %d turns", sent, turns)
			}
			share.turnEnds = time.Time{}
			share.Yield()
		}
	}
}

func TestWorkGoesOnWithoutAPipe(t *testing.T) {
	var share Share
	defer share.Close()
	if share.Yield(); share.turnEnds.IsZero() {
		t.Fatal("no turn began")
	}
}

func TestATurnMatchesALastingWait(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range [][3]time.Duration{{0, 0, minTurn}, {0, 4 * ms, minTurn}, {3 * ms, 2 * ms, 2 * ms}, {time.Second, time.Second, maxTurn}} {
		if got := turnAfter(c[0], c[1]); got != c[2] {
			t.Errorf("waits of %v and %v give %v, want %v", c[0], c[1], got, c[2])
		}
	}
}
