package decide

import (
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// A node may be spelled as a name by one party and as an IP address by another.
// Each address that comes in is changed to the group's own spelling, and each
// that goes out to the public one, so everything between can compare them.

// Resolved takes the end of a lookup in Effects.Resolve. The IP is empty if it failed.
func (s *Supervisor) Resolved(now model.Time, host model.Host) {
	s.wake(now)
	if !s.names.Resolved(now, host) {
		return
	}
	s.storage.journal.Change()
	for _, g := range s.groups {
		if g.primary().Host == host.Name {
			s.reindex(g)
			s.mark(g)
		}
		if hello := g.unlocated; hello.Primary.Host == host.Name || hello.From.Addr.Host == host.Name {
			g.unlocated = model.Hello{}
			s.Heard(now, hello)
		}
	}
}

func (s *Supervisor) reindex(g *group) {
	s.unindex(g)
	g.indexedAt = s.names.Locate(g.primary())
	s.byPrimary[g.indexedAt] = append(s.byPrimary[g.indexedAt], g)
}

func (s *Supervisor) unindex(g *group) {
	others := slices.DeleteFunc(s.byPrimary[g.indexedAt], func(other *group) bool { return other == g })
	if s.byPrimary[g.indexedAt] = others; len(others) == 0 {
		delete(s.byPrimary, g.indexedAt)
	}
}

func (g *group) recognise(now model.Time, addr model.Addr) model.Addr {
	if addr.Port == 0 {
		return addr
	}
	names := g.owner.names
	if node := g.topology.Find(names, addr); node != nil {
		return node.Addr
	}
	if g.next != nil && names.Same(g.next.primary, addr) {
		return g.next.primary
	}
	names.Learn(now, addr)
	return addr
}

func (g *group) recogniseNodeReply(now model.Time, reply model.NodeReply) model.NodeReply {
	reply.Request.Primary, reply.Info.Upstream = g.recognise(now, reply.Request.Primary), g.recognise(now, reply.Info.Upstream)
	for i, addr := range reply.Info.Replicas {
		reply.Info.Replicas[i] = g.recognise(now, addr)
	}
	return reply
}

func (s *Supervisor) publicise() {
	public, out := s.names.Public, &s.effects
	for i := range out.ToNodes {
		request := &out.ToNodes[i]
		request.Primary, request.Hello.Primary = public(request.Primary), public(request.Hello.Primary)
		if request.Order != nil {
			order := *request.Order
			order.Addr, request.Order = public(order.Addr), &order
		}
	}
	for i := range out.ToPeers {
		request := &out.ToPeers[i]
		request.Question.Primary, request.Hello.Primary = public(request.Question.Primary), public(request.Hello.Primary)
	}
	for i := range out.Gossip {
		out.Gossip[i].Primary = public(out.Gossip[i].Primary)
	}
}
