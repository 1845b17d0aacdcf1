package api

import (
	"crypto/tls"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestClientMatchesSentinel(t *testing.T) {
	t.Parallel()
	sentinel := testbed.Start(t, testbed.RedisSentinel)
	script := strings.ReplaceAll(`;list type x;list type slave;list id x;list id 0;list x;kill maxage x;kill maxage 0;kill maxage 1000;`+
		`kill user x;kill id 0;kill id x;kill id 1000;kill a;kill addr a b;kill skipme x;kill type x;kill laddr a;pause x;pause -1;`+
		`pause 9223372036854775807;pause 1 x;pause 1 all x;pause 1;pause 1 WRITE;unpause;unblock x;unblock 1 x;unblock 1 error x;unblock 1;`+
		`no-evict x;no-evict on;no-touch on;reply x;reply on;trackinginfo;getredir;caching yes;tracking x;tracking on x;tracking on x y;`+
		`tracking on redirect 999;tracking on redirect x;tracking on prefix a;tracking on bcast optin;tracking on optin optout;`+
		`tracking on bcast prefix a prefix ab;tracking on optin noloop;getredir;caching no;caching x;caching yes;trackinginfo;`+
		`tracking on optout;tracking on bcast;tracking off;tracking on bcast prefix b prefix a;tracking on bcast prefix ab;trackinginfo;`+
		`tracking off;tracking on bcast;trackinginfo;tracking off;tracking on optout;caching yes;caching no;trackinginfo`, ";", ";client ")
	script = "ping" + script + ";ping;client trackinginfo"
	compare(t, start(t, NewServer(newFake(), Options{})), sentinel.Addr(), steps(script), steps("hello 3;"+script),
		steps("ping 1\r\nclient reply skip\r\nping 2\r\nping 3\r\nclient reply off\r\nx\r\nclient reply skip\r\n"+
			"sentinel is-master-down-by-addr h 1 0 *\r\nclient reply on;;;ping 4"),
		steps("hello 3;client reply off\r\nunsubscribe;subscribe a;client reply on"))
}

func TestClientsAreListedAndKilled(t *testing.T) {
	addr := start(t, NewServer(newFake(), Options{}))
	w := dial(t, addr)
	w.send("client id").want(":1|")
	other := dial(t, addr)
	other.send("client setname n", "client setinfo lib-name l", "client setinfo lib-ver 2", "client no-evict on", "subscribe a").
		want("+OK|", "+OK|", "+OK|", "+OK|", "*3|$9|subscribe|$1|a|:1|")
	w.send("client list type pubsub").wantPart("|id=2 addr="+other.conn.LocalAddr().String()+" laddr="+addr, " name=n ", " flags=Pe db=0 sub=1 psub=0 ",
		" cmd=subscribe user=default redir=-1 resp=2 lib-name=l lib-ver=2 tot-cmds=5\n|")
	w.send("client info").wantPart("|id=1 ", " cmd=client|info ")
	w.send("info clients").wantPart("|pubsub_clients:1|")
	w.send("client setname " + strings.Repeat("n", maxLabelLength+1)).want("-ERR a name may have 4096 bytes|")
	w.send("client kill type normal", "client kill user default", "client list id 2").want(":0|", ":1|", "$0||")
	other.want(closed)
	w.send("client kill "+w.conn.LocalAddr().String()).want("+OK|", closed)
}

func TestPause(t *testing.T) {
	server := NewServer(newFake(), Options{})
	addr := start(t, server)
	w, peer := dial(t, addr), dial(t, addr)
	w.send("client pause 1000000 write", "client pause 0 write").want("+OK|", "+OK|")
	peer.send("ping", "publish __sentinel__:hello x").want("+PONG|")
	testbed.Eventually(t, "the hello to be held", func() bool { return strings.Contains(w.send("client list").read(), "flags=b") })
	w.send("client unpause", "client unpause").want("+OK|", "+OK|")
	peer.want(":1|")

	peer.send("subscribe e").wantPart("subscribe")
	w.send("client pause 1000000", "ping").want("+OK|")
	testbed.Eventually(t, "the ping to be held", func() bool { return strings.Contains(strings.Join(server.clientsInfo(), " "), "blocked_clients:1") })
	server.Publish("e", "events still flow")
	peer.wantPart("events still flow")
}

func TestUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := net.Dial("unix", startOn(t, NewServer(newFake(), Options{ProtectedMode: true}), listener))
	wireOver(t, conn, err).send("client info").wantPart(" addr="+path+":0 ", " flags=U ")
}

func TestTLSHandshakesAreBoundedAndHoldUpNobody(t *testing.T) {
	certificate := testbed.NewAuthority(t).Issue("supervisor")
	pair, err := tls.LoadX509KeyPair(certificate.CertFile, certificate.KeyFile)
	if err != nil {
		t.Fatal(err)
	}
	serve := func(handshake time.Duration) string {
		server := NewServer(newFake(), Options{MaxClients: 2})
		server.patience.handshake = handshake
		return startOn(t, server, tls.NewListener(loopback(t), &tls.Config{Certificates: []tls.Certificate{pair}}))
	}
	addr := serve(time.Hour)
	dial(t, addr)
	conn, err := tls.Dial("tcp", addr, certificate.ClientConfig())
	wireOver(t, conn, err).send("ping").want("+PONG|")
	dial(t, serve(time.Millisecond)).want(closed)
}
