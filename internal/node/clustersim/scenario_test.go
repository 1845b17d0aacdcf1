package clustersim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

const (
	scenarioSeeds = 4
	timeout       = 2 * time.Second
	// tick is the pace at which a node looks at the others.
	tick = 100 * time.Millisecond
)

// shards describes a cluster by each shard's number of replicas. Its hosts are in that order, each primary first.
func shards(replicas ...int) layout { return layout{replicas: replicas, timeout: timeout} }

// scenario plays a script on a cluster that has converged and has data, under a few seeds.
func scenario(t *testing.T, l layout, script func(w *world, n []*host)) {
	t.Parallel()
	for seed := range uint64(scenarioSeeds) {
		var trace []string
		w := newWorld(rand.New(rand.NewPCG(seed, 0)), l, func(line string) { trace = append(trace, line) })
		w.await(time.Second, w.disagreement)
		w.run(time.Second + w.upTo(time.Second))
		clear(w.counts)
		if script(w, w.hosts); w.failure != nil {
			for _, line := range trace {
				t.Log(line)
			}
			t.Fatalf("seed %d: %v", seed, w.failure)
		}
	}
}

func (w *world) require(holds bool, format string, args ...any) {
	if !holds {
		w.failf(format, args...)
	}
}

func (w *world) must(err error) { w.require(err == nil, "%v", err) }

// within runs until something holds.
func (w *world) within(limit time.Duration, what string, holds func() bool) {
	w.await(limit, func() error {
		if holds() {
			return nil
		}
		return errors.New("waiting until " + what)
	})
}

// throughout requires that something holds for a while.
func (w *world) throughout(d time.Duration, what string, holds func() bool) {
	for end := w.now.Add(d); w.now < end; w.run(10 * time.Millisecond) {
		w.require(holds(), "it is no longer so that %s", what)
	}
}

func (w *world) count(kind cluster.EventKind) int { return w.counts[string(kind)] }

func (w *world) wantCount(kind cluster.EventKind, want int) {
	w.require(w.count(kind) == want, "%q has happened %d times, want %d", kind, w.count(kind), want)
}

func (w *world) wantSome(kind cluster.EventKind) {
	w.require(w.count(kind) > 0, "%q has not happened", kind)
}

func (h *host) findsFailed(other *host) bool { return h.Find(other.id).Is(nodetable.Failed) }

func TestReplicaThatMissedAnEpochWinsItsNextTry(t *testing.T) { // C3
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		w.partition(n[:1], n[1:2])
		n[0].input(func() { n[0].BumpEpoch() })
		w.within(timeout/2+2*tick, "the voters have the epoch", func() bool {
			return n[2].Find(n[0].id).Epoch() == 4 && n[4].Find(n[0].id).Epoch() == 4
		})
		// Its next heartbeat would be corrected too, so it must ask before that.
		n[0].kill(false)
		heal := w.isolate(n[1])
		w.require(n[1].Myself().Epoch() == 1, "the replica has heard already")
		w.must(n[1].failover(cluster.Force))
		heal()
		w.within(2*tick, "it wins", n[1].isVoter)
		w.wantSome(cluster.RefusedClaim)
		w.wantCount(cluster.Standing, 2)
	})
}

func TestTwoPrimariesDieTogether(t *testing.T) { // C4
	scenario(t, shards(1, 1, 1, 1, 1), func(w *world, n []*host) {
		n[0].kill(false)
		n[2].kill(false)
		w.await(timeout+5*tick, w.disagreement)
		w.wantCount(cluster.Won, 2)
	})
}

func TestPrimaryThatRestartsEmptyIsReplaced(t *testing.T) { // C7
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		held := n[1].offset
		n[0].kill(false)
		n[0].loseData()
		w.run(w.upTo(timeout / 2))
		n[0].restart()
		w.throughout(5*tick, "the empty node serves nothing", func() bool { return !n[0].isPrimary() || n[0].Down(w.now) })
		w.await(timeout, w.disagreement)
		w.require(held > 0 && n[1].isVoter() && n[1].offset >= held, "the replica had %d, and has %d", held, n[1].offset)
		w.wantCount(cluster.Yielding, 1)
	})
}

func TestPrimaryThatRestartsWithItsDataStays(t *testing.T) {
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		n[0].kill(false)
		n[0].restart()
		w.await(3*tick, w.disagreement)
		w.throughout(2*timeout, "it is the primary", n[0].isVoter)
	})
}

