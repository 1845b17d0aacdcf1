package up

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/sleep"
)

const (
	// restartPause lets a failover finish before a killed primary is back.
	// It doubles after each failure in a row.
	restartPause = time.Second
	maxFailures  = 5
	// steadyRun is how long a child must run for its earlier failures to be forgotten.
	steadyRun = 30 * time.Second
)

// Options are the flags of "picket up". A zero field takes the last run's value or the default.
type Options struct {
	Dir                        string
	NodePorts, SupervisorPorts Ports
	// Cluster asks for three shards, whose nodes have ClusterPorts.
	Cluster      bool
	ClusterPorts ClusterPorts
}

// mode is what differs between one group, which is the group's own methods, and a cluster.
type mode interface {
	plan(Options) error
	nodePorts() []uint16
	// roleFlags are for a node that is about to be launched.
	roleFlags(node *child) []string
	start(context.Context) error
	refreshPrimary(context.Context)
	banner() string
	stopNodes()
}

// group is the children, and what it takes to run them.
type group struct {
	mode               mode
	executable         string
	folder             *folder
	layout             layout
	httpPorts          Ports
	console            *console
	nodes, supervisors []*child
	// clients are for the supervisors.
	clients []*redis.Client
	// primary indexes nodes, as last heard.
	primary atomic.Int32
}

// Run starts the group, keeps it running until ctx ends, and stops it.
func Run(ctx context.Context, options Options, out io.Writer) (err error) {
	g := &group{console: &console{out: out}}
	defaultName := "picket"
	if g.mode = g; options.Cluster {
		g.mode, defaultName = &cluster{group: g}, "picket-cluster"
	}
	if g.executable, err = os.Executable(); err != nil {
		return err
	}
	ctx, stopWatching := untilAbandoned(ctx, g.executable)
	defer stopWatching()
	if g.folder, err = openFolder(options.Dir, defaultName); err != nil {
		return err
	}
	defer g.folder.close()
	if err := g.mode.plan(options); err != nil {
		return err
	}
	var notes []string
	g.httpPorts, notes = chooseHTTPPorts(g.layout.SupervisorPorts, g.mode.nodePorts(), checkPort)
	for _, note := range notes {
		g.console.print(note)
	}
	release, err := g.makeChildren()
	if err != nil {
		return err
	}
	defer release()
	err = g.mode.start(ctx)
	if err == nil {
		err = g.serve(ctx)
	}
	if ctx.Err() == nil {
		g.stop()
		return err
	}
	g.console.print("\nStopping...")
	g.stop()
	g.console.print("Stopped. The data stays in " + g.folder.dir)
	return nil
}

func (g *group) plan(options Options) error {
	if g.folder.has(clusterLayoutFile) {
		return fmt.Errorf("%s holds a cluster. Add --cluster, or choose another --dir", g.folder.dir)
	}
	last, err := g.folder.load()
	if err != nil {
		return err
	}
	var notes []string
	if g.layout, notes, err = choosePorts(options, last, checkPort); err != nil {
		return err
	}
	for _, note := range notes {
		g.console.print(note)
	}
	g.primary.Store(int32(g.layout.Primary))
	return g.folder.prepare(last, g.layout)
}

// makeChildren has the supervisors hold the nodes' tether as well, so that they
// go first even if this process is killed. Every child holds the folder's lock.
func (g *group) makeChildren() (release func(), err error) {
	forSupervisors, err := newTether()
	if err != nil {
		return nil, err
	}
	forNodes, err := newTether()
	if err != nil {
		forSupervisors.close()
		return nil, err
	}
	newChild := func(name string, port uint16, watched *os.File, inherit ...*os.File) *child {
		return &child{name: name, port: port, log: g.folder.path(name + ".log"), tether: watched, inherit: inherit}
	}
	for i, port := range g.mode.nodePorts() {
		g.nodes = append(g.nodes, newChild(nodeName(i), port, forNodes.watched, g.folder.lock))
	}
	for i, port := range g.layout.SupervisorPorts {
		g.supervisors = append(g.supervisors, newChild(supervisorName(i), port, forSupervisors.watched, g.folder.lock, forNodes.held))
		g.clients = append(g.clients, newClient(port))
	}
	return func() {
		forSupervisors.close()
		forNodes.close()
		for _, client := range g.clients {
			_ = client.Close()
		}
	}, nil
}

func (g *group) children() []*child { return slices.Concat(g.nodes, g.supervisors) }

func (g *group) nodePorts() []uint16 { return g.layout.NodePorts[:] }

