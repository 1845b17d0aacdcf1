package sim

import (
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	replicationStep = 40 * time.Millisecond
	linkTimeout     = 5 * time.Second
)

// dataset is what a node holds, described as Redis describes it.
type dataset struct {
	history, parent model.HistoryID
	offset, fork    model.Offset
	keys            int64
}

// node stands in for a stock Redis server, as far as a supervisor can tell.
type node struct {
	process
	dataset
	world       *World
	host, group int
	addr        model.Addr
	run         model.RunID
	priority    int

	// upstream is nil on a primary, and itself when it is parked. configured is what a restart goes back to.
	upstream, configured *node
	linkUp               bool
	// linkedLife and linkedHistory are the upstream's from when the link was made.
	linkedLife        int
	linkedHistory     model.HistoryID
	heardAt, brokenAt model.Time
	snapshot          dataset
	// syncDelay is how long after its start the first replica can copy it.
	syncDelay time.Duration
	startedAt model.Time
	// pausedUntil stops its writes and its replication. unpausable makes it reject the pause.
	pausedUntil model.Time
	unpausable  bool
	// selfMade is set while it is a primary only because it started as one.
	selfMade bool
	// lagging stops it from applying what it is sent, and refusing makes it reject REPLICAOF.
	lagging, refusing bool
	// denying makes it turn supervisors away, and busy stuck in a script.
	denying, busy bool
	loadedAt      model.Time
}

func (w *World) addNodes() {
	for group := range w.layout.Groups {
		for host := range w.layout.Nodes {
			w.addNode(host, group)
		}
	}
	w.replicate()
}

func (w *World) addNode(host, group int) {
	n := &node{world: w, host: host, group: group, addr: nodeAddr(host, group), priority: model.DefaultPriority}
	if host < len(w.layout.Priorities) {
		n.priority = w.layout.Priorities[host]
	}
	n.configured = w.nodeAt[nodeAddr(0, group)]
	w.nodes, w.nodeAt[n.addr] = append(w.nodes, n), n
	n.start(false)
}

func (n *node) start(fromSnapshot bool) {
	w := n.world
	w.log("start " + n.addr.String())
	n.running, n.run, n.upstream, n.linkUp, n.brokenAt = true, model.RunID(w.newID()), n.configured, false, 0
	n.dataset, n.selfMade = dataset{history: model.HistoryID(w.newID())}, n.upstream == nil
	n.startedAt, n.pausedUntil = w.now, 0
	if fromSnapshot && n.snapshot.history != "" {
		n.dataset = n.snapshot
		if n.upstream == nil {
			n.branch()
		}
	}
}

func (n *node) crash() {
	n.world.log("crash " + n.addr.String())
	n.kill()
	for _, s := range n.world.supervisors {
		s.channelBroke(n.host, n.group)
	}
}

func (n *node) branch() {
	n.parent, n.fork, n.history = n.history, n.offset, model.HistoryID(n.world.newID())
}

// replicate moves every node's data one step on, for ever.
func (w *World) replicate() {
	for _, n := range w.nodes {
		switch {
		case !n.running || n.frozen || w.now < n.pausedUntil:
		case n.upstream == nil:
			n.offset += model.Offset(w.random.IntN(100))
			if slices.ContainsFunc(w.supervisors, n.namedBy) {
				n.keys++
			}
		default:
			n.pull()
		}
		if n.running && w.chance(0.05) {
			n.snapshot = n.dataset
		}
	}
	w.after(replicationStep, w.replicate)
}

// namedBy reports whether the supervisor's clients write to the node.
func (n *node) namedBy(s *supervisor) bool {
	return s.running && s.statuses[groupName(n.group)] != nil && locate(s.statuses[groupName(n.group)].Primary.Addr) == n.addr
}

func (n *node) pull() {
	w, up := n.world, n.upstream
	reachable := w.open(n.host, up.host) && w.open(up.host, n.host) && !up.frozen
	serving := up != n && up.running && (up.upstream == nil || up.linkUp || up.upstream == up && n.linkUp)
	closed := reachable && (!serving || up.life != n.linkedLife || up.history != n.linkedHistory)
	if n.linkUp && (closed || w.now.Sub(n.heardAt) > linkTimeout) {
		n.linkUp, n.brokenAt = false, w.now
	}
	if !reachable || !serving {
		return
	}
	if !n.linkUp {
		if !w.chance(0.3) || w.now < max(up.startedAt.Add(up.syncDelay), up.loadedAt) {
			return
		}
		n.synchronise(up)
	}
	n.heardAt = w.now
	if !n.lagging && w.chance(0.8) {
		n.offset, n.keys = up.offset, up.keys
	}
}

