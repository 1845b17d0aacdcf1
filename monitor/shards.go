package monitor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/slot"
)

const (
	// nameDigits is how much of an ID goes into a shard's name.
	nameDigits = 8
	// successorWait bounds how long a shard that has lost its slots waits to hear who has them.
	successorWait = time.Second
)

// Shard is a primary of a cluster with its replicas. Only the Cluster changes it.
type Shard struct {
	Name string
	// Head is its primary as far as the cluster is concerned. Epoch is the highest that a head has had.
	Head  *Member
	Epoch model.Epoch
	// Members include the head, and former ones that have not come back.
	Members []*Member

	// claim is the head's line from when it last served, and emptyAt when it was first seen to be no shard.
	claim   model.ClusterEntry
	emptyAt model.Time
}

// Seen reports whether a node of the shard has answered, or all have been tried. Until then it may be durable.
func (sh *Shard) Seen() bool {
	return slices.ContainsFunc(sh.Members, func(m *Member) bool { return m.View != nil }) ||
		!slices.ContainsFunc(sh.Members, func(m *Member) bool { return m.AskedAt == 0 })
}

// Durable reports whether a node of the shard has majority durability.
func (sh *Shard) Durable() bool {
	return slices.ContainsFunc(sh.Members, func(m *Member) bool { return m.membership.Node != "" })
}

// Founded reports whether a node of the shard is in a group with majority durability.
func (sh *Shard) Founded() bool {
	return slices.ContainsFunc(sh.Members, func(m *Member) bool { return m.membership.Group != "" })
}

// At returns the member with an address, or nil. After a node has lost its ID, that is the one which answers.
func (sh *Shard) At(addr model.Addr) (found *Member) {
	for _, m := range sh.Members {
		if m.Addr == addr && (found == nil || m.Answers) {
			found = m
		}
	}
	return found
}

// Shards returns the shards, in the order of their names. Callers must not change the slice.
func (c *Cluster) Shards() []*Shard { return c.shards }

// Shard returns the shard of a name, or nil.
func (c *Cluster) Shard(name string) *Shard {
	if index, found := c.locate(name); found {
		return c.shards[index]
	}
	return nil
}

func (c *Cluster) locate(name string) (index int, found bool) {
	return slices.BinarySearchFunc(c.shards, name, func(sh *Shard, name string) int { return cmp.Compare(sh.Name, name) })
}

// Named returns the shard that another supervisor's hello is about, by whichever name, or nil.
func (c *Cluster) Named(hello model.Hello) *Shard {
	digits, ours := strings.CutPrefix(hello.Group, c.settings.Name+"-")
	if !ours || len(digits) != nameDigits || strings.Trim(digits, "0123456789abcdefghijklmnopqrstuvwxyz") != "" || c.taken(hello.Group) {
		return nil
	}
	if index := slices.IndexFunc(c.shards, func(sh *Shard) bool { return sh.Head.Addr == hello.Primary }); index >= 0 {
		return c.shards[index]
	}
	return nil
}

// Prefers breaks a tie between a shard's name and another supervisor's for it. Names come from IDs,
// and some servers change theirs. One that today's ID would not give is the older, and is what clients know.
func (c *Cluster) Prefers(sh *Shard, name string) bool {
	today := c.nameFor(sh.Head)
	return today != "" && name != today && (sh.Name == today || name < sh.Name)
}

// Rename gives a shard another name. Any shard that has that name gets the old one in exchange.
func (c *Cluster) Rename(sh *Shard, name string) {
	if other := c.Shard(name); other != nil {
		other.Name = sh.Name
	}
	sh.Name = name
	slices.SortFunc(c.shards, func(a, b *Shard) int { return cmp.Compare(a.Name, b.Name) })
}

// nameFor returns the name that any supervisor would give a primary's shard now, or "" while that cannot be told.
func (c *Cluster) nameFor(head *Member) string {
	witness := head
	if head.View == nil {
		index := slices.IndexFunc(c.members, func(m *Member) bool { return m.Answers && m.Follows == head.ID })
		if index < 0 || head.AskedAt == 0 {
			return ""
		}
		witness = c.members[index]
	}
	return c.nameOf(cmp.Or(witness.View.ShardID, string(head.ID)))
}

func (c *Cluster) nameOf(id string) string { return c.settings.Name + "-" + id[:nameDigits] }

func (c *Cluster) found(name string, head *Member) {
	index, _ := c.locate(name)
	head.shard = &Shard{Name: name, Head: head, Epoch: head.Epoch}
	c.shards = slices.Insert(c.shards, index, head.shard)
}