func TestLastSlotMovesAway(t *testing.T) { // C2
	l := shards(1, 1, 1, 1)
	l.tinyShard = true
	for name, pause := range map[string]time.Duration{"SETSLOT first": 0, "gossip first": tick} {
		t.Run(name, func(t *testing.T) {
			scenario(t, l, func(w *world, n []*host) {
				last := l.slotsOf(3).First
				w.startMove(last, n[6], n[0])
				for range assignOnSource {
					w.advanceMove()
				}
				w.run(pause)
				w.require(n[6].isPrimary() == (pause == 0), "the order is not the one intended")
				w.must(n[6].order("SETSLOT NODE", func() error { return n[6].Assign(last, n[0].id, false) }))
				w.await(timeout, w.disagreement)
				w.require(n[0].Holds(last) && n[6].upstream == n[0] && n[7].upstream == n[0], "the emptied shard has not joined the target")
			})
		})
	}
}

func TestSuccessorThatMissedAnImportSplitsTheShard(t *testing.T) {
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		moving, heal := w.slotsOf(1).First, w.isolate(n[1])
		w.startMove(moving, n[2], n[0])
		for range moveSteps + 1 {
			w.advanceMove()
		}
		n[1].input(func() { n[1].BumpEpoch() }) // The takeover's epoch is then above the import's.
		w.must(n[1].failover(cluster.Takeover))
		heal()
		w.await(2*timeout, w.disagreement)
		w.require(n[0].Holds(moving) && n[1].Holds(0) && n[0].Myself().Shard != n[1].Myself().Shard, "they are not two shards")
	})
}

func TestMinorityStopsServing(t *testing.T) {
	scenario(t, shards(0, 0, 0, 1, 1), func(w *world, n []*host) {
		heal := w.isolate(n[0], n[1])
		down := func() bool { return n[0].Down(w.now) }
		// The last packets came up to half the timeout before the cut.
		w.throughout(timeout/2-2*tick, "it serves", func() bool { return !down() })
		w.within(timeout/2+4*tick, "it stops", down)
		w.throughout(3*timeout, "it is down, and fails nobody", func() bool { return down() && !n[0].findsFailed(n[2]) })
		heal()
		w.throughout(timeout-tick, "it waits for news of a successor", down)
		w.within(timeout/2+3*tick, "it serves again", func() bool { return !down() })
	})
}

func TestIsolatedPrimaryStopsBeforeItIsLongReplaced(t *testing.T) {
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		heal := w.isolate(n[0])
		w.within(2*timeout, "the replica wins", n[1].isVoter)
		w.run(tick)
		w.throughout(timeout, "the old primary is down", func() bool { return n[0].Down(w.now) })
		heal()
		w.throughout(timeout, "it serves nothing as a primary", func() bool { return !n[0].isPrimary() || n[0].Down(w.now) })
		w.await(timeout, w.disagreement)
	})
}

func TestFrozenPrimaryWakesUpDown(t *testing.T) {
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		n[0].freeze()
		w.within(2*timeout, "the replica wins", n[1].isVoter)
		w.require(n[0].Down(w.now), "it would serve its first command")
		n[0].thaw()
		w.await(timeout, w.disagreement)
		w.require(n[0].upstream == n[1], "it does not follow its successor")
	})
}

func TestMinorityElectsNobody(t *testing.T) {
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		w.isolate(n[1], n[2])
		w.must(n[1].failover(cluster.Force))
		w.throughout(3*timeout, "the replica is one", n[1].isReplica)
		w.must(n[1].failover(cluster.Takeover))
		w.heal()
		w.await(4*timeout, w.disagreement)
		w.require(n[1].isVoter(), "the takeover has not held")
	})
}

func TestOneVotePerEpoch(t *testing.T) {
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		w.askInEpoch(n[0], n[3], 4)
		w.askInEpoch(n[0], n[5], 4)
		n[0].kill(false)
		n[0].restart()
		w.run(2 * tick)
		w.askInEpoch(n[0], n[5], 4)
		w.wantCount(cluster.Voted, 1)
		w.askInEpoch(n[0], n[5], 5)
		w.wantCount(cluster.Voted, 2)
	})
}

