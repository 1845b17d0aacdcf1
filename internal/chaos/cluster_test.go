package chaos

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestReshardLosesNothing(t *testing.T) {
	eachRun(t, cmp.Or(*faultsFlag, 4), func(t *testing.T, m mode, random *rand.Rand, faults int) {
		c := deployCluster(t, m)
		c.endure(random.Uint64(), dealShardTurns(random, m, faults))
		for _, violation := range c.history.violations(t) {
			t.Error(violation)
		}
		c.awaitSameKeys()
	})
}

// endure runs a cluster through its faults while slots move, and leaves its history complete.
func (c *cluster) endure(seed uint64, turns []shardTurn) {
	c.fill()
	stopClients, stopMover := c.startClients(seed, c.runClient), c.startMover(seed)
	c.awaitRecovery()
	var recoveries []time.Duration
	failovers := 0
	for _, next := range turns {
		before := c.leaders
		took := c.play(next).Round(time.Millisecond)
		for shard, leader := range c.leaders {
			if leader != before[shard] {
				failovers++
			}
		}
		recoveries = append(recoveries, took)
		c.t.Logf("%s: recovered in %v", next.name, took)
	}
	stopMover()
	stopClients()
	c.readBack()
	slices.Sort(recoveries)
	c.t.Logf("%d faults, %d changes of leader; recovery took %v at the median and %v at most",
		len(turns), failovers, recoveries[len(turns)/2], recoveries[len(turns)-1])
	c.t.Logf("%d slots and %d keys moved; %d interrupted batches settled; %d ASKs outlived their move",
		c.mover.slots, c.mover.keys, c.countInLogs("the outcome of an interrupted MIGRATE"), c.staleAsks.Load())
	c.t.Log(c.history.summary())
}
