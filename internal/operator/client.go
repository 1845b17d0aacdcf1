package operator

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
	"github.com/picket-ha/picket/internal/probe"
)

const (
	requestTimeout = 3 * time.Second
	pollInterval   = 25 * time.Millisecond
	maxReplyBytes  = 64 << 20
)

// Client says whom to ask, and how.
type Client struct {
	Supervisors []model.Addr
	// User, Password and TLS are for the supervisors. Only Picket's own nodes are asked directly.
	User                   string
	Password, NodePassword model.Secret
	NodeUser               string
	TLS, NodeTLS           *tls.Config
	// Timeout bounds the wait for a change to take effect.
	Timeout time.Duration
}

// ParseAddr reads HOST:PORT.
func ParseAddr(text string) (model.Addr, error) {
	host, port, err := net.SplitHostPort(strings.TrimSpace(text))
	if err != nil {
		return model.Addr{}, fmt.Errorf("%.64q is not HOST:PORT", text)
	}
	return model.ParseAddr(host, port)
}

// await polls until check returns nil. If time runs out, it returns the last thing that check found lacking.
func (c Client) await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fail(exitUnknown, "the request was accepted, but its end was not seen: %v; see picket status", err)
		case <-time.After(pollInterval):
		}
	}
}

// explain says what to do about a supervisor's failure to answer.
func (c Client) explain(err error) error {
	switch {
	case redis.HasErrorPrefix(err, "unknown"):
		return errors.New("it is not a Picket supervisor")
	case redis.IsAuthError(err):
		return errors.New("its user or password is missing or wrong; use --user, and --password-file or PICKET_PASSWORD")
	case c.TLS == nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)):
		return errors.New("it hung up; if this is its tls-port, use --tls")
	case strings.Contains(err.Error(), "remote error: tls"):
		return fmt.Errorf("%w; it may want a client certificate from its own CA, by --cert and --key", err)
	}
	return err
}

func (c Client) nodeInfo(ctx context.Context, addr string) (string, error) {
	text, err := c.node(addr).ask(ctx, "INFO")
	if redis.IsAuthError(err) {
		err = errors.New("its password is missing or wrong; use --node-password-file or PICKET_NODE_PASSWORD")
	}
	if c.NodeTLS == nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) {
		err = errors.New("it hung up (if this is its tls-port, use --node-tls)")
	}
	return text, err
}

// inspect reads a node itself, as a supervisor's last INFO may be seconds old.
func (c Client) inspect(ctx context.Context, addr string) (node snapshot.Node, committedMembers int, err error) {
	text, err := c.nodeInfo(ctx, addr)
	if err != nil {
		return node, 0, err
	}
	info, err := probe.ParseInfo(text)
	if _, rest, found := strings.Cut(text, "\ndurability_members:"); found && err == nil {
		_, err = fmt.Sscan(rest, &committedMembers)
	}
	node = snapshot.OfNode(model.NodeStatus{Info: info}, 0)
	node.Addr = addr
	return node, committedMembers, err
}

// fetch reads a supervisor's reply in JSON.
func fetch[T any](ctx context.Context, c Client, addr model.Addr, words ...any) (document T, _ error) {
	text, err := c.supervisor(addr.String()).ask(ctx, append([]any{"SENTINEL"}, words...)...)
	if err != nil {
		return document, c.explain(err)
	}
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		return document, fmt.Errorf("its reply is malformed: %w", err)
	}
	return document, nil
}

// Snapshot reads what one supervisor believes.
func (c Client) Snapshot(ctx context.Context, addr model.Addr) (snapshot.Supervisor, error) {
	return fetch[snapshot.Supervisor](ctx, c, addr, "PICKET-STATUS")
}
