package e2e

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

// layout describes a deployment. Its zero value is three supervisors with quorum
// 2 watching one Redis primary and two replicas.
type layout struct {
	nodeKind       testbed.Kind
	supervisorKind testbed.Kind
	// mixed gives the first supervisors kinds of their own.
	mixed []testbed.Kind
	// host is how members know each other. They must also listen on testbed.Host, for the test.
	host string
	// authority, if set, signs a certificate for each member, and all speak only mutual TLS.
	authority *testbed.Authority
	groups    int
	quorum    int
	downAfter time.Duration
	// priorities has one entry for each replica of a group.
	priorities []int
	// nodeConfig and supervisorConfig are extra config lines.
	nodeConfig       []string
	supervisorConfig []string
	// configFor returns extra lines for the supervisor that will use this port.
	configFor func(port int) []string
	// proxied puts every server behind a network that can be cut.
	proxied bool
}

// groupName is the name of a deployment's first group.
const groupName = "orders"

// deployment embeds its first group, which for most tests is the only one.
type deployment struct {
	*group
	t           testing.TB
	layout      layout
	groups      []*group
	supervisors []*supervisor
	network     *network
}

// deploy returns once every supervisor is in touch with every node and peer.
func deploy(t testing.TB, l layout) *deployment {
	t.Helper()
	d := deployNodes(t, l)
	for range 3 {
		d.addSupervisor().start()
	}
	d.awaitHealthy()
	return d
}

func (d *deployment) awaitHealthy() {
	d.t.Helper()
	for _, g := range d.groups {
		for _, s := range d.running() {
			testbed.Retry(d.t, func() error { return s.seesHealthy(g, d.running()) })
		}
	}
}

func (d *deployment) running() []*supervisor {
	return slices.DeleteFunc(slices.Clone(d.supervisors), func(s *supervisor) bool { return !s.Running() })
}

// tell sends a SENTINEL subcommand to each running supervisor.
func (d *deployment) tell(args ...any) {
	d.t.Helper()
	for _, s := range d.running() {
		s.Do(append([]any{"SENTINEL"}, args...)...)
	}
}

// leaveElectionsTo keeps the others from standing, by a quorum that they cannot
// reach. They still report a dead primary, and vote.
func (d *deployment) leaveElectionsTo(leader *supervisor) {
	d.t.Helper()
	d.tell("SET", d.name, "quorum", 100)
	leader.Do("SENTINEL", "SET", d.name, "quorum", 2)
}

// deployNodes starts the groups, with no supervisor yet.
func deployNodes(t testing.TB, l layout) *deployment {
	t.Helper()
	if l.priorities == nil {
		l.priorities = []int{100, 100}
	}
	d := &deployment{t: t, layout: l}
	if l.proxied {
		d.network = newNetwork(t)
	}
	d.group = d.addGroup(groupName)
	for i := 1; i < l.groups; i++ {
		d.addGroup(fmt.Sprintf("%s-%d", groupName, i))
	}
	return d
}

func (d *deployment) addGroup(name string) *group {
	g := &group{name: name, primary: d.startNode()}
	for _, priority := range d.layout.priorities {
		g.replicas = append(g.replicas, d.startNode("replicaof "+g.primary.hostAndPort(), fmt.Sprintf("replica-priority %d", priority)))
	}
	for _, replica := range g.replicas {
		replica.awaitFollowing(g.primary)
	}
	g.primary.write("seed", g.replicas...)
	d.groups = append(d.groups, g)
	return g
}

func (d *deployment) startNode(config ...string) *node {
	kind := cmp.Or(d.layout.nodeKind, testbed.Redis)
	n := &node{t: d.t, member: d.newMember(kind, testbed.Port(d.t), "replica-announce-port", slices.Concat(config, d.layout.nodeConfig))}
	n.Start()
	return n
}

// addSupervisor writes a supervisor's config and does not start it.
func (d *deployment) addSupervisor() *supervisor {
	kind, downAfter := cmp.Or(d.layout.supervisorKind, supervisorKind()), cmp.Or(d.layout.downAfter, time.Second)
	if len(d.supervisors) < len(d.layout.mixed) {
		kind = d.layout.mixed[len(d.supervisors)]
	}
	if kind != testbed.PicketSupervisor {
		// Sentinel redials only once a second, so with less it can take a primary
		// that it has just promoted for dead.
		downAfter = max(downAfter, 2*time.Second)
	}
	var config []string
	for _, g := range d.groups {
		config = append(config,
			fmt.Sprintf("sentinel monitor %s %s %d", g.name, g.primary.hostAndPort(), cmp.Or(d.layout.quorum, 2)),
			fmt.Sprintf("sentinel down-after-milliseconds %s %d", g.name, downAfter.Milliseconds()),
			fmt.Sprintf("sentinel failover-timeout %s 10000", g.name))
	}
	config = append(config, d.layout.supervisorConfig...)
	port := testbed.Port(d.t)
	if d.layout.configFor != nil {
		config = append(config, d.layout.configFor(port)...)
	}
	s := &supervisor{t: d.t, member: d.newMember(kind, port, "sentinel announce-port", config)}
	s.config = readFile(d.t, s.ConfigPath)
	d.supervisors = append(d.supervisors, s)
	return s
}

