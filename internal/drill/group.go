package drill

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator"
	"github.com/picket-ha/picket/internal/operator/snapshot"
	"github.com/picket-ha/picket/internal/partition"
	"github.com/picket-ha/picket/internal/probe"
	"github.com/picket-ha/picket/internal/sleep"
)

const (
	groupName    = "drill"
	pollInterval = 25 * time.Millisecond
	// settlePatience bounds each step of a start, and the return to one primary.
	settlePatience = 30 * time.Second
)

// group is a throwaway deployment. A node and a supervisor with the same index share a pretended host.
type group struct {
	plan               Plan
	dir, password      string
	network            *partition.Network
	nodes, supervisors []*child
	// reserved holds each port until its listener starts.
	reserved map[int]net.Listener
	// trouble has the network's first error.
	trouble chan error
}

// newGroup returns a group to close, even with an error.
func newGroup(plan Plan) (g *group, err error) {
	g = &group{plan: plan, password: rand.Text(), reserved: map[int]net.Listener{}, trouble: make(chan error, 1)}
	g.network = partition.New(func(err error) {
		select {
		case g.trouble <- err:
		default:
		}
	})
	parent, err := filepath.Abs(cmp.Or(plan.dir, os.TempDir()))
	if err == nil {
		g.dir, err = os.MkdirTemp(parent, "picket-drill-")
	}
	if err != nil {
		return g, fmt.Errorf("%w. Choose a folder with --dir", err)
	}
	if g.nodes, err = g.newChildren("node", plan.Nodes); err == nil {
		g.supervisors, err = g.newChildren("supervisor", plan.Supervisors)
	}
	return g, err
}

func (g *group) newChildren(kind string, count int) (children []*child, err error) {
	for i := range count {
		c := &child{name: fmt.Sprintf("%s-%d", kind, i+1)}
		c.dir, c.endpoint = filepath.Join(g.dir, c.name), &partition.Endpoint{PID: c.pid}
		for _, port := range []*int{&c.endpoint.Port, &c.endpoint.Target} {
			listener, err := net.Listen("tcp", loopback+":0")
			if err != nil {
				return nil, err
			}
			*port = listener.Addr().(*net.TCPAddr).Port
			g.reserved[*port] = listener
		}
		// The proxy opens before any child is forked, which would keep the reservation open for a moment.
		_ = g.reserved[c.endpoint.Port].Close()
		if err := g.network.Accept(c.endpoint); err != nil {
			return nil, err
		}
		children = append(children, c)
	}
	return children, nil
}

func (g *group) children() []*child { return slices.Concat(g.supervisors, g.nodes) }

func (g *group) close() error {
	for _, c := range g.children() {
		c.kill()
	}
	g.network.Close()
	for _, listener := range g.reserved {
		_ = listener.Close()
	}
	return os.RemoveAll(g.dir)
}

func (g *group) launch(c *child, command, lines []string) error {
	_ = g.reserved[c.endpoint.Target].Close()
	return c.launch(command, append(lines, fmt.Sprint("port ", c.endpoint.Target), "bind "+loopback, "requirepass "+g.password))
}

// start returns the index of the primary, once the group could lose it.
func (g *group) start(ctx context.Context) (primary int, err error) {
	for i, c := range g.nodes {
		// The delay only matters to a node that restarts empty, and would slow each start.
		lines := append(slices.Clone(g.plan.NodeSettings), "repl-diskless-sync-delay 0", "masterauth "+g.password, fmt.Sprint("replica-announce-port ", c.endpoint.Port))
		if i > 0 {
			lines = append(lines, "replicaof "+g.nodes[0].addr().Words())
		}
		if err := g.launch(c, g.plan.nodeCommand, lines); err != nil {
			return 0, err
		}
		// Supervisors find the replicas in the primary's first INFO.
		if err := g.await(ctx, settlePatience, func() error { return g.linked(ctx, c) }); err != nil {
			return 0, err
		}
	}
	for _, c := range g.supervisors {
		if err := g.launch(c, []string{g.plan.picket, "supervise"}, g.supervisorLines(c)); err != nil {
			return 0, err
		}
	}
	err = g.await(ctx, settlePatience, func() (err error) {
		primary, err = g.ready(ctx)
		return err
	})
	return primary, err
}

func (g *group) supervisorLines(c *child) []string {
	p := g.plan
	set := func(name string, value any) string { return fmt.Sprintf("sentinel %s %s %v", name, groupName, value) }
	return []string{
		"gossip-port 0", // It would pass through the partition.
		fmt.Sprint("sentinel announce-port ", c.endpoint.Port),
		set("monitor", fmt.Sprint(g.nodes[0].addr().Words(), " ", p.Quorum)), set("auth-pass", g.password),
		set("down-after-milliseconds", p.DownAfterMS), set("crash-down-after-milliseconds", p.CrashDownAfterMS),
		set("failover-timeout", p.FailoverMS), set("parallel-syncs", p.ParallelSyncs), set("fence-isolated-master", yesNo(p.FenceIsolated)),
	}
}