func (n *node) synchronise(up *node) {
	switch {
	case n.history == up.history && n.offset <= up.offset:
	case n.history == up.parent && n.offset <= up.fork:
		n.parent, n.fork, n.history = n.history, n.offset, up.history
	default:
		n.dataset = dataset{history: up.history, offset: up.offset, keys: up.keys}
	}
	n.linkUp, n.linkedLife, n.linkedHistory = true, up.life, up.history
}

func (n *node) execute(from *supervisor, request model.NodeRequest) model.NodeReply {
	reply := model.NodeReply{Request: request}
	switch {
	case n.denying:
		return model.NodeReply{Request: request, Outcome: model.Denied, Detail: "NOAUTH"}
	case n.busy && request.Op != model.KillScript:
		return model.NodeReply{Request: request, Outcome: model.Rejected, Detail: "BUSY", Busy: true}
	}
	switch request.Op {
	case model.Ping, model.Redial:
		reply.Info.Loading = n.world.now < n.loadedAt
		return reply
	case model.Vet:
		if n.refusing {
			reply.Detail = "REPLICAOF is not allowed"
		}
		return reply
	case model.KillScript:
		n.busy = false
		return reply
	case model.Announce:
		n.world.publish(n.host, n.addr, from.sign(request.Hello))
		return reply
	case model.Promote, model.Follow:
		if n.refusing {
			reply.Outcome, reply.Detail = model.Denied, "NOPERM"
			return reply
		}
		if n.follow(n.world.nodeAt[locate(request.Primary)]); request.Unpause {
			n.pausedUntil = 0
		}
	case model.Pause:
		if n.unpausable {
			reply.Outcome, reply.Detail = model.Denied, "NOPERM"
			return reply
		}
		n.pausedUntil = max(n.pausedUntil, n.world.now.Add(request.PauseFor))
	case model.Unpause:
		n.pausedUntil = 0
	case model.Park:
		n.follow(n)
		if request.DropReplicas {
			n.dropReplicas()
		}
	default:
	}
	reply.Info = n.info()
	return reply
}

func (n *node) dropReplicas() {
	for _, other := range n.world.nodes {
		if other.upstream == n && other.linkUp {
			other.linkUp, other.brokenAt = false, n.world.now
		}
	}
}

func (n *node) follow(up *node) {
	w := n.world
	if up == n.upstream {
		return
	}
	switch {
	case up == nil:
		w.log(n.addr.String() + " becomes a primary")
		n.branch()
		n.brokenAt = 0
	case n.linkUp:
		n.brokenAt = w.now
		fallthrough
	default:
		w.log(n.addr.String() + " follows " + up.addr.String())
	}
	n.upstream, n.linkUp, n.selfMade = up, false, false
	if w.chance(0.8) { // CONFIG REWRITE does not always work.
		n.configured = up
	}
}

func (w *World) publish(host int, addr model.Addr, hello model.Hello) {
	for _, s := range w.supervisors {
		if s.watching[addr] || s.watching[named(addr)] {
			w.send(host, s.host, func() { s.hear(hello) })
		}
	}
}

func (n *node) info() model.NodeInfo {
	info := model.NodeInfo{
		RunID: n.run, Role: model.RolePrimary, Keys: n.keys, Priority: model.DefaultPriority,
		History: n.history, Offset: n.offset, Parent: n.parent, Fork: n.fork, Loading: n.world.now < n.loadedAt,
	}
	for _, other := range n.world.nodes {
		if other.running && other.upstream == n && other.linkUp && other.linkedLife == n.life {
			info.Replicas = append(info.Replicas, other.announced())
		}
	}
	if n.upstream == nil {
		return info
	}
	info.Role, info.Upstream, info.LinkUp, info.Priority = model.RoleReplica, n.upstream.announced(), n.linkUp, n.priority
	if n.upstream == n {
		info.Upstream.Port = 0
	}
	switch {
	case n.linkUp:
	case n.brokenAt == 0:
		info.LinkDownFor = -time.Second
	default:
		info.LinkDownFor = n.world.now.Sub(n.brokenAt).Truncate(time.Second)
	}
	return info
}
