package decide

import (
	"container/heap"
	"math/rand/v2"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/leader"
	"github.com/picket-ha/picket/quorum"
)

const (
	// A wake-up that is later than shortStall is not counted against any node.
	// After a longStall, the other supervisors may have moved on without this one.
	shortStall = 25 * time.Millisecond
	longStall  = 500 * time.Millisecond
)

const errNoGroup = model.Rejection("ERR No such master with that name")

// Config is what a supervisor starts from.
type Config struct {
	// Announce is the address for hellos. Its host may be empty.
	Announce model.Addr
	// ResolveNames accepts host names from nodes and peers. AnnounceNames passes names on, in place of their addresses.
	ResolveNames, AnnounceNames bool
	Groups                      []model.Settings
	// State comes from Restore, and so has one entry per group, in the same order.
	State model.State
	// Seed makes the timing of elections repeatable.
	Seed uint64
}

// Output is the work that a Flush asks for. It is valid until the next call to the Supervisor.
type Output struct {
	*model.Effects
	// Save, if set, must be written and synced, and its end reported to Saved.
	Save *model.State
	// Statuses holds a new snapshot of each group that may have changed.
	Statuses []*model.GroupStatus
	// Deadline is when to call Flush if nothing else happens first.
	Deadline model.Time
	Pace     model.Pace
}

// Supervisor is the whole decision state of one supervisor.
type Supervisor struct {
	self       model.Voter
	epochs     *leader.Epochs
	links      quorum.Links
	random     *rand.Rand
	names      *model.Names
	timers     model.Timers
	amendments []model.Amendment
	shared     model.Shared

	clusters []*cluster
	groups   []*group
	byName   map[string]*group
	retired  []retiredGroup
	// byPrimary has IP addresses for keys, where a name has one.
	byPrimary map[model.Addr][]*group
	// due orders the groups by deadline, and stirred lists those that have had an input.
	due     schedule
	stirred []*group
	// failing counts the groups that are failing over, or are about to.
	failing   int
	rushUntil model.Time
	// hushed counts the groups that are.
	hushed int

	storage  storage
	effects  model.Effects
	statuses []*model.GroupStatus
	// scratch collects a group's warnings, nearly all of them empty.
	scratch []string
	// flushed is set while the caller holds the last Output.
	flushed  bool
	deadline model.Time
}

// New starts a supervisor. Call Flush next.
func New(now model.Time, config Config) *Supervisor {
	s := &Supervisor{
		self:       model.Voter{ID: config.State.ID, Addr: config.Announce},
		epochs:     leader.NewEpochs(config.State.CurrentEpoch),
		random:     rand.New(rand.NewPCG(config.Seed, 0)),
		names:      model.NewNames(now, config.State.Hosts),
		timers:     model.DefaultTimers(),
		byName:     map[string]*group{},
		byPrimary:  map[model.Addr][]*group{},
		deadline:   model.Never,
		amendments: config.State.Amendments,
		shared:     config.State.Shared,
	}
	s.names.Welcome, s.names.Announced = config.ResolveNames, config.AnnounceNames
	for i, settings := range config.Groups {
		if settings.Cluster == "" {
			s.add(now, settings, config.State.Groups[i])
		}
	}
	for i, settings := range config.Groups {
		if settings.Cluster != "" {
			s.addCluster(now, settings, *config.State.Groups[i].Cluster)
		}
	}
	// The first save keeps a new ID, and shows at once whether the disk can be written.
	s.storage.journal.Change()
	return s
}

// NodeReplied takes the reply to a request in Effects.ToNodes.
func (s *Supervisor) NodeReplied(now model.Time, reply model.NodeReply) {
	if reply.Request.Op == model.Consult {
		s.wake(now)
		if c := s.cluster(reply.Request.Node.Group); c != nil {
			c.nodeReplied(now, reply)
		}
		return
	}
	routine := func(*group) bool { return reply.Request.Op == model.Announce && reply.Outcome == model.Answered }
	if g := s.stirUnless(now, reply.Request.Node.Group, routine); g != nil && reply.Request.SentAt >= g.addedAt {
		g.nodeReplied(g.step(now), g.recogniseNodeReply(now, reply))
	}
}

// PeerReplied takes the reply to a request in Effects.ToPeers.
func (s *Supervisor) PeerReplied(now model.Time, reply model.PeerReply) {
	name := reply.Request.Group
	if reply.Request.Op == model.Greet {
		name = reply.Request.Hello.Group
	}
	s.wake(now)
	s.links.Observe(s.step(now), reply)
	if reply.Request.Op == model.Identify {
		return
	}
	routine := func(*group) bool { return reply.Request.Op == model.Greet && reply.Outcome == model.Answered }
	if g := s.stirUnless(now, name, routine); g != nil && reply.Request.SentAt >= g.addedAt {
		reply.Request.Question.Primary = g.recognise(now, reply.Request.Question.Primary)
		reply.View.Primary = g.recognise(now, reply.View.Primary)
		g.peerReplied(g.step(now), reply)
	}
}

