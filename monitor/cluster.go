package monitor

import (
	"cmp"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// tourPeriod is how often one node, each in its turn, is asked about the whole cluster.
	tourPeriod = 250 * time.Millisecond
	// doubtSpacing keeps two nodes that disagree about each other from being asked without pause.
	doubtSpacing   = 100 * time.Millisecond
	consultRetry   = time.Second
	consultTimeout = time.Second
	// maxConsults bounds the routine requests under way, as each reply lists the whole cluster.
	maxConsults = 32
	// maxClusterNodes bounds what a table can make a supervisor track.
	maxClusterNodes = 4096
)

// Cluster follows a Redis Cluster: which nodes it has, and which shards they form.
//
// Tables lag behind each other, so taking whichever came last would move nodes
// back and forth. A node's own word counts. What others say of it only prompts
// a question, unless it does not answer.
type Cluster struct {
	settings *model.Settings
	// members are in the order of their IDs, and shards in that of their names.
	members []*Member
	byID    map[model.ClusterNodeID]*Member
	shards  []*Shard
	// taken reports whether a name belongs to some other group.
	taken func(name string) bool

	seed     consultation
	touredAt model.Time
	tour     int
	// unsettled is set while the shards have yet to be worked out from the members' latest lines.
	unsettled bool
	changedAt model.Time
	warning   string
}

// consultation is the asking of one address.
type consultation struct {
	pending bool
	sentAt  model.Time
}

// Member is a node of a cluster. Only the Cluster changes it.
type Member struct {
	// ClusterEntry is its own line, or while it does not answer another node's.
	model.ClusterEntry
	// Answers says how the last request ended. That was sent at AskedAt, and took RoundTrip.
	Answers   bool
	AskedAt   model.Time
	RoundTrip time.Duration
	// View is its last answer. It has the other nodes' lines only if Consult asked for it.
	View *model.ClusterView
	// StoodAt is when it was found to have asked for votes, unless it has won since.
	StoodAt model.Time
	// DeposedAt is when it was last found to have been replaced as a shard's primary.
	DeposedAt model.Time

	consultation
	shard      *Shard
	membership model.Membership
	run        model.RunID
	// heard is unset from a restart of the supervisor until some table describes it.
	heard bool
	// doubted is set when another node contradicts it, and wanted while Consult awaits it.
	doubted, wanted bool
	// whole is set while View has every line.
	whole bool
	// displaced is set if a stranger answers at its address, and gone also if that refuses connections.
	displaced, gone bool
	// vouched is set once its address comes from another node, as clients' do.
	vouched bool
	// serves is set if it claims a slot that nobody claims with a later epoch.
	serves   bool
	followed bool
	// missed counts the primaries' tables in a row that have left it out.
	missed int
}

// NewCluster resumes from the saved nodes. The settings' Primary is the seed.
func NewCluster(settings *model.Settings, saved []model.KnownClusterNode, taken func(name string) bool) *Cluster {
	c := &Cluster{settings: settings, taken: taken, byID: map[model.ClusterNodeID]*Member{}}
	for _, node := range saved {
		m := c.admit(node.ID)
		if m.Addr = node.Addr; node.Head {
			m.Primary, m.Epoch = true, node.Epoch
			c.found(node.Shard, m)
		}
	}
	for _, node := range saved {
		c.byID[node.ID].shard = c.Shard(node.Shard)
	}
	c.listMembers()
	return c
}

