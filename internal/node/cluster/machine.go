package cluster

import (
	"math/rand/v2"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// tickPeriod is the pace of the work that looks at every node.
const tickPeriod = 100 * time.Millisecond

// Config is the cluster's settings on this node.
type Config struct {
	NodeTimeout time.Duration
	// Endpoint has no IP unless one is announced.
	Endpoint       nodetable.Endpoint
	Hostname, Name string

	ValidityFactor, MigrationBarrier         int
	ReplPingPeriod                           time.Duration
	AllowMigration, FullCoverage, NoFailover bool
	// Durable is durability majority, whether or not the node has a group yet.
	Durable bool
}

// Local is what the node's data and replication are doing.
type Local struct {
	// Wall is the time of day, which only goes into reports.
	Wall    time.Time
	Offset  model.Offset
	HasKeys bool
	// Synced says that a replica has had a stream from its shard, and Silence is how long ago it last did.
	Synced  bool
	Silence time.Duration
	// Followed says that it has had one from its present primary.
	Followed bool

	// Member says that the node belongs to a group with majority durability.
	Member bool
	// Confirmed says that it leads that group, and has committed a moment ago.
	Confirmed bool
	// Committed says that the group has committed all that Holdings has returned.
	Committed bool
}

// Output is the work that the steps since the last Take ask for, in the order of the fields.
type Output struct {
	Dial  []Dial
	Send  []Send
	Close []LinkID
	// Deliver has messages for this node's subscribers.
	Deliver []bus.Publish
	// Lost has slots that another shard has taken from this node, or nil.
	Lost *slot.Set
	// Rerouted says that clients which wait on a slot may now be in the wrong place.
	Rerouted bool
	Events   []Event
}

// urgency is how soon the table must be saved.
type urgency uint8

const (
	saved urgency = iota
	// saveSoon is for what the node could learn again from others.
	saveSoon
	saveFirst
)

// Machine is one node.
type Machine struct {
	config Config
	random *rand.Rand
	now    model.Time
	local  Local

	self *Node
	// nodes has a fixed order, so that a seed replays.
	nodes  []*Node
	byID   map[nodetable.ID]*Node
	banned map[nodetable.ID]model.Time

	currentEpoch, lastVoteEpoch model.Epoch

	owners [slot.Count]*Node
	// disowned has the slots that their owners have stopped claiming. They go to any claim.
	disowned slot.Set
	holdings holdings

	links    map[LinkID]*link
	lastLink LinkID
	// unnamed has the accepted links on which no member had spoken when strangers last looked.
	unnamed []*link

	health   health
	election election
	manual   manual
	pause    pause

	tickedAt, pingedAt model.Time
	// changed says that roles, slots or failures differ from what the last Step saw.
	changed bool
	unsaved urgency
	out     Output
}

// Observe gives the time and the node's state for the inputs that follow.
func (m *Machine) Observe(now model.Time, local Local) {
	m.now, m.local = now, local
	if m.stalled(now) {
		m.wake()
	}
}

// Reconfigure applies changed settings.
func (m *Machine) Reconfigure(config Config) {
	config.NodeTimeout = max(config.NodeTimeout, time.Millisecond)
	old, self := m.config, m.self
	if m.config = config; config == old {
		return
	}
	endpoint := config.Endpoint
	if endpoint.IP == "" && old.Endpoint.IP == "" {
		endpoint.IP = self.IP
	}
	self.Endpoint, self.Hostname, self.Name = endpoint, config.Hostname, config.Name
	self.set(nodetable.NoFailover, config.NoFailover)
	self.marks = bus.TakesExtensions | bus.VotesAgain
	if config.Durable {
		self.marks |= bus.Durable
	}
	m.touch(saveSoon)
	m.announce()
}

// Step does what has become due, and returns when it must next be called.
func (m *Machine) Step() model.Time {
	alarm := model.NewAlarm(m.now)
	if m.tickedAt.NextBeat(tickPeriod) <= m.now {
		m.tick()
	}
	alarm.Due(m.tickedAt.NextBeat(tickPeriod))
	m.claimHeld(&alarm)
	m.review()
	m.stepManual(&alarm)
	m.stepElection(&alarm)
	m.review()
	return alarm.Next
}

func (m *Machine) tick() {
	m.tickedAt, m.changed = m.now, true
	if m.unsaved == saveSoon {
		m.unsaved = saveFirst
	}
	m.expireBans()
	m.expireHandshakes()
	m.expireImports()
	m.tendLinks()
	m.pingDue()
	m.suspectSilent()
	m.migrateToOrphan()
}

func (m *Machine) review() {
	if m.changed {
		m.changed = false
		m.reviewHealth()
		m.reviewMoves()
	}
}

// touch notes a change to the table.
func (m *Machine) touch(u urgency) { m.changed, m.unsaved = true, max(m.unsaved, u) }

// touchNode notes a change to one node's entry.
func (m *Machine) touchNode(n *Node) {
	if n == m.self {
		m.touch(saveFirst)
	} else {
		m.touch(saveSoon)
	}
}

// Unsaved reports whether Stored must be written now.
func (m *Machine) Unsaved() bool { return m.unsaved == saveFirst }

// Saved reports that Stored is on disk.
func (m *Machine) Saved() { m.unsaved = saved }

// Take returns the work that is waiting. If the table could not be saved, the packets are dropped.
func (m *Machine) Take() Output {
	out := m.out
	m.out = Output{}
	if m.Unsaved() {
		out.Send = nil
	}
	return out
}

// Myself returns this node. Callers must not change it, nor any other Node.
func (m *Machine) Myself() *Node { return m.self }

// Nodes returns all known nodes, this one among them.
func (m *Machine) Nodes() []*Node { return m.nodes }

// Find returns a member, or nil.
func (m *Machine) Find(id nodetable.ID) *Node {
	if n := m.byID[id]; n != nil && !n.Is(nodetable.Handshake) {
		return n
	}
	return nil
}

// CurrentEpoch returns the highest epoch that the node has heard of.
func (m *Machine) CurrentEpoch() model.Epoch { return m.currentEpoch }

func (m *Machine) since(t model.Time) time.Duration { return m.now.Sub(t) }

func (m *Machine) randomID() string {
	const digits = "0123456789abcdef"
	id := make([]byte, model.IDLength)
	for i := range id {
		id[i] = digits[m.random.IntN(len(digits))]
	}
	return string(id)
}