// newMember uses the announce directive to send others through the member's proxy.
func (d *deployment) newMember(kind testbed.Kind, port int, announce string, config []string) *member {
	m := &member{publicHost: cmp.Or(d.layout.host, testbed.Host), publicPort: port}
	if d.network != nil {
		m.publicPort = testbed.Port(d.t)
		config = append(config, fmt.Sprintf("%s %d", announce, m.publicPort))
	}
	if d.layout.authority == nil {
		m.Server = testbed.New(d.t, kind, port, config...)
	} else {
		m.certificate = d.layout.authority.Issue(string(kind))
		m.Server = testbed.NewSecure(d.t, kind, port, m.certificate, config...)
	}
	if d.network != nil {
		d.network.serve(m)
	}
	return m
}

// awaitSwitch waits until the running supervisors, or those given, have all
// announced the same new primary, and returns it.
func (d *deployment) awaitSwitch(g *group, supervisors ...*supervisor) *node {
	d.t.Helper()
	if supervisors == nil {
		supervisors = d.running()
	}
	first := supervisors[0].events.await("+switch-master " + g.name).text
	i := slices.IndexFunc(g.replicas, func(n *node) bool { return first == g.switchEvent(n) })
	if i < 0 {
		d.t.Fatalf("%q names no replica of the group", first)
	}
	promoted := g.replicas[i]
	for _, s := range supervisors {
		wantEqual(d.t, "the first switch of "+s.String(), s.events.await("+switch-master "+g.name).text, first)
		wantEqual(d.t, "the primary named by "+s.String(), s.primaryPort(g), promoted.publicPort)
	}
	wantEqual(d.t, "the role of "+promoted.String(), promoted.Info("role"), "master")
	return promoted
}

// awaitOnePrimary waits until the supervisors agree on a primary that the other
// running nodes follow, however they came to it, and returns it.
func (d *deployment) awaitOnePrimary() (primary *node) {
	d.t.Helper()
	nodes := slices.DeleteFunc(d.nodes(), func(n *node) bool { return !n.Running() })
	testbed.Eventually(d.t, "the supervisors to agree on a working primary", func() bool {
		i := slices.IndexFunc(nodes, func(n *node) bool {
			return n.Info("role") == "master" && !slices.ContainsFunc(d.running(), func(s *supervisor) bool { return s.primaryPort(d.group) != n.publicPort })
		})
		if i >= 0 {
			primary = nodes[i]
		}
		return i >= 0
	})
	for _, n := range nodes {
		if n != primary {
			n.awaitFollowing(primary)
		}
	}
	return primary
}

// failOver kills the primary, and returns the node that has replaced it.
func (d *deployment) failOver() *node {
	d.t.Helper()
	d.primary.Kill()
	promoted := d.awaitSwitch(d.group)
	others := slices.DeleteFunc(slices.Clone(d.replicas), func(n *node) bool { return n == promoted || !n.Running() })
	promoted.write("after "+rand.Text(), others...)
	return promoted
}

// regroup brings the dead primary back as a replica, so that the group can fail over again.
func (d *deployment) regroup(promoted *node) {
	d.t.Helper()
	d.awaitLeader()
	d.primary.Start()
	d.primary.awaitFollowing(promoted)
	d.replicas[slices.Index(d.replicas, promoted)], d.primary = d.primary, promoted
	d.primary.write("regrouped "+rand.Text(), d.replicas...)
	d.awaitHealthy()
	for _, s := range d.supervisors {
		s.events.clear()
	}
}

// awaitRounds lets the supervisors work on for a few rounds of hellos to a node,
// which gives them the chance to do what a test then says they have not done.
func (d *deployment) awaitRounds(n *node) {
	d.t.Helper()
	d.tell("DEBUG", "publish-period", 200)
	n.awaitHellos(6 * len(d.running()))
}

// awaitLeader returns the supervisor that led the failover, once it is finished.
func (d *deployment) awaitLeader() *supervisor {
	d.t.Helper()
	var i int
	testbed.Eventually(d.t, "+failover-end", func() bool {
		i = slices.IndexFunc(d.supervisors, func(s *supervisor) bool { return s.events.has("+failover-end") })
		return i >= 0
	})
	return d.supervisors[i]
}

// awaitEvent waits until any supervisor has published an event.
func (d *deployment) awaitEvent(words string) {
	d.t.Helper()
	testbed.Eventually(d.t, words, func() bool {
		return slices.ContainsFunc(d.supervisors, func(s *supervisor) bool { return s.events.has(words) })
	})
}

// wantNoPromotion requires that no replica was ever told to change its role.
func (d *deployment) wantNoPromotion() {
	d.t.Helper()
	for _, s := range d.supervisors {
		s.events.wantNone("+promoted-slave", "+switch-master")
	}
	for _, replica := range d.replicas {
		wantEqual(d.t, "the count of role changes on "+replica.String(), replica.roleChanges(), 0)
	}
}

// groupSetting returns a "sentinel" directive for the first group.
func groupSetting(directive, value string) string {
	return strings.Join([]string{"sentinel", directive, groupName, value}, " ")
}
