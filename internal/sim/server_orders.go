package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const drainLimit = time.Second

// drain is a fence that waits for a primary to deliver its replies.
type drain struct {
	order   model.Order
	done    func(error)
	overdue bool
}

func (n *server) call(from *supervisor, request model.NodeRequest, end func(model.NodeReply)) {
	w := n.world
	w.send(from.host, n.host, func() {
		respond := func(reply model.NodeReply) { w.send(n.host, from.host, func() { end(reply) }) }
		if !n.running {
			respond(model.NodeReply{Request: request, Outcome: model.Refused, Detail: "refused"})
		}
		n.take(func() {
			if request.Op == model.Announce {
				w.publish(n.host, n.addr, from.sign(request.Hello))
			}
			n.execute(request, respond)
		})
	})
}

func (n *server) execute(request model.NodeRequest, respond func(model.NodeReply)) {
	done := func(err error) {
		if request.Order != nil {
			n.world.logf("%v: %v: %v", n.addr, request.Order.Words(request.Op), err)
		}
		if err != nil {
			respond(model.NodeReply{Request: request, Outcome: model.Rejected, Detail: err.Error()})
		} else {
			respond(model.NodeReply{Request: request, Info: n.info()})
		}
	}
	switch request.Op {
	case model.Ping, model.Redial, model.Announce, model.Vet:
		respond(model.NodeReply{Request: request})
	case model.Inspect, model.Survey:
		done(nil)
	case model.Fence:
		n.beginFence(*request.Order, done)
	default:
		err := n.obey(request)
		n.settle()
		done(err)
	}
}

func (n *server) obey(request model.NodeRequest) (err error) {
	w := n.world
	switch order := request.Order; {
	case order == nil && (request.Op != model.Follow || n.member.Group() != ""):
		err = errors.New("a member refuses REPLICAOF")
	case order == nil:
	case request.Op == model.Follow:
		err = n.member.Redirect(*order)
	case request.Op == model.Found:
		err = n.member.Found(n.clock(), *order, model.Token[model.GroupID](w.random.Uint64()))
	default:
		err = n.member.Promote(n.clock(), *order)
	}
	if err != nil {
		return err
	}
	n.hangUp()
	if n.upstream = w.serverAt(request.Primary); w.chance(0.8) { // CONFIG REWRITE does not always work.
		n.disk.replicaOf = n.upstream
	}
	n.dial()
	return nil
}

func (n *server) beginFence(order model.Order, done func(error)) {
	if order.Node == "" || n.reign == nil || n.member.CanFence(order) != nil {
		n.fence(order, done)
		return
	}
	d := &drain{order: order, done: done}
	n.drains = append(n.drains, d)
	n.member.Quiesce(true)
	n.later(drainLimit, func() { d.overdue = true })
	n.settle()
}

func (n *server) tendDrains() {
	index := slices.IndexFunc(n.drains, func(d *drain) bool { return d.overdue || n.member.Drained(d.order.Node) })
	if index < 0 {
		return
	}
	d := n.drains[index]
	n.drains = slices.Delete(n.drains, index, index+1)
	n.member.Quiesce(len(n.drains) > 0)
	n.fence(d.order, d.done)
}

func (n *server) fence(order model.Order, done func(error)) {
	answerAt, err := n.member.Fence(order)
	n.settle()
	if err != nil {
		done(err)
		return
	}
	n.later(time.Duration(float64(answerAt.Sub(n.clock()))/n.clockRate)+time.Microsecond, func() {
		done(n.member.Fenced(order))
		n.world.ambushServer(n, n.world.weather.nodeAmbush)
	})
}