// Heard takes a hello, wherever it came from.
func (s *Supervisor) Heard(now model.Time, hello model.Hello) {
	if s.wake(now); hello.From.ID == s.self.ID {
		return
	}
	for _, c := range s.clusters {
		c.heard(now, hello)
	}
	if g := s.stirUnless(now, hello.Group, func(g *group) bool { return g.isOldNews(hello) }); g != nil {
		g.heard(g.step(now), hello)
	}
}

// ChannelChanged takes the news that a node's hello subscription came up or broke.
func (s *Supervisor) ChannelChanged(now model.Time, node model.NodeKey, subscribed bool) {
	if g := s.stir(now, node.Group); g != nil {
		g.monitor.ChannelChanged(node.Addr, subscribed)
	}
}

// LivenessChanged takes gossip's word that a supervisor has come or gone. It only prompts a check.
func (s *Supervisor) LivenessChanged(now model.Time, id model.SupervisorID) {
	s.wake(now)
	s.links.Stir(id)
}

// Switchover takes an operator's request. If it is accepted, the group's status says how it goes.
func (s *Supervisor) Switchover(now model.Time, request model.Switchover) error {
	g := s.stir(now, request.Group)
	switch {
	case g == nil:
		return errNoGroup
	case g.next != nil || g.promoter.Switching() || g.election.Activity() != model.Idle:
		return model.Rejection("INPROG Failover already in progress")
	}
	request.To = g.recognise(now, request.To)
	return g.promoter.Request(now, request)
}

// Flush lets each group act on its inputs and deadlines, and returns the work that results.
func (s *Supervisor) Flush(now model.Time) Output {
	s.wake(now)
	for _, c := range s.clusters {
		if c.deadline <= now {
			c.advance(now)
		}
	}
	for len(s.due) > 0 && s.due[0].deadline <= now {
		g := s.due[0]
		g.onTimer = !g.stirred
		s.mark(g)
		g.deadline = model.Never
		heap.Fix(&s.due, 0)
	}
	for _, g := range s.stirred {
		step, said := g.step(now), len(s.effects.Events)
		if g.advance(step); g.owesSnapshot(len(s.effects.Events) > said) {
			s.statuses = append(s.statuses, g.status(step))
		}
		if step.Rushed() && (!g.topology.Sound || g.election.Activity() != model.Idle) {
			step.Due(s.rushUntil) // Its other deadlines have slack in them.
		}
		g.stirred, g.onTimer, g.deadline = false, false, step.Next
		g.setHushed(g.mayHush())
		g.countFailing(now)
		heap.Fix(&s.due, g.index)
		if g.needsDisk() {
			s.storage.await(g)
		}
	}
	s.stirred = s.stirred[:0]
	s.prolongRush(now)

	step := s.step(now)
	for _, c := range s.clusters {
		step.Due(c.deadline)
	}
	s.links.Advance(step)
	s.names.Advance(step)
	s.publicise()
	save := s.nextSave(step)
	if s.deadline = step.Next; len(s.due) > 0 {
		s.deadline = min(s.deadline, s.due[0].deadline)
	}
	s.flushed = true
	return Output{Effects: &s.effects, Save: save, Statuses: s.statuses, Deadline: s.deadline, Pace: s.pace(now)}
}

// wake precedes every input. It notices a stall before anything is concluded from the time that has passed.
func (s *Supervisor) wake(now model.Time) {
	if s.flushed {
		clear(s.statuses)
		s.flushed, s.statuses = false, s.statuses[:0]
		s.effects = model.Effects{ToNodes: s.effects.ToNodes[:0], ToPeers: s.effects.ToPeers[:0]}
	}
	stall := now.Sub(s.deadline)
	if s.deadline == model.Never || stall < shortStall {
		return
	}
	if s.deadline = now; len(s.groups) > model.SmallFleet {
		s.rushUntil = now.Add(rushTail) // It is more likely overloaded than paused.
	}
	if stall >= longStall {
		s.effects.Notices = append(s.effects.Notices, model.Notice{
			Warning: true, Text: "this supervisor stalled for " + stall.Round(time.Millisecond).String() + ", and is probing afresh",
		})
	}
	s.links.Resume(now, stall)
	for _, g := range s.groups {
		if g.resume(g.step(now), stall) {
			s.mark(g)
		}
	}
}

func (s *Supervisor) stir(now model.Time, name string) *group {
	s.wake(now)
	g := s.byName[name]
	if g != nil {
		s.mark(g)
	}
	return g
}

func (s *Supervisor) mark(g *group) {
	if g.lastState = nil; !g.stirred {
		g.stirred, s.stirred = true, append(s.stirred, g)
	}
}

func (s *Supervisor) step(now model.Time) *model.Step {
	return &model.Step{Alarm: model.NewAlarm(now), Voice: model.Voice{Out: &s.effects, Names: s.names}, Journal: &s.storage.journal, Timers: &s.timers}
}
