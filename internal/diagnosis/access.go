package diagnosis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/operator/snapshot"
)

func (g *group) checkAccess() {
	for _, node := range g.nodes() {
		g.checkAccessTo(node)
	}
	for _, v := range g.views {
		for _, warning := range v.Group.Warnings {
			if !v.explains(warning) {
				g.find(Warning, SupervisorWarning, "a supervisor warns: "+warning, "Remove the cause that it names. picket status shows which supervisor it is, and its log has the story")
			}
		}
	}
}

func (g *group) checkAccessTo(node snapshot.Node) {
	var refused, barred []string
	var denial, lack string
	for _, v := range g.views {
		switch o := v.obstacle(node); {
		case node.Down:
		case len(o.Barred) > 0:
			barred, lack = append(barred, o.Barred...), cmp.Or(lack, o.Lack)
		case o.Addr != "":
			refused, denial = append(refused, v.from.Addr), cmp.Or(denial, o.Denial, o.Lack)
		}
	}
	if refused != nil {
		g.find(Warning, LoginRefused, denial+" (seen by "+list(refused)+")",
			"Give the supervisors the node's login in sentinel auth-user and auth-pass, or give the node theirs")
	}
	if barred != nil {
		g.find(Warning, MissingRights, lack, "On the node, run ACL SETUSER USER "+strings.Join(rulesFor(barred), " ")+
			" for the supervisors' user, and save it. For a renamed command, add a sentinel rename-command line")
	}
}

func rulesFor(commands []string) (rules []string) {
	for _, command := range commands {
		rules = append(rules, "+"+strings.ReplaceAll(strings.ToLower(command), " ", "|"))
		if command == "PUBLISH" || command == "SUBSCRIBE" {
			rules = append(rules, "&__sentinel__:hello")
		}
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

func (v view) obstacle(node snapshot.Node) snapshot.Obstacle {
	if i := slices.IndexFunc(v.Obstacles, func(o snapshot.Obstacle) bool { return o.Addr == node.Addr }); i >= 0 {
		return v.Obstacles[i]
	}
	return snapshot.Obstacle{}
}

// explains reports whether a warning has a check of its own.
func (v view) explains(warning string) bool {
	return warning == v.from.Unsaved || strings.HasPrefix(warning, "the voter ") || strings.HasPrefix(warning, "a failover needs ") ||
		slices.ContainsFunc(v.Obstacles, func(o snapshot.Obstacle) bool { return warning == o.Denial || warning == o.Lack })
}

// obeys reports whether any supervisor could promote the node. If one leader cannot, another takes over.
func (g *group) obeys(node snapshot.Node) bool {
	vital := []string{"PING", "INFO", "SLAVEOF", "CLUSTER NODES", "CLUSTER INFO", "CLUSTER FAILOVER"}
	return slices.ContainsFunc(g.views, func(v view) bool {
		o := v.obstacle(node)
		return !o.LockedOut && !slices.ContainsFunc(o.Barred, func(command string) bool { return slices.Contains(vital, command) })
	})
}
