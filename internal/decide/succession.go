package decide

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// maxSaveWait is how long a slow disk may keep a new primary from clients.
const maxSaveWait = 250 * time.Millisecond

// succession is a new primary, between learning of it and announcing it.
type succession struct {
	primary model.Addr
	epoch   model.Epoch
	// from is the supervisor that told of it; zero if this one promoted it.
	from model.Voter
	// byCluster is set if a shard's cluster told of it, and this supervisor had no part.
	byCluster bool
	change    model.Revision
	deadline  model.Time
	// extended is set once a stall has moved the deadline.
	extended bool
}

// latest returns the newest config that the supervisor knows, announced or not.
func (g *group) latest() (model.Addr, model.Epoch) {
	if g.next != nil {
		return g.next.primary, g.next.epoch
	}
	return g.primary(), g.topology.ConfigEpoch
}

// adopt starts saving a later config. The group takes no other decision until it is announced.
func (g *group) adopt(s *model.Step, next succession) {
	next.change, next.deadline = s.Journal.Change(), s.Now.Add(maxSaveWait)
	g.next = &next
}

func (g *group) switchPrimary(s *model.Step) {
	next, old := *g.next, g.primary()
	led, reason := next.from == model.Voter{} && !next.byCluster, "promoted by this supervisor"
	g.next, g.conflict = nil, ""
	if next.byCluster {
		reason = "named by the cluster"
	} else if !led {
		reason = "reported by " + string(next.from.ID)
		if next.primary != old {
			s.AboutPeer("+config-update-from", next.from, "")
		}
	}
	g.voters.Void(s)
	g.monitor.Switch(s, next.primary, next.epoch, reason+" in epoch "+next.epoch.String())
	g.owner.reindex(g)
	if next.primary != old {
		s.Out.Switches = append(s.Out.Switches, model.Switch{Group: s.Group, Old: s.Names.Public(old), New: s.Names.Public(next.primary), Led: led})
	}
	g.election.Conclude(s.Now, next.epoch)
	g.promoter.Switched(s.Now, old, led)
	g.voters.Greet("")
	if led {
		s.Out.Gossip = append(s.Out.Gossip, g.hello())
	}
}
