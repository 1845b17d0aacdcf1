package diagnosis

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/operator/snapshot"
)

func (g *group) checkPlacement() {
	if g.isTrial() {
		g.find(Note, SharedHost, "every supervisor and node is on "+hostOf(g.Primary.Addr)+", as suits a trial: the group survives the loss of a process, and not of this machine",
			"In production, spread them over three hosts")
		return
	}
	for _, together := range g.cliques(func(v voter) string { return hostOf(v.Addr) }) {
		g.shared(SharedHost, together, " share a host")
	}
	for _, together := range g.cliques(voter.machine) {
		if slices.ContainsFunc(together, func(addr string) bool { return hostOf(addr) != hostOf(together[0]) }) {
			g.shared(SharedMachine, together, " run under one kernel, as containers on one host do")
		}
	}
	candidates := g.candidates()
	elsewhere := func(node snapshot.Node) bool { return hostOf(node.Addr) != hostOf(g.Primary.Addr) }
	lost := !slices.ContainsFunc(candidates, elsewhere)
	if backers := g.backers(); g.durable() && len(backers) >= g.majority() {
		lost = len(slices.DeleteFunc(backers, func(node snapshot.Node) bool { return !elsewhere(node) })) < g.majority()
	}
	if lost && len(candidates) > 0 {
		g.find(Warning, NodesShareHost, "the replicas that a failover needs are on the primary's host, "+hostOf(g.Primary.Addr), "Give each node a host of its own")
	}
}

// isTrial reports whether everything is at one loopback address, where no other machine can be a client.
func (g *group) isTrial() bool {
	host := hostOf(g.Primary.Addr)
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err != nil || !ip.IsLoopback() {
		return false
	}
	all := append(addrs(g.nodes()), g.votersWhere(func(voter) bool { return true })...)
	return !slices.ContainsFunc(all, func(addr string) bool { return hostOf(addr) != host })
}

func (v voter) machine() string {
	if v.self == nil {
		return ""
	}
	return v.self.Machine
}

// cliques returns the addresses of the voters that have a place in common.
func (g *group) cliques(place func(voter) string) (cliques [][]string) {
	for _, v := range g.voters {
		together := g.votersWhere(func(other voter) bool { return place(other) == place(v) })
		if place(v) != "" && len(together) > 1 && together[0] == v.Addr {
			cliques = append(cliques, together)
		}
	}
	return cliques
}

func (g *group) shared(check Check, together []string, how string) {
	problem := "the supervisors at " + list(together) + how
	if len(g.voters)-len(together) >= g.VotersNeeded {
		g.find(Note, check, problem+"; the others are enough for a failover", "For a wider margin, give each supervisor a host of its own")
		return
	}
	g.find(Warning, check, problem+", and no failover is possible without it", "Give each supervisor a host of its own")
}
