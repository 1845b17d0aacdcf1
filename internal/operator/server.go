package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/probe"
)

// errUnsent marks a failure that came before the command went out.
var errUnsent = errors.New("cannot connect")

// server is a supervisor or a node, and the way to reach it.
type server struct {
	addr  string
	login model.Credentials
	tls   *tls.Config
	// patience bounds one request.
	patience time.Duration
}

func (c Client) supervisor(addr string) server {
	return server{addr: addr, login: model.Credentials{User: c.User, Password: c.Password}, tls: c.TLS, patience: requestTimeout}
}

func (c Client) node(addr string) server {
	return server{addr: addr, login: model.Credentials{User: c.NodeUser, Password: c.NodePassword}, tls: c.NodeTLS, patience: requestTimeout}
}

func (s server) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if s.tls != nil {
		dial = (&tls.Dialer{Config: s.tls}).DialContext
	}
	conn, err := dial(ctx, network, addr)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnsent, err)
	}
	return probe.Guard(conn, maxReplyBytes), nil
}

func (s server) connect() *redis.Client {
	return redis.NewClient(&redis.Options{
		Addr: s.addr, Username: s.login.User, Password: string(s.login.Password), Protocol: 2, DisableIdentity: true,
		MaxRetries: -1, DialerRetries: 1, PoolSize: 2, ContextTimeoutEnabled: true, ReadTimeout: s.patience, Dialer: s.dial,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
}

// ask sends one command on a connection of its own, and returns a text reply.
func (s server) ask(ctx context.Context, words ...any) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	client := s.connect()
	defer func() { _ = client.Close() }()
	text, err := client.Do(ctx, words...).Text()
	if s.login.Password != "" && redis.HasErrorPrefix(err, "unknown command") && strings.Contains(strings.ToLower(err.Error()), "auth") {
		return "", fmt.Errorf("%w: it has no AUTH command", errUnsent) // Its own text quotes the password.
	}
	return text, err
}

// order is ask for a command that changes something.
func (s server) order(ctx context.Context, words ...any) error {
	_, err := s.request(ctx, words...)
	return err
}

// request is order for a command whose reply matters.
func (s server) request(ctx context.Context, words ...any) (string, error) {
	text, err := s.ask(ctx, words...)
	return text, s.judge(err)
}

func (s server) judge(err error) error {
	_, refused := errors.AsType[redis.Error](err)
	switch {
	case err == nil:
		return nil
	case refused && strings.HasSuffix(err.Error(), "may still succeed"):
		return fail(exitUnknown, "%s: %v; see picket status", s.addr, err)
	case refused:
		return fail(exitRefused, "%s refused: %v", s.addr, err)
	case errors.Is(err, errUnsent):
		return fail(exitError, "%s: %v", s.addr, err)
	default:
		return fail(exitUnknown, "%s did not reply, and may have taken the request: %v; see picket status", s.addr, err)
	}
}
