package sim

import (
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// once returns a function that passes on only the first reply to a request,
// as a link does: the real one, a repeat of it, or the timeout.
func once[Reply any](s *supervisor, tell func(model.Time, Reply)) func(Reply) {
	life, ended := s.life, false
	return func(reply Reply) {
		if !ended {
			ended = true
			s.input(life, func(now model.Time) { tell(now, reply) })
		}
	}
}

func (s *supervisor) callNode(request model.NodeRequest) {
	w, n := s.world, s.world.nodeAt[locate(request.Node.Addr)]
	end := once(s, s.core.NodeReplied)
	w.after(request.Timeout, func() { end(model.NodeReply{Request: request, Outcome: model.Lost, Detail: "timeout"}) })
	if server := w.serverAt(request.Node.Addr); server != nil {
		server.call(s, request, end)
	}
	if node := w.shardNodeAt(request.Node.Addr); node != nil {
		node.call(s, request, end)
	}
	if n == nil || !s.canDial(request.Node.Addr) {
		return
	}
	w.send(s.host, n.host, func() {
		respond := func(reply model.NodeReply) { w.send(n.host, s.host, func() { end(reply) }) }
		if !n.running {
			respond(model.NodeReply{Request: request, Outcome: model.Refused, Detail: "refused"})
		}
		n.take(func() { respond(n.execute(s, request)) })
	})
}

func (s *supervisor) callPeer(request model.PeerRequest) {
	w := s.world
	end := once(s, s.core.PeerReplied)
	w.after(model.PeerTimeout, func() { end(model.PeerReply{Request: request, Outcome: model.Lost, Detail: "timeout"}) })
	index := slices.IndexFunc(w.supervisors, func(peer *supervisor) bool { return peer.addr() == request.Peer })
	if index < 0 {
		return
	}
	peer := w.supervisors[index]
	w.send(s.host, peer.host, func() {
		respond := func(reply model.PeerReply) { w.send(peer.host, s.host, func() { end(reply) }) }
		if !peer.running {
			respond(model.PeerReply{Request: request, Outcome: model.Refused, Detail: "refused"})
		}
		peer.take(func() { peer.serve(s, request, respond) })
	})
}

func (s *supervisor) serve(from *supervisor, request model.PeerRequest, respond func(model.PeerReply)) {
	reply := model.PeerReply{Request: request, Identity: model.Identity{Kind: model.KindPicket, ID: s.id}}
	switch request.Op {
	case model.Greet:
		s.hear(from.sign(request.Hello))
		respond(reply)
	case model.Identify:
		respond(reply)
	case model.Ask:
		s.ask(request.Question, func(answer model.Answer) {
			s.world.checkVote(s, request.Group, answer.Vote)
			if answer.Consents {
				s.world.record.consented[consent{seat{request.Group, request.Question.Forget}, s.id}] = true
			}
			if reply.Answer = answer; s.statuses[request.Group] != nil {
				reply.View = s.statuses[request.Group].View
			}
			respond(reply)
		})
	}
}

func (s *supervisor) ask(question model.Question, answered func(model.Answer)) {
	s.input(s.life, func(now model.Time) {
		s.lastTicket++
		s.askers[s.lastTicket] = answered
		s.core.Asked(now, s.lastTicket, question)
	})
}
