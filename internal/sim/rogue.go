package sim

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// rogue is a leader that nobody elected. It keeps the protocol, with one promotion for
// its attempt and only where CanLead allows, and otherwise chooses as badly as it can.
// It reaches every server, whatever the partitions.
type rogue struct {
	world *World
	order model.Order
	// slowness bounds the delay of each of its messages.
	slowness time.Duration
	// favourite, if set, is the only server that it will promote.
	favourite *server
	// victim, if set, is the only server that it leaves in the dark.
	victim   *server
	answers  []model.Membership
	answered []*server
	runs     []model.RunID
	promoted bool
}

func (w *World) newRogue(epoch model.Epoch) *rogue {
	promise := model.Promise{Epoch: epoch, Attempt: model.Token[model.Attempt](w.random.Uint64())}
	return &rogue{world: w, order: model.Order{Group: w.audit.group, Promise: promise}}
}

func (w *World) highestPromise() (epoch model.Epoch) {
	for _, n := range w.servers {
		epoch = max(epoch, n.disk.record.Promise.Epoch)
	}
	return epoch
}

// usurp holds an election among some of the servers, most often behind the primary's back.
func (w *World) usurp() {
	r := w.newRogue(w.highestPromise() + pick[model.Epoch](w.random, 0, 1, 1, 1, 1, 2))
	r.slowness = pick(w.random, 0, 0, time.Millisecond, 20*time.Millisecond, 200*time.Millisecond)
	sparesPrimaries, share := w.chance(0.6), pick(w.random, 0.7, 1)
	for _, n := range w.servers {
		if (n.reign == nil || !sparesPrimaries) && w.chance(share) {
			r.fence(n)
		}
	}
}

// overthrow replaces a primary as fast as the protocol allows, and does not tell it.
func (w *World) overthrow(primary *server) {
	r := w.newRogue(w.highestPromise() + 1)
	r.victim = primary
	for _, n := range w.servers {
		if n != primary {
			r.fence(n)
		}
	}
}

// exploit holds the worst election whenever a server that lacks a commit could win it.
func (w *World) exploit() {
	if !w.weather.rogues {
		return
	}
	var answers []model.Membership
	for _, n := range w.servers {
		if !n.running || n.member.Group() != w.audit.group || n.data.holds(w.audit.committed) {
			continue
		}
		if answers == nil {
			answers = w.statuses()
		}
		if n.status().CanLead(answers) {
			r := w.newRogue(w.highestPromise() + 1)
			r.favourite = n
			for _, voter := range w.servers {
				r.fence(voter)
			}
			return
		}
	}
}

// foundRivals tries to start a group on every server that has none and follows nobody.
func (w *World) foundRivals() {
	for _, n := range w.servers {
		if n.running && n.member.Group() == "" && n.upstream == nil {
			r := w.newRogue(1 + model.Epoch(w.random.IntN(int(w.highestPromise())+2)))
			order := model.Order{Promise: r.order.Promise, Node: n.status().Node, Addr: n.addr}
			r.send(n, model.NodeRequest{Op: model.Found, Order: &order}, func(model.NodeInfo) {
				w.rivals = append(w.rivals, n.member.Group())
				r.recruit(n, n.member.Group())
			})
		}
	}
}

// send may deliver a request twice, and to a later run of the server.
func (r *rogue) send(n *server, request model.NodeRequest, answered func(model.NodeInfo)) {
	w := r.world
	deliver := func() {
		n.take(func() {
			if request.Op == model.Found && !w.weather.rogues {
				return // The operator has already cleared the rival groups.
			}
			n.execute(request, func(reply model.NodeReply) {
				if reply.Outcome == model.Answered {
					answered(reply.Info)
				}
			})
		})
	}
	w.after(w.upTo(r.slowness), deliver)
	if w.chance(0.1) {
		w.after(w.upTo(300*time.Millisecond), deliver)
	}
}

func (r *rogue) fence(n *server) {
	r.send(n, model.NodeRequest{Op: model.Fence, Order: &r.order}, func(info model.NodeInfo) {
		r.answers, r.answered, r.runs = append(r.answers, info.Membership), append(r.answered, n), append(r.runs, info.RunID)
		r.world.after(r.world.upTo(r.slowness), r.promote)
	})
}

func (r *rogue) promote() {
	w, worst := r.world, -1
	for i, answer := range r.answers {
		if r.promoted || r.favourite != nil && r.answered[i] != r.favourite || !answer.CanLead(r.answers) {
			continue
		}
		if worst < 0 || !r.answered[i].data.holds(w.audit.committed) || w.chance(0.3) {
			worst = i
		}
	}
	if worst < 0 {
		return
	}
	n, order := r.answered[worst], r.order
	r.promoted, order.Run, order.Addr = true, r.runs[worst], n.addr
	r.send(n, model.NodeRequest{Op: model.Promote, Order: &order}, func(model.NodeInfo) { r.recruit(n, order.Group) })
}

// recruit tells all, some or none of the servers to follow a primary.
func (r *rogue) recruit(primary *server, group model.GroupID) {
	order := model.Order{Group: group, Promise: model.Promise{Epoch: r.order.Promise.Epoch}, Addr: primary.addr}
	share := pick(r.world.random, 0, 0.5, 0.5, 1)
	for _, n := range r.world.servers {
		if n != primary && n != r.victim && (r.victim != nil || r.world.chance(share)) {
			r.send(n, model.NodeRequest{Op: model.Follow, Primary: primary.addr, Order: &order}, func(model.NodeInfo) {})
		}
	}
}
