package server_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

// wireOver is a wire on any kind of connection.
func wireOver(t *testing.T, conn net.Conn, err error) *wire {
	t.Helper()
	w := &wire{t: t}
	w.check(err)
	t.Cleanup(func() { _ = conn.Close() })
	w.halfClosable, w.reader = conn.(halfClosable), bufio.NewReader(conn)
	w.check(conn.SetDeadline(time.Now().Add(2 * testbed.Patience)))
	return w
}

// exercise goes through each way in which a connection waits, is woken and ends.
func exercise(t *testing.T, open func() *wire) {
	// More replies than the sockets hold, before any is read.
	value, admin := strings.Repeat("v", 50_000), open()
	w := open().send("SET k " + value + strings.Repeat("\r\nGET k", 200) + "\r\nSET done 1")
	testbed.Eventually(t, "the pipeline to run", func() bool { return admin.send("EXISTS done").line() == ":1" })
	w.expect("+OK")
	for range 200 {
		w.expect(bulkHeader(value), value)
	}
	id := w.expect("+OK").id()

	w.send("BLPOP l 0", "PING")
	testbed.Eventually(t, "the client to block", func() bool { return admin.send("CLIENT UNBLOCK "+id).line() == ":1" })
	w.expect("*-1", "+PONG").send("SUBSCRIBE c").expect("*3", "$9", "subscribe", "$1", "c", ":1")

	// A subscriber that does not read holds up neither its publisher nor its own end.
	for range 200 {
		admin.send("PUBLISH c " + value).expect(":1")
	}
	admin.send("CONFIG SET client-output-buffer-limit \"pubsub 1 0 0\"", "PUBLISH c m").expect("+OK", ":1").send("PUBLISH c m").expect(":0")
	_, _ = io.Copy(io.Discard, w.reader)

	w = open().send("PING", "ECHO a")
	w.check(w.CloseWrite())
	w.expect("+PONG", "$1", "a").expectClosed()
	admin.send("QUIT").expect("+OK").expectClosed()
}

func TestUnixSocket(t *testing.T) {
	t.Parallel()
	start := func(dir string, args ...string) *testbed.Process {
		return testbed.Run(t, append([]string{testbed.Picket(t), "node", "--port", "0", "--save", "", "--dir", dir}, args...)...)
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "s")
	open := func() *wire {
		var conn net.Conn
		testbed.Retry(t, func() (err error) { conn, err = net.Dial("unix", path); return err })
		w := wireOver(t, conn, nil)
		testbed.Eventually(t, "the node to load", func() bool { return w.send("PING").line() == "+PONG" })
		return w
	}
	node := start(dir, "--unixsocket", "s", "--unixsocketperm", "640")
	open().send("CLIENT INFO").expectPart("$").expectPart(" addr="+path+":0 ", " flags=U ")
	if file, err := os.Stat(path); err != nil || file.Mode().Perm() != 0o640 {
		t.Errorf("the socket is %v, %v", file, err)
	}
	exercise(t, open)

	other := filepath.Join(dir, "file")
	open().check(os.WriteFile(other, []byte("kept"), 0o600))
	for _, taken := range []string{path, other} {
		if rival := start(t.TempDir(), "--unixsocket", taken); rival.Wait() != 1 || !strings.Contains(rival.Log(), "is there") {
			t.Errorf("a node at %s said %s", taken, rival.Log())
		}
	}
	if text, _ := os.ReadFile(other); string(text) != "kept" {
		t.Errorf("the file holds %q", text)
	}
	open()
	node.Kill()
	node.Launch()
	open()
	node.Terminate()
	if _, err := os.Lstat(path); !os.IsNotExist(err) {
		t.Errorf("after a clean stop the socket gives %v", err)
	}
}

func pingOverTLS(t *testing.T, node *testbed.Server, config *tls.Config) error {
	options := node.Options()
	options.TLSConfig = config
	client := redis.NewClient(options)
	defer func() { _ = client.Close() }()
	return client.Ping(t.Context()).Err()
}

func TestTLSClients(t *testing.T) {
	t.Parallel()
	certificate, stranger := testbed.NewAuthority(t).Issue("node"), testbed.NewAuthority(t).Issue("stranger")
	node := testbed.StartSecure(t, testbed.PicketNode, certificate)
	open := func() *wire {
		conn, err := tls.Dial("tcp", node.Addr(), certificate.ClientConfig())
		return wireOver(t, conn, err)
	}
	exercise(t, open)

	anonymous, foreign, old := certificate.ClientConfig(), certificate.ClientConfig(), certificate.ClientConfig()
	anonymous.Certificates, old.MaxVersion = nil, tls.VersionTLS12
	foreign.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &stranger.ClientConfig().Certificates[0], nil
	}
	admin := open()
	for _, step := range [][2]string{
		{"tls-auth-clients yes", "false false true false"}, {"tls-auth-clients optional", "true false true false"},
		{"tls-auth-clients no tls-protocols TLSv1.3", "true true false false"},
	} {
		admin.send("CONFIG SET " + step[0]).expect("+OK")
		admits := func(config *tls.Config) bool { return pingOverTLS(t, node, config) == nil }
		if got := fmt.Sprint(admits(anonymous), admits(foreign), admits(old), admits(nil)); got != step[1] {
			t.Errorf("%s admits %s, want %s", step[0], got, step[1])
		}
	}

	admin.send("CONFIG SET timeout 99 tls-key-file "+stranger.KeyFile).expectPart("-ERR CONFIG SET failed", "does not match")
	admin.send("CONFIG GET timeout").expect("*2", "$7", "timeout", "$1", "0").check(pingOverTLS(t, node, certificate.ClientConfig()))
	stranger.Overwrite(certificate)
	admin.send("CONFIG SET tls-cert-file "+certificate.CertFile, "PING").expect("+OK", "+PONG")
	admin.check(pingOverTLS(t, node, stranger.ClientConfig()))

	// A client that never shakes hands does not hold up the node's end.
	openWire(t, node)
	if status := node.Terminate(); status != 0 {
		t.Errorf("the node ended with %d", status)
	}
}

func TestReplicationOverTLSWithRedis(t *testing.T) {
	t.Parallel()
	certificate, value := testbed.NewAuthority(t).Issue("node"), strings.Repeat("v", 3<<20)
	first := testbed.StartSecure(t, testbed.Redis, certificate)
	first.Do("SET", "copied", value)
	node := testbed.StartSecure(t, testbed.PicketNode, certificate, first.ReplicaOf())
	awaitField(t, node, "master_link_status", "up")
	last := testbed.StartSecure(t, testbed.Redis, certificate, node.ReplicaOf())
	awaitField(t, last, "master_link_status", "up")
	first.Do("SET", "streamed", value)
	testbed.Eventually(t, "both values to arrive", func() bool {
		return last.Client().Get(t.Context(), "streamed").Val() == value && last.Client().Get(t.Context(), "copied").Val() == value
	})
	if line := first.Info("slave0"); !strings.Contains(line, fmt.Sprintf("port=%d,", node.Port)) {
		t.Errorf("the primary lists %s", line)
	}

	foreign := testbed.StartSecure(t, testbed.PicketNode, testbed.NewAuthority(t).Issue("foreign"), node.ReplicaOf())
	testbed.Eventually(t, "a primary from another CA to be refused", func() bool { return strings.Contains(foreign.Log(), "unknown authority") })
}
