package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

// shardAim points at one end of the move that is under way. The peer is the other end.
type shardAim struct {
	shard, peer        int
	leader, peerLeader *server
	// host picks a supervisor, and delay comes between the parts of a fault that has two.
	host  int
	delay time.Duration
}

// shardFault is a fault of a cluster.
type shardFault struct {
	name               string
	inject             func(c *cluster, at shardAim)
	deposes, needsSync bool
}

func shardPartitions() []shardFault {
	return []shardFault{
		{name: "isolate a leader", deposes: true, inject: func(c *cluster, at shardAim) { c.isolate(at.leader) }},
		{name: "isolate both leaders together", deposes: true, inject: func(c *cluster, at shardAim) { c.isolate(at.leader, at.peerLeader) }},
		{name: "isolate a shard", inject: func(c *cluster, at shardAim) { c.isolate(c.members(at.shard)...) }},
		{name: "cut a leader from its followers", deposes: true, inject: func(c *cluster, at shardAim) {
			c.cut([]*server{at.leader}, c.followers(at.shard))
		}},
		{name: "stop what a leader sends", deposes: true, inject: func(c *cluster, at shardAim) {
			c.cutOneWay([]*server{at.leader}, c.allBut(at.leader))
		}},
		{name: "stop what a leader receives", deposes: true, inject: func(c *cluster, at shardAim) {
			c.cutOneWay(c.allBut(at.leader), []*server{at.leader})
		}},
		{name: "cut the two shards apart", inject: func(c *cluster, at shardAim) { c.cut(c.members(at.shard), c.members(at.peer)) }},
		{name: "stop what a leader sends the other, and kill that", inject: func(c *cluster, at shardAim) {
			c.cutOneWay([]*server{at.leader}, []*server{at.peerLeader})
			time.Sleep(at.delay)
			c.kill(at.peerLeader)
		}},
		{name: "stop what a leader sends the other, and kill it", deposes: true, inject: func(c *cluster, at shardAim) {
			c.cutOneWay([]*server{at.leader}, []*server{at.peerLeader})
			time.Sleep(at.delay)
			c.kill(at.leader)
		}},
		{name: "cut a leader's bus", inject: func(c *cluster, at shardAim) { c.cutBus(at.leader) }},
		{name: "cut the followers' bus, and kill the leader", deposes: true, inject: func(c *cluster, at shardAim) {
			c.cutBus(c.followers(at.shard)...)
			time.Sleep(patience + 4*at.delay) // The mover stops waiting for them, and they miss a move.
			c.kill(at.leader)
		}},
	}
}

func shardProcessFaults() []shardFault {
	return []shardFault{
		{name: "kill a leader", deposes: true, inject: func(c *cluster, at shardAim) { c.kill(at.leader) }},
		{name: "kill both leaders", deposes: true, inject: func(c *cluster, at shardAim) { c.kill(at.leader, at.peerLeader) }},
		{name: "kill a leader and a supervisor", deposes: true, inject: func(c *cluster, at shardAim) { c.kill(at.leader, c.supervisors[at.host]) }},
		{name: "kill a shard", needsSync: true, inject: func(c *cluster, at shardAim) { c.kill(c.members(at.shard)...) }},
		{name: "kill everything", needsSync: true, inject: func(c *cluster, _ shardAim) { c.kill(c.servers()...) }},
		{name: "shut a shard down", inject: func(c *cluster, at shardAim) { c.shutDown(append([]*server{at.leader}, c.followers(at.shard)...)...) }},
		{name: "freeze a leader", deposes: true, inject: func(c *cluster, at shardAim) { c.freeze(at.leader) }},
		{name: "freeze both leaders", deposes: true, inject: func(c *cluster, at shardAim) { c.freeze(at.leader, at.peerLeader) }},
		{name: "freeze a leader, and kill the other", deposes: true, inject: func(c *cluster, at shardAim) {
			c.freeze(at.leader)
			time.Sleep(at.delay)
			c.kill(at.peerLeader)
		}},
		{name: "kill a leader while its followers lag", inject: func(c *cluster, at shardAim) {
			c.cut([]*server{at.leader}, c.followers(at.shard))
			time.Sleep(downAfter / 3)
			c.kill(at.leader)
			c.network.Heal()
		}},
		{name: "switch over", deposes: true, inject: func(c *cluster, at shardAim) {
			name := fmt.Sprintf("%s-%.8s", groupName, at.leader.Do("CLUSTER", "MYSHARDID").Val())
			testbed.Retry(c.t, func() error {
				return c.supervisors[at.host].Client().Do(c.t.Context(), "SENTINEL", "FAILOVER", name).Err()
			})
		}},
	}
}

func (c *cluster) cutBus(side ...*server) {
	c.network.CutBus(processes(side), processes(c.allBut(side...)))
}

// shardTurn is a fault with all its random choices made.
type shardTurn struct {
	shardFault
	atTarget bool
	host     int
	// lead comes before the fault, so that it meets any step of a move.
	lead, delay, hold  time.Duration
	pastFailover, late bool
}

func dealShardTurns(random *rand.Rand, m mode, count int) (turns []shardTurn) {
	deck := slices.DeleteFunc(slices.Concat(shardPartitions(), shardProcessFaults()), func(f shardFault) bool { return f.needsSync && !m.syncs })
	for len(turns) < count {
		for _, i := range random.Perm(len(deck)) {
			t := shardTurn{
				shardFault: deck[i], atTarget: random.IntN(2) == 0, host: random.IntN(hosts), late: random.IntN(2) == 0,
				lead: upTo(random, downAfter/2), delay: upTo(random, downAfter/2), hold: upTo(random, 3*downAfter),
			}
			if t.pastFailover = t.deposes && random.IntN(3) > 0; random.IntN(10) == 0 {
				t.hold += 3 * testbed.DefaultNodeTimeout / 2
			}
			turns = append(turns, t)
		}
	}
	return turns[:count]
}
