package operator

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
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

// view is one supervisor's belief about one group.
type view struct {
	snapshot.Group
	from string
	id   model.SupervisorID
}

// read asks one supervisor about a group or a cluster, or about all if the name is empty.
func (c Client) read(ctx context.Context, addr, group string) ([]view, error) {
	words := []any{"SENTINEL", "PICKET-STATUS"}
	if group != "" {
		words = append(words, group)
	}
	text, err := c.supervisor(addr).ask(ctx, words...)
	switch {
	case redis.HasErrorPrefix(err, "No such master") && group != "":
		views, err := c.read(ctx, addr, "")
		return slices.DeleteFunc(views, func(v view) bool { return v.Cluster != group }), err
	case err != nil:
		return nil, c.explain(err)
	}
	var document snapshot.Supervisor
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		return nil, fmt.Errorf("its status is malformed: %w", err)
	}
	var views []view
	for _, g := range document.Groups {
		views = append(views, view{Group: g, from: addr, id: document.ID})
	}
	return views, nil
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

// Asked is a supervisor that was asked, with the reason if it gave no answer.
type Asked struct {
	Addr  string `json:"addr"`
	Error string `json:"error,omitempty"`
}

// canvass asks every supervisor. For each group it returns their views, the best informed first.
func (c Client) canvass(ctx context.Context, group string) (groups [][]view, asked []Asked, err error) {
	answers, asked := make([][]view, len(c.Supervisors)), make([]Asked, len(c.Supervisors))
	var running sync.WaitGroup
	for i, addr := range c.Supervisors {
		running.Go(func() {
			var err error
			asked[i].Addr = addr.String()
			if answers[i], err = c.read(ctx, addr.String(), group); err != nil {
				asked[i].Error = err.Error()
			}
		})
	}
	running.Wait()
	var silent []string
	for _, a := range asked {
		if a.Error != "" {
			silent = append(silent, a.Addr+": "+a.Error)
		}
	}
	if len(silent) == len(asked) {
		return nil, nil, noneAnswered(silent)
	}
	return byGroup(slices.Concat(answers...)), asked, nil
}

// survey is canvass for a command that needs a group.
func (c Client) survey(ctx context.Context, group string) (groups [][]view, asked []Asked, err error) {
	switch groups, asked, err = c.canvass(ctx, group); {
	case err != nil:
		return nil, nil, err
	case len(groups) == 0 && group != "":
		return nil, nil, fail(exitError, "no supervisor that answered has a group named %q", group)
	case len(groups) == 0:
		return nil, nil, fail(exitError, "no supervisor that answered has any group")
	}
	return groups, asked, nil
}

func byGroup(views []view) (groups [][]view) {
	index := map[string]int{}
	for _, v := range views {
		if _, known := index[v.Name]; !known {
			index[v.Name], groups = len(groups), append(groups, nil)
		}
		groups[index[v.Name]] = append(groups[index[v.Name]], v)
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b view) int {
			return cmp.Or(cmp.Compare(b.Epoch, a.Epoch), cmp.Compare(b.peersUp(), a.peersUp()))
		})
	}
	return groups
}

func (v view) voters() []snapshot.Peer {
	return append([]snapshot.Peer{{ID: v.id, Addr: v.from}}, v.Peers...)
}

func (v view) peersUp() (count int) {
	for _, peer := range v.Peers {
		if !peer.Down {
			count++
		}
	}
	return count
}

// find returns the best view of the named group, or of the only one.
func (c Client) find(ctx context.Context, group string) (view, error) {
	groups, _, err := c.survey(ctx, group)
	if err != nil {
		return view{}, err
	}
	if len(groups) > 1 {
		return view{}, fail(exitError, "there are %d groups; name one, such as %q", len(groups), groups[0][0].Name)
	}
	best := groups[0][0]
	if best.Cluster != group {
		best.Name = cmp.Or(group, best.Name) // JSON cannot hold a name that is not UTF-8.
	}
	return best, nil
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
