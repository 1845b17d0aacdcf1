package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

const (
	maxParallelNodes = 64
	safeMembers      = 3
)

// Status is the state of the groups, by the best informed supervisor of each.
type Status struct {
	Groups []Group `json:"groups"`
	Asked  []Asked `json:"asked"`
}

// Mode is a kind of durability.
type Mode string

const (
	modeUnknown  Mode = "unknown"
	modeAsync    Mode = "async"
	modeMajority Mode = "majority"
)

// Group is one group's state.
type Group struct {
	Name    string      `json:"name"`
	Mode    Mode        `json:"mode"`
	Primary string      `json:"primary"`
	Epoch   model.Epoch `json:"epoch"`
	snapshot.Shard
	// CommittedMembers is zero unless the primary itself has just given it.
	CommittedMembers int               `json:"committed_members,omitempty"`
	Members          []snapshot.Member `json:"members,omitempty"`
	Working          bool              `json:"working"`
	Switching        bool              `json:"switching"`
	Paused           bool              `json:"paused"`
	Problem          string            `json:"problem,omitempty"`
	Nodes            []Node            `json:"nodes"`
	Quorum           int               `json:"quorum"`
	Supervisors      []snapshot.Peer   `json:"supervisors"`
	Warnings         []string          `json:"warnings,omitempty"`
}

// Node is one node's state. The group's primary comes first.
type Node struct {
	snapshot.Node
	Member bool `json:"member"`
	unread error
}

// Status describes a group, a cluster's shards, or all groups if the name is empty.
func (c Client) Status(ctx context.Context, group string) (Status, error) {
	groups, asked, err := c.survey(ctx, group)
	if err != nil {
		return Status{}, err
	}
	status := Status{Asked: asked}
	for _, views := range groups {
		status.Groups = append(status.Groups, newGroup(views[0]))
	}
	c.refresh(ctx, status.Groups)
	for i, views := range groups {
		status.Groups[i].judge(views[0].Durable)
		status.Groups[i].compare(views, asked)
	}
	return status, nil
}

// Err is nil if every group has a working primary.
func (s Status) Err() error {
	var names []string
	for _, g := range s.Groups {
		if !g.Working {
			names = append(names, g.Name)
		}
	}
	if names == nil {
		return nil
	}
	return fail(exitRefused, "no working primary in %s", strings.Join(names, ", "))
}

func modeOf(node snapshot.Node) Mode {
	switch {
	case node.Durability.Node != "":
		return modeMajority
	case node.Role == snapshot.Unknown || node.Loading:
		return modeUnknown
	default:
		return modeAsync
	}
}

func newGroup(v view) Group {
	g := Group{
		Name: v.Name, Shard: v.Shard, Mode: modeOf(v.Primary), Primary: v.Primary.Addr, Epoch: v.Epoch, Switching: v.Switching, Paused: v.Paused, Problem: v.Problem,
		Nodes: []Node{{Node: v.Primary}}, Quorum: v.Quorum, Supervisors: v.voters(), Warnings: slices.Clone(v.Warnings),
	}
	if v.Durable != "" {
		g.Mode = modeMajority
	}
	for _, replica := range v.Replicas {
		g.Nodes = append(g.Nodes, Node{Node: replica})
	}
	return g
}

// refresh reads the nodes of groups with majority durability. Only a primary knows what is committed.
func (c Client) refresh(ctx context.Context, groups []Group) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var running errgroup.Group
	running.SetLimit(maxParallelNodes)
	for i := range groups {
		g := &groups[i]
		for j, known := range g.Nodes {
			if g.Mode != modeMajority || known.Down {
				continue
			}
			running.Go(func() error {
				fresh, committed, err := c.inspect(ctx, known.Addr)
				if g.Nodes[j].unread = err; err == nil {
					g.Nodes[j].Node = fresh
				}
				if j == 0 && fresh.Durability.Leading {
					g.CommittedMembers = committed
				}
				return nil
			})
		}
	}
	_ = running.Wait() // Each node keeps its own error.
}

func (g *Group) warn(format string, args ...any) {
	g.Warnings = append(g.Warnings, fmt.Sprintf(format, args...))
}

