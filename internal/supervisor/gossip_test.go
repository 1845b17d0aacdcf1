package supervisor

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func (r *rig) gossipAddr() string { return testbed.Addr(r.port + testbed.GossipOffset) }

func (r *rig) gossips() bool {
	conn, err := net.Dial("tcp", r.gossipAddr())
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func TestGossipIsNeverMoreOpenThanThePort(t *testing.T) {
	t.Parallel()
	certificate := strings.Join(testbed.NewAuthority(t).Issue("supervisor").Directives(), "\n")
	for name, lines := range map[string]string{
		"a password":        "requirepass secret",
		"no default user":   "user default off",
		"no right to greet": "user default on nopass allchannels +@all -publish",
		"TLS to others":     certificate + "\ntls-replication yes",
		"a TLS port":        fmt.Sprint(certificate, "\ntls-port ", testbed.Port(t)),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, lines).start()
			if r.gossips() || !r.logged("gossip is off") {
				t.Error("gossip is open, or nothing says that it is off")
			}
			r.stop()
			if r := newRig(t, lines, "gossip-key a-long-shared-passphrase").start(); !r.gossips() {
				t.Error("gossip is off in spite of a key")
			}
		})
	}
}

func TestGossipEndsWhenThePortGetsAPassword(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	if !r.gossips() {
		t.Fatal("gossip is off from the start")
	}
	r.want("acl setuser default >secret", "OK")
	testbed.Eventually(t, "gossip to end", func() bool { return !r.gossips() })
	if r.restart(); r.gossips() {
		t.Error("gossip is back after a restart")
	}
	r.want("ping", "NOAUTH")
}

func TestGossipCarriesNamesAndRevivesNoGroup(t *testing.T) {
	t.Parallel()
	// With no node up, only gossip can introduce them.
	lines := fmt.Sprintf("sentinel monitor g %[1]s %[2]d 2\nsentinel monitor gone %[1]s %[3]d 2\n", testbed.Host, testbed.Port(t), testbed.Port(t)) +
		"sentinel resolve-hostnames yes\nsentinel announce-hostnames yes"
	first := newRig(t, lines, "sentinel announce-ip first.test")
	second := newRig(t, lines, "gossip-join "+first.gossipAddr())
	first.names.set(testbed.Host)
	second.names.set(testbed.Host)
	second.start().want("sentinel remove gone", "OK")
	first.start()
	second.await("sentinel sentinels g", "ip first.test")
	first.await("sentinel sentinels g", second.ask("sentinel myid"))
	second.want("role", "[sentinel [g]]")
}

type boundTo struct {
	net.Listener
	addr net.Addr
}

func (b boundTo) Addr() net.Addr { return b.addr }

func TestWhereGossipListens(t *testing.T) {
	for bind, want := range map[string][2]string{
		"0.0.0.0 ::":          {"", "127.0.0.1"},
		"0.0.0.0":             {"0.0.0.0", "127.0.0.1"},
		"::":                  {"::", "::1"},
		"127.0.0.2 192.0.2.1": {"192.0.2.1", "127.0.0.2"},
		"::1":                 {"::1", "::1"},
	} {
		listeners := []net.Listener{boundTo{addr: &net.UnixAddr{}}}
		if _, found := gossipHost(listeners, false); found {
			t.Error("a Unix socket was taken for a place to gossip")
		}
		for host := range strings.FieldsSeq(bind) {
			listeners = append(listeners, boundTo{addr: net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(host), 1))})
		}
		usual, _ := gossipHost(listeners, false)
		if protected, _ := gossipHost(listeners, true); want != [2]string{usual, protected} {
			t.Errorf("bind %s gives %q, and %q in protected mode", bind, usual, protected)
		}
	}
}
