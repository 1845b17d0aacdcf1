package decide

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/leader"
	"github.com/picket-ha/picket/monitor"
	"github.com/picket-ha/picket/promote"
	"github.com/picket-ha/picket/quorum"
)

// wariness is how long after a long stall a supervisor keeps what it saw
// before to itself: long enough for new probes to return.
const wariness = 250 * time.Millisecond

type group struct {
	owner    *Supervisor
	settings model.Settings
	listing  uint32
	topology *model.Topology

	monitor  *monitor.Group
	voters   *quorum.Group
	election *leader.Election
	promoter *promote.Group

	// cluster and shard are nil unless the group is a shard. checkedAt is when its nodes were last asked who leads it.
	cluster   *cluster
	shard     *monitor.Shard
	checkedAt model.Time
	// aliases holds the other names that voters have for the shard.
	aliases map[model.SupervisorID]string

	// next is a new primary that is being saved.
	next      *succession
	audit     audit
	waryUntil model.Time
	// busySince is when this supervisor's part in the current election began.
	busySince model.Time
	// conflict is what another supervisor says against this one's view, and conflictAt when it last did.
	conflict   string
	conflictAt model.Time
	// unlocated is the last hello with a host name that had yet to be looked up.
	unlocated model.Hello

	// The owner's bookkeeping.
	addedAt    model.Time
	phase      time.Duration
	indexedAt  model.Addr
	deadline   model.Time
	index      int
	stirred    bool
	awaitsDisk bool
	hushed     bool
	failing    bool
	// lastState is what the last save held. Every input drops it.
	lastState *model.GroupState
	// onTimer is set if only a deadline has stirred the group, and unshown if its last step gave no snapshot.
	onTimer, unshown bool
}

func newGroup(now model.Time, owner *Supervisor, settings model.Settings, saved model.GroupState) *group {
	g := &group{owner: owner, settings: settings, listing: saved.Listing, addedAt: now}
	g.phase = owner.nextPhase()
	step := owner.step(now)
	step.Group, step.Primary = settings.Name, saved.Primary
	step.Say("+monitor", step.Node(saved.Primary)+" quorum "+strconv.Itoa(settings.Quorum), "")
	if settings.Paused {
		step.AboutPrimary("+paused", "no failover or repair until it is resumed")
	}
	g.monitor = monitor.New(step, &g.settings, saved, g.claimedByOther)
	g.topology = g.monitor.Topology()
	g.voters = quorum.New(now, &g.settings, &owner.links, saved)
	g.election = leader.New(now, owner.self.ID, &g.settings, saved, owner.epochs, g.voters, owner.random)
	g.promoter = promote.New(&g.settings, g.topology, g.voters, owner.random)
	return g
}

func (g *group) close(s *model.Step) {
	s.AboutPrimary("-monitor", "")
	g.setFailing(false)
	g.setHushed(false)
	g.endAudit(s)
	g.monitor.Close(s)
	g.voters.Close()
}

func byName(a, b *group) int { return strings.Compare(a.settings.Name, b.settings.Name) }

func (g *group) primary() model.Addr { return g.topology.Primary.Addr }

func (g *group) claimedByOther(addr model.Addr) bool {
	names := g.owner.names
	return slices.ContainsFunc(g.owner.byPrimary[names.Locate(addr)], func(other *group) bool {
		return other != g && !names.Same(other.settings.Primary, g.settings.Primary)
	})
}

func (g *group) step(now model.Time) *model.Step {
	g.lastState = nil
	step := g.owner.step(now)
	step.Group, step.Primary, step.Phase = g.settings.Name, g.primary(), g.phase
	step.Slack = g.slack(now)
	if step.Crowd = g.owner.failing; g.failing {
		step.Crowd--
	}
	return step
}

