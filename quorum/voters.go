package quorum

import (
	"fmt"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// maxVoters bounds what hellos can add to a group.
const maxVoters = 128

// Group holds one group's voters and their reports.
type Group struct {
	settings *model.Settings
	links    *Links
	voters   []*voter
	reports  []model.Report
	// freshFrom voids answers to earlier questions.
	freshFrom model.Time
	// nudgedAt is when a peer last asked about the primary, which hints that it has changed its mind.
	nudgedAt  model.Time
	downSince model.Time
	// slack is the most that has spaced the questions about this failure, and so outlasts a rush.
	slack time.Duration

	forgotten model.Roll
	removal   removal
	consent   consent
}

type voter struct {
	report  model.Report
	link    *link
	helloAt model.Time
	// downSince is when the voter itself was judged down.
	downSince                     model.Time
	greetedAt, polledAt           model.Time
	canvassedFor                  model.Epoch
	greeting, polling, canvassing bool
	// unlisted hides it from clients until its next hello.
	unlisted bool
	// consulted is set once it has been asked which voters it knows to be forgotten.
	consulted bool
}

// New restores a group's voters.
func New(now model.Time, settings *model.Settings, links *Links, saved model.GroupState) *Group {
	g := &Group{settings: settings, links: links, forgotten: saved.Forgotten}
	for _, v := range saved.Voters {
		if !g.forgotten.Has(v.ID) {
			g.add(now, v)
		}
	}
	return g
}

// Close gives up the group's share of the links.
func (g *Group) Close() {
	for len(g.voters) > 0 {
		g.remove(g.voters[0])
	}
}

// Unlist hides each voter from clients until its next hello. All of them still count.
func (g *Group) Unlist() {
	for _, v := range g.voters {
		v.unlisted = true
	}
}

// Warnings appends what could keep an election from working.
func (g *Group) Warnings(warnings []string) []string {
	alive := 1
	for _, v := range g.voters {
		if warnings = append(warnings, v.link.warning); v.downSince == 0 {
			alive++
		} else {
			warnings = append(warnings, "the voter "+string(v.report.ID)+" at "+v.report.Addr.String()+
				" is down; if it is gone for good, remove it with picket group forget")
		}
	}
	if needed := max(g.Majority(), g.settings.Quorum); alive < needed {
		warnings = append(warnings, fmt.Sprintf("a failover needs %d voters, and only %d of %d are up", needed, alive, len(g.voters)+1))
	}
	return warnings
}

// Majority is more than half of the voters, this supervisor and the dead included.
func (g *Group) Majority() int { return (len(g.voters)+1)/2 + 1 }

// Knows reports whether the ID belongs to a voter.
func (g *Group) Knows(id model.SupervisorID) bool { return g.byID(id) != nil }

// Lists reports whether clients are shown this very voter, at this address.
func (g *Group) Lists(who model.Voter) bool {
	v := g.byID(who.ID)
	return v != nil && v.report.Addr == who.Addr && !v.unlisted
}

// HasSentinel reports whether a voter is known to be a real Sentinel.
func (g *Group) HasSentinel() bool {
	return slices.ContainsFunc(g.voters, func(v *voter) bool { return v.link.identity.Kind == model.KindSentinel })
}

// Meet records the sender of a credible hello as a voter.
func (g *Group) Meet(s *model.Step, sender model.Voter) {
	v := g.byID(sender.ID)
	switch {
	case v == nil:
		if g.forgotten.Has(sender.ID) || !g.admit(s, sender) {
			return
		}
	case !s.Names.Same(v.report.Addr, sender.Addr) && !v.answers():
		// A host with several addresses signs each hello with a different one. Keep the one that works.
		s.Say("+sentinel-address-switch",
			s.Node(s.Primary)+" ip "+s.Names.Public(sender.Addr).Host+" port "+sender.Addr.PortText()+" for "+string(sender.ID), "")
		g.remove(v)
		g.add(s.Now, sender)
		s.Journal.Change()
	case v.unlisted:
		v.unlisted = false
		s.AboutPeer("+sentinel", v.report.Voter, "")
	}
	g.byID(sender.ID).helloAt = s.Now
}

// Greet sends the group's hello at once: to one voter, or to all if id is empty.
func (g *Group) Greet(id model.SupervisorID) {
	for _, v := range g.voters {
		if id == "" || v.report.ID == id {
			v.greetedAt = 0
		}
	}
}

// Peers describes the other voters.
func (g *Group) Peers() []model.PeerStatus {
	peers := make([]model.PeerStatus, len(g.voters))
	for i, v := range g.voters {
		peers[i] = model.PeerStatus{
			Voter: v.report.Voter, Identity: v.link.identity, Link: v.link.status, SharedBy: v.link.users,
			HelloAt: v.helloAt, SeesDown: v.report.SeesDown, Vote: v.report.Vote, Unlisted: v.unlisted,
		}
		peers[i].Link.DownSince = v.downSince
	}
	return peers
}

func (g *Group) admit(s *model.Step, sender model.Voter) bool {
	if index := slices.IndexFunc(g.voters, func(v *voter) bool { return s.Names.Same(v.report.Addr, sender.Addr) }); index >= 0 {
		replaced := g.voters[index]
		s.AboutPeer("+sentinel-invalid-addr", replaced.report.Voter, "a new ID has taken its address")
		g.remove(replaced)
	}
	if len(g.voters) >= maxVoters {
		return false
	}
	g.add(s.Now, sender)
	s.Journal.Change()
	s.AboutPeer("+sentinel", sender, "")
	return true
}

func (g *Group) add(now model.Time, who model.Voter) {
	g.voters = append(g.voters, &voter{report: model.Report{Voter: who}, link: g.links.acquire(now, who.Addr), helloAt: now})
}

func (g *Group) remove(gone *voter) {
	gone.link.users--
	g.voters = slices.DeleteFunc(g.voters, func(v *voter) bool { return v == gone })
}

func (g *Group) byID(id model.SupervisorID) *voter {
	for _, v := range g.voters {
		if v.report.ID == id {
			return v
		}
	}
	return nil
}

// answers reports whether this very voter answers at its address.
func (v *voter) answers() bool {
	return !v.link.failing && v.link.identity.Kind != model.KindUnknown && !v.displaced()
}

// displaced reports whether another supervisor answers at the voter's address.
func (v *voter) displaced() bool {
	return v.link.identity.ID != "" && v.link.identity.ID != v.report.ID
}