func (g *Group) judge(id model.GroupID) {
	id = cmp.Or(id, g.Nodes[0].Durability.Group)
	g.Members = latestMembers(g.Nodes, id)
	for i, node := range g.Nodes {
		own := node.Durability
		g.Nodes[i].Member = hasMember(g.Members, own.Node)
		switch mode := modeOf(node.Node); {
		case mode == modeUnknown || g.Mode == modeUnknown:
		case mode != g.Mode:
			g.warn("%s has durability %s, and the group has %s", node.Addr, mode, g.Mode)
		case own.Group != "" && id != "" && own.Group != id:
			g.warn("%s belongs to another group (%s, not %s)", node.Addr, own.Group, id)
		}
		if node.unread != nil {
			g.warn("%s is shown as a supervisor last saw it: %v", node.Addr, node.unread)
		}
	}
	for _, member := range g.Members {
		if !slices.ContainsFunc(g.Nodes, func(n Node) bool { return n.Durability.Node == member.ID }) {
			g.warn("no known node is member %s, last at %s; if it is gone for good, replace it or run picket member remove", member.ID, member.Addr)
		}
	}
	if count := len(g.Members); count > 0 && count < safeMembers {
		g.warn("surviving the loss of a node takes %d members, and the group has %d", safeMembers, count)
	}
	fault := g.Nodes[0].FaultAsPrimary(g.Mode == modeMajority)
	if g.Working = fault == ""; !g.Working && !g.Nodes[0].Down {
		g.Problem = strings.TrimSuffix(fault+"; "+g.Problem, "; ")
	}
	g.Problem = cmp.Or(g.Problem, fault)
}

// latestMembers returns the ledger of the node that is furthest ahead.
func latestMembers(nodes []Node, id model.GroupID) []snapshot.Member {
	var best Node
	for _, node := range nodes {
		own := node.Durability
		switch {
		case own.Group != id || len(own.Members) == 0:
		case own.LedgerEpoch > best.Durability.LedgerEpoch, best.Durability.Members == nil,
			own.LedgerEpoch == best.Durability.LedgerEpoch && node.Offset > best.Offset:
			best = node
		}
	}
	return best.Durability.Members
}

func hasMember(members []snapshot.Member, id model.NodeID) bool {
	return slices.ContainsFunc(members, func(m snapshot.Member) bool { return m.ID == id })
}

// compare notes where the supervisors that answered differ from the first view.
func (g *Group) compare(views []view, asked []Asked) {
	best := views[0]
	state := map[bool]string{false: "up", true: "down"}
	for _, v := range views[1:] {
		g.Switching, g.Paused = g.Switching || v.Switching, g.Paused || v.Paused
		if v.Paused != best.Paused {
			g.warn("supervisors disagree: only one of %s and %s has the group paused", best.from, v.from)
		}
		for _, warning := range v.Warnings {
			if !slices.Contains(best.Warnings, warning) {
				g.warn("supervisor %s: %s", v.from, warning)
			}
		}
		switch {
		case v.Epoch != best.Epoch || v.Primary.Addr != best.Primary.Addr:
			g.warn("supervisors disagree: %s has primary %s in epoch %v, and %s has %s in epoch %v",
				best.from, best.Primary.Addr, best.Epoch, v.from, v.Primary.Addr, v.Epoch)
		case v.Primary.Down != best.Primary.Down:
			g.warn("supervisors disagree: %s sees the primary %s, and %s sees it %s", best.from, state[best.Primary.Down], v.from, state[v.Primary.Down])
		case len(v.Peers) != len(best.Peers):
			g.warn("supervisors disagree: %s knows %d supervisors, and %s knows %d", best.from, len(best.Peers)+1, v.from, len(v.Peers)+1)
		}
	}
	for _, a := range asked {
		if a.Error == "" && !slices.ContainsFunc(views, func(v view) bool { return v.from == a.Addr }) {
			g.warn("supervisor %s does not watch this group", a.Addr)
		}
	}
	if up, needed := best.peersUp()+1, max(g.Quorum, len(g.Supervisors)/2+1); up < needed {
		g.warn("a failover takes %d supervisors, and %s reaches %d, itself included", needed, best.from, up)
	}
}
