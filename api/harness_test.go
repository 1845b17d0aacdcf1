package api

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

const (
	ownID  = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	peerID = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
)

type asked struct {
	question model.Question
	answer   chan model.Answer
}

// fakeSupervisor leaves every question for the test to answer.
type fakeSupervisor struct {
	questions chan asked
	hellos    chan model.Hello

	mu      sync.Mutex
	groups  []*model.GroupStatus
	changed map[string]chan struct{}
}

func newFake(names ...string) *fakeSupervisor {
	f := &fakeSupervisor{questions: make(chan asked, 2*maxLateReplies), hellos: make(chan model.Hello, 16), changed: map[string]chan struct{}{}}
	for _, name := range names {
		f.changed[name] = make(chan struct{})
		f.groups = append(f.groups, &model.GroupStatus{
			Settings: model.Settings{Name: name, Quorum: 2},
			Primary:  model.NodeStatus{Addr: model.Addr{Host: testbed.Host, Port: 1}},
		})
	}
	return f
}

func (*fakeSupervisor) Now() model.Time { return model.Time(time.Minute) }

func (*fakeSupervisor) Identity() model.Identity { return model.Identity{ID: ownID, GossipPort: 7} }

func (f *fakeSupervisor) Hear(_ context.Context, h model.Hello) { f.hellos <- h }

func (f *fakeSupervisor) Ask(_ context.Context, q model.Question) <-chan model.Answer {
	answer := make(chan model.Answer, 1)
	f.questions <- asked{q, answer}
	return answer
}

func (f *fakeSupervisor) Groups() []*model.GroupStatus {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.groups)
}

func (f *fakeSupervisor) Group(name string) (*model.GroupStatus, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, group := range f.groups {
		if group.Settings.Name == name {
			return group, f.changed[name]
		}
	}
	return nil, nil
}

func (f *fakeSupervisor) change(index int, edit func(*model.GroupStatus)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := *f.groups[index]
	edit(&next)
	f.groups[index] = &next
	close(f.changed[next.Settings.Name])
	f.changed[next.Settings.Name] = make(chan struct{})
}

func loopback(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", testbed.Addr(0))
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func start(t testing.TB, server *Server) string { return startOn(t, server, loopback(t)) }

// startOn stops the server before the test's connections close, so every test also checks shutdown.
func startOn(t testing.TB, server *Server, listener net.Listener) string {
	done := make(chan error, 1)
	go func() { done <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-done; err != nil || server.stats.connected.Load() != 0 {
			t.Errorf("Serve returned %v with %d clients", err, server.stats.connected.Load())
		}
	})
	return listener.Addr().String()
}

// wire is a raw connection. It shows replies with "|" for each CRLF.
type wire struct {
	t      testing.TB
	conn   net.Conn
	reader *bufio.Reader
}

const closed = "<closed>"

func dial(t testing.TB, addr string) *wire {
	conn, err := net.Dial("tcp", addr)
	return wireOver(t, conn, err)
}

func wireOver(t testing.TB, conn net.Conn, err error) *wire {
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(testbed.Patience)); err != nil {
		t.Fatal(err)
	}
	return &wire{t, conn, bufio.NewReader(conn)}
}

func (w *wire) send(lines ...string) *wire {
	w.t.Helper()
	if _, err := io.WriteString(w.conn, strings.Join(lines, "\r\n")+"\r\n"); err != nil {
		w.t.Fatal(err)
	}
	return w
}

func (w *wire) read() string {
	w.t.Helper()
	line, err := w.reader.ReadString('\n')
	if errors.Is(err, os.ErrDeadlineExceeded) {
		w.t.Fatal("no reply came")
	} else if err != nil {
		return closed
	}
	n, _ := strconv.Atoi(strings.TrimSpace(line[1:]))
	switch line[0] {
	case '$', '=':
		if n >= 0 {
			body := make([]byte, n+2)
			if _, err := io.ReadFull(w.reader, body); err != nil {
				return closed
			}
			line += string(body)
		}
	case '*', '>', '%', '~':
		if line[0] == '%' {
			n *= 2
		}
		for range n {
			line += w.read()
		}
	}
	return strings.ReplaceAll(line, "\r\n", "|")
}

func (w *wire) want(replies ...string) {
	w.t.Helper()
	for _, want := range replies {
		if got := w.read(); got != want {
			w.t.Fatalf("got %.300s, want %.300s", got, want)
		}
	}
}

func (w *wire) wantPart(parts ...string) {
	w.t.Helper()
	got := w.read()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			w.t.Fatalf("got %.2000s, want it to hold %s", got, part)
		}
	}
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(testbed.Patience):
		t.Fatal("nothing arrived")
	}
	return value
}
