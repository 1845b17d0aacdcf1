package probe

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

const (
	ownID   model.SupervisorID = "aaaaaaaa11111111111111111111111111111111"
	otherID model.SupervisorID = "bbbbbbbb22222222222222222222222222222222"
	group                      = "g"
)

// rig is Links with a Sink that records.
type rig struct {
	*Links
	t        testing.TB
	logs     *observer.ObservedLogs
	fromNode chan model.NodeReply
	fromPeer chan model.PeerReply
	hellos   chan model.Hello
	channel  chan bool
}

func newRig(t testing.TB, login model.Credentials) *rig { return newRigWith(t, login, Options{}) }

func newRigWith(t testing.TB, login model.Credentials, options Options) *rig {
	const room = 4096
	core, logs := observer.New(zap.WarnLevel)
	r := &rig{
		t: t, logs: logs, fromNode: make(chan model.NodeReply, room), fromPeer: make(chan model.PeerReply, room),
		hellos: make(chan model.Hello, room), channel: make(chan bool, room),
	}
	options.ID, options.Logger = ownID, zap.New(core)
	r.Links = New(options, r)
	r.SetNodeAccess(group, login, nil)
	r.SetPeerLogin(login)
	t.Cleanup(r.Close)
	return r
}

func (r *rig) NodeReplied(reply model.NodeReply)       { r.fromNode <- reply }
func (r *rig) PeerReplied(reply model.PeerReply)       { r.fromPeer <- reply }
func (r *rig) Heard(hello model.Hello)                 { r.hellos <- hello }
func (r *rig) ChannelChanged(_ model.NodeKey, up bool) { r.channel <- up }

func next[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(testbed.Patience):
		t.Fatalf("no %T arrived", value)
	}
	return value
}

func local(port int) model.Addr     { return model.Addr{Host: testbed.Host, Port: uint16(port)} }
func nodeAt(port int) model.NodeKey { return model.NodeKey{Group: group, Addr: local(port)} }

func request(port int, op model.NodeOp) model.NodeRequest {
	return model.NodeRequest{Node: nodeAt(port), Op: op, Timeout: testbed.Patience, Hello: helloFrom(ownID, "")}
}

func follow(port, primary int) model.NodeRequest {
	q := request(port, model.Follow)
	q.Primary = local(primary)
	return q
}

func helloFrom(id model.SupervisorID, host string) model.Hello {
	return model.Hello{From: model.Voter{ID: id, Addr: model.Addr{Host: host, Port: 1}}, Group: group, Primary: local(1)}
}

func (r *rig) wantNode(q model.NodeRequest, want model.Outcome) model.NodeReply {
	r.t.Helper()
	r.SendToNode(q)
	reply := next(r.t, r.fromNode)
	if reply.Request != q || reply.Outcome != want {
		r.t.Fatalf("op %d: got %+v, want outcome %d", q.Op, reply, want)
	}
	return reply
}

func (r *rig) wantPeer(q model.PeerRequest, want model.Outcome) model.PeerReply {
	r.t.Helper()
	r.SendToPeers([]model.PeerRequest{q})
	reply := next(r.t, r.fromPeer)
	if reply.Request != q || reply.Outcome != want {
		r.t.Fatalf("op %d: got %+v, want outcome %d", q.Op, reply, want)
	}
	return reply
}

func (r *rig) wantChannel(want bool) {
	r.t.Helper()
	if got := next(r.t, r.channel); got != want {
		r.t.Fatalf("subscribed = %v, want %v", got, want)
	}
}

func eachKind(t *testing.T, test func(*testing.T, testbed.Kind), kinds ...testbed.Kind) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

const hangUp = "hang up"

// scripted serves what no real server would send. script gets each command as one line.
func scripted(t *testing.T, script func(command string) string) int {
	listener, err := net.Listen("tcp", testbed.Addr(0))
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); running.Wait() })
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() { serveScript(conn, script) })
		}
	})
	return listener.Addr().(*net.TCPAddr).Port
}

func serveScript(conn net.Conn, script func(string) string) {
	defer func() { _ = conn.Close() }()
	for in := bufio.NewReader(conn); ; {
		var count int
		if _, err := fmt.Fscanf(in, "*%d\n", &count); err != nil {
			return
		}
		words := make([]string, count)
		for i := range words {
			_, _ = in.ReadString('\n')
			word, _ := in.ReadString('\n')
			words[i] = strings.TrimSpace(word)
		}
		reply := "+OK\r\n"
		if command := strings.Join(words, " "); !strings.HasPrefix(command, "CLIENT SETNAME") {
			reply = script(command)
		}
		if reply == hangUp {
			return
		}
		_, _ = io.WriteString(conn, reply)
	}
}

func array(items ...string) string {
	text := fmt.Sprintf("*%d\r\n", len(items))
	for _, item := range items {
		text += fmt.Sprintf("$%d\r\n%s\r\n", len(item), item)
	}
	return text
}
