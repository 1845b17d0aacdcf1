package monitor

import (
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// Observe takes the reply to a Consult.
func (c *Cluster) Observe(s *model.Step, reply model.NodeReply) {
	addr, view := reply.Request.Node.Addr, reply.Cluster
	awaited := consultation{pending: true, sentAt: reply.Request.SentAt}
	seeded := c.seed == awaited && addr == c.settings.Primary
	if seeded {
		c.seed.pending = false
	}
	trusted := reply.Outcome == model.Answered && c.trusts(view)
	for _, m := range c.members {
		if m.consultation == awaited && m.Addr == addr {
			c.conclude(s, m, reply, trusted && view.Self().ID == m.ID)
		}
	}
	if seeded && !trusted && reply.Outcome == model.Answered && c.replacedBy(view) {
		for len(c.members) > 0 {
			c.drop(s, c.members[0])
		}
		c.admit(view.Self().ID)
		trusted = true
	}
	switch {
	case trusted:
		c.warning = ""
		c.read(s, addr, view)
	case !seeded || slices.ContainsFunc(c.members, func(m *Member) bool { return m.Answers || m.AskedAt == 0 && m.pending }):
	case reply.Outcome == model.Answered:
		s.Warn(&c.warning, "no known node of the cluster answers, and its seed "+addr.String()+" is not one of them")
	case reply.Declined():
		s.Warn(&c.warning, "the cluster's seed "+addr.String()+" does not list its nodes: "+reply.Detail)
	default:
		s.Warn(&c.warning, "no node of the cluster answers, nor its seed "+addr.String())
	}
}

// trusts reports whether a view is of this cluster. A node that has been reset keeps its ID, and may join another.
func (c *Cluster) trusts(view *model.ClusterView) bool {
	m := c.byID[view.Self().ID]
	return m != nil && (len(c.members) == 1 || m.shard != nil && view.Self().Owns() && (!m.heard || m.Overlaps(view.Self())) ||
		slices.ContainsFunc(view.Entries[1:], func(e model.ClusterEntry) bool { return c.byID[e.ID] != nil }))
}

// replacedBy reports whether the seed's cluster is the one to follow: no other is known, or it has been built anew.
func (c *Cluster) replacedBy(view *model.ClusterView) bool {
	owned := slices.ContainsFunc(view.Entries, func(e model.ClusterEntry) bool { return e.Owns() })
	return (owned || len(c.shards) == 0) && !slices.ContainsFunc(c.members, func(m *Member) bool { return !m.gone && m.Addr != model.Addr{} })
}

// conclude ends a request to a member.
func (c *Cluster) conclude(s *model.Step, m *Member, reply model.NodeReply, genuine bool) {
	displaced := reply.Outcome == model.Answered && !genuine
	c.unsettled = c.unsettled || m.Answers != genuine || m.displaced != displaced || m.AskedAt == 0
	m.pending, m.Answers, m.AskedAt, m.RoundTrip = false, genuine, m.sentAt, s.Now.Sub(m.sentAt)
	m.displaced, m.gone = displaced, displaced || reply.Outcome == model.Refused
	if !genuine {
		return
	}
	view, member := *reply.Cluster, reply.Info.Membership
	switch {
	case view.Self().Primary:
		m.StoodAt = 0
	case m.View != nil && m.run == reply.Info.RunID && view.VotesAsked > m.View.VotesAsked:
		m.StoodAt = s.Now
	}
	if !m.wanted {
		view.Entries = slices.Clone(view.Entries[:1]) // Keeping every table would take memory by the square.
	}
	c.unsettled = c.unsettled || member.Node != m.membership.Node || member.Group != m.membership.Group
	m.View, m.run, m.membership, m.whole, m.wanted = &view, reply.Info.RunID, member, m.wanted, false
	c.believe(m, *view.Self())
}

// read learns from the table of the member that answered at addr.
func (c *Cluster) read(s *model.Step, addr model.Addr, view *model.ClusterView) {
	self := view.Self()
	if m := c.byID[self.ID]; m.Addr == (model.Addr{}) || m.gone && len(view.Entries) == 1 {
		if addr = s.Names.Locate(addr); self.Addr != (model.Addr{}) && len(view.Entries) > 1 {
			addr = self.Addr
		}
		c.move(s, m, addr)
	}
	var newest model.Epoch
	for i := range view.Entries {
		newest = max(newest, view.Entries[i].Epoch)
	}
	listed := make(map[model.ClusterNodeID]bool, len(view.Entries))
	for _, entry := range view.Entries[1:] {
		listed[entry.ID] = true
		c.overhear(s, entry, newest)
	}
	if !self.Owns() {
		return // A newcomer has yet to hear of most nodes.
	}
	for _, m := range slices.Clone(c.members) {
		switch {
		case listed[m.ID]:
			m.missed = 0
		case m.ID == self.ID:
		case m.missed >= len(c.members), m.missed > 0 && !m.Answers && (m.AskedAt != 0 || m.Addr == model.Addr{}):
			c.drop(s, m)
		default:
			m.missed, m.doubted = m.missed+1, true
		}
	}
}

// overhear takes one node's line about another, from a table whose latest epoch is newest.
func (c *Cluster) overhear(s *model.Step, entry model.ClusterEntry, newest model.Epoch) {
	m := c.byID[entry.ID]
	if m == nil {
		if len(c.members) >= maxClusterNodes {
			return
		}
		m = c.admit(entry.ID)
	}
	if entry.Addr != (model.Addr{}) {
		if entry.Addr != m.Addr && (!m.vouched || !m.Answers && m.AskedAt != 0) {
			c.move(s, m, entry.Addr)
		}
		m.vouched = true
	}
	switch {
	case m.Answers:
		m.doubted = m.doubted || !agree(&m.ClusterEntry, &entry)
	case !m.Primary || newest >= m.Epoch:
		c.believe(m, entry)
	}
	m.Failed = entry.Failed
}

func (c *Cluster) believe(m *Member, entry model.ClusterEntry) {
	c.unsettled = c.unsettled || !m.heard || !agree(&m.ClusterEntry, &entry) || m.Open != entry.Open
	entry.Addr, entry.Failed = m.Addr, m.Failed
	m.ClusterEntry, m.heard = entry, true
}

func agree(a, b *model.ClusterEntry) bool {
	return a.Primary == b.Primary && a.Follows == b.Follows && (!a.Primary || a.Epoch == b.Epoch && slices.Equal(a.Slots, b.Slots))
}
