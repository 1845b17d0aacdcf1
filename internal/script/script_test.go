package script

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

type rig struct {
	*Runner
	t      *testing.T
	path   string
	events chan model.Event
	stop   func()
}

func start(t *testing.T, body string) *rig {
	r := &rig{t: t, path: filepath.Join(t.TempDir(), "my hook"), events: make(chan model.Event, maxCalls)}
	// A child forked now would hold the script open for writing, which keeps it from running.
	syscall.ForkLock.RLock()
	err := os.WriteFile(r.path, []byte("#!/bin/sh\n"+body+"\n"), 0o700)
	syscall.ForkLock.RUnlock()
	if err != nil {
		t.Fatal(err)
	}
	r.Runner = New(Options{Dir: t.TempDir(), Logger: zap.NewNop(), Report: func(event model.Event) { r.events <- event }})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
	t.Cleanup(r.stop)
	return r
}

func (r *rig) call(payload string) { r.Notify(r.path, model.Event{Name: "+sdown", Payload: payload}) }

// output waits until no call is left, and returns what the script wrote to "out".
func (r *rig) output() string {
	testbed.Eventually(r.t, "the calls to end", func() bool { return len(r.Pending()) == 0 })
	text, _ := os.ReadFile(filepath.Join(r.options.Dir, "out"))
	return string(text)
}

func (r *rig) expect(name, rest string) {
	r.t.Helper()
	testbed.Eventually(r.t, name, func() bool { return len(r.events) > 0 })
	if got := <-r.events; got.Name != name || got.Payload != r.path+" "+rest {
		r.t.Fatalf("got %+v, want %s with %s", got, name, rest)
	}
}

func TestArgumentsArriveAsTheyAre(t *testing.T) {
	t.Parallel()
	r := start(t, `printf '[%s]' "$@" >>out`)
	const text = "master $(echo a) `echo b`; * 'c' \"d\"\n"
	r.Notify(r.path, model.Event{Name: "+slave", Payload: "not notable"})
	r.Notify("", model.Event{Name: "+sdown", Payload: "no script"})
	r.call(text)
	want := "[+sdown][" + text + "]"
	for role, led := range map[string]bool{"leader": true, "observer": false} {
		r.output()
		r.Reconfigure(r.path, model.Switch{Group: "a b", Led: led, Old: model.Addr{Host: "::1", Port: 1}, New: model.Addr{Host: "b", Port: 2}})
		want += "[a b][" + role + "][start][::1][1][b][2]"
	}
	if got := r.output(); got != want || len(r.events) > 0 {
		t.Fatalf("got %q and %d events, want %q", got, len(r.events), want)
	}
}

func TestEndings(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]struct {
		runs    int
		payload string
	}{
		"exit 1": {10, "0 1"}, "exit 2": {1, "0 2"}, "exit 77": {1, "0 77"}, "kill -TERM $$": {10, "15 0"},
		`[ "$(cat out)" = xxx ] && exit 3; exit 1`: {3, "0 3"},
		`rm "$0"; exit 1`:                          {1, "0 2"},
	} {
		t.Run(body, func(t *testing.T) {
			t.Parallel()
			r := start(t, "printf x >>out; "+body)
			r.SetLimits(Limits{Runtime: time.Hour, RetryDelay: time.Microsecond})
			r.call("")
			r.expect("-script-error", want.payload)
			if runs := len(r.output()); runs != want.runs {
				t.Errorf("it ran %d times, want %d", runs, want.runs)
			}
		})
	}
}

func TestTheDelayDoubles(t *testing.T) {
	t.Parallel()
	r := New(Options{})
	r.enqueue("hook")
	for want := 30 * time.Second; want <= 256*30*time.Second; want *= 2 {
		c, _ := r.next()
		r.finish(c, true)
		if early, wait := r.next(); early != nil || wait > want || wait <= want/2 {
			t.Fatalf("after %d tries it waits %v, want %v", c.tries, wait, want)
		}
		c.dueAt = time.Now()
	}
}

// hang starts a script whose child holds a pipe open. The result waits until both are dead.
func hang(t *testing.T) (r *rig, pid int, awaitDeath func()) {
	r = start(t, "sleep 600 >pipe; exit 0")
	path := filepath.Join(r.options.Dir, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	r.call("")
	pipe, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "a process ID", func() bool { pid = r.Pending()[0].PID; return pid != 0 })
	return r, pid, func() {
		defer func() { _ = pipe.Close() }()
		_ = pipe.SetReadDeadline(time.Now().Add(testbed.Patience))
		if _, err := io.ReadAll(pipe); err != nil {
			t.Errorf("the script's child lives on: %v", err)
		}
	}
}

func TestAScriptOverItsTimeIsKilledAndRetried(t *testing.T) {
	t.Parallel()
	r, pid, awaitDeath := hang(t)
	r.SetLimits(Limits{Runtime: time.Millisecond, RetryDelay: time.Hour})
	r.expect("-script-timeout", strconv.Itoa(pid))
	awaitDeath()
	testbed.Eventually(t, "a retry to be scheduled", func() bool {
		run := r.Pending()[0]
		return run.PID == 0 && run.Tries == 1 && run.Delay > time.Hour/2
	})
}

func TestStoppingKillsScripts(t *testing.T) {
	t.Parallel()
	r, _, awaitDeath := hang(t)
	r.stop()
	awaitDeath()
	if len(r.events) > 0 {
		t.Errorf("stopping raised %+v", <-r.events)
	}
}

func TestAFullQueueDropsTheOldestThatWaits(t *testing.T) {
	t.Parallel()
	r := start(t, "exec sleep 600")
	const calls = 300
	var want []string
	for i := range calls {
		r.call(strconv.Itoa(i))
		if i == 20 {
			testbed.Eventually(t, "16 scripts to run", func() bool { return r.Pending()[15].PID != 0 })
		}
		if i < 16 || i >= calls-240 {
			want = append(want, fmt.Sprint(i, i < 16))
		}
	}
	var got []string
	for _, run := range r.Pending() {
		got = append(got, fmt.Sprint(run.Argv[2], " ", run.Tries > 0))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("calls, and whether each has started: %s", strings.Join(got, ", "))
	}
}
