package probe

import (
	"bytes"
	"net"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

const subscribed = "*3\r\n$9\r\nsubscribe\r\n$18\r\n__sentinel__:hello\r\n:1\r\n"

func TestHelloChannel(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		server := testbed.Start(t, kind, "requirepass secret")
		r := newRig(t, model.Credentials{Password: "secret"})
		r.WatchNode(nodeAt(server.Port))
		r.wantChannel(true)
		if !strings.Contains(clientList(server), "name=sentinel-aaaaaaaa-pubsub") {
			t.Errorf("no named subscriber in %s", clientList(server))
		}
		server.Do("PUBLISH", model.HelloChannel, "junk")
		server.Do("PUBLISH", model.HelloChannel, strings.Repeat("long", model.MaxHelloLength))
		announce := request(server.Port, model.Announce)
		r.wantNode(announce, model.Answered)
		for host, want := range map[string]string{"": testbed.Host, "announced.example": "announced.example"} {
			announce.Hello = helloFrom(otherID, host)
			r.wantNode(announce, model.Answered)
			if got := next(t, r.hellos); got != helloFrom(otherID, want) {
				t.Fatalf("heard %v", got)
			}
		}
		server.Kill()
		r.wantChannel(false)
		server.Start()
		r.wantChannel(true)
		r.UnwatchNode(nodeAt(server.Port))
		testbed.Eventually(t, "the subscriber to leave", func() bool { return !strings.Contains(clientList(server), "-pubsub") })
	})
}

func TestInALargeFleetAPingBringsASubscriptionBack(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Redis)
	r := newRig(t, model.Credentials{})
	r.SetPace(model.HushedPace)
	r.WatchNode(nodeAt(server.Port))
	r.wantChannel(true)
	server.Kill()
	r.wantChannel(false)
	server.Start()
	testbed.Eventually(t, "the subscription", func() bool {
		r.wantNode(request(server.Port, model.Ping), model.Answered)
		return len(r.channel) > 0
	})
	r.wantChannel(true)
}

func TestQuietChannelStandsAndSilentOneBreaks(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Redis)
	r := newRig(t, model.Credentials{})
	r.WatchNode(nodeAt(server.Port))
	r.wantChannel(true)
	testbed.Eventually(t, "a ping", func() bool {
		return strings.Contains(clientList(server), "flags=P") && !strings.Contains(clientList(server), "cmd=subscribe")
	})
	if len(r.channel) > 0 {
		t.Fatal("a quiet channel was reported broken")
	}
	server.Freeze()
	r.wantChannel(false)
}

func FuzzSubscription(f *testing.F) {
	f.Add([]byte(subscribed + array("message", model.HelloChannel, "x") + "-BUSY\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		near, far := net.Pipe()
		defer func() { _ = near.Close() }()
		go func() { _, _ = far.Write(data); _ = far.Close() }()
		channel := newWire(&guardedConn{Conn: near})
		for got, err := channel.receive(quietTime); err == nil; got, err = channel.receive(quietTime) {
			if len(got.payload) > model.MaxHelloLength || !bytes.Contains(data, []byte(got.payload)) {
				t.Fatalf("received %q", got)
			}
		}
	})
}

func TestJunkBreaksASubscription(t *testing.T) {
	t.Parallel()
	for _, junk := range append(oversizedReplies(), "*0\r\n", "*1\r\n:1\r\n", array("message")) {
		attempts := make(chan string, 64)
		hello := array("message", model.HelloChannel, helloFrom(otherID, testbed.Host).String())
		port := scripted(t, func(command string) string {
			attempts <- command
			return subscribed + junk + hello
		})
		r := newRig(t, model.Credentials{})
		r.WatchNode(nodeAt(port))
		next(t, attempts)
		if again := next(t, attempts); !strings.HasPrefix(again, "SUBSCRIBE") || len(r.hellos) > 0 {
			t.Errorf("after %.20q: sent %q and heard %d hellos", junk, again, len(r.hellos))
		}
		r.Close()
	}
}
