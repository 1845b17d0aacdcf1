package up

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/clusteradmin"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/operator"
	"github.com/picket-ha/picket/internal/slot"
)

const (
	clusterName       = "mycluster"
	clusterLayoutFile = "up-cluster.json"
	firstClusterPort  = 7000
)

// clusterLayout is what one run leaves for the next.
type clusterLayout struct {
	NodePorts       ClusterPorts `json:"node_ports"`
	SupervisorPorts Ports        `json:"supervisor_ports"`
	// Created is set once the nodes have their slots and roles, which they then keep themselves.
	Created bool `json:"created"`
}

// cluster runs the group's nodes as three shards.
type cluster struct {
	*group
	saved clusterLayout
	// entries are the nodes' own lines of CLUSTER NODES, as of the start.
	entries [size * size]nodetable.Entry
}

func (c *cluster) plan(options Options) error {
	if c.folder.has("up.json") {
		return fmt.Errorf("%s holds a single group. Leave out --cluster, or choose another --dir", c.folder.dir)
	}
	text, err := os.ReadFile(c.folder.path(clusterLayoutFile))
	first := errors.Is(err, fs.ErrNotExist)
	switch {
	case first:
		_ = c.saved.NodePorts.Set(fmt.Sprint(firstClusterPort)) // Both are in range.
		_ = c.saved.SupervisorPorts.Set(fmt.Sprint(firstSupervisorPort))
	case err != nil:
		return err
	case json.Unmarshal(text, &c.saved) != nil || !arePorts(c.saved.NodePorts[:]) || !c.saved.SupervisorPorts.valid():
		return fmt.Errorf("%s is damaged: it needs nine node_ports and three supervisor_ports", c.folder.path(clusterLayoutFile))
	}
	last := c.saved
	c.saved.NodePorts, c.saved.SupervisorPorts = cmp.Or(options.ClusterPorts, last.NodePorts), cmp.Or(options.SupervisorPorts, last.SupervisorPorts)
	fixed := fmt.Errorf("the cluster in %s keeps its ports, %s and %s. Delete that folder to start afresh",
		c.folder.dir, listPorts(last.NodePorts[:]), last.SupervisorPorts.String())
	if !first && c.saved != last {
		return fixed
	}
	notes, err := claimPorts(c.saved.SupervisorPorts, c.saved.NodePorts[:], first && options.ClusterPorts == ClusterPorts{}, checkPort, checkPortAndBus)
	if err != nil && !first {
		return fmt.Errorf("%w, and %w", errors.Unwrap(err), fixed)
	} else if err != nil {
		return err
	}
	for _, note := range notes {
		c.console.print(note)
	}
	c.layout.SupervisorPorts = c.saved.SupervisorPorts
	if err := c.folder.saveAs(clusterLayoutFile, c.saved); err != nil {
		return err
	}
	return c.folder.writeConfigs(c.saved.SupervisorPorts, "monitor-cluster", clusterName, c.saved.NodePorts[0], len(c.saved.NodePorts))
}

func checkPortAndBus(port uint16) error {
	if port > math.MaxUint16-nodetable.BusOffset {
		return fmt.Errorf("port %d leaves no room for the cluster's bus, %d above it", port, nodetable.BusOffset)
	}
	return cmp.Or(checkPort(port), checkPort(port+nodetable.BusOffset))
}

func (c *cluster) nodePorts() []uint16 { return c.saved.NodePorts[:] }

func (c *cluster) roleFlags(*child) []string { return []string{"--cluster-enabled", "yes"} }

// refreshPrimary has nothing to do, as each node's nodes.conf says whom it follows.
func (c *cluster) refreshPrimary(context.Context) {}

// stopNodes needs no order, as every node syncs each write.
func (c *cluster) stopNodes() { c.stopAll(c.nodes) }

func (c *cluster) start(ctx context.Context) error {
	c.console.print("Starting nine nodes and three supervisors...")
	err := c.take(ctx, step{c.nodes, c.nodesLoaded})
	if err == nil && !c.saved.Created {
		err = c.create(ctx)
	}
	if err != nil {
		return err
	}
	return c.take(ctx, step{c.supervisors, c.shardsServe}, step{nil, c.shardsAreSupervised})
}

func (c *cluster) nodesLoaded(ctx context.Context) error {
	for _, node := range c.nodes {
		if info, err := infoOf(ctx, node); err != nil || info["loading"] != "0" {
			return cmp.Or(err, fmt.Errorf("%s is loading its data", node.name))
		}
	}
	return nil
}

