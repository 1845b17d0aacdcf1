package tlsconf

import (
	"crypto/tls"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/picket-ha/picket/internal/listen"
	"github.com/picket-ha/picket/internal/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

func settingsOf(t *testing.T, c testbed.Certificate) Settings {
	return Settings{Port: uint16(testbed.Port(t)), Replication: true, CertFile: c.CertFile, KeyFile: c.KeyFile, CAFile: c.CAFile}
}

// serve tells each client its own common name.
func serve(t *testing.T, settings Settings) *Holder {
	t.Helper()
	holder, err := Load(settings)
	must(t, err)
	listeners, err := listen.OpenTLS(t.Context(), []string{testbed.Host}, settings.Port, holder.Server())
	must(t, err)
	var running sync.WaitGroup
	t.Cleanup(func() { _ = listeners[0].Close(); running.Wait() })
	running.Go(func() {
		for conn, err := listeners[0].Accept(); err == nil; conn, err = listeners[0].Accept() {
			stream, name := conn.(*tls.Conn), "nobody"
			if stream.Handshake() == nil && len(stream.ConnectionState().PeerCertificates) > 0 {
				name = stream.ConnectionState().PeerCertificates[0].Subject.CommonName
			}
			_, _ = io.WriteString(conn, name)
			_ = conn.Close()
		}
	})
	return holder
}

// meet returns "CLIENT at SERVER", or why they did not meet.
func meet(server *Holder, client *tls.Config) (string, error) {
	conn, err := tls.Dial("tcp", testbed.Addr(int(server.settings.Port)), client)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	name, err := io.ReadAll(conn)
	return string(name) + " at " + conn.ConnectionState().PeerCertificates[0].Subject.CommonName, err
}

func wantMeeting(t *testing.T, server *Holder, client *tls.Config, want string) {
	t.Helper()
	if got, err := meet(server, client); want == "" && err == nil || want != "" && (err != nil || got != want) {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func TestAuthClients(t *testing.T) {
	authority := testbed.NewAuthority(t)
	stranger := testbed.NewAuthority(t).Issue("stranger")
	anonymous, err := ForCommand(authority.File, "", "")
	must(t, err)
	untrusted, err := ForCommand(authority.File, stranger.CertFile, stranger.KeyFile)
	must(t, err)
	for mode, want := range map[AuthClients][3]string{
		AuthYes: {"friend at s", "", ""}, AuthOptional: {"friend at s", "nobody at s", ""}, AuthNo: {"nobody at s", "nobody at s", "nobody at s"},
	} {
		settings := settingsOf(t, authority.Issue("s"))
		settings.AuthClients = mode
		server := serve(t, settings)
		for i, client := range []*tls.Config{authority.Issue("friend").ClientConfig(), anonymous, untrusted} {
			wantMeeting(t, server, client, want[i])
		}
	}
}

func TestReloadIsAllOrNothing(t *testing.T) {
	old := testbed.NewAuthority(t).Issue("old")
	holder := serve(t, settingsOf(t, old))
	client := holder.Client()
	wantMeeting(t, holder, client, "old at old")

	renewed := testbed.NewAuthority(t).Issue("new")
	for _, file := range []string{old.CertFile, old.KeyFile, old.CAFile} {
		renewed.Overwrite(old)
		must(t, os.WriteFile(file, []byte("half written"), 0o600))
		wantError(t, holder.Reload(), file)
		wantMeeting(t, holder, client, "old at old")
	}
	renewed.Overwrite(old)
	must(t, holder.Reload())
	wantMeeting(t, holder, client, "new at new")
	retired := old.ClientConfig()
	retired.VerifyConnection = nil
	wantMeeting(t, holder, retired, "")
}

func TestClientCertificateAndLimits(t *testing.T) {
	authority := testbed.NewAuthority(t)
	settings, outgoing := settingsOf(t, authority.Issue("s")), authority.Issue("c")
	settings.ClientCertFile, settings.ClientKeyFile = outgoing.CertFile, outgoing.KeyFile
	var err error
	settings.Protocols, err = ParseProtocols("tlsv1.2")
	must(t, err)
	settings.Ciphers, err = ParseCiphers("AESGCM")
	must(t, err)
	holder := serve(t, settings)
	wantMeeting(t, holder, holder.Client(), "c at s")

	newer, other := outgoing.ClientConfig(), outgoing.ClientConfig()
	newer.MinVersion, other.CipherSuites = tls.VersionTLS13, []uint16{tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256}
	wantMeeting(t, holder, newer, "")
	wantMeeting(t, holder, other, "")
	public, err := ForCommand("", outgoing.CertFile, outgoing.KeyFile)
	must(t, err)
	_, err = meet(holder, public)
	wantError(t, err, "failed to verify")
}

func openssl(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.Command(testbed.Binary(t, "openssl"), args...).CombinedOutput(); err != nil {
		t.Fatalf("openssl %v: %v: %s", args, err, output)
	}
}

func TestEncryptedKeys(t *testing.T) {
	certificate := testbed.NewAuthority(t).Issue("s")
	for _, format := range [][]string{{"pkcs8", "-topk8", "-v2", "aes-256-cbc"}, {"ec", "-aes256"}} {
		settings := settingsOf(t, certificate)
		settings.KeyFile += format[0]
		openssl(t, append(format, "-in", certificate.KeyFile, "-out", settings.KeyFile, "-passout", "pass:secret")...)
		_, err := Load(settings)
		wantError(t, err, "no password")
		settings.KeyPassword = "wrong"
		_, err = Load(settings)
		wantError(t, err, settings.KeyFile)
		settings.KeyPassword = "secret"
		wantMeeting(t, serve(t, settings), certificate.ClientConfig(), "s at s")
	}
}

func TestCADirectory(t *testing.T) {
	authority := testbed.NewAuthority(t)
	settings := settingsOf(t, authority.Issue("s"))
	settings.CAFile, settings.CADir = "", filepath.Dir(authority.File)
	_, err := Load(settings)
	wantError(t, err, "openssl rehash")
	openssl(t, "rehash", settings.CADir)
	holder := serve(t, settings)
	wantMeeting(t, holder, holder.Client(), "s at s")
}

func TestFilesSavedOnWindows(t *testing.T) {
	certificate := testbed.NewAuthority(t).Issue("s")
	for _, file := range []string{certificate.CertFile, certificate.KeyFile, certificate.CAFile} {
		content, err := os.ReadFile(file)
		must(t, err)
		must(t, os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(string(content), "\n", "\r\n")), 0o600))
	}
	wantMeeting(t, serve(t, settingsOf(t, certificate)), certificate.ClientConfig(), "s at s")
}

func TestIncompleteSettings(t *testing.T) {
	for part, settings := range map[string]Settings{
		"tls-port needs tls-cert-file": {Port: 1},
		"tls-key-file need":            {Port: 1, CertFile: "c"},
		"tls-client-key-file need":     {Replication: true, ClientKeyFile: "k"},
		"tls-replication needs":        {Replication: true, AuthClients: AuthNo},
		"unless tls-auth-clients":      {Port: 1, CertFile: "c", KeyFile: "k", AuthClients: AuthOptional},
		"absent":                       {Replication: true, CAFile: "absent"},
		"larger than":                  {Replication: true, CAFile: "/dev/zero"},
	} {
		_, err := Load(settings)
		wantError(t, err, part)
	}
	if off, err := Load(Settings{CertFile: "absent"}); err != nil || off.Server() != nil || off.Client() != nil {
		t.Fatalf("with TLS off: %v", err)
	}
}
