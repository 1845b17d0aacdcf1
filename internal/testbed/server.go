package testbed

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Server is a process that reads a config file and speaks RESP on a loopback port.
type Server struct {
	*Process
	Kind       Kind
	Port       int
	ConfigPath string
	// Username and Password are used by clients made from now on. Password starts
	// as the value of a plain "requirepass" line, if the config has one.
	Username, Password string

	tls    *tls.Config
	client *redis.Client
}

// Start runs a server with extra config lines and waits until it answers.
func Start(t testing.TB, kind Kind, config ...string) *Server {
	t.Helper()
	s := New(t, kind, Port(t), config...)
	s.Start()
	return s
}

// New writes a server's config file and does not start it. port comes from Port.
// Data nodes save no snapshots and serve a full copy at once, unless config says otherwise.
func New(t testing.TB, kind Kind, port int, config ...string) *Server {
	t.Helper()
	dir := t.TempDir()
	lines := []string{fmt.Sprintf("port %d", port), "bind " + Host}
	s := &Server{Kind: kind, Port: port, ConfigPath: filepath.Join(dir, "sentinel.conf")}
	if kind.holdsData() {
		s.ConfigPath = filepath.Join(dir, "redis.conf")
		lines = append(lines, `save ""`, "repl-diskless-sync-delay 0")
	}
	for _, line := range config {
		if password, found := strings.CutPrefix(line, "requirepass "); found {
			s.Password = password
		}
	}
	s.Process = newProcess(t, fmt.Sprintf("%s:%d", kind, port), dir, kind.command(t, s.ConfigPath))
	must(t, os.WriteFile(s.ConfigPath, []byte(strings.Join(append(lines, config...), "\n")+"\n"), 0o600))
	return s
}

// Start launches a server that is not running and waits until it answers. It
// keeps its port and directory, so this is also how a killed server returns.
func (s *Server) Start() {
	s.t.Helper()
	s.client = nil // Its connections died with the last process.
	s.Launch()
	Retry(s.t, func() error {
		if !s.Running() {
			s.t.Fatalf("%s exited with code %d during start-up", s, s.Wait())
		}
		return s.answers()
	})
}

func (s *Server) answers() error {
	// Keep refused dials from go-redis, which logs each one and then backs off.
	conn, err := net.Dial("tcp", s.Addr())
	if err != nil {
		return err
	}
	_ = conn.Close()
	client := redis.NewClient(s.Options())
	defer func() { _ = client.Close() }()
	err = client.Ping(s.t.Context()).Err()
	var refusal redis.Error // Such as NOAUTH, which only a running server sends.
	if err == nil || errors.As(err, &refusal) && !redis.IsLoadingError(err) {
		return nil
	}
	return fmt.Errorf("%s does not answer: %w", s, err)
}

// Restart kills the server if it is running, then starts it.
func (s *Server) Restart() {
	s.t.Helper()
	if s.Running() {
		s.Kill()
	}
	s.Start()
}

// UseTLS makes clients from now on speak TLS with this configuration.
func (s *Server) UseTLS(config *tls.Config) { s.tls, s.client = config, nil }

// UsePassword makes clients from now on log in with this password.
func (s *Server) UsePassword(password string) { s.Password, s.client = password, nil }

// Hurry shortens the periods of a real Sentinel until it restarts, and keeps a
// busy machine from sending it into TILT. The PING period stays, because it also
// sets how fresh a candidate's INFO must be.
func (s *Server) Hurry() {
	s.t.Helper()
	s.Do("SENTINEL", "DEBUG", "info-period", 200, "ask-period", 100, "publish-period", 400, "tilt-trigger", Patience.Milliseconds())
}

// Addr returns the server's host:port.
func (s *Server) Addr() string { return Addr(s.Port) }

// ReplicaOf returns the config line that makes another node follow this one.
func (s *Server) ReplicaOf() string { return fmt.Sprintf("replicaof %s %d", Host, s.Port) }
