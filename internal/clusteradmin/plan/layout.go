package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/slot"
)

// Shard is a part of a new cluster. Its nodes are indexes into the list of hosts.
type Shard struct {
	Primary  int
	Replicas []int
	Slots    slot.Range
}

// Layout divides nodes, given by their hosts, into shards with at least this many replicas each.
// No shard has more nodes on one host than it must, and no host more primaries.
func Layout(hosts []string, replicas int) ([]Shard, error) {
	if replicas < 0 || replicas >= len(hosts) {
		return nil, fmt.Errorf("%d nodes cannot make a shard with %d replicas", len(hosts), replicas)
	}
	count := len(hosts) / (replicas + 1)
	if count > slot.Count {
		return nil, fmt.Errorf("a cluster has at most %d primaries", slot.Count)
	}
	// Each host's first node comes before any host's second.
	order, rank := make([]int, len(hosts)), make([]int, len(hosts))
	seats := seating{hosts: hosts, onHost: map[string]int{}, shards: make([]Shard, count)}
	for i, host := range hosts {
		order[i], rank[i] = i, seats.onHost[host]
		seats.onHost[host]++
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank[a], rank[b]) })
	for i, primary := range order[:count] {
		seats.shards[i] = Shard{Primary: primary, Slots: slot.Range{First: slot.Slot(i * slot.Count / count), Last: slot.Slot((i+1)*slot.Count/count - 1)}}
	}
	for waiting := order[count:]; len(waiting) > 0; {
		if !slices.ContainsFunc(seats.shards, func(s Shard) bool { return len(s.Replicas) < seats.replicas }) {
			seats.replicas++
		} else {
			seats.slack++
		}
		waiting = slices.DeleteFunc(waiting, func(node int) bool { return seats.seat(node, make([]bool, count)) })
	}
	return seats.shards, nil
}

// seating matches replicas to shards.
type seating struct {
	hosts  []string
	onHost map[string]int
	shards []Shard
	// replicas is how many a shard may have so far, and slack how far it may exceed its share of a host.
	replicas, slack int
}

func (s *seating) hasRoomFor(shard Shard, host string) bool {
	room := (s.onHost[host]+len(s.shards)-1)/len(s.shards) + s.slack
	for _, member := range append([]int{shard.Primary}, shard.Replicas...) {
		if s.hosts[member] == host {
			room--
		}
	}
	return room > 0
}

// seat finds a shard for a replica, and moves others on if that makes room.
func (s *seating) seat(node int, tried []bool) bool {
	host := s.hosts[node]
	for i, shard := range s.shards {
		if !tried[i] && len(shard.Replicas) < s.replicas && s.hasRoomFor(shard, host) {
			s.shards[i].Replicas = append(shard.Replicas, node)
			return true
		}
	}
	for i, shard := range s.shards {
		if tried[i] || !s.hasRoomFor(shard, host) {
			continue
		}
		tried[i] = true
		for j, other := range shard.Replicas {
			if s.seat(other, tried) {
				shard.Replicas[j] = node
				return true
			}
		}
	}
	return false
}

// Adopter returns the primary that most needs a replica on a host, or nil. It
// prefers few replicas, then few nodes on that host. The nodes in except count for nothing.
func (s *Survey) Adopter(host string, except ...*Node) *Node {
	var best *Node
	var bestCost []int
	for _, primary := range s.Primaries() {
		if primary.Slots.Len() == 0 || slices.Contains(except, primary) {
			continue
		}
		cost := []int{0, 0}
		for _, member := range append(s.ReplicasOf(primary), primary) {
			if !member.Silent() && !slices.Contains(except, member) {
				if cost[0]++; member.Addr.Host == host {
					cost[1]++
				}
			}
		}
		if best == nil || slices.Compare(cost, bestCost) < 0 {
			best, bestCost = primary, cost
		}
	}
	return best
}
