package decide

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/monitor"
)

// While a shard's primary is down, its nodes are asked this often whether the cluster has replaced it.
const (
	fastestShardCheck = 100 * time.Millisecond
	slowestShardCheck = time.Second
)

// cluster keeps one group for each shard of a Redis Cluster.
type cluster struct {
	owner    *Supervisor
	settings model.Settings
	monitor  *monitor.Cluster
	groups   map[*monitor.Shard]*group
	addedAt  model.Time
	deadline model.Time
}

func (s *Supervisor) addCluster(now model.Time, settings model.Settings, saved model.ClusterState) {
	c := &cluster{owner: s, settings: settings, groups: map[*monitor.Shard]*group{}, addedAt: now}
	c.monitor = monitor.NewCluster(&c.settings, saved.Nodes, func(name string) bool {
		return s.cluster(name) != nil || s.byName[name] != nil && s.byName[name].cluster != c
	})
	s.clusters = append(s.clusters, c)
	for _, state := range saved.Shards {
		if shard := c.monitor.Shard(state.Name); shard != nil {
			c.open(now, shard, state)
		}
	}
}

func (s *Supervisor) cluster(name string) *cluster {
	if index := slices.IndexFunc(s.clusters, func(c *cluster) bool { return c.settings.Name == name }); index >= 0 {
		return s.clusters[index]
	}
	return nil
}

func (c *cluster) step(now model.Time) *model.Step {
	step := c.owner.step(now)
	step.Group = c.settings.Name
	return step
}

// shards returns the groups in the order of their names.
func (c *cluster) shards() []*group {
	return slices.SortedFunc(maps.Values(c.groups), byName)
}

func (c *cluster) nodeReplied(now model.Time, reply model.NodeReply) {
	if reply.Request.SentAt < c.addedAt {
		return
	}
	c.monitor.Observe(c.step(now), reply)
	c.deadline = 0
	for _, shard := range c.monitor.Shards() {
		if g := c.groups[shard]; g != nil && g.topology.Primary.Down() || g != nil && g.promoter.Switching() {
			c.owner.mark(g)
		}
	}
}

// advance comes before the groups', which then find their shards up to date.
func (c *cluster) advance(now model.Time) {
	step := c.step(now)
	reviewed := c.monitor.Advance(step)
	if c.deadline = step.Next; !reviewed {
		return
	}
	for _, g := range c.shards() {
		if c.monitor.Shard(g.settings.Name) != g.shard {
			c.close(now, g)
		}
	}
	for _, shard := range c.monitor.Shards() {
		if c.groups[shard] == nil {
			c.open(now, shard, c.newState(shard))
		}
		c.owner.mark(c.groups[shard])
	}
}

// newState gives a new shard the voters of the others, or it would start with a majority of one.
func (c *cluster) newState(shard *monitor.Shard) model.GroupState {
	var state model.GroupState
	if siblings := c.shards(); len(siblings) > 0 {
		siblings[0].voters.Record(&state)
	}
	// The shard may have been here before, with votes that were dropped along with it.
	state.Primary, state.Vote.Epoch = shard.Head.Addr, c.owner.epochs.Current()
	if !shard.Durable() {
		state.ConfigEpoch = shard.Epoch
	}
	return state
}

func (c *cluster) settingsOf(name string) model.Settings {
	settings := c.settings
	settings.Name = name
	return settings
}

func (c *cluster) open(now model.Time, shard *monitor.Shard, state model.GroupState) {
	s := c.owner
	s.effects.Shards = append(s.effects.Shards, model.ShardChange{Cluster: c.settings.Name, Group: shard.Name})
	g := s.add(now, c.settingsOf(shard.Name), state)
	g.cluster, g.shard, c.groups[shard] = c, shard, g
	g.aliases = map[model.SupervisorID]string{}
	g.promoter.Join(c.monitor, shard, c.progress)
	s.mark(g)
	s.storage.journal.Change()
}

func (c *cluster) progress(shard *monitor.Shard) model.Phase {
	g := c.groups[shard]
	if g == nil || g.election.Activity() == model.Idle {
		return model.PhaseNone
	}
	return cmp.Or(g.promoter.Phase(), model.PhaseElection)
}

func (c *cluster) close(now model.Time, g *group) {
	s := c.owner
	s.drop(now, g)
	delete(c.groups, g.shard)
	s.effects.Shards = append(s.effects.Shards, model.ShardChange{Cluster: c.settings.Name, Group: g.settings.Name, Gone: true})
}

