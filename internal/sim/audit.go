package sim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/member"
)

// pledge is a way in which a primary has said that data will last.
type pledge uint8

const (
	byReply pledge = iota
	byRead
	byCommit
	pledges
)

func (p pledge) String() string {
	return [pledges]string{"lost acknowledged write", "read of a lost write", "lost commit"}[p]
}

// reign is one server's spell as a primary, as seen from outside.
type reign struct {
	addr  model.Addr
	node  model.NodeID
	group model.GroupID
	// epoch is zero until it appends its marker, and inherited is its data just before.
	epoch     model.Epoch
	inherited *write
	vouched   [pledges]*write
}

// audit is what the checker has seen of a group with majority durability.
type audit struct {
	reigns []*reign
	// group is the first that served.
	group model.GroupID
	// acknowledged is the last write that any client was told of, and committed the last byte that was called so.
	acknowledged, committed *write
	// unknown counts the replies that were given up. The others show that a storm did something.
	unknown, writes, reads, copies int
}

// crown records a new primary, which is about to append its marker.
func (w *World) crown(n *server, marker model.Ledger) {
	r := n.reign
	*r = reign{addr: n.addr, node: n.status().Node, group: marker.Group, epoch: marker.Epoch, inherited: n.data}
	for _, other := range w.audit.reigns {
		if other.group == r.group && other.epoch == r.epoch && other.node != r.node {
			w.fail(fmt.Errorf("two primaries in epoch %v: %v and %v", r.epoch, other.addr, r.addr))
		}
		for how := range pledges {
			w.checkInherited(other, r, how)
		}
	}
	w.audit.reigns = append(w.audit.reigns, r)
	w.afterPromotion(n)
}

func (w *World) vouch(r *reign, how pledge, data *write) {
	r.vouched[how] = longer(r.vouched[how], data)
	for _, other := range w.audit.reigns {
		if other.epoch > r.epoch {
			w.checkInherited(r, other, how)
		}
	}
	if how == byCommit && r.group == w.audit.group {
		w.audit.committed = longer(w.audit.committed, data)
	}
}

// checkInherited holds whichever came first, the pledge or the later promotion.
func (w *World) checkInherited(earlier, later *reign, how pledge) {
	if data := earlier.vouched[how]; earlier.group == later.group && earlier.epoch <= later.epoch && !later.inherited.holds(data) {
		w.fail(fmt.Errorf("%v: %v leads epoch %v without offset %d of %v in epoch %v",
			how, later.addr, later.epoch, data.end(), earlier.addr, earlier.epoch))
	}
}

func (w *World) checkServing(n *server) {
	if w.audit.group == "" {
		w.audit.group = n.reign.group
	}
	if n.reign.group != w.audit.group {
		w.fail(fmt.Errorf("second group: %v serves as %s, after %s", n.addr, n.reign.group, w.audit.group))
	}
}

func (w *World) replied(n *server, reply heldReply) {
	if reply.read {
		w.audit.reads++
		if !reply.shows.holds(reply.owed) {
			w.fail(fmt.Errorf("stale read: %v in epoch %v misses the acknowledged offset %d", n.addr, n.reign.epoch, reply.owed.end()))
		}
		w.vouch(n.reign, byRead, reply.shows)
		return
	}
	w.audit.writes++
	w.audit.acknowledged = longer(w.audit.acknowledged, reply.shows)
	w.vouch(n.reign, byReply, reply.shows)
	// This is the moment at which a read at any other primary would be stale.
	for _, other := range w.servers {
		if other != n && other.reign != nil {
			w.after(0, other.read)
		}
	}
}

// statuses returns what the running servers would answer to a fence now.
func (w *World) statuses() []model.Membership {
	answers := make([]model.Membership, 0, len(w.servers))
	for _, n := range w.servers {
		if n.running {
			answers = append(answers, n.status())
		}
	}
	return answers
}

// hasIntactMajority counts only the servers that supervisors could find: those
// that they watch, and those in the ledgers of servers that they could find.
func (w *World) hasIntactMajority() bool {
	found := slices.DeleteFunc(slices.Clone(w.servers), func(n *server) bool {
		return slices.ContainsFunc(w.supervisors, func(s *supervisor) bool { return !s.watching[n.addr] })
	})
	var answers []model.Membership
	for i := 0; i < len(found); i++ {
		answers = append(answers, found[i].status())
		for _, m := range answers[i].Ledger.Members {
			if n := w.serverAt(m.Addr); !slices.Contains(found, n) {
				found = append(found, n)
			}
		}
	}
	return slices.ContainsFunc(answers, func(m model.Membership) bool { return m.Group == w.audit.group && m.CanLead(answers) })
}

// servingPrimary returns the primary of a settled group: every supervisor names
// it, it serves, and every running server is a committed, intact member that follows it.
func (w *World) servingPrimary() (primary *server, disorder error) {
	for _, s := range w.supervisors {
		if !s.running {
			continue
		}
		status := s.statuses[groupName(0)]
		named := w.serverAt(status.Primary.Addr)
		if primary != nil && named != primary || status.Primary.Link.DownSince != 0 || status.Unsettled || status.Switching || status.Durable == "" {
			return nil, errors.New(hostName(s.host) + " does not name a live primary that the others do: " + status.Problem)
		}
		primary = named
	}
	if primary == nil || !primary.serves() {
		return nil, errors.New("the primary that is named does not serve")
	}
	ledger := primary.member.Ledger()
	for _, n := range w.servers {
		if !n.running {
			continue
		}
		if status := n.status(); !ledger.Has(status.Node) || !status.Intact {
			return nil, errors.New(n.addr.String() + " is not an intact member")
		}
		if n != primary && (n.upstream != primary || n.member.State() != member.Following) {
			return nil, errors.New(n.addr.String() + " does not follow the primary")
		}
	}
	if primary.member.CommittedMembers() != len(ledger.Members) {
		return nil, errors.New("a change of members is not committed")
	}
	for _, m := range ledger.Members {
		if n := w.serverAt(m.Addr); n.running && n.status().Node != m.ID {
			return nil, errors.New("the member that " + n.addr.String() + " has replaced is still listed")
		}
	}
	return primary, nil
}
