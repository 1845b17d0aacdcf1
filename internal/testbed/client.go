package testbed

import (
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Options returns go-redis options for this server: RESP2, one dial and no
// retries, so that a test sees every failure and no command runs twice.
func (s *Server) Options() *redis.Options {
	return &redis.Options{
		Addr:                     s.Addr(),
		Username:                 s.Username,
		Password:                 s.Password,
		TLSConfig:                s.tls,
		Protocol:                 2,
		MaxRetries:               -1,
		DialerRetries:            1,
		DialTimeout:              Patience,
		ReadTimeout:              Patience,
		WriteTimeout:             Patience,
		ContextTimeoutEnabled:    true,
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

// Client returns a client made from Options, the same one until the next Start.
// It is closed when the test ends.
func (s *Server) Client() *redis.Client {
	if s.client == nil {
		client := redis.NewClient(s.Options())
		s.t.Cleanup(func() { _ = client.Close() })
		s.client = client
	}
	return s.client
}

// Do runs a command that must succeed. A null reply counts as a failure.
func (s *Server) Do(args ...any) *redis.Cmd {
	s.t.Helper()
	cmd := s.Client().Do(s.t.Context(), args...)
	if err := cmd.Err(); err != nil {
		s.t.Fatalf("%s: %v: %v", s, args, err)
	}
	return cmd
}

// Info returns one field of INFO, or "" if it is absent or the server does not answer.
func (s *Server) Info(field string) string {
	text, err := s.Client().Info(s.t.Context()).Result()
	// Each supervisor that changes a node's role closes its clients, and go-redis notices that under TLS only by using one.
	const maxHangUps = 5
	for hangUps := 0; err != nil && !os.IsTimeout(err) && hangUps < maxHangUps; hangUps++ {
		text, err = s.Client().Info(s.t.Context()).Result()
	}
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, field+":"); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