func (c *cluster) create(ctx context.Context) error {
	var addrs []model.Addr
	for _, node := range c.nodes {
		addrs = append(addrs, address(node.port))
	}
	admin := clusteradmin.New(clusteradmin.Options{})
	defer admin.Close()
	if _, err := admin.Create(ctx, addrs, size-1); err != nil {
		return operator.Unasked(fmt.Errorf("creating the cluster: %w", err))
	}
	c.saved.Created = true
	return c.folder.saveAs(clusterLayoutFile, c.saved)
}

// shardsServe holds once every shard could lose any one node. It passes over a node that has been removed or wiped.
func (c *cluster) shardsServe(ctx context.Context) error {
	for i, node := range c.nodes {
		info, errInfo := infoOf(ctx, node)
		listing, errListing := ask(ctx, node, "CLUSTER", "NODES").Text()
		table, errTable := nodetable.Parse(listing)
		if err := cmp.Or(errInfo, errListing, errTable); err != nil || table.Myself() == nil {
			return cmp.Or(err, fmt.Errorf("%s does not list itself", node.name))
		}
		switch c.entries[i] = *table.Myself(); {
		case c.entries[i].Flags.Has(nodetable.Replica):
			if info["master_link_status"] != "up" || info["durability_intact"] != "1" || !strings.Contains(info["durability_ledger"], info["durability_node"]) {
				return fmt.Errorf("%s has not yet caught up with its primary", node.name)
			}
		case len(c.entries[i].Slots) == 0:
			continue
		case info["durability_leading"] != "1":
			return fmt.Errorf("the shard of %s has no leader yet; %s says more", node.name, c.operatorCommand("status"))
		default:
			if err := ask(ctx, node, "DBSIZE").Err(); err != nil {
				return fmt.Errorf("%s: %w", node.name, err)
			}
		}
		if state, _ := ask(ctx, node, "CLUSTER", "INFO").Text(); !strings.Contains(state, "cluster_state:ok") {
			return fmt.Errorf("%s says that the cluster is down", node.name)
		}
	}
	return nil
}

// shardsAreSupervised holds once any supervisor could lead a failover of any shard.
func (c *cluster) shardsAreSupervised(ctx context.Context) error {
	for _, supervisor := range c.supervisors {
		status, err := operator.Client{Supervisors: []model.Addr{address(supervisor.port)}}.Status(ctx, clusterName)
		if err != nil {
			return err
		}
		slots := 0
		for _, shard := range status.Groups {
			if slots += shard.SlotCount; shard.SlotCount > 0 && (!shard.Working || len(shard.Supervisors) < size) {
				return fmt.Errorf("%s does not yet see a healthy primary and the other supervisors in %s", supervisor.name, shard.Name)
			}
		}
		if slots != slot.Count {
			return fmt.Errorf("%s knows the shards of %d slots, not %d", supervisor.name, slots, slot.Count)
		}
	}
	return c.shardsServe(ctx)
}

func (c *cluster) banner() string {
	lines := []string{"", fmt.Sprintf("The cluster %q is ready. It acknowledges a write once two nodes of its shard have it on disk.", clusterName), ""}
	primary := c.nodes[0]
	for i, node := range c.nodes {
		self, role := c.entries[i], "no slots; see picket cluster add-node and rebalance"
		if followed := slices.IndexFunc(c.entries[:], func(e nodetable.Entry) bool { return e.ID == self.Primary }); followed >= 0 {
			role = "replica of " + nodeName(followed)
		} else if len(self.Slots) > 0 {
			role, primary = "primary, slots "+slot.SetOf(self.Slots...).String(), node
		}
		lines = append(lines, node.bannerLine(role))
	}
	for _, supervisor := range c.supervisors {
		lines = append(lines, supervisor.bannerLine(""))
	}
	return strings.Join(append(lines, "",
		"In another terminal:",
		"  Write a key:          "+tryCommand(primary.port, "SET greeting hello", "-c"),
		"  See the shards:       "+c.operatorCommand("status"),
		"  Check the slots:      picket cluster check "+address(primary.port).String(),
		fmt.Sprintf("  Move some:            picket cluster rebalance %[1]s --weight %[1]s=2", address(primary.port)),
		fmt.Sprintf("  Provoke a failover:   kill -9 %d", primary.cmd.Process.Pid),
		"",
		"The dashboard is "+c.dashboard(),
		"Data and logs are in "+c.folder.dir,
		"Events appear below. Ctrl-C stops everything.",
		"",
	), "\n")
}