// heard takes a hello that may be about one of the shards. Its sender watches the whole cluster, so it votes in every shard.
func (c *cluster) heard(now model.Time, hello model.Hello) {
	g := c.groups[c.monitor.Named(hello)]
	if g == nil {
		return
	}
	if !g.voters.Knows(hello.From.ID) && !g.voters.Forgotten().Has(hello.From.ID) && c.owner.names.Learn(now, hello.From.Addr) {
		for _, sibling := range c.shards() {
			sibling.voters.Meet(sibling.step(now), hello.From)
			c.owner.mark(sibling)
		}
	}
	if !g.voters.Knows(hello.From.ID) {
		return
	}
	delete(g.aliases, hello.From.ID)
	if hello.Group != g.settings.Name && hello.ConfigEpoch >= g.topology.ConfigEpoch {
		g.aliases[hello.From.ID] = hello.Group
		c.reviewName(now, g, hello.Group)
	}
}

// reviewName gives a shard the name that more of the voters have for it. Supervisors name shards
// alike, unless the servers have no shard IDs or one has missed a reshuffle.
func (c *cluster) reviewName(now model.Time, g *group, name string) {
	lead := -1
	for _, peer := range g.voters.Peers() {
		switch alias := g.aliases[peer.ID]; {
		case peer.Link.DownSince != 0:
		case alias == name:
			lead++
		case alias == "":
			lead--
		}
	}
	renamed := []*group{g}
	if other := c.groups[c.monitor.Shard(name)]; other != nil {
		renamed = append(renamed, other)
	}
	busy := func(g *group) bool {
		return g.next != nil || g.election.Activity() != model.Idle || g.promoter.Switching()
	}
	if lead < 0 || lead == 0 && (len(renamed) > 1 || !c.monitor.Prefers(g.shard, name)) || slices.ContainsFunc(renamed, busy) {
		return
	}
	g.step(now).Note("the shard takes the name " + name + ", which other supervisors have for it")
	c.monitor.Rename(g.shard, name)
	var states []model.GroupState
	for _, old := range renamed {
		states = append(states, old.state())
		c.close(now, old)
	}
	for i, old := range renamed {
		states[i].Vote = model.Vote{Epoch: c.owner.epochs.Current()} // It may have voted under that name before.
		c.open(now, old.shard, states[i])
	}
}

// herald reports whether a shard's primary is the one node that carries the cluster's hellos.
// Stock nodes pass each PUBLISH on to all others, and supervisors that have met greet each other directly.
func (c *cluster) herald(g *group) bool {
	for _, shard := range c.monitor.Shards() {
		if other := c.groups[shard]; other != nil && !other.topology.Primary.Suspect {
			return other == g
		}
	}
	return false
}

func (c *cluster) state() model.GroupState {
	saved := &model.ClusterState{Nodes: c.monitor.Nodes()}
	for _, g := range c.shards() {
		saved.Shards = append(saved.Shards, g.state())
	}
	return model.GroupState{Name: c.settings.Name, Configured: c.settings.Primary, Primary: c.settings.Primary, Cluster: saved}
}

// followsCluster reports whether the cluster says who the group's primary is. With majority durability, its nodes do.
func (g *group) followsCluster() bool {
	return g.shard != nil && g.topology.Durable == "" && !g.shard.Founded()
}

// followShard brings a shard's group into line with the cluster.
func (g *group) followShard(s *model.Step) {
	g.monitor.Herald(g.cluster.herald(g))
	if g.next != nil {
		return
	}
	primary, epoch := g.topology.Primary, g.topology.ConfigEpoch
	if !g.shard.Durable() && !g.topology.IsDurable() {
		epoch = max(epoch, g.shard.Epoch)
	}
	calm := !primary.Suspect && g.election.Activity() == model.Idle && !g.promoter.Switching()
	switch head := g.shard.Head.Addr; {
	case !g.followsCluster() || !g.shard.Seen():
	case head != primary.Addr || epoch > g.topology.ConfigEpoch && calm:
		g.adopt(s, succession{primary: head, epoch: epoch, byCluster: !g.promoter.Elected(s, head)})
		s.Due(g.next.deadline)
		return
	case primary.Down():
		period := min(max(s.Now.Sub(primary.Link.DownSince)/100, fastestShardCheck), slowestShardCheck)
		if s.Due(g.checkedAt.Add(period)) {
			g.checkedAt = s.Now
			s.Due(s.Now.Add(period))
			for _, m := range g.shard.Members {
				g.cluster.monitor.Doubt(s, m.Addr)
			}
		}
	}
	if g.election.Activity() != model.Promoting {
		for _, addr := range g.monitor.Enrol(s, g.shard) {
			g.promoter.Dropped(addr)
		}
	}
}
