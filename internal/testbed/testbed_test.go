package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"testing"
	"time"
)

func TestServerLifeCycle(t *testing.T) {
	for _, kind := range []Kind{Redis, Valkey} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			s := Start(t, kind, "requirepass secret")
			firstRun := s.Info("run_id")

			s.Freeze()
			Eventually(t, "a PING to go unanswered", func() bool {
				ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
				defer cancel()
				return s.Client().Ping(ctx).Err() != nil
			})
			s.Thaw()
			s.Do("PING")

			s.Restart()
			if secondRun := s.Info("run_id"); firstRun == "" || secondRun == "" || secondRun == firstRun {
				t.Errorf("run IDs around a restart are %q and %q", firstRun, secondRun)
			}
			if code := s.Terminate(); code != 0 {
				t.Errorf("exit code %d, want 0", code)
			}
		})
	}
}

func TestSentinelStarts(t *testing.T) {
	primary := Start(t, Redis)
	sentinel := Start(t, RedisSentinel, fmt.Sprintf("sentinel monitor g %s %d 1", Host, primary.Port))
	if got := sentinel.Info("sentinel_masters"); got != "1" {
		t.Errorf("sentinel_masters is %q, want 1", got)
	}
}

func TestProcessEndsWithItsTest(t *testing.T) {
	var p *Process
	t.Run("owner", func(t *testing.T) { p = Run(t, "sleep", "600") })
	if p.Running() {
		t.Error("the process outlived its test")
	}
}

func TestPortsAreNotShared(t *testing.T) {
	taken := map[int]bool{}
	for range 150 { // Enough that unlocked random choices would collide.
		port := Port(t)
		if taken[port] {
			t.Fatalf("port %d was handed out twice", port)
		}
		taken[port] = true
	}
}

func TestAPortInUseIsNoticed(t *testing.T) {
	port := Port(t)
	listener, err := net.Listen("tcp", Addr(port))
	must(t, err)
	defer func() { _ = listener.Close() }()
	if err := tryBind(port); !errors.Is(err, syscall.EADDRINUSE) {
		t.Fatalf("trying a port with a listener gives %v", err)
	}
}

func TestPollGivesUp(t *testing.T) {
	if poll(0, func() bool { return false }) {
		t.Error("a condition that never held was reported as met")
	}
}