// reviewShards works the shards out. A node stays in its shard until there is
// evidence that it has left, because a failover reaches the nodes one at a time.
func (c *Cluster) reviewShards(s *model.Step) {
	if slices.ContainsFunc(c.shards, func(sh *Shard) bool { return !sh.Head.heard && c.byID[sh.Head.ID] == sh.Head }) {
		return
	}
	before := c.Nodes()
	c.weighClaims()
	for _, m := range c.members {
		if m.serves && m.AskedAt != 0 && (m.shard == nil || m.shard.Head != m) {
			c.inherit(s, m)
		}
		if m.heard && m.Primary && m.shard != nil {
			c.reviewPrimary(s, m)
		}
	}
	for _, m := range c.members {
		if m.shard == nil && m.makesShard() && (m.serves || m.Answers) && m.Addr != (model.Addr{}) {
			c.open(s, m)
		}
	}
	for _, m := range c.members {
		if primary := c.byID[m.Follows]; primary != nil && primary.shard != nil && m.Addr != (model.Addr{}) &&
			(m.shard == nil || primary.shard.Head == primary) {
			m.shard = primary.shard
		}
		if m.displaced && m.shard != nil && m.shard.Head != m {
			m.shard = nil
		}
	}
	c.shards = slices.DeleteFunc(c.shards, func(sh *Shard) bool { return c.over(s, sh) })
	for _, sh := range c.shards {
		if sh.Head.Primary {
			sh.Epoch = max(sh.Epoch, sh.Head.Epoch)
		}
		if sh.Head.serves {
			sh.claim = sh.Head.ClusterEntry
		}
	}
	c.listMembers()
	if !slices.Equal(before, c.Nodes()) {
		s.Journal.Change()
	}
}

func (m *Member) makesShard() bool {
	return m.serves || m.Primary && len(m.Slots) == 0 && (m.Open || m.followed)
}

// over reports whether a shard has ended.
func (c *Cluster) over(s *model.Step, sh *Shard) bool {
	head := sh.Head
	if c.byID[head.ID] == head && head.shard == sh {
		if !head.Primary || head.makesShard() || head.followed {
			sh.emptyAt = 0
			return false
		}
		// Its slots may have gone to a replica that has yet to say so.
		sh.emptyAt = cmp.Or(sh.emptyAt, s.Now)
		if s.Now.Sub(sh.emptyAt) < successorWait && slices.ContainsFunc(c.members, func(m *Member) bool { return m.Answers && (m.doubted || m.pending) }) {
			c.unsettled = true
			return false
		}
	}
	c.changedAt = s.Now
	return true
}

// weighClaims finds the primaries that serve: the later epoch wins a slot. It also finds those that are followed.
func (c *Cluster) weighClaims() {
	var claimants []*Member
	for _, m := range c.members {
		if m.serves, m.followed = false, false; m.Owns() {
			claimants = append(claimants, m)
		}
	}
	for _, m := range c.members {
		if primary := c.byID[m.Follows]; primary != nil {
			primary.followed = true
		}
	}
	slices.SortStableFunc(claimants, func(a, b *Member) int { return cmp.Compare(b.Epoch, a.Epoch) })
	var claimed slot.Set
	for _, m := range claimants {
		for i, word := range slot.SetOf(m.Slots...) {
			m.serves = m.serves || word&^claimed[i] != 0
			claimed[i] |= word
		}
	}
}

// inherit makes a primary the head of a shard that it has joined and taken over between two looks.
func (c *Cluster) inherit(s *model.Step, m *Member) {
	if m.shard != nil && m.Overlaps(&m.shard.claim) {
		return
	}
	for _, sh := range c.shards {
		head := sh.Head
		if sh == m.shard || head.serves || m.Epoch <= sh.Epoch {
			continue
		}
		// Without a shard ID, a successor cannot be told from a new shard that has been given every slot.
		heir := head.Follows == m.ID || m.Overlaps(&sh.claim)
		if m.Answers && m.View.ShardID != "" {
			heir = c.nameOf(m.View.ShardID) == sh.Name
		}
		if heir {
			m.shard, sh.Head, head.DeposedAt, c.changedAt = sh, m, s.Now, s.Now
			return
		}
	}
}

// reviewPrimary decides whether a primary in a shard has become its head, is a former one, or has left it.
func (c *Cluster) reviewPrimary(s *model.Step, m *Member) {
	sh := m.shard
	head := sh.Head
	rivals := m.Overlaps(&head.ClusterEntry)
	switch {
	case m == head:
	case head.Follows == m.ID && (m.Epoch > sh.Epoch || head.Answers && m.Answers && m.AskedAt > head.AskedAt),
		m.serves && m.Epoch > sh.Epoch && (rivals || !head.serves):
		sh.Head, head.DeposedAt, c.changedAt = m, s.Now, s.Now
	case m.membership.Group != "" || !m.Answers:
	case m.serves && head.serves && !rivals, len(m.Slots) == 0 && head.serves:
		m.shard = nil
	case len(m.Slots) > 0 || !head.Primary:
	case head.AskedAt > m.AskedAt:
		m.shard = nil
	default:
		// With no slots to go by, only the head can say that it has not been replaced.
		head.doubted, c.unsettled = true, true
	}
}

// open finds a shard for a primary that has none.
func (c *Cluster) open(s *model.Step, m *Member) {
	name := c.nameFor(m)
	if name == "" {
		return
	}
	// A node that has left a shard may still have the ID that named it.
	for id := string(m.ID); c.Shard(name) != nil || c.taken(name); id = id[1:] {
		if len(id) < nameDigits {
			return
		}
		name = c.nameOf(id)
	}
	c.found(name, m)
	c.changedAt = s.Now
}

func (c *Cluster) listMembers() {
	for _, sh := range c.shards {
		sh.Members = nil
	}
	for _, m := range c.members {
		if m.shard != nil && c.Shard(m.shard.Name) != m.shard {
			m.shard = nil
		}
		if m.shard != nil {
			m.shard.Members = append(m.shard.Members, m)
		}
	}
}
