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
}

// group is the six children, and what it takes to run them.
type group struct {
	executable         string
	folder             *folder
	layout             layout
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
	if g.executable, err = os.Executable(); err != nil {
		return err
	}
	ctx, stopWatching := untilAbandoned(ctx, g.executable)
	defer stopWatching()
	if g.folder, err = openFolder(options.Dir); err != nil {
		return err
	}
	defer g.folder.close()
	if err := g.plan(options); err != nil {
		return err
	}
	release, err := g.makeChildren()
	if err != nil {
		return err
	}
	defer release()
	err = g.start(ctx)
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
	for i, port := range g.layout.SupervisorPorts {
		g.nodes = append(g.nodes, newChild(nodeName(i), g.layout.NodePorts[i], forNodes.watched, g.folder.lock))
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

// launch tells a node whom to follow by a flag, since its config may name an earlier primary or port.
func (g *group) launch(c *child) error {
	if i := slices.Index(g.supervisors, c); i >= 0 {
		return c.launch(g.executable, []string{"supervise", g.folder.supervisorConfig(i)})
	}
	follows := "no one"
	if primary := g.nodes[g.primary.Load()]; primary != c {
		follows = address(primary.port).Words()
	}
	return c.launch(g.executable, []string{
		"node", g.folder.nodeConfig(slices.Index(g.nodes, c)), "--port", address(c.port).PortText(), "--bind", host,
		"--dir", g.folder.path(c.name), "--replicaof", follows, "--durability", "majority", "--daemonize", "no",
	})
}

// start goes in steps, so that no child's first look finds another missing.
func (g *group) start(ctx context.Context) error {
	g.console.print("Starting three nodes and three supervisors...")
	primary, replicas := g.split(g.layout.Primary)
	for _, step := range []struct {
		children []*child
		ready    func(context.Context) error
	}{{primary, g.nodesLoaded}, {replicas, g.nodesLoaded}, {g.supervisors, g.supervisorsAgree}, {nil, g.membersServe}} {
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
	g.refreshPrimary(ctx)
	g.console.print(g.banner())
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
		if !pause(ctx, restartPause<<max(0, failures-1)) {
			return
		}
		if g.refreshPrimary(ctx); ctx.Err() != nil {
			return
		}
		if err := g.launch(c); err != nil {
			g.console.event(fmt.Sprintf("%s stays down: %v", c.name, err))
			return
		}
		g.console.event(fmt.Sprintf("%s started again as pid %d", c.name, c.cmd.Process.Pid))
	}
}

// stop ends the supervisors, so that there is no failover; then the primary,
// which hands its last writes to the replicas; then those.
func (g *group) stop() {
	g.stopAll(g.supervisors)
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