// overdue is what await last found lacking, when its time ran out.
type overdue struct{ error }

// await polls until check returns nil.
func (g *group) await(ctx context.Context, patience time.Duration, check func() error) error {
	for deadline := time.Now().Add(patience); ; {
		for _, c := range g.children() {
			if err := c.accident(); err != nil {
				return err
			}
		}
		select {
		case err := <-g.trouble:
			return err
		default:
		}
		lacking := check()
		if lacking == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return overdue{fmt.Errorf("after %v, %w", patience, lacking)}
		}
		if !sleep.For(ctx, pollInterval) {
			return ctx.Err()
		}
	}
}

// ask sends one command that no cut affects.
func (g *group) ask(ctx context.Context, c *child, words ...any) (string, error) {
	client := g.connect(nil, c.addr(), askTimeout)
	defer func() { _ = client.Close() }()
	return client.Do(ctx, words...).Text()
}

func (g *group) info(ctx context.Context, node *child) (model.NodeInfo, error) {
	text, err := g.ask(ctx, node, "INFO")
	if err != nil {
		return model.NodeInfo{}, fmt.Errorf("%s does not answer: %w", node.name, err)
	}
	return probe.ParseInfo(text)
}

// linked holds for a primary, and for a replica that has its copy.
func (g *group) linked(ctx context.Context, node *child) error {
	info, err := g.info(ctx, node)
	if err == nil && (info.Loading || info.Role == model.RoleReplica && !info.LinkUp) {
		return errors.New(node.name + " has not copied the primary")
	}
	return err
}

// view is one supervisor's picture.
func (g *group) view(ctx context.Context, supervisor *child) (snapshot.Group, error) {
	client := operator.Client{Password: model.Secret(g.password)}
	all, err := client.Snapshot(ctx, supervisor.addr())
	if err != nil || len(all.Groups) != 1 {
		return snapshot.Group{}, errors.Join(errors.New(supervisor.name+" does not describe the group"), err)
	}
	return all.Groups[0], nil
}

// settled returns the index of the primary, once all the supervisors name it and no other running node claims its role.
func (g *group) settled(ctx context.Context) (primary int, views []snapshot.Group, err error) {
	for _, c := range g.supervisors {
		view, err := g.view(ctx, c)
		if err != nil {
			return 0, nil, err
		}
		if views = append(views, view); view.Primary.Addr != views[0].Primary.Addr {
			return 0, nil, errors.New("the supervisors name different primaries")
		}
		if view.Primary.Down {
			return 0, nil, fmt.Errorf("%s finds the primary down: %s", c.name, view.Problem)
		}
	}
	primary = slices.IndexFunc(g.nodes, func(c *child) bool { return c.addr().String() == views[0].Primary.Addr && c.running() })
	if primary < 0 {
		return 0, nil, errors.New("no running node is the primary")
	}
	for i, c := range g.nodes {
		if !c.running() {
			continue
		}
		info, err := g.info(ctx, c)
		if err != nil {
			return 0, nil, err
		}
		if leads := info.Role == model.RolePrimary; leads != (i == primary) {
			return 0, nil, fmt.Errorf("%s has the wrong role, %s", c.name, info.Role.Wire())
		}
	}
	return primary, views, nil
}

// ready holds once any supervisor could promote any replica.
func (g *group) ready(ctx context.Context) (primary int, err error) {
	primary, views, err := g.settled(ctx)
	if err != nil {
		return 0, err
	}
	for i, view := range views {
		if len(view.Peers) < len(g.supervisors)-1 || len(view.Replicas) < len(g.nodes)-1 ||
			slices.ContainsFunc(view.Peers, func(p snapshot.Peer) bool { return p.Down }) ||
			slices.ContainsFunc(view.Replicas, func(n snapshot.Node) bool { return n.Down || n.Role != snapshot.Replica }) {
			return 0, errors.New(g.supervisors[i].name + " has not found all the others")
		}
	}
	for _, c := range g.nodes {
		info, err := g.info(ctx, c)
		if member := info.Membership; err == nil && g.plan.lossless() && (!member.Intact || len(member.Ledger.Members) < len(g.nodes)) {
			err = errors.New(c.name + " is not yet an intact member of a full group")
		}
		if err := errors.Join(err, g.linked(ctx, c)); err != nil {
			return 0, err
		}
	}
	return primary, nil
}
