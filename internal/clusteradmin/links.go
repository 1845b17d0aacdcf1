package clusteradmin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/picket-ha/picket/internal/clusteradmin/plan"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/probe"
)

// A reply has room for the longest key that Redis allows by default, and for CLUSTER SHARDS of the largest cluster.
const maxReplyBytes, maxReplyElements = 1 << 30, 1 << 20

// command is the words of one request.
type command []any

// links holds a connection to each node. Goroutines may use it for different nodes.
type links struct {
	options Options
	mu      sync.Mutex
	clients map[model.Addr]*redis.Client
}

func newLinks(options Options) *links {
	return &links{options: options, clients: map[model.Addr]*redis.Client{}}
}

func (l *links) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: l.options.RequestTimeout}
	dial := dialer.DialContext
	if l.options.TLS != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: l.options.TLS}).DialContext
	}
	conn, err := dial(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return probe.GuardLarge(conn, maxReplyBytes, maxReplyElements), nil
}

func (l *links) client(addr model.Addr) *redis.Client {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.clients[addr] == nil {
		l.clients[addr] = redis.NewClient(&redis.Options{
			Addr: addr.String(), Username: l.options.Login.User, Password: string(l.options.Login.Password), Dialer: l.dial,
			Protocol: 2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1, PoolSize: 2, ContextTimeoutEnabled: true, ReadTimeout: -1,
			MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		})
	}
	return l.clients[addr]
}

func (l *links) drop(addr model.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if client := l.clients[addr]; client != nil {
		_ = client.Close()
		delete(l.clients, addr)
	}
}

func (l *links) close() {
	for addr := range l.clients {
		l.drop(addr)
	}
}

// exchange sends commands together. It returns every reply, and the first failure.
func (l *links) exchange(ctx context.Context, addr model.Addr, timeout time.Duration, commands ...command) ([]*redis.Cmd, error) {
	client := l.client(addr)
	defer context.AfterFunc(ctx, func() { _ = client.Close() })() // go-redis heeds only deadlines.
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	pipeline, replies := client.Pipeline(), make([]*redis.Cmd, len(commands))
	for i, words := range commands {
		replies[i] = pipeline.Do(ctx, words...)
	}
	_, err := pipeline.Exec(ctx)
	if _, answered := errors.AsType[redis.Error](err); err != nil && !answered {
		l.drop(addr) // After a few failed dials, a client stops dialling for a while.
	}
	if err != nil {
		return replies, l.explain(addr, err)
	}
	return replies, nil
}

// lastingErrors are the parts of replies that no failover explains. Nodes word
// the others in many ways, so whatever is not here is tried again.
var lastingErrors = []string{
	"NOPERM", "OOM ", "NOAUTH", "WRONGPASS", "DENIED", "payload version", "Bad data format", "BUSYKEY",
	"unknown command", "unknown subcommand", "cluster support disabled",
}

func (l *links) explain(addr model.Addr, err error) error {
	text := err.Error()
	_, answered := errors.AsType[redis.Error](err)
	switch {
	case answered && l.options.Login.Password != "" && strings.Contains(text, "unknown command"):
		return refusal("%s lacks a command that is needed", addr) // Its own text quotes the arguments, and so the password.
	case redis.IsAuthError(err):
		return refusal("%s: its user or password is missing or wrong; use --user, and --node-password-file or PICKET_NODE_PASSWORD", addr)
	case answered && slices.ContainsFunc(lastingErrors, func(part string) bool { return strings.Contains(text, part) }):
		return refusal("%s: %v", addr, err)
	case l.options.TLS == nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)):
		return fmt.Errorf("%s hung up (if this is its tls-port, use --tls)", addr)
	}
	return fmt.Errorf("%s: %w", addr, err)
}

func (a *Admin) ask(ctx context.Context, addr model.Addr, commands ...command) ([]*redis.Cmd, error) {
	const perTimeout = 1024 // A question about every slot takes a busy node far longer than one about a few.
	return a.links.exchange(ctx, addr, a.options.RequestTimeout*time.Duration(1+len(commands)/perTimeout), commands...)
}

// order is ask for commands that change something.
func (a *Admin) order(ctx context.Context, n *plan.Node, commands ...command) error {
	const perTimeout = 32 // A node may sync its disk, and wait for its replicas, for each one.
	a.changed = true
	_, err := a.links.exchange(ctx, n.Addr, a.options.RequestTimeout*time.Duration(1+len(commands)/perTimeout), commands...)
	return err
}
