package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/member"
)

// maxOutage bounds the freezes and stops of a durable storm, which is kept short so that seeds are cheap.
const maxOutage = 400 * time.Millisecond

// DurableStorm runs one seed on a group with majority durability: random faults, then
// recovery if they have left an intact majority. It reports whether they had.
func DurableStorm(seed uint64, trace io.Writer) (w *World, recoverable bool) {
	w = New(seed, randomDurableLayout(rand.New(rand.NewPCG(seed, 2))), trace)
	w.logf("%+v", w.layout)
	w.introduce()
	if w.chance(0.9) { // The other storms hit the founding.
		w.awaitService("the group was not founded")
		w.RunUntil(time.Second, w.supervisorsKnowGroup)
		for _, spare := range w.servers[w.layout.GroupSize:] {
			if w.chance(0.6) {
				w.enlist(spare)
			}
		}
	}
	w.weather = w.randomDurableWeather()
	w.logf("%+v", w.weather)
	pace := pick(w.random, 10*time.Millisecond, 60*time.Millisecond, 60*time.Millisecond, 200*time.Millisecond)
	for range 4 + w.random.IntN(24) {
		w.strikeDurable()
		for range 2 {
			w.useGroup()
			w.Run(w.upTo(pace / 2))
		}
	}

	w.calm()
	// A server that wakes may find a member change waiting, and that changes what a majority is.
	w.RunUntil(maxStall, func() bool {
		return !slices.ContainsFunc(w.servers, func(n *server) bool { return n.frozen })
	})
	if recoverable = w.hasIntactMajority() && w.supervisorsKnowGroup(); recoverable {
		w.awaitService("no recovery after healing")
	}
	return w, recoverable
}

// introduce gives the supervisors what the hello channel would tell them within seconds.
func (w *World) introduce() {
	for _, s := range w.supervisors {
		group := model.GroupState{Name: groupName(0), Configured: w.servers[0].addr, Primary: w.servers[0].addr}
		for _, peer := range w.supervisors {
			if peer != s {
				group.Voters = append(group.Voters, model.Voter{ID: peer.id, Addr: peer.addr()})
			}
		}
		s.disk = model.State{ID: s.id, Groups: []model.GroupState{group}}
		s.start()
	}
}

// supervisorsKnowGroup reports whether each has saved the group's ID and as many nodes as founded it.
func (w *World) supervisorsKnowGroup() bool {
	return !slices.ContainsFunc(w.supervisors, func(s *supervisor) bool {
		return s.disk.Groups[0].Durable != w.audit.group || len(s.disk.Groups[0].Replicas)+1 < w.layout.GroupSize
	})
}

// awaitService waits until the group is settled and has answered a write and a read.
func (w *World) awaitService(failure string) {
	const step = 20 * time.Millisecond
	deadline := w.now.Add(recoveryLimit)
	for w.err == nil {
		primary, disorder := w.servingPrimary()
		before := w.audit
		if disorder == nil {
			primary.write()
			primary.read()
		}
		w.Run(step)
		if disorder == nil && w.audit.writes > before.writes && w.audit.reads > before.reads {
			return
		}
		if w.now > deadline {
			w.fail(fmt.Errorf("%s: %w", failure, disorder))
		}
		w.clearLateRivals()
		w.pointNewcomers()
	}
}

// calm ends every fault, and starts whatever has stopped.
func (w *World) calm() {
	w.weather = fairWeather()
	w.Heal()
	for _, s := range w.supervisors {
		s.diskFull = false
		s.start()
	}
	w.Run(w.upTo(maxOutage / 4))
	for _, n := range w.servers {
		// A server that a rogue has drawn into a group of its own is rightly left alone, until an operator clears it.
		if group := n.disk.record.Group; w.audit.group != "" && (group != "" && group != w.audit.group || n.running && n.member.Group() != group) {
			n.wipe()
		}
		n.diskFull = false
		n.start()
	}
}

// clearLateRivals plays the operator for a server that was frozen, and joined a rogue's group when it woke.
func (w *World) clearLateRivals() {
	for _, n := range w.servers {
		if n.running && slices.Contains(w.rivals, n.member.Group()) {
			n.wipe()
			n.start()
		}
	}
}

// pointNewcomers plays the operator who adds a node: one that is no member, and that
// no supervisor has yet seen, can find the group only through its own replicaof.
func (w *World) pointNewcomers() {
	primary := w.latestPrimary()
	for _, n := range w.servers {
		if primary == nil || !n.running || n == primary || primary.member.Ledger().Has(n.status().Node) ||
			slices.ContainsFunc(w.supervisors, func(s *supervisor) bool { return s.watching[n.addr] }) {
			continue
		}
		if n.status().Promise.Epoch > primary.reign.epoch { // Only a rogue knew of it.
			n.wipe()
		} else if n.upstream != primary {
			n.shutDown()
		}
		w.enlist(n)
	}
}

func (w *World) enlist(n *server) {
	if primary := w.latestPrimary(); primary != nil && primary != n && !n.running {
		n.disk.replicaOf = primary
	}
	n.start()
}

func (w *World) latestPrimary() (primary *server) {
	for _, n := range w.servers {
		if n.reign != nil && n.reign.group == w.audit.group && (primary == nil || n.reign.epoch > primary.reign.epoch) {
			primary = n
		}
	}
	return primary
}