func (g *group) launch(c *child) error {
	if i := slices.Index(g.supervisors, c); i >= 0 {
		return c.launch(g.executable, []string{"supervise", g.folder.supervisorConfig(i), "--http-port", address(g.httpPorts[i]).PortText()})
	}
	return c.launch(g.executable, append([]string{
		"node", g.folder.nodeConfig(slices.Index(g.nodes, c)), "--port", address(c.port).PortText(), "--bind", host,
		"--dir", g.folder.path(c.name), "--durability", "majority", "--daemonize", "no",
	}, g.mode.roleFlags(c)...))
}

// roleFlags tell a node whom to follow, since its config may name an earlier primary or port.
func (g *group) roleFlags(c *child) []string {
	follows := "no one"
	if primary := g.nodes[g.primary.Load()]; primary != c {
		follows = address(primary.port).Words()
	}
	return []string{"--replicaof", follows}
}

// start goes in steps, so that no child's first look finds another missing.
func (g *group) start(ctx context.Context) error {
	g.console.print("Starting three nodes and three supervisors...")
	primary, replicas := g.split(g.layout.Primary)
	return g.take(ctx, step{primary, g.nodesLoaded}, step{replicas, g.nodesLoaded}, step{g.supervisors, g.supervisorsAgree}, step{nil, g.membersServe})
}

// step is some children to launch, and what to wait for then.
type step struct {
	children []*child
	ready    func(context.Context) error
}

func (g *group) take(ctx context.Context, steps ...step) error {
	for _, step := range steps {
		for _, c := range step.children {
			if err := g.launch(c); err != nil {
				return err
			}
		}
		if err := g.await(ctx, step.ready); err != nil {
			return err
		}
	}
	return nil
}

func (g *group) split(i int) (primary, replicas []*child) {
	return g.nodes[i : i+1], slices.Concat(g.nodes[:i], g.nodes[i+1:])
}

// serve returns when ctx ends or no child is left, with the children as they are.
func (g *group) serve(ctx context.Context) error {
	var relays, keepers sync.WaitGroup
	defer relays.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var subscriptions []*redis.PubSub
	for i, client := range g.clients {
		events := client.PSubscribe(ctx, "*")
		defer func() { _ = events.Close() }()
		if _, err := events.ReceiveTimeout(ctx, askTimeout); err != nil {
			return fmt.Errorf("subscribing to %s: %w", supervisorName(i), err)
		}
		subscriptions = append(subscriptions, events)
	}
	g.mode.refreshPrimary(ctx)
	g.console.print(g.mode.banner())
	for i, events := range subscriptions {
		relays.Go(func() { g.relay(ctx, i, events) })
	}
	for _, c := range g.children() {
		keepers.Go(func() { g.keep(ctx, c) })
	}
	keepers.Wait()
	return errors.New("every node and supervisor has failed")
}

// keep restarts a child until ctx ends or the child has failed too often in a row.
func (g *group) keep(ctx context.Context, c *child) {
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-c.exited:
		}
		if !c.failed() || time.Since(c.started) > steadyRun {
			failures = 0
		}
		if c.failed() {
			failures++
		}
		g.console.event(c.obituary())
		if failures == maxFailures {
			g.console.event(fmt.Sprintf(`%s has failed %d times in a row and stays down. Remove the cause, then run "picket up" again`, c.name, failures))
			return
		}
		if !sleep.For(ctx, restartPause<<max(0, failures-1)) {
			return
		}
		if g.mode.refreshPrimary(ctx); ctx.Err() != nil {
			return
		}
		if err := g.launch(c); err != nil {
			g.console.event(fmt.Sprintf("%s stays down: %v", c.name, err))
			return
		}
		g.console.event(fmt.Sprintf("%s started again as pid %d", c.name, c.cmd.Process.Pid))
	}
}

// stop ends the supervisors first, so that there is no failover.
func (g *group) stop() {
	g.stopAll(g.supervisors)
	g.mode.stopNodes()
}

// stopNodes ends the primary, which hands its last writes to the replicas, and then those.
func (g *group) stopNodes() {
	i, err := g.folder.savedPrimary(g.layout)
	if err != nil {
		g.console.event(err.Error())
	}
	primary, replicas := g.split(i)
	for _, c := range replicas {
		c.thaw()
	}
	g.stopAll(primary)
	g.stopAll(replicas)
}

func (g *group) stopAll(children []*child) {
	var stopping sync.WaitGroup
	for _, c := range children {
		stopping.Go(func() {
			if remark := c.stop(); remark != "" {
				g.console.event(remark)
			}
		})
	}
	stopping.Wait()
}
