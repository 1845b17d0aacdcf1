package probe

import (
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
	"github.com/picket-ha/picket/internal/tlsconf"
)

func startWithTLS(t *testing.T, kind testbed.Kind, certificate testbed.Certificate) (server *testbed.Server, tlsPort int) {
	tlsPort = testbed.Port(t)
	return testbed.Start(t, kind, append(certificate.Directives(), fmt.Sprint("tls-port ", tlsPort))...), tlsPort
}

func newTLSRig(t *testing.T, certificate testbed.Certificate, caFile string) (*rig, *tlsconf.Holder) {
	holder, err := tlsconf.Load(tlsconf.Settings{Replication: true, CertFile: certificate.CertFile, KeyFile: certificate.KeyFile, CAFile: caFile})
	if err != nil {
		t.Fatal(err)
	}
	return newRigWith(t, model.Credentials{}, Options{TLS: holder.Client()}), holder
}

func TestMutualTLSToNodes(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		authority := testbed.NewAuthority(t)
		server, port := startWithTLS(t, kind, authority.Issue("node"))
		own := testbed.NewAuthority(t).Issue("stranger")
		r, holder := newTLSRig(t, own, own.CAFile)
		if reply := r.wantNode(request(port, model.Ping), model.Lost); !strings.Contains(reply.Detail, "unknown authority") {
			t.Fatalf("detail %q", reply.Detail)
		}
		untrusted, _ := newTLSRig(t, own, authority.File)
		untrusted.wantNode(request(port, model.Ping), model.Lost)

		authority.Issue("supervisor").Overwrite(own)
		if err := holder.Reload(); err != nil {
			t.Fatal(err)
		}
		r.WatchNode(nodeAt(port))
		r.wantChannel(true)
		server.Do("PUBLISH", model.HelloChannel, helloFrom(otherID, testbed.Host).String())
		if hello := next(t, r.hellos); hello.From.ID != otherID {
			t.Fatalf("heard %+v", hello)
		}
		for range 2 {
			for op := model.Ping; op <= model.Promote; op++ {
				r.wantNode(request(port, op), healthyOutcome(op))
				testbed.Retry(t, func() error { return server.Client().Do(t.Context(), "CLIENT", "KILL", "TYPE", "normal").Err() })
			}
		}
		server.Kill()
		r.wantNode(request(port, model.Redial), model.Refused)
	})
}

func TestMutualTLSToPeers(t *testing.T) {
	eachSentinel(t, func(t *testing.T, kind testbed.Kind) {
		authority := testbed.NewAuthority(t)
		_, port := startWithTLS(t, kind, authority.Issue("sentinel"))
		r, _ := newTLSRig(t, authority.Issue("supervisor"), authority.File)
		if who := r.wantPeer(ask(port, 1, 1, ""), model.Answered).Identity; who.Kind != model.KindSentinel {
			t.Fatalf("identity %+v", who)
		}
	})
}

func needAddress(t *testing.T, host string) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		t.Skipf("this machine lacks %s: %v", host, err)
	}
	_ = listener.Close()
}

func TestLinksFollowAName(t *testing.T) {
	t.Parallel()
	const elsewhere = "127.0.0.2"
	needAddress(t, elsewhere)
	server := testbed.Start(t, testbed.Redis, "bind "+testbed.Host+" "+elsewhere, "protected-mode no")
	var ip atomic.Pointer[string]
	r := newRigWith(t, model.Credentials{}, Options{Locate: func(addr model.Addr) model.Addr {
		if known := ip.Load(); known != nil {
			addr.Host = *known
		}
		return addr
	}})
	ping := request(server.Port, model.Ping)
	ping.Node.Addr.Host = "localhost" // A lookup of our own would find it.
	if reply := r.wantNode(ping, model.Lost); !strings.Contains(reply.Detail, "localhost has not resolved") {
		t.Fatalf("detail %q", reply.Detail)
	}
	r.wantPeer(model.PeerRequest{Peer: ping.Node.Addr}, model.Lost)

	ip.Store(new(testbed.Host))
	r.WatchNode(ping.Node)
	r.wantChannel(true)
	r.wantNode(ping, model.Answered)

	ip.Store(new(elsewhere))
	r.wantNode(ping, model.Answered)
	server.Do("PUBLISH", model.HelloChannel, helloFrom(otherID, testbed.Host).String())
	r.wantChannel(false)
	r.wantChannel(true)
	testbed.Eventually(t, "both links to move", func() bool {
		list := clientList(server)
		return strings.Count(list, "name=sentinel-") == 2 && strings.Count(list, "laddr="+elsewhere) == 2
	})
	if len(r.hellos) > 0 {
		t.Fatal("a hello from the old address was passed on")
	}
	ping.Op = model.Park
	if upstream := r.wantNode(ping, model.Answered).Info.Upstream; upstream != (model.Addr{Host: elsewhere}) {
		t.Fatalf("parked at %v", upstream)
	}
}

func TestIPv6(t *testing.T) {
	needAddress(t, "::1")
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		primary, replica := testbed.Start(t, kind, "bind 127.0.0.1 ::1"), testbed.Start(t, kind, "bind 127.0.0.1 ::1")
		r := newRig(t, model.Credentials{})
		repoint, inspect := follow(replica.Port, primary.Port), request(primary.Port, model.Inspect)
		repoint.Node.Addr.Host, repoint.Primary.Host, inspect.Node.Addr.Host = "::1", "::1", "::1"
		if got := r.wantNode(repoint, model.Answered).Info.Upstream; got != repoint.Primary {
			t.Fatalf("it follows %v", got)
		}
		testbed.Eventually(t, "the replica", func() bool {
			replicas := r.wantNode(inspect, model.Answered).Info.Replicas
			return len(replicas) == 1 && replicas[0] == repoint.Node.Addr
		})
		r.WatchNode(inspect.Node)
		r.wantChannel(true)
		inspect.Op, inspect.Hello = model.Announce, helloFrom(otherID, "")
		r.wantNode(inspect, model.Answered)
		if from := next(t, r.hellos).From.Addr; from.Host != "::1" {
			t.Fatalf("hello from %v", from)
		}
	})
}
