package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

func processes(servers []*server) (inner []*testbed.Server) {
	for _, s := range servers {
		inner = append(inner, s.Server)
	}
	return inner
}

// host returns a host's node and supervisor. Its clients share the node's cuts.
func (d *deployment) host(host int) []*server { return []*server{d.nodes[host], d.supervisors[host]} }

func (d *deployment) allBut(side ...*server) []*server {
	return slices.DeleteFunc(d.servers(), func(s *server) bool { return slices.Contains(side, s) })
}

func (d *deployment) isolate(side ...*server) { d.cut(side, d.allBut(side...)) }

func (d *deployment) cut(left, right []*server) { d.network.Cut(processes(left), processes(right)) }

func (d *deployment) cutOneWay(senders, receivers []*server) {
	d.network.CutOneWay(processes(senders), processes(receivers))
}

func (d *deployment) freeze(servers ...*server) {
	for _, s := range servers {
		s.Freeze()
	}
	d.frozen = append(d.frozen, servers...)
}

func (d *deployment) kill(servers ...*server) {
	for _, s := range servers {
		d.network.Refuse(s.Server)
		s.Kill()
	}
	d.stopped = append(d.stopped, servers...)
}

func (d *deployment) wipe(node *server) {
	d.kill(node)
	dir := filepath.Join(node.Dir, dataDir)
	d.must(os.RemoveAll(dir))
	d.must(os.Mkdir(dir, 0o700))
}

// shutDown stops nodes cleanly and with a save, so they lose nothing in any mode.
func (d *deployment) shutDown(nodes ...*server) {
	for _, node := range nodes {
		testbed.Retry(d.t, func() error {
			if !node.Running() {
				return nil
			}
			// A node that changes its role closes its clients, perhaps before reading the request.
			return fmt.Errorf("%s still runs: %w", node.name, node.Client().ShutdownSave(d.t.Context()).Err())
		})
		d.network.Refuse(node.Server)
		if code := node.Wait(); code != 0 {
			d.t.Fatalf("%s shut down with code %d", node.name, code)
		}
	}
	d.stopped = append(d.stopped, nodes...)
}

// hush makes the clients of the given hosts only read, and lets the others write.
func (d *deployment) hush(hosts ...int) {
	for _, c := range d.clients {
		c.hushed.Store(slices.Contains(hosts, c.host))
	}
}

// switchOver asks until it is accepted, since a supervisor may not yet have seen the last recovery.
func (d *deployment) switchOver(supervisor *server) {
	testbed.Retry(d.t, func() error {
		return supervisor.Client().Do(d.t.Context(), "SENTINEL", "FAILOVER", groupName).Err()
	})
}

// awaitFailover waits, with the fault in place, until a client on another host writes to a new primary.
func (d *deployment) awaitFailover() {
	witness := (d.primary + 1) % hosts
	testbed.Retry(d.t, func() error {
		named, err := d.namedPrimary(d.supervisors[witness])
		if err == nil && named == d.primary {
			return fmt.Errorf("supervisor-%d still names node-%d", witness, named)
		}
		return err
	})
	since := d.history.now()
	d.note("  failed over")
	testbed.Eventually(d.t, "a write to the new primary", func() bool {
		return slices.ContainsFunc(d.clients, func(c *client) bool {
			return c.host != d.primary && time.Duration(c.wroteAt.Load()) > since
		})
	})
}

// heal undoes every fault. late delivers what the partitions held, in place of losing it.
func (d *deployment) heal(late bool) {
	for _, s := range d.stopped {
		d.network.Accept(s.Server) // First, so that callers also meet a node that is loading.
		s.Start()
	}
	for _, s := range d.frozen {
		s.Thaw()
	}
	d.stopped, d.frozen = nil, nil
	if late {
		d.network.Resume()
	} else {
		d.network.Heal()
	}
}