// advance runs the four packages in the direction that data flows.
func (g *group) advance(s *model.Step) {
	if g.next != nil && (s.Journal.Fate(g.next.change) != model.Saving || s.Due(g.next.deadline)) {
		g.switchPrimary(s)
	}
	if g.shard != nil {
		g.followShard(s)
	}
	hello := g.hello()
	s.Hushed = g.mayHush()
	g.monitor.Advance(s, hello)
	if g.next != nil {
		return
	}
	if g.election.Activity() != model.Promoting {
		for _, addr := range g.monitor.Prune(s) {
			g.promoter.Dropped(addr)
		}
	}
	g.promoter.Isolate(s)
	downSince := g.downSince(s)
	g.voters.Advance(s, hello, downSince)
	if downSince != 0 && !g.settings.Paused && s.Due(downSince.Add(g.settings.FailoverTimeout)) && g.voters.Contradicted(s) {
		g.monitor.Overrule(s)
	}
	g.promoter.Quarantine(s)
	g.election.Advance(s, g.promoter.Cause(s, downSince))
	var won model.Epoch
	if g.election.Activity() == model.Promoting {
		won = g.election.Vote().Epoch
	}
	promoted, over := g.promoter.Failover(s, won)
	switch {
	case promoted != model.Addr{}:
		g.adopt(s, succession{primary: promoted, epoch: won})
		s.Due(g.next.deadline)
		return
	case over:
		g.election.Resign(s.Now)
		g.election.Advance(s, g.promoter.Cause(s, downSince))
	}
	g.promoter.Repair(s, g.election.Activity() == model.Idle)
}

// downSince is when the primary went down, as far as this supervisor is willing to act on it.
func (g *group) downSince(s *model.Step) model.Time {
	if !g.topology.Primary.Down() || !s.Due(g.waryUntil) {
		return 0
	}
	return max(g.topology.Primary.Link.DownSince, g.waryUntil)
}

func (g *group) needsDisk() bool {
	forgetting, _ := g.voters.Removal()
	return g.next != nil || g.election.AwaitsSave(&g.owner.storage.journal) || forgetting != ""
}

func (g *group) hello() model.Hello {
	return model.Hello{
		From: g.owner.self, CurrentEpoch: g.owner.epochs.Current(),
		Group: g.settings.Name, Primary: g.primary(), ConfigEpoch: g.topology.ConfigEpoch,
	}
}

func (g *group) nodeReplied(s *model.Step, reply model.NodeReply) {
	if g.audit.awaits(reply) {
		g.audited(s, reply)
		return
	}
	g.monitor.Observe(s, reply)
	g.promoter.Observe(s, reply)
	// A node accepts only an epoch above its promise.
	if member := reply.Info.Membership; member.Group == g.topology.Durable {
		g.owner.epochs.Witness(s, member.Promise.Epoch)
	}
}

// answer returns the reply to a peer's question, and the revision that it must wait for.
func (g *group) answer(s *model.Step, question model.Question) (model.Answer, model.Revision) {
	if g.next != nil {
		return model.Answer{}, 0 // The question is about a primary that is being replaced.
	}
	// The peer's deadline and this supervisor's are often microseconds apart.
	g.monitor.Advance(s, g.hello())
	answer := model.Answer{Down: g.downSince(s) != 0}
	if question.Candidate == "" {
		g.voters.Nudge(s.Now)
		return answer, 0
	}
	var needs model.Revision
	answer.Vote, needs = g.election.Consider(s, model.Vote{Epoch: question.Epoch, For: question.Candidate})
	return answer, needs
}

// resume discounts a stall, and reports whether the group must be looked at again.
func (g *group) resume(s *model.Step, stall time.Duration) bool {
	g.monitor.Resume(s, stall)
	if g.next != nil && !g.next.extended {
		g.next.deadline, g.next.extended = s.Now.Add(maxSaveWait), true
	}
	if stall < longStall {
		return false
	}
	g.waryUntil = s.Now.Add(wariness)
	g.voters.Void(s)
	g.promoter.Resume()
	if g.next == nil {
		g.election.Resume(s)
	}
	return true
}

// stateToSave spares most groups of a fleet the work of state.
func (g *group) stateToSave() model.GroupState {
	if g.lastState == nil {
		g.lastState = new(g.state())
	}
	return *g.lastState
}

func (g *group) state() model.GroupState {
	state := model.GroupState{
		Name: g.settings.Name, Configured: g.settings.Primary, Vote: g.election.Vote(), Lineage: slices.Clone(g.topology.Lineage),
		Durable: g.topology.Durable, Listing: g.listing,
	}
	state.Primary, state.ConfigEpoch = g.latest()
	for _, node := range g.topology.Nodes() {
		if node.Addr != state.Primary {
			former := node.FormerPrimary || node == g.topology.Primary
			state.Replicas = append(state.Replicas, model.KnownReplica{Addr: node.Addr, FormerPrimary: former})
		}
	}
	g.voters.Record(&state)
	return state
}
