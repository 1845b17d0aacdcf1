package sim

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// ClusterStorm supervises a stock cluster through one outage, in which no forced
// election may be lost, and then through churn, after which all must agree with the cluster.
func ClusterStorm(seed uint64, trace io.Writer) *World {
	random := rand.New(rand.NewPCG(seed, 3))
	shards := pick(random, 3, 3, 5, 5, 6)
	w := New(seed, Layout{
		Supervisors: 3, Quorum: 2, Shards: shards, Nodes: shards * pick(random, 2, 3), NodeTimeout: 4 * time.Second,
		DownAfter: pick(random, time.Second, 4*time.Second), CrashDownAfter: 50 * time.Millisecond, NoShardIDs: random.IntN(4) == 0,
	}, trace)
	w.weather.latency = pick(random, 200*time.Microsecond, 2*time.Millisecond, 10*time.Millisecond)
	w.Run(3 * time.Second)
	names := w.awaitShards()
	w.outage()
	for range 6 {
		w.churn()
		w.Run(w.upTo(2 * time.Second))
	}
	w.Heal()
	for _, n := range w.shardNodes {
		n.start()
	}
	for _, s := range w.supervisors {
		s.start()
	}
	if after := w.awaitShards(); w.err == nil && !maps.Equal(after, names) {
		w.fail(fmt.Errorf("the shards were named %v, and are now %v", names, after))
	}
	return w
}

// outage kills up to a minority of the primaries, in circumstances that would spoil a hasty election.
func (w *World) outage() {
	shards := w.layout.Shards
	order := w.random.Perm(shards)
	dead, voter := order[:1+w.random.IntN((shards-1)/2)], w.shardNodes[order[shards-1]]
	away, stagger := w.upTo(1500*time.Millisecond), time.Duration(0)
	switch w.random.IntN(7) {
	case 0:
		voter.crash()
		w.after(away, voter.start)
	case 1:
		w.freeze(&voter.process, voter.String(), min(away, 700*time.Millisecond))
	case 2:
		voter.takeBlock(order[shards-2])
		voter.takeBlock(order[shards-2] + shards)
	case 3:
		voter.takeBlock(dead[0])
		w.Run(w.upTo(50 * time.Millisecond))
	case 4:
		w.after(w.upTo(300*time.Millisecond), pick(w.random, w.supervisors...).crash)
	case 5:
		stagger = 300 * time.Millisecond
	}
	for _, host := range dead {
		w.after(w.upTo(stagger), w.shardNodes[host].crash)
	}
	replaced := func() bool {
		return !slices.ContainsFunc(dead, func(host int) bool { return w.headOf(w.shardNodes[host].shardID, host) == nil })
	}
	if !w.RunUntil(w.layout.NodeTimeout, replaced) {
		w.fail(errors.New("a shard was not failed over before the cluster could have done so itself"))
	}
	w.Run(500 * time.Millisecond)
	for _, n := range w.forced {
		if n.election.epoch != 0 {
			w.fail(fmt.Errorf("%v lost a forced election", n))
		}
		if slices.ContainsFunc(w.shardNodes[shards:], func(other *shardNode) bool { return other.shardID == n.shardID && other.offset > n.offset }) {
			w.fail(fmt.Errorf("%v was forced, and is not the freshest", n))
		}
	}
}

// headOf returns the node, other than one, that has the latest claim to a shard's slots, or nil.
func (w *World) headOf(shardID string, except int) (head *shardNode) {
	for _, n := range w.shardNodes {
		if n.shardID == shardID && n.host != except && n.primary() == n.host && (head == nil || n.lines[n.host].epoch > head.lines[head.host].epoch) {
			head = n
		}
	}
	return head
}