func TestWinnerDoesNotVoteInItsOwnEpoch(t *testing.T) {
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		w.must(n[1].failover(cluster.Force))
		w.within(tick, "it wins", n[1].isVoter)
		votes := w.count(cluster.Voted)
		w.askInEpoch(n[1], n[3], n[1].Myself().Epoch())
		w.require(w.count(cluster.Voted) == votes, "its shard has voted twice")
	})
}

// Each side of the partition has a majority: one counts n0, and the other its successor n1.
func TestVoterAndItsSuccessorElectInDifferentEpochs(t *testing.T) {
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		w.sever(n[1:2], []*host{n[0], n[3]})
		w.must(n[1].failover(cluster.Force))
		w.run(10 * time.Millisecond)
		w.sever([]*host{n[0], n[2], n[3]}, []*host{n[1], n[4], n[5]})
		w.must(n[3].failover(cluster.Force))
		w.must(n[5].failover(cluster.Force))
		w.run(3 * tick)
		w.require(n[1].isVoter() && n[5].isVoter(), "the side that knows of n1 has elected nobody")
		w.heal()
		w.await(3*timeout, w.disagreement)
	})
}

func TestFailIsCleared(t *testing.T) {
	scenario(t, shards(0, 1, 1, 1, 1), func(w *world, n []*host) {
		primary, replica, observer := n[0], n[2], n[3]
		primary.kill(false)
		replica.kill(false)
		w.throughout(timeout, "nobody has failed", func() bool { return w.count(cluster.Failed) == 0 })
		w.within(3*tick, "both have failed", func() bool { return observer.findsFailed(primary) && observer.findsFailed(replica) })
		primary.restart()
		replica.restart()
		w.within(2*tick, "the replica is cleared", func() bool { return !observer.findsFailed(replica) })
		w.throughout(2*timeout-5*tick, "the primary stays failed", func() bool { return observer.findsFailed(primary) })
		w.await(timeout+5*tick, w.disagreement)
	})
}

func TestOldFailDeposesNobody(t *testing.T) {
	l := shards(1, 1, 1)
	l.adjust = func(c *cluster.Config) { c.ValidityFactor = 0 }
	scenario(t, l, func(w *world, n []*host) {
		w.onEvent = func(h *host, e cluster.Event) {
			if h == n[1] && e.Kind == cluster.Failed {
				h.save()
				w.isolate(h)
				w.after(0, func() { h.kill(false) })
			}
		}
		n[0].kill(false)
		w.within(2*timeout, "the replica dies with the news", func() bool { return !n[1].up() })
		n[0].restart()
		w.await(4*timeout, w.disagreement)
		w.heal()
		w.require(n[1].findsFailed(n[0]), "the replica has not kept the news")
		w.throughout(3*timeout, "the primary serves", func() bool { return n[0].isVoter() && !n[0].Down(w.now) })
	})
}

func TestFresherReplicaGoesFirst(t *testing.T) {
	scenario(t, shards(3, 1, 1), func(w *world, n []*host) {
		ranked := slices.Clone(n[1:4])
		w.random.Shuffle(len(ranked), func(i, j int) { ranked[i], ranked[j] = ranked[j], ranked[i] })
		n[0].kill(false)
		for rank, h := range ranked {
			h.offset += 100 >> rank
		}
		w.await(timeout+5*tick, w.disagreement)
		w.require(ranked[0].isVoter(), "%v is the freshest, and has not won", ranked[0])
		w.wantCount(cluster.Standing, 1)
	})
}

func TestNextReplicaStandsIfTheFreshestCannot(t *testing.T) {
	scenario(t, shards(2, 1, 1), func(w *world, n []*host) {
		n[0].kill(false)
		n[1].offset += 100
		w.run(timeout - tick)
		w.sever(n[1:2], n[3:])
		w.within(time.Second, "the second wins", n[2].isVoter)
	})
}

func TestRivalsThatSplitTheVotersDoNotStall(t *testing.T) {
	scenario(t, shards(2, 0, 0, 0), func(w *world, n []*host) {
		n[0].kill(false)
		w.run(tick)
		// Each needs all three voters that are left, and is the first to reach some of them.
		first, second := w.sever(n[1:2], n[5:]), w.sever(n[2:3], n[3:5])
		w.must(n[1].failover(cluster.Force))
		w.must(n[2].failover(cluster.Force))
		w.run(2 * tick)
		first()
		second()
		w.within(time.Second, "one wins", func() bool { return n[1].isVoter() || n[2].isVoter() })
	})
}