func randomDurableLayout(random *rand.Rand) Layout {
	layout := Layout{
		Supervisors: 3, Quorum: 2, Groups: 1, Nodes: pick(random, 3, 5), GroupSize: 3,
		DownAfter:      pick(random, 150*time.Millisecond, 400*time.Millisecond, 400*time.Millisecond),
		CrashDownAfter: pick(random, 0, 20*time.Millisecond), Priorities: []int{100, pick(random, 100, 10), pick(random, 100, 100, 200, 0)},
		Persistence: pick(random, []Persistence{SyncAlways}, []Persistence{SyncAlways}, []Persistence{SyncLater}, []Persistence{SaveOnShutdown},
			[]Persistence{SyncAlways, SyncLater, SyncAlways, SaveOnShutdown}),
	}
	if random.IntN(3) == 0 {
		layout.GroupSize = layout.Nodes
	}
	return layout
}

func (w *World) randomDurableWeather() weather {
	rate := func() float64 { return pick(w.random, 0, 0, 0.01, 0.05, 0.2) }
	return weather{
		latency: pick(w.random, 200*time.Microsecond, 200*time.Microsecond, 2*time.Millisecond, 10*time.Millisecond),
		lost:    rate() / 2, repeated: rate(), late: rate(), lateBy: pick(w.random, 20*time.Millisecond, 80*time.Millisecond, maxOutage),
		saveTime: pick(w.random, time.Millisecond, 10*time.Millisecond), failedSaves: rate() / 2, ambush: pick(w.random, 0, 0, 0.1),
		brokenLinks: rate() / 4, failedRecords: rate(), nodeAmbush: pick(w.random, 0, 0, 0.1, 0.3),
		churn: pick(w.random, 0, 0.1, 0.6), rogues: w.chance(0.75),
	}
}

// useGroup sends commands to every server that believes that it leads.
func (w *World) useGroup() {
	for _, n := range w.servers {
		if n.reign == nil {
			continue
		}
		for range pick(w.random, 0, 1, 1, 4) {
			n.write()
		}
		if w.chance(0.4) {
			n.read()
		}
	}
}

func (w *World) strikeDurable() {
	if w.weather.rogues && w.audit.group != "" && w.chance(0.35) {
		w.foundRivals()
		w.usurp()
		return
	}
	n, s := pick(w.random, w.servers...), pick(w.random, w.supervisors...)
	if primary := w.latestPrimary(); primary != nil && w.chance(0.4) {
		n = primary
	}
	switch w.random.IntN(16) {
	case 0, 1, 2, 3:
		w.restart(n, pick(w.random, time.Millisecond, maxOutage))
	case 4:
		w.freeze(&n.process, n.addr.String(), w.upTo(maxOutage))
	case 5:
		w.freeze(&s.process, "supervisor "+hostName(s.host), w.upTo(2*maxOutage))
	case 6:
		s.crash()
		w.after(w.upTo(maxOutage), s.start)
	case 7:
		w.Isolate(n.host)
	case 8:
		w.Isolate(n.host, w.random.IntN(w.hosts()))
	case 9:
		w.Block(w.random.IntN(w.hosts()), n.host)
	case 10:
		s.input(s.life, func(model.Time) {
			_ = s.switchover(model.Switchover{To: pick(w.random, model.Addr{}, n.addr)}) // A refusal is as good a case as any.
		})
	case 11:
		w.enlist(n)
		n.diskFull = !n.diskFull && w.chance(0.3)
	case 12:
		w.dismissAny(n)
	default:
		w.Heal()
	}
}

func (s *supervisor) switchover(request model.Switchover) error {
	request.Group = groupName(0)
	err := s.core.Switchover(s.world.now, request)
	if s.world.logf("%s is asked for %+v: %v", hostName(s.host), request, err); err == nil {
		s.world.switchovers++
	}
	return err
}

// restart stops a server in one of the three ways, and starts it again within a time.
func (w *World) restart(n *server, within time.Duration) {
	switch way := w.random.IntN(10); {
	case !n.running:
		return
	case way < 2 && w.mayWipe(n):
		n.wipe()
	case way < 5:
		n.shutDown()
	default:
		n.crash()
	}
	w.after(w.upTo(within), n.start)
}

// mayWipe keeps the servers outside the group fewer than its size. That many are a new deployment, by any rule.
func (w *World) mayWipe(victim *server) bool {
	outside := 0
	for _, n := range w.servers {
		if n == victim || n.disk.record.Group != w.audit.group {
			outside++
		}
	}
	return w.audit.group != "" && outside < w.layout.GroupSize
}

// ambushServer aims a restart at the moment after an answer or an acknowledgement.
func (w *World) ambushServer(n *server, chance float64) {
	if w.chance(chance) {
		w.after(0, func() { w.restart(n, pick(w.random, 0, time.Millisecond, 50*time.Millisecond)) })
	}
}

// dismissAny asks a server to drop some member. One that is only cut off joins again later.
func (w *World) dismissAny(n *server) {
	n.handle(func() {
		if members := n.member.Ledger().Members; len(members) > 0 {
			_ = n.member.Dismiss(pick(w.random, members...).ID) // Most are refused.
		}
	})
}

func (w *World) afterPromotion(n *server) {
	if w.weather.rogues {
		w.after(0, n.write)
		if w.chance(0.3) { // Primaries that follow each other quickly leave markers that nobody else has.
			w.after(w.upTo(time.Millisecond), w.usurp)
		}
	}
	w.stirMembers(n)
}

func (w *World) afterCommit(n *server) {
	w.exploit()
	// After a slow commit, the members' leases are about to run out.
	if w.weather.rogues && n.member.Committed() == n.data.end() && w.now.Sub(n.appendedAt) > member.Lease/3 && w.chance(0.5) {
		w.overthrow(n)
	}
	w.stirMembers(n)
}

func (w *World) stirMembers(n *server) {
	for w.chance(w.weather.churn) {
		w.after(0, func() { w.dismissAny(n) })
	}
}
