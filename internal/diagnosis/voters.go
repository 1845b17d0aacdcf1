package diagnosis

import (
	"fmt"
	"slices"
	"strings"
)

func (v voter) watches() bool { return v.self == nil || v.view != nil }
func (v voter) paused() bool  { return v.view != nil && v.view.Group.Paused }
func (v voter) unsaved() bool { return v.self != nil && v.self.Unsaved != "" }
func (v voter) sound() bool   { return !v.Down && v.watches() && !v.misled && !v.unsaved() }

func (g *group) able() []string {
	return g.votersWhere(func(v voter) bool { return v.sound() && !v.paused() })
}

func (g *group) checkVoters() {
	g.checkQuorum()
	for _, v := range g.voters {
		switch {
		case v.Down:
			g.find(Warning, VoterDown, "the supervisor at "+v.Addr+" is down, and still counts as a voter",
				"Start it. If it is gone for good, run picket group forget "+shellWord(g.Name)+" "+shellWord(string(v.ID)))
		case !v.watches():
			g.find(Warning, NotWatching, "the supervisor at "+v.Addr+" counts as a voter, and does not watch the group",
				"Give it the group again, with a sentinel monitor line or SENTINEL MONITOR")
		case v.self == nil && !v.sentinel:
			g.find(Warning, Unchecked, strings.TrimSuffix("the supervisor at "+v.Addr+" was not examined: "+g.facts.Silent[v.Addr], ": "),
				"Run picket doctor where it can reach every supervisor, as a user with +sentinel|flushconfig")
		}
		if v.unsaved() {
			g.find(Warning, StateFile, "the supervisor at "+v.Addr+" cannot write its state file: "+v.self.Unsaved,
				"Let its user write in that folder and free some space there, or point state-file to a disk that works")
		}
	}
	g.checkSentinels()
}

func (g *group) checkQuorum() {
	able, needed, paused := len(g.able()), g.VotersNeeded, g.votersWhere(voter.paused)
	if len(paused) > 0 {
		severity := Warning
		if able < needed {
			severity = Critical
		}
		g.find(severity, Paused, "automatic failover is paused on "+list(paused), "When the maintenance is over, run picket group resume "+g.owner())
	}
	fix := "Bring back the supervisors that cannot vote"
	switch total := len(g.voters); {
	case total < 3:
		fix = "Run at least three supervisors, each on a host of its own"
	case g.Quorum >= total:
		fix = "Add supervisors, or run " + g.setCommand("quorum", total/2+1)
	}
	count := fmt.Sprintf("a failover takes %d of the supervisors, and %d of %d can vote", needed, able, len(g.voters))
	switch sound := len(g.votersWhere(voter.sound)); { // A pause has its own finding.
	case sound < needed:
		g.find(Critical, NoQuorum, count, fix)
	case sound == needed:
		g.find(Warning, QuorumMargin, count+": none may fail, not even with the primary's host", fix)
	}
}

func (g *group) sentinels() []string { return g.votersWhere(func(v voter) bool { return v.sentinel }) }

func (g *group) checkSentinels() {
	sentinels := list(g.sentinels())
	switch {
	case sentinels == "":
	case g.durable():
		g.find(Warning, SentinelWithLedger, "a real Sentinel votes at "+sentinels+". It cannot promote a node with majority durability, so an election that it wins is wasted",
			"Replace each Sentinel with picket supervise")
	case slices.ContainsFunc(g.views, func(v view) bool { return v.Tuning.FenceIsolated }):
		g.find(Warning, SentinelWithFence, "fence-isolated-master is on, and a real Sentinel votes at "+sentinels+". A fence blocks its hellos, so it takes the primary for dead",
			"Replace each Sentinel with picket supervise, or until then run "+g.setCommand("fence-isolated-master", "no"))
	}
}

func (g *group) checkAgreement() {
	g.compare("the primary", func(v view) string { return fmt.Sprintf("%s in epoch %v", v.Group.Primary.Addr, v.Group.Epoch) },
		"If no failover is under way, check that they can reach each other, and that their sentinel monitor lines mean the same group")
	g.compare("whether the primary is up", func(v view) string { return map[bool]string{false: "up", true: "down"}[v.Group.Primary.Down] },
		"Check the network between the primary and those that find it down")
	g.compare("who votes", func(v view) string {
		var short []string
		for _, id := range v.voterIDs() {
			short = append(short, fmt.Sprintf("%.8s", id))
		}
		return strings.Join(short, " ")
	}, "Check that each can reach the others at the addresses that they announce, and use picket group forget for one that is gone")
	for _, setting := range []struct {
		name  string
		value func(view) string
	}{
		{"quorum", func(v view) string { return fmt.Sprint(v.Group.Quorum) }},
		{"down-after-milliseconds", func(v view) string { return fmt.Sprint(v.Tuning.DownAfterMS) }},
		{"crash-down-after-milliseconds", func(v view) string {
			if v.Tuning.CrashDownAfterMS == v.Tuning.DownAfterMS {
				return "the default"
			}
			return fmt.Sprint(v.Tuning.CrashDownAfterMS)
		}},
		{"failover-timeout", func(v view) string { return fmt.Sprint(v.Tuning.FailoverTimeoutMS) }},
		{"fence-isolated-master", func(v view) string { return map[bool]string{false: "no", true: "yes"}[v.Tuning.FenceIsolated] }},
	} {
		g.compare(setting.name, setting.value, "Give them one value with "+g.setCommand(setting.name, "VALUE"))
	}
}

func (g *group) compare(subject string, opinion func(view) string, fix string) {
	var opinions []string
	holders := map[string][]string{}
	for _, v := range g.views {
		said := opinion(v)
		if holders[said] == nil {
			opinions = append(opinions, said)
		}
		holders[said] = append(holders[said], v.from.Addr)
	}
	if len(opinions) == 1 {
		return
	}
	for i, said := range opinions {
		opinions[i] = said + " for " + list(holders[said])
	}
	g.find(Warning, Disagreement, "the supervisors disagree on "+subject+": "+strings.Join(opinions, "; "), fix)
}
