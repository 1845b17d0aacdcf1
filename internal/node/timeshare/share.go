// Package timeshare lets a goroutine that computes for long share a core with those that serve clients.
//
// runtime.Gosched is not enough: Go looks for requests only when it has nothing to run, or every 10 ms.
// So the goroutine ends each turn by waiting for a pipe of its own, which only that look can find ready.
package timeshare

import (
	"cmp"
	"os"
	"runtime"
	"time"
)

// A turn is what a request may have to wait. Go itself preempts at maxTurn.
const minTurn, maxTurn = 500 * time.Microsecond, 10 * time.Millisecond

// Share belongs to one goroutine, which must close it.
type Share struct {
	in, out  *os.File
	turnEnds time.Time
	lastWait time.Duration
}

// New starts the first turn.
func New() *Share {
	in, out, _ := os.Pipe() // With no descriptor to spare, the work must still be done.
	return &Share{in: in, out: out, turnEnds: time.Now().Add(minTurn)}
}

// Yield lets waiting requests be served if the turn is over.
func (s *Share) Yield() {
	ended := time.Now()
	if ended.Before(s.turnEnds) {
		return
	}
	if s.awaitPoll() != nil {
		runtime.Gosched()
	}
	now := time.Now()
	wait := now.Sub(ended)
	s.turnEnds, s.lastWait = now.Add(turnAfter(s.lastWait, wait)), wait
}

// turnAfter gives the work half of a busy core. One long wait is more likely the kernel's doing than the clients'.
func turnAfter(earlierWait, lastWait time.Duration) time.Duration {
	return min(max(min(earlierWait, lastWait), minTurn), maxTurn)
}

func (s *Share) awaitPoll() error {
	raw, err := s.in.SyscallConn()
	if err != nil {
		return err
	}
	var token [1]byte
	sent := 0
	// An ordinary Read would find the token without waiting.
	waitErr := raw.Read(func(uintptr) (done bool) {
		if sent > 0 {
			return true
		}
		sent, err = s.out.Write(token[:])
		return err != nil
	})
	if sent > 0 {
		_, err = s.in.Read(token[:])
	}
	return cmp.Or(waitErr, err)
}

// Close frees the pipe.
func (s *Share) Close() { _, _ = s.in.Close(), s.out.Close() }
