package member

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// Lease is how long an acknowledgement promises that no other primary will be made.
const Lease = 50 * time.Millisecond

// Keeps says why a node's files can be trusted to hold all that it acknowledged.
type Keeps uint8

// The reasons.
const (
	KeepsNothing Keeps = iota
	// KeepsBySyncing: it acknowledges only what its AOF has synced.
	KeepsBySyncing
	// KeepsByShutdown: it stopped cleanly, and has acknowledged nothing since.
	KeepsByShutdown
)

// Record is what a node keeps on disk beside its data.
type Record struct {
	Node    model.NodeID
	Group   model.GroupID
	Promise model.Promise
	Keeps   Keeps
	// Floor is a position that the files had reached. Data below it is not the data that Keeps speaks of.
	Floor model.Position
}

// Config is fixed for one run of a node.
type Config struct {
	Run       model.RunID
	GroupSize int
	// SyncsEveryWrite is appendfsync always.
	SyncsEveryWrite bool
}

// State is what a node is doing in its group.
type State uint8

// The states.
const (
	// Idle: it neither leads nor takes a stream. It may be trying to reach a primary.
	Idle State = iota
	// Joining: a primary has welcomed it, and its stream has yet to start.
	Joining
	Following
	Leading
)

// Member is one node.
type Member struct {
	config Config
	// saved is the last record that is known to be on disk.
	record, saved Record
	unsaved       bool
	state         State

	ledger model.Ledger
	offset model.Offset
	// held is as much of the data as may be acknowledged.
	held   model.Position
	intact bool
	// inStep is set once it has taken a primary's stream, since it started, led or was fenced.
	inStep bool
	// catchUpTo is the position at which it becomes intact: its primary's at the handshake.
	catchUpTo model.Position
	// ackedAt is its last acknowledgement, or its start: an earlier run may have sent one just before.
	ackedAt model.Time

	term *term
}

// Start resumes from the saved record, or a new one that has only a Node, and the loaded data.
func Start(now model.Time, config Config, record Record, ledger model.Ledger, offset model.Offset) *Member {
	m := &Member{config: config, record: record, saved: record, unsaved: record.Group == "", offset: offset, ackedAt: now}
	if ledger.Group == record.Group {
		m.ledger = ledger
	}
	m.held = m.Position()
	kept := record.Keeps == KeepsByShutdown || record.Keeps == KeepsBySyncing && config.SyncsEveryWrite
	m.intact = kept && m.ledger.Group != "" && m.held.Compare(record.Floor) >= 0
	return m
}

// State returns what the node is doing.
func (m *Member) State() State { return m.state }

// Group returns the node's group, or "" if it has none.
func (m *Member) Group() model.GroupID { return m.record.Group }

// Ledger returns the last ledger in the data. It must be stored with the data.
func (m *Member) Ledger() model.Ledger { return m.ledger }

// Status returns what supervisors are told. It has only the saved group and promise:
// a node that was seen to go back on either would be taken for a restored or wiped one.
func (m *Member) Status(now model.Time) model.Membership {
	return model.Membership{
		Node: m.record.Node, Group: m.saved.Group, Promise: m.saved.Promise, Ledger: m.ledger,
		Position: m.Position(), Held: m.held, Intact: m.intact, Leading: m.state == Leading, Stalled: m.stalled(now),
	}
}

// Unsaved returns the record if it has changed. Until it is saved, the node acknowledges and promises nothing.
func (m *Member) Unsaved() (Record, bool) { return m.record, m.unsaved }

// Saved reports that the record from Unsaved is on disk.
func (m *Member) Saved(now model.Time) {
	m.saved, m.unsaved = m.record, false
	m.commit(now)
}

// Appended reports that the data has grown to an offset. ledger is set if the new part ends with one.
func (m *Member) Appended(now model.Time, offset model.Offset, ledger *model.Ledger) {
	if m.term != nil {
		m.term.appended(now, m.offset, offset)
	}
	if m.offset = offset; ledger != nil && ledger.Group == m.record.Group {
		m.ledger = *ledger
	}
	if !m.config.SyncsEveryWrite {
		m.Synced(now, m.Position())
	}
}

// Synced reports that the data would survive a power cut up to a position that it has had since the last Copied.
func (m *Member) Synced(now model.Time, position model.Position) {
	m.held = position
	m.checkCaughtUp()
	m.commit(now)
}

// Stop ends the node's part. synced says that all its data has just been saved.
func (m *Member) Stop(synced bool) {
	m.stand(Idle)
	if synced && m.intact {
		m.record.Keeps, m.record.Floor, m.unsaved = KeepsByShutdown, m.Position(), true
	}
}

// Position returns how far the data reaches.
func (m *Member) Position() model.Position {
	return model.Position{Epoch: m.ledger.Epoch, Offset: m.offset}
}

func (m *Member) stand(state State) { m.state, m.term = state, nil }

// promise precedes every spell of acknowledging, so it is also where the record of a clean shutdown ends.
func (m *Member) promise(promise model.Promise) {
	before := m.record
	m.record.Promise = promise
	switch {
	case !m.intact || !m.config.SyncsEveryWrite:
		m.record.Keeps, m.record.Floor = KeepsNothing, model.Position{}
	case m.record.Keeps == KeepsByShutdown:
		m.record.Keeps = KeepsBySyncing
	}
	m.unsaved = m.unsaved || m.record != before
}

// checkCaughtUp makes a node intact once it holds what its primary had at the
// handshake, and records that if its files can vouch for it.
func (m *Member) checkCaughtUp() {
	if m.state != Following && m.state != Leading || m.held.Compare(m.catchUpTo) < 0 {
		return
	}
	m.intact = true
	if m.config.SyncsEveryWrite && m.record.Keeps != KeepsBySyncing {
		m.record.Keeps, m.record.Floor, m.unsaved = KeepsBySyncing, m.held, true
	}
}