// churn does one of the things that happen to a cluster and its supervisors.
func (w *World) churn() {
	n, s := pick(w.random, w.shardNodes...), pick(w.random, w.supervisors...)
	head, whole := w.headOf(pick(w.random, w.shardNodes...).shardID, nobody), w.busAgrees()
	switch w.random.IntN(8) {
	case 0:
		n.crash()
		w.after(w.upTo(8*time.Second), n.start)
	case 1:
		w.Isolate(n.host)
		w.after(w.upTo(8*time.Second), w.Heal)
	case 2:
		n.forcedUntil = w.now.Add(manualLimit)
	case 3:
		// A shard that lost its last block would end, so the first ones stay.
		if block := w.layout.Shards*2 + w.random.IntN(blocks-w.layout.Shards*2); whole && head.owners[block] != head.host && len(w.blocked) == 0 {
			head.takeBlock(block)
		}
	case 4:
		if whole && n.primary() != n.host && w.now > n.forcedUntil {
			w.logf("%v moves to %v", n, head)
			n.follow(head)
		}
	case 5:
		s.crash()
		w.after(w.upTo(3*time.Second), s.start)
	case 6:
		// The others are the only memory of a name that no ID gives any more.
		if s == w.supervisors[2] {
			s.crash()
			w.retired = append(w.retired, s.id)
			s.disk, s.id = model.State{}, model.SupervisorID(w.newID())
			s.start()
		}
	default:
		for _, other := range w.shardNodes {
			other.start()
		}
	}
}

// busAgrees reports whether every node runs, and all give each block to the same primary.
func (w *World) busAgrees() bool {
	first := w.shardNodes[0]
	return !slices.ContainsFunc(w.shardNodes, func(n *shardNode) bool {
		return !n.running || n.owners != first.owners || !first.owns(n.primary()) || n.currentEpoch != first.currentEpoch
	})
}

// awaitShards waits until every supervisor describes the cluster as it is, and returns each shard's name by its ID.
func (w *World) awaitShards() (names map[string]string) {
	var err error
	for range 100 {
		if names, err = w.shardNames(); err == nil || w.err != nil {
			return names
		}
		w.Run(250 * time.Millisecond)
	}
	w.fail(err)
	return nil
}

func (w *World) shardNames() (map[string]string, error) {
	if !w.busAgrees() {
		return nil, errors.New("the cluster itself has not settled")
	}
	names := map[string]string{}
	for _, s := range w.supervisors {
		listed := 0
		for _, name := range s.groupNames() {
			status := s.statuses[name]
			head := w.shardNodeAt(status.Primary.Addr)
			if head.primary() != head.host || status.Primary.Link.DownSince != 0 || len(status.Peers) != len(w.supervisors)-1 {
				return nil, fmt.Errorf("%s does not name a live primary of %s, or lacks voters", hostName(s.host), name)
			}
			if other, named := names[head.shardID]; named && other != name {
				return nil, fmt.Errorf("%s calls %s what another calls %s", hostName(s.host), name, other)
			}
			names[head.shardID], listed = name, listed+1+len(status.Replicas)
			if slices.ContainsFunc(status.Replicas, func(r model.NodeStatus) bool { return w.shardNodeAt(r.Addr).primary() != head.host }) {
				return nil, fmt.Errorf("%s lists another shard's replica in %s", hostName(s.host), name)
			}
		}
		if listed != len(w.shardNodes) {
			return nil, fmt.Errorf("%s lists %d nodes of %d", hostName(s.host), listed, len(w.shardNodes))
		}
	}
	return names, nil
}

func (w *World) shardNodeAt(addr model.Addr) *shardNode {
	for _, n := range w.shardNodes {
		if n.addr() == addr {
			return n
		}
	}
	return nil
}

func (s *supervisor) groupNames() []string { return slices.Sorted(maps.Keys(s.statuses)) }

// savedGroups returns the groups on disk, with a cluster's shards in its place.
func savedGroups(state model.State) (groups []model.GroupState) {
	for _, group := range state.Groups {
		if group.Cluster == nil {
			groups = append(groups, group)
		} else {
			groups = append(groups, group.Cluster.Shards...)
		}
	}
	return groups
}
