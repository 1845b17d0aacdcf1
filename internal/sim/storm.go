package sim

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/decide"
	"github.com/picket-ha/picket/internal/model"
)

const (
	maxStall = 4 * time.Second
	// recoveryLimit allows for a leader's longest rest, a sync that timed out, and several elections.
	recoveryLimit = 30 * time.Second
	// calmPeriod is how long a deployment must stay settled, so that no late message is still to come.
	calmPeriod = 3 * time.Second
)

// Storm runs one seed: random faults, then recovery with only a majority of
// supervisors, then with all. It returns the world for a closer look.
func Storm(seed uint64, trace io.Writer) *World { return storm(seed, trace, false, 0) }

// FleetStorm is Storm with so many groups that they are hushed, and that a partition starts a rush.
func FleetStorm(seed uint64, trace io.Writer) *World {
	return storm(seed, trace, false, model.SmallFleet+2)
}

func storm(seed uint64, trace io.Writer, pauses bool, moreGroups int) *World {
	layout := randomLayout(rand.New(rand.NewPCG(seed, 2)))
	layout.FenceIsolated, layout.Naming = seed%4 == 0, Naming(seed/2%3)
	layout.Groups += moreGroups
	w := New(seed, layout, trace)
	w.log(fmt.Sprintf("%+v", w.layout))
	if !w.Acquaint() {
		w.fail(errors.New("the supervisors did not find the nodes and each other"))
	}
	w.weather = w.randomWeather()
	w.log(fmt.Sprintf("%+v", w.weather))
	pace := pick(w.random, 200*time.Millisecond, time.Second, 3*time.Second)
	for range 4 + w.random.IntN(20) {
		if s := w.supervisors[0]; seed%5 == 0 && s.running && !s.frozen {
			_ = s.switchover(model.Switchover{Group: groupName(0)}) // A refusal is as good a case as any.
			w.Run(w.upTo(4 * replicationStep))
		}
		if pauses && w.chance(0.3) {
			w.pauseSome()
		}
		if seed%2 == 1 && w.chance(0.4) {
			w.mishap()
		} else {
			w.strike()
		}
		w.Run(w.upTo(pace))
	}

	w.weather, w.resolver = fairWeather(), resolving
	w.Heal()
	if w.Run(maxStall); pauses {
		w.resumeAll()
	}
	for _, n := range w.nodes {
		if !n.running {
			n.start(w.chance(0.5))
		}
	}
	spare := len(w.supervisors) - max(w.layout.Quorum, len(w.supervisors)/2+1)
	for _, s := range w.supervisors {
		if s.diskFull = false; !s.running && spare > 0 && len(w.record.forgotten) == 0 {
			spare--
		} else {
			s.start()
		}
	}
	w.recover()
	for _, s := range w.supervisors {
		s.start()
	}
	w.recover()
	return w
}

// Acquaint runs until every supervisor has saved all the nodes and voters.
func (w *World) Acquaint() bool {
	return w.RunUntil(time.Minute, func() bool {
		return !slices.ContainsFunc(w.supervisors, func(s *supervisor) bool {
			return len(s.disk.Groups) == 0 || slices.ContainsFunc(s.disk.Groups, func(g model.GroupState) bool {
				return len(g.Voters) < len(w.supervisors)-1 || len(g.Replicas) < w.layout.Nodes-1
			})
		})
	})
}

func (w *World) recover() {
	w.log("recover")
	const step = 100 * time.Millisecond
	var settledFor time.Duration
	for elapsed := time.Duration(0); w.err == nil && settledFor < calmPeriod; elapsed += step {
		w.Run(step)
		if elapsed == recoveryLimit/2 {
			w.adoptOrphans()
		}
		settledFor += step
		if err := w.Disorder(); err != nil {
			settledFor = 0
			if elapsed > recoveryLimit {
				w.fail(fmt.Errorf("no recovery after healing: %w", err))
			}
		}
	}
}

