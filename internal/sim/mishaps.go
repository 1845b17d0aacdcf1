package sim

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// mishap does one of the things that operators and their tools do to a deployment.
func (w *World) mishap() {
	n, s := pick(w.random, w.nodes...), pick(w.random, w.supervisors...)
	primary := n
	if n.upstream != nil {
		primary = n.upstream
	}
	switch w.random.IntN(9) {
	case 0:
		primary.crash()
		primary.start(false)
		primary.syncDelay = pick(w.random, 0, time.Second)
	case 1:
		if w.chance(0.5) {
			primary.crash()
		}
		w.resetAll(n.group)
	case 2:
		stall := w.upTo(maxStall)
		for _, each := range w.supervisors {
			w.freeze(&each.process, "supervisor "+hostName(each.host), stall)
		}
	case 3:
		w.resolver = pick(w.random, failing, hanging)
	case 4:
		if primary != n && primary.running {
			primary.follow(n) // A ring.
		}
	case 5:
		w.log(n.addr.String() + " has a new password")
		n.denying = true
		w.after(w.upTo(maxStall), func() { n.denying = false })
	case 6:
		stranger := model.Voter{ID: model.SupervisorID(w.newID()), Addr: model.Addr{Host: hostIP(200), Port: supervisorPort}}
		s.hear(model.Hello{From: stranger, Group: groupName(n.group), Primary: nodeAddr(200, n.group), CurrentEpoch: 99, ConfigEpoch: 99})
	default:
		w.dismiss(s, n.group)
	}
}

func (w *World) resetAll(group int) {
	w.log("reset " + groupName(group))
	for _, s := range w.supervisors {
		s.input(s.life, func(now model.Time) { s.core.Reset(now, groupName(group)) })
	}
}

// dismiss asks to forget a voter that the quorum can do without, whether it has stopped or is only out of reach.
func (w *World) dismiss(asked *supervisor, group int) {
	kept := max(w.layout.Quorum, 3)
	if len(w.supervisors) <= kept {
		return
	}
	target := pick(w.random, w.supervisors[kept:]...)
	if w.chance(0.5) {
		target.crash()
	} else {
		w.Isolate(target.host)
	}
	asked.forget(groupName(group), target.id)
}

func (s *supervisor) forget(group string, id model.SupervisorID) {
	s.input(s.life, func(now model.Time) {
		s.world.record.consented[consent{seat{group, id}, s.id}] = true
		err := s.core.Forget(now, group, id)
		s.world.logf("%s is asked to forget %s: %v", hostName(s.host), id, err)
	})
}
