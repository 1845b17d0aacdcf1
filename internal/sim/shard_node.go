package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/slot"
)

const (
	clusterName = "shop"
	// blocks stand for the slots, in equal runs.
	blocks      = 32
	busCron     = 100 * time.Millisecond
	nobody      = -1
	manualLimit = 5 * time.Second
)

// shardNode stands in for a stock Redis in cluster mode. Its host is its index in every table.
type shardNode struct {
	process
	world *World
	host  int
	id    model.ClusterNodeID
	run   model.RunID
	// shardID, which also stands for its history, follows the node from shard to shard.
	shardID string
	offset  model.Offset

	lines  []busLine
	owners [blocks]int
	// disowned marks the blocks that their owner has stopped claiming, which any claim then wins.
	disowned               [blocks]bool
	currentEpoch, lastVote model.Epoch
	sent                   int
	election               busElection
	votesAsked             int64
	// forcedUntil is when a CLUSTER FAILOVER lapses.
	forcedUntil model.Time
}

// busLine is what one node knows of another.
type busLine struct {
	follows                   int
	epoch                     model.Epoch
	linked                    bool
	pingSent, pongAt, votedAt model.Time
	failedAt                  model.Time
	// suspects is its last report, and heard the number of its last message.
	suspects []int
	heard    int
}

type busElection struct {
	at    model.Time
	epoch model.Epoch
	votes int
}

func (w *World) addShardNodes() {
	shards, count := w.layout.Shards, w.layout.Nodes
	for host := range count {
		n := &shardNode{world: w, host: host, id: model.ClusterNodeID(w.newID()), currentEpoch: model.Epoch(shards)}
		if n.shardID, n.offset = w.newID(), model.Offset(1000+w.random.IntN(3)); host >= shards {
			n.shardID = w.shardNodes[host%shards].shardID
		}
		for other := range count {
			line := busLine{follows: other % shards, epoch: model.Epoch(other%shards + 1), pongAt: w.now}
			if other < shards {
				line.follows = nobody
			}
			n.lines = append(n.lines, line)
		}
		for block := range blocks {
			n.owners[block] = block % shards
		}
		w.shardNodes = append(w.shardNodes, n)
		n.start()
	}
}

func (n *shardNode) addr() model.Addr { return nodeAddr(n.host, 0) }

func (n *shardNode) start() {
	if n.running {
		return
	}
	n.world.log("start " + n.addr().String())
	n.running, n.run = true, model.RunID(n.world.newID())
	n.election, n.votesAsked, n.forcedUntil = busElection{}, 0, 0
	for i := range n.lines {
		n.lines[i].linked, n.lines[i].pingSent, n.lines[i].votedAt = false, 0, 0
	}
	life := n.life
	var tick func()
	tick = func() {
		if n.life == life {
			n.cron()
			n.world.after(busCron+n.world.upTo(time.Millisecond), func() { n.take(tick) })
		}
	}
	n.world.after(n.world.upTo(busCron), func() { n.take(tick) })
}

func (n *shardNode) crash() {
	w := n.world
	w.log("crash " + n.addr().String())
	n.kill()
	for _, other := range w.shardNodes {
		n.post(other, func() { other.lines[n.host].linked = false })
	}
	for _, s := range w.supervisors {
		life := s.life
		for _, name := range s.groupNames() {
			key := model.NodeKey{Group: name, Addr: n.addr()}
			w.send(n.host, s.host, func() { s.input(life, func(now model.Time) { s.core.ChannelChanged(now, key, false) }) })
		}
	}
}

// primary returns the node whose slots it has: itself, or the one that it follows.
func (n *shardNode) primary() int {
	if follows := n.lines[n.host].follows; follows != nobody {
		return follows
	}
	return n.host
}

func (n *shardNode) owns(host int) bool { return slices.Contains(n.owners[:], host) }

func (n *shardNode) majority() int {
	return len(slices.Compact(slices.Sorted(slices.Values(n.owners[:]))))/2 + 1
}

func (n *shardNode) suspects(host int) bool {
	sent := n.lines[host].pingSent
	return sent != 0 && n.world.now.Sub(sent) > n.world.layout.NodeTimeout
}

func (n *shardNode) call(s *supervisor, request model.NodeRequest, end func(model.NodeReply)) {
	w := n.world
	w.send(s.host, n.host, func() {
		respond := func(reply model.NodeReply) { w.send(n.host, s.host, func() { end(reply) }) }
		if !n.running {
			respond(model.NodeReply{Request: request, Outcome: model.Refused, Detail: "refused"})
		}
		n.take(func() { respond(n.execute(s, request)) })
	})
}

func (n *shardNode) execute(s *supervisor, request model.NodeRequest) model.NodeReply {
	w, reply := n.world, model.NodeReply{Request: request}
	switch request.Op {
	case model.Ping, model.Redial, model.Vet:
	case model.Announce:
		for _, listener := range w.supervisors {
			if len(listener.watching) > 0 {
				w.send(n.host, listener.host, func() { listener.hear(s.sign(request.Hello)) })
			}
		}
	case model.Inspect, model.Survey:
		reply.Info = n.info()
	case model.Consult:
		reply.Info, reply.Cluster = n.info(), n.view()
	case model.Stand:
		if reply.Info = n.info(); n.primary() == n.host {
			return model.NodeReply{Request: request, Outcome: model.Rejected, Detail: "ERR not a replica"}
		}
		w.log(hostName(s.host) + " has " + n.addr().String() + " stand")
		n.forcedUntil = w.now.Add(manualLimit)
		w.forced = append(w.forced, n)
	default:
		w.fail(errors.New("a cluster's node was sent REPLICAOF or the like"))
	}
	return reply
}

func (n *shardNode) info() model.NodeInfo {
	info := model.NodeInfo{RunID: n.run, Role: model.RolePrimary, Keys: 1, History: model.HistoryID(n.shardID), Offset: n.offset}
	if primary := n.world.shardNodes[n.primary()]; primary != n {
		info.Role, info.Upstream, info.Priority = model.RoleReplica, primary.addr(), model.DefaultPriority
		info.LinkUp = n.lines[primary.host].linked && !n.suspects(primary.host)
	}
	return info
}

func (n *shardNode) view() *model.ClusterView {
	view := &model.ClusterView{CurrentEpoch: n.currentEpoch, VotesAsked: n.votesAsked, NodeTimeout: n.world.layout.NodeTimeout, Rations: true}
	if !n.world.layout.NoShardIDs {
		view.ShardID = n.shardID
	}
	for i := range n.lines {
		host := (n.host + i) % len(n.lines)
		line, node := n.lines[host], n.world.shardNodes[host]
		entry := model.ClusterEntry{
			ID: node.id, Addr: node.addr(), Primary: line.follows == nobody, Epoch: line.epoch,
			Failed: line.failedAt != 0, Linked: line.linked && !n.suspects(host), PingSent: int64(line.pingSent),
		}
		if !entry.Primary {
			entry.Follows, entry.Epoch = n.world.shardNodes[line.follows].id, n.lines[line.follows].epoch
		}
		for block, owner := range n.owners {
			if first := slot.Slot(block * slot.Count / blocks); owner == host && entry.Primary {
				entry.Slots = append(entry.Slots, slot.Range{First: first, Last: first + slot.Count/blocks - 1})
			}
		}
		view.Entries = append(view.Entries, entry)
	}
	return view
}

func (n *shardNode) String() string { return n.addr().String() }