// adoptOrphans plays the operator. After restarts, a node may be a primary with
// data that is unrelated to the group's, and then it cannot be told from a
// stranger at its address. The supervisors rightly leave it alone and say so.
// And one that was down during a reset is no longer known to them.
func (w *World) adoptOrphans() {
	for _, n := range w.nodes {
		for _, s := range w.supervisors {
			if !s.running || n.namedBy(s) {
				continue
			}
			group := s.disk.Groups[n.group]
			primary := w.nodeAt[locate(group.Primary)]
			// Promoted before and after a restart, and never announced, it shows two histories that nobody has recorded.
			strayed := n.life > 0 && n.parent != "" &&
				!slices.ContainsFunc(group.Replicas, func(r model.KnownReplica) bool { return r.FormerPrimary && locate(r.Addr) == n.addr })
			unrelated := n.upstream == nil && (n.keys > 0 || len(n.info().Replicas) > 0) && n.host != 0 &&
				(n.selfMade || strayed || primary.selfMade && primary.life > 0) && !group.Lineage.Place(n.info()).Related()
			if unrelated || !slices.ContainsFunc(w.supervisors, n.listedBy) {
				n.follow(primary)
			}
		}
	}
}

func (n *node) listedBy(s *supervisor) bool {
	return n.namedBy(s) || s.running &&
		slices.ContainsFunc(s.statuses[groupName(n.group)].Replicas, func(r model.NodeStatus) bool { return locate(r.Addr) == n.addr })
}

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func randomLayout(random *rand.Rand) Layout {
	layout := Layout{
		Supervisors: pick(random, 3, 3, 3, 4, 5), Nodes: pick(random, 2, 3, 3, 4), Groups: pick(random, 1, 1, 1, 2),
		DownAfter:      pick(random, 300*time.Millisecond, time.Second, time.Second, 2*time.Second),
		CrashDownAfter: pick(random, 0, 0, 50*time.Millisecond), ParallelSyncs: pick(random, 1, 2),
		Priorities: []int{100, pick(random, 100, 10), pick(random, 100, 100, 200)},
	}
	layout.Quorum = pick(random, 1, 2, 2, layout.Supervisors/2+1, layout.Supervisors)
	return layout
}

func (w *World) randomWeather() weather {
	rate := func() float64 { return pick(w.random, 0, 0, 0.01, 0.05, 0.2) }
	return weather{
		latency: pick(w.random, 200*time.Microsecond, 2*time.Millisecond, 30*time.Millisecond),
		lost:    rate(), repeated: rate(), late: rate(), lateBy: pick(w.random, 50*time.Millisecond, 500*time.Millisecond, 3*time.Second),
		saveTime: pick(w.random, time.Millisecond, 20*time.Millisecond), failedSaves: rate(), slowSaves: rate() / 2,
		ambush: pick(w.random, 0, 0.1, 0.3),
	}
}

// strike does one random thing to the deployment. Primaries are hit most, as that is what starts elections.
func (w *World) strike() {
	n, s := pick(w.random, w.nodes...), pick(w.random, w.supervisors...)
	if n.upstream != nil && w.chance(0.7) {
		n = n.upstream
	}
	switch w.random.IntN(12) {
	case 0, 1, 2:
		n.crash()
		w.after(w.upTo(2*maxStall), func() {
			if !n.running {
				n.start(w.chance(0.5))
			}
		})
	case 3:
		w.freeze(&n.process, n.addr.String(), w.upTo(maxStall))
	case 4:
		w.freeze(&s.process, "supervisor "+hostName(s.host), w.upTo(maxStall))
	case 5:
		s.crash()
	case 6:
		s.start()
		s.diskFull = !s.diskFull && w.chance(0.3)
	case 7:
		w.Isolate(n.host)
	case 8:
		w.Isolate(n.host, s.host)
	case 9:
		for range 1 + w.random.IntN(3) {
			w.Block(w.random.IntN(w.hosts()), w.random.IntN(w.hosts()))
		}
	default:
		w.Heal()
	}
}

func (w *World) freeze(p *process, name string, d time.Duration) {
	if !p.running || p.frozen {
		return
	}
	w.log("freeze " + name + " for " + d.String())
	p.frozen = true
	life := p.life
	w.after(d, func() {
		if p.life == life {
			p.thaw()
		}
	})
}

// ambush aims crashes at the moments when forgetting would do most harm.
func (w *World) ambush(s *supervisor, out decide.Output) {
	delicate := slices.ContainsFunc(out.Answers, func(a model.TicketAnswer) bool { return a.Answer.Vote.For != "" }) ||
		slices.ContainsFunc(out.Events, func(e model.Event) bool {
			return e.Name == "+vote-for-leader" || e.Name == "+selected-slave" || e.Name == "+promoted-slave" || e.Name == "+switch-master"
		})
	if delicate && w.chance(w.weather.ambush) {
		w.after(w.upTo(w.weather.saveTime), func() {
			s.crash()
			w.after(w.upTo(pick(w.random, w.weather.latency, time.Second)), s.start)
		})
	}
}