// Nodes returns what NewCluster needs.
func (c *Cluster) Nodes() (nodes []model.KnownClusterNode) {
	for _, m := range c.members {
		node := model.KnownClusterNode{ID: m.ID, Addr: m.Addr}
		if m.shard != nil {
			if node.Shard = m.shard.Name; m.shard.Head == m {
				node.Head, node.Epoch = true, m.shard.Epoch
			}
		}
		if m.Addr != (model.Addr{}) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Members returns every node. Callers must not change the slice.
func (c *Cluster) Members() []*Member { return c.members }

// ChangedAt is when a shard last came, went or changed its primary.
func (c *Cluster) ChangedAt() model.Time { return c.changedAt }

// Warning says why the cluster cannot be followed, or "".
func (c *Cluster) Warning() string { return c.warning }

// Advance asks the nodes that are due, and reports whether the shards have been worked out afresh.
func (c *Cluster) Advance(s *model.Step) (reviewed bool) {
	if reviewed = c.unsettled; reviewed {
		c.unsettled = false
		c.reviewShards(s)
	}
	room, anyAnswers := maxConsults, false
	for _, m := range c.members {
		if anyAnswers = anyAnswers || m.Answers; m.pending && (m.Answers || m.AskedAt == 0) {
			room--
		}
	}
	for _, m := range c.members {
		switch {
		case m.pending || room <= 0:
		case m.doubted && s.Due(m.sentAt.Add(doubtSpacing)), !m.Answers && s.Due(m.sentAt.NextBeat(consultRetry)):
			if c.ask(s, m) {
				room--
			}
		}
	}
	if s.Due(c.touredAt.NextBeat(tourPeriod)) {
		c.touredAt = s.Now
		s.Due(s.Now.NextBeat(tourPeriod))
		c.continueTour(s)
	}
	seed := c.settings.Primary
	s.Names.Use(s.Now, seed, !anyAnswers)
	if !anyAnswers && !c.seed.pending && s.Due(c.seed.sentAt.NextBeat(tourPeriod)) {
		c.send(s, seed, &c.seed)
	}
	return reviewed
}

func (c *Cluster) continueTour(s *model.Step) {
	for range c.members {
		c.tour = (c.tour + 1) % len(c.members)
		if m := c.members[c.tour]; m.Answers && c.ask(s, m) {
			return
		}
	}
}

// Consult seeks a member's View from no earlier than since, and reports whether it is still awaited.
func (c *Cluster) Consult(s *model.Step, m *Member, since model.Time) (awaited bool) {
	if m.AskedAt >= since && (!m.Answers || m.whole) {
		return false
	}
	m.wanted = true
	c.ask(s, m)
	return m.pending
}

// Doubt has the node at an address asked soon.
func (c *Cluster) Doubt(s *model.Step, addr model.Addr) {
	for _, m := range c.members {
		if m.Addr == addr {
			m.doubted = true
			c.ask(s, m)
		}
	}
}

// Close gives up the connections.
func (c *Cluster) Close(s *model.Step) {
	s.Out.UnwatchNodes = append(s.Out.UnwatchNodes, c.key(c.settings.Primary))
	for _, m := range c.members {
		s.Out.UnwatchNodes = append(s.Out.UnwatchNodes, c.key(m.Addr))
	}
}

func (c *Cluster) key(addr model.Addr) model.NodeKey {
	return model.NodeKey{Group: c.settings.Name, Addr: addr}
}

func (c *Cluster) ask(s *model.Step, m *Member) (sent bool) {
	if m.pending || m.Addr == (model.Addr{}) {
		return false
	}
	m.doubted = false
	c.send(s, m.Addr, &m.consultation)
	return true
}

func (c *Cluster) send(s *model.Step, addr model.Addr, asking *consultation) {
	*asking = consultation{pending: true, sentAt: s.Now}
	s.Out.ToNodes = append(s.Out.ToNodes, model.NodeRequest{Node: c.key(addr), Op: model.Consult, SentAt: s.Now, Timeout: consultTimeout})
}

func (c *Cluster) admit(id model.ClusterNodeID) *Member {
	m := &Member{ClusterEntry: model.ClusterEntry{ID: id}}
	index, _ := slices.BinarySearchFunc(c.members, id, func(m *Member, id model.ClusterNodeID) int { return cmp.Compare(m.ID, id) })
	c.members, c.byID[id] = slices.Insert(c.members, index, m), m
	return m
}

// move changes a member's address, which may be to none.
func (c *Cluster) move(s *model.Step, m *Member, to model.Addr) {
	old := m.Addr
	m.Addr, m.consultation, m.Answers, m.AskedAt = to, consultation{}, false, 0
	m.displaced, m.gone, c.unsettled = false, false, true
	s.Journal.Change()
	if old != (model.Addr{}) && old != c.settings.Primary && !slices.ContainsFunc(c.members, func(m *Member) bool { return m.Addr == old }) {
		s.Out.UnwatchNodes = append(s.Out.UnwatchNodes, c.key(old))
	}
}

func (c *Cluster) drop(s *model.Step, gone *Member) {
	c.move(s, gone, model.Addr{})
	c.members = slices.DeleteFunc(c.members, func(m *Member) bool { return m == gone })
	delete(c.byID, gone.ID)
}
