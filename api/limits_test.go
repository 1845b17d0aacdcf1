package api

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestOversizedInputClosesOnlyItsConnection(t *testing.T) {
	addr := start(t, NewServer(newFake(), Options{}))
	bystander := dial(t, addr)
	for input, cause := range map[string]string{
		"*1025":                              "invalid multibulk length",
		"*1\r\n$1048577":                     "invalid bulk length",
		"*1\r\n$1048576":                     "too big request",
		strings.Repeat("x", maxInlineLength): "too big inline request",
	} {
		dial(t, addr).send("ping", input).want("+PONG|", "-ERR Protocol error: "+cause+"|", closed)
		bystander.send("ping").want("+PONG|")
	}
}

func TestSlowSubscriberIsDroppedAlone(t *testing.T) {
	server := NewServer(newFake(), Options{})
	addr := start(t, server)
	slow, quick := dial(t, addr), dial(t, addr)
	slow.send("psubscribe *").wantPart(":1|")
	quick.send("subscribe e").wantPart(":1|")
	payload := strings.Repeat("x", 64<<10)
	sent := 0
	for ; server.stats.slowDropped.Load() == 0; sent += len(payload) {
		if sent > 20*maxUnsentEvents {
			t.Fatal("the subscriber was never dropped")
		}
		server.Publish("e", payload)
		quick.wantPart(payload)
	}
	if channels, patterns := server.hub.counts(); sent < maxUnsentEvents || channels != 1 || patterns != 0 {
		t.Errorf("after %d bytes, %d channels and %d patterns are left", sent, channels, patterns)
	}
}

func TestClientThatNeverReadsIsPushedBackThenDropped(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	server := NewServer(newFake(), Options{Logger: zap.New(core)})
	server.patience.write = 500 * time.Millisecond
	w := dial(t, start(t, server))
	command := "ping " + strings.Repeat("x", 60<<10) + "\r\n"
	for sent := 0; ; sent += len(command) {
		if sent > 128<<20 {
			t.Fatal("the server kept reading")
		}
		if _, err := io.WriteString(w.conn, command); err != nil {
			break
		}
	}
	testbed.Eventually(t, "the warning", func() bool { return logs.Len() > 0 })
	if got := logs.All()[0].ContextMap()["error"]; got != dropNotReading.Error() {
		t.Errorf("dropped because %v", got)
	}
}

func TestSubscriptionsAreBounded(t *testing.T) {
	w := dial(t, start(t, NewServer(newFake(), Options{})))
	w.send("psubscribe a " + strings.Repeat("x", maxSubscriptionBytes)).wantPart("-ERR too many subscriptions")
	for i := range maxSubscriptions {
		w.send(fmt.Sprint("subscribe ", i)).wantPart(fmt.Sprintf("|:%d|", i+1))
	}
	w.send("subscribe 0").wantPart("|:256|")
	w.send("psubscribe a").wantPart("-ERR too many subscriptions")
	w.send("unsubscribe 0").wantPart("|:255|")
	w.send("psubscribe a").wantPart("|:256|")
}

func TestMaxClients(t *testing.T) {
	server := NewServer(newFake(), Options{MaxClients: 1})
	addr := start(t, server)
	first := dial(t, addr)
	first.send("ping").want("+PONG|")
	dial(t, addr).want("-ERR max number of clients reached|", closed)
	_ = first.conn.Close()
	testbed.Eventually(t, "the place to be free", func() bool { return server.stats.connected.Load() == 0 })
	dial(t, addr).send("ping").want("+PONG|")
}

// distantListener makes loopback clients look as if they were on another machine.
type distantListener struct{ net.Listener }

type distantConn struct{ net.Conn }

func (l distantListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return distantConn{conn}, err
}

func (distantConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func TestProtectedMode(t *testing.T) {
	fromAfar := func(options Options) *wire {
		return dial(t, startOn(t, NewServer(newFake(), options), distantListener{loopback(t)}))
	}
	refused := fromAfar(Options{ProtectedMode: true})
	refused.wantPart("-DENIED Redis is running in protected mode")
	refused.want(closed)
	fromAfar(Options{}).send("ping").want("+PONG|")
	fromAfar(Options{ProtectedMode: true, Users: []acl.User{acl.DefaultUser().WithPassword("pw")}}).send("auth pw").want("+OK|")
	dial(t, start(t, NewServer(newFake(), Options{ProtectedMode: true}))).send("ping").want("+PONG|")
}

func TestServeEndsWithItsListener(t *testing.T) {
	broken := loopback(t)
	_ = broken.Close()
	if err := NewServer(newFake(), Options{}).Serve(t.Context(), loopback(t), broken); !errors.Is(err, net.ErrClosed) {
		t.Fatalf("got %v", err)
	}
}

// BenchmarkPublish times an event from Publish until the subscriber has read it.
func BenchmarkPublish(b *testing.B) {
	server := NewServer(newFake(), Options{})
	w := dial(b, start(b, server))
	w.send("subscribe +switch-master").wantPart(":1|")
	for b.Loop() {
		server.Publish("+switch-master", "g 127.0.0.1 6379 127.0.0.1 6380")
		w.wantPart("6380")
	}
}