func TestManualFailoverLosesNoWrite(t *testing.T) {
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		w.lag = 0.8
		n[0].offset += 100
		w.must(n[1].failover(cluster.Lossless))
		w.onEvent = func(_ *host, e cluster.Event) {
			w.require(e.Kind != cluster.Won || n[0].Paused() && n[1].offset >= n[0].offset, "it wins with %d of %d", n[1].offset, n[0].offset)
		}
		w.within(4*time.Second, "it wins", n[1].isVoter)
	})
}

func TestSpareReplicaMigrates(t *testing.T) {
	scenario(t, shards(1, 3, 1), func(w *world, n []*host) {
		n[1].kill(false)
		w.throughout(timeout+4*time.Second, "no replica has moved", func() bool { return w.count(cluster.Migrating) == 0 })
		w.run(2 * timeout)
		w.wantCount(cluster.Migrating, 1)
		w.require(w.pick(func(h *host) bool { return h.up() && h.upstream == n[0] }) != nil, "the orphan has no replica")
	})
}

// A new cluster is all one collision: every node starts in epoch 0.
func TestEpochCollisionsEnd(t *testing.T) {
	t.Parallel()
	for seed := range uint64(scenarioSeeds) {
		w := emptyWorld(rand.New(rand.NewPCG(seed, 0)), shards(0, 0, 0, 0, 0, 0), nil)
		for i := range w.replicas {
			h := w.addHost()
			h.boot(nodetable.Table{})
			h.input(func() { h.AddSlots(slot.SetOf(w.slotsOf(i))) })
			if i > 0 {
				w.must(h.order("MEET", func() error { return h.Meet(w.hosts[i-1].endpoint()) }))
			}
		}
		w.await(5*timeout, w.disagreement)
		last := slices.MaxFunc(w.hosts, func(a, b *host) int { return slices.Compare([]byte(a.id), []byte(b.id)) })
		if w.require(last.Myself().Epoch() == 0, "the largest ID has given way"); w.failure != nil {
			t.Fatalf("seed %d: %v", seed, w.failure)
		}
	}
}

func TestTwoTakeoversOfOneShardLeaveOnePrimary(t *testing.T) {
	scenario(t, shards(2, 1, 1), func(w *world, n []*host) {
		w.must(n[1].failover(cluster.Takeover))
		w.must(n[2].failover(cluster.Takeover))
		w.await(timeout, w.disagreement)
		w.wantSome(cluster.Collided)
		w.require(n[1].isVoter() == (n[1].id < n[2].id), "the larger ID has won")
	})
}

func TestForgottenNodeIsBanned(t *testing.T) {
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		gone := n[5]
		knows := func(h *host) bool { return h != gone && h.up() && h.Find(gone.id) != nil }
		n[0].forget(gone)
		w.within(timeout, "the ban has spread", func() bool { return w.pick(knows) == nil })
		rumour := func() { w.gossipTo(n[0], n[2], gone) }
		for range 5 {
			rumour()
			w.require(!knows(n[0]), "gossip has brought it back")
			w.run(11 * time.Second)
		}
		w.run(5 * time.Second)
		rumour()
		w.require(knows(n[0]), "the ban has not ended")
	})
}

func TestStrangerChangesNothing(t *testing.T) {
	scenario(t, shards(1, 1, 1), func(w *world, n []*host) {
		for _, h := range n[:2] {
			state := func() string { return fmt.Sprint(string(h.Table().File()), h.Paused(), h.Down(w.now)) }
			h.observe()
			before, link := state(), h.Accept(h.ip, "10.9.9.9")
			for _, p := range strangersPackets(nodetable.ID(w.newID()), n) {
				h.Receive(link, p)
			}
			h.Step()
			out := h.Take()
			w.require(state() == before, "%v has changed from\n%s\nto\n%s", h, before, state())
			w.require(len(out.Deliver)+len(out.Events) == 0 && !h.IsMember(link), "%v has acted: %v", h, out)
			answers := slices.DeleteFunc(out.Send, func(s cluster.Send) bool { return s.Link != link })
			w.require(len(answers) == 1 && answers[0].Packet.Body.Type().String() == "pong", "the PING alone is to be answered: %v", answers)
		}
	})
}
