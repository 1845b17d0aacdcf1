package chaos

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/node/member"
)

// aim says where and when a fault strikes.
type aim struct {
	// target and other are two different hosts.
	target, other int
	// delay comes between the parts of a fault that has two.
	delay time.Duration
}

// fault is one thing that goes wrong.
type fault struct {
	name   string
	inject func(d *deployment, at aim)
	// deposes says that, aimed at the primary, it must lead to a failover while it lasts.
	deposes bool
	// needsSync marks a fault that would lose a majority's data without appendfsync always.
	needsSync bool
}

func isolateHost() fault {
	return fault{name: "isolate a host", deposes: true, inject: func(d *deployment, at aim) { d.isolate(d.host(at.target)...) }}
}

func partitions() []fault {
	return []fault{
		isolateHost(),
		{name: "isolate a node and its clients", deposes: true, inject: func(d *deployment, at aim) { d.isolate(d.nodes[at.target]) }},
		{name: "cut a node from the other nodes", deposes: true, inject: func(d *deployment, at aim) {
			d.cut(d.nodes[at.target:at.target+1], slices.Delete(slices.Clone(d.nodes), at.target, at.target+1))
		}},
		{name: "cut a node from the supervisors", inject: func(d *deployment, at aim) { d.cut(d.nodes[at.target:at.target+1], d.supervisors) }},
		{name: "cut all nodes from the supervisors", inject: func(d *deployment, _ aim) { d.cut(d.nodes, d.supervisors) }},
		{name: "cut two hosts apart", inject: func(d *deployment, at aim) { d.cut(d.host(at.target), d.host(at.other)) }},
		{name: "stop what a host sends", deposes: true, inject: func(d *deployment, at aim) {
			d.cutOneWay(d.host(at.target), d.allBut(d.host(at.target)...))
		}},
		{name: "stop what a host receives", deposes: true, inject: func(d *deployment, at aim) {
			d.cutOneWay(d.allBut(d.host(at.target)...), d.host(at.target))
		}},
	}
}

func processFaults() []fault {
	return []fault{
		{name: "kill a node", deposes: true, inject: func(d *deployment, at aim) { d.kill(d.nodes[at.target]) }},
		{name: "kill a host", deposes: true, inject: func(d *deployment, at aim) { d.kill(d.host(at.target)...) }},
		{name: "kill everything", needsSync: true, inject: func(d *deployment, _ aim) { d.kill(d.servers()...) }},
		{name: "wipe a node", deposes: true, inject: func(d *deployment, at aim) { d.wipe(d.nodes[at.target]) }},
		{name: "shut a node down", deposes: true, inject: func(d *deployment, at aim) { d.shutDown(d.nodes[at.target]) }},
		{name: "shut all nodes down", inject: func(d *deployment, at aim) {
			d.shutDown(slices.Concat(d.nodes[at.target:], d.nodes[:at.target])...)
		}},
		{name: "freeze a node", deposes: true, inject: func(d *deployment, at aim) { d.freeze(d.nodes[at.target]) }},
		{name: "freeze a host", deposes: true, inject: func(d *deployment, at aim) { d.freeze(d.host(at.target)...) }},
		{name: "kill two supervisors and a node", inject: func(d *deployment, at aim) {
			d.kill(d.supervisors[at.target], d.supervisors[at.other], d.nodes[at.target])
		}},
		{name: "kill a node while another lags", inject: func(d *deployment, at aim) {
			d.isolate(d.nodes[at.other])
			time.Sleep(downAfter / 3)
			d.kill(d.nodes[at.target])
			d.network.Heal()
		}},
	}
}

func switchovers() []fault {
	// midway aims a second fault at some step of the handover.
	midway := func(then func(d *deployment, at aim)) func(*deployment, aim) {
		return func(d *deployment, at aim) {
			d.switchOver(d.supervisors[at.other])
			time.Sleep(at.delay)
			then(d, at)
		}
	}
	return []fault{
		{name: "switch over", inject: func(d *deployment, at aim) {
			d.switchOver(d.supervisors[at.other])
			d.awaitFailover()
		}},
		{name: "switch over and kill the leader", inject: midway(func(d *deployment, at aim) { d.kill(d.supervisors[at.other]) })},
		{name: "switch over and freeze the leader", inject: midway(func(d *deployment, at aim) { d.freeze(d.supervisors[at.other]) })},
		{name: "switch over and kill a node", inject: midway(func(d *deployment, at aim) { d.kill(d.nodes[at.target]) })},
	}
}

// turn is a fault with all its random choices made.
type turn struct {
	fault
	// aim counts hosts from the primary's.
	aim
	// hold is how long it lasts, counted from the failover if pastFailover is set.
	hold               time.Duration
	pastFailover, late bool
	// quiet keeps writes from a primary that is being deposed. One write that it
	// cannot commit would hold back every later read, and so hide a faulty lease.
	quiet bool
}

// deal draws from a shuffled deck, so that a long run has every fault about equally often.
func deal(random *rand.Rand, m mode, count int) (turns []turn) {
	deck := slices.DeleteFunc(slices.Concat(partitions(), processFaults(), switchovers()), func(f fault) bool { return f.needsSync && !m.syncs })
	for len(turns) < count {
		for _, i := range random.Perm(len(deck)) {
			t := turn{fault: deck[i], aim: aim{delay: upTo(random, 2*member.Lease)}, hold: upTo(random, 3*downAfter), late: random.IntN(2) == 0}
			if random.IntN(4) == 0 {
				t.target = 1 + random.IntN(hosts-1)
			}
			t.other = (t.target + 1 + random.IntN(hosts-1)) % hosts
			t.pastFailover = t.deposes && t.target == 0 && random.IntN(2) == 0
			t.quiet = t.deposes && t.target == 0 && random.IntN(2) == 0
			switch random.IntN(10) {
			case 0:
				t.hold += member.StallLimit
			case 1, 2:
				t.hold = 0
			}
			turns = append(turns, t)
		}
	}
	return turns[:count]
}

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit))).Round(time.Millisecond)
}

// play injects a fault and heals it, and returns how long the group then took to recover.
func (d *deployment) play(t turn) time.Duration {
	target, other := (d.primary+t.target)%hosts, (d.primary+t.other)%hosts
	d.note("%s: primary %d, target %d, other %d, delay %v, hold %v, past a failover %t, late delivery %t, quiet %t",
		t.name, d.primary, target, other, t.delay, t.hold, t.pastFailover, t.late, t.quiet)
	if t.quiet {
		d.hush(0, 1, 2)
		time.Sleep(member.Lease)
	}
	t.inject(d, aim{target, other, t.delay})
	if t.quiet {
		d.hush(target)
	}
	if t.pastFailover {
		d.awaitFailover()
	}
	time.Sleep(t.hold)
	d.heal(t.late)
	d.hush()
	healed := d.history.now()
	d.note("  healed")
	d.awaitRecovery()
	took := d.history.now() - healed
	d.note("  recovered in %v", took.Round(time.Millisecond))
	return took
}
