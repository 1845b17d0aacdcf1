package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// member is a server and the address by which the others know it. The port is a
// proxy's when the deployment has a network.
type member struct {
	*testbed.Server
	publicHost string
	publicPort int
	// certificate is set when the deployment uses TLS.
	certificate testbed.Certificate
}

func (m *member) hostAndPort() string { return fmt.Sprintf("%s %d", m.publicHost, m.publicPort) }

func (m *member) publicAddr() string {
	return net.JoinHostPort(m.publicHost, strconv.Itoa(m.publicPort))
}

// configure adds lines to the config file, for the next start.
func (m *member) configure(t testing.TB, lines ...string) {
	t.Helper()
	text := readFile(t, m.ConfigPath) + strings.Join(lines, "\n") + "\n"
	must(t, os.WriteFile(m.ConfigPath, []byte(text), 0o600))
}

// node is a data node.
type node struct {
	*member
	t testing.TB
}

// calls returns how often the node has run a command.
func (n *node) calls(command string) int {
	n.t.Helper()
	stats, err := n.Client().Info(n.t.Context(), "commandstats").Result()
	must(n.t, err)
	_, rest, found := strings.Cut(stats, "cmdstat_"+command+":calls=")
	if !found {
		return 0
	}
	number, _, _ := strings.Cut(rest, ",")
	count, err := strconv.Atoi(number)
	must(n.t, err)
	return count
}

// roleChanges returns how often the node was promoted, demoted or repointed.
func (n *node) roleChanges() int { return n.calls("slaveof") + n.calls("replicaof") }

// awaitHellos lets supervisors work on until they have sent the node this many
// more hellos. Before asserting that something did not happen, it gives them the
// chance to do it, by their own pace and not by the test's clock.
func (n *node) awaitHellos(count int) {
	n.t.Helper()
	target := n.calls("publish") + count
	testbed.Eventually(n.t, "more hellos on "+n.String(), func() bool { return n.calls("publish") >= target })
}

func (n *node) awaitFollowing(primary *node) {
	n.t.Helper()
	testbed.Eventually(n.t, fmt.Sprintf("%s to follow %s", n, primary), func() bool {
		return n.Info("master_port") == strconv.Itoa(primary.publicPort) && n.Info("master_link_status") == "up"
	})
}

// holds asks again after an error, because each supervisor that repoints a node closes its clients.
func (n *node) holds(key string) bool {
	n.t.Helper()
	var count int64
	testbed.Retry(n.t, func() (err error) {
		count, err = n.Client().Exists(n.t.Context(), key).Result()
		return err
	})
	return count == 1
}

// write stores a key and waits until these replicas have it too.
func (n *node) write(key string, replicas ...*node) {
	n.t.Helper()
	n.Do("SET", key, "value")
	for _, replica := range replicas {
		testbed.Eventually(n.t, fmt.Sprintf("%s to hold %q", replica, key), func() bool { return replica.holds(key) })
	}
}

func (n *node) snapshotPath() string { return filepath.Join(n.Dir, "dump.rdb") }

// group is the nodes of one group in the roles that they started with, or had at the last regroup.
type group struct {
	name     string
	primary  *node
	replicas []*node
}

func (g *group) nodes() []*node { return slices.Concat([]*node{g.primary}, g.replicas) }

// primaryPayload is how events name the first primary.
func (g *group) primaryPayload() string { return "master " + g.name + " " + g.primary.hostAndPort() }

// replicaPayload is how events name a replica while primary leads the group.
func (g *group) replicaPayload(replica, primary *node) string {
	return fmt.Sprintf("slave %s %s @ %s %s", replica.publicAddr(), replica.hostAndPort(), g.name, primary.hostAndPort())
}

func (g *group) switchEvent(promoted *node) string {
	return fmt.Sprintf("+switch-master %s %s %s", g.name, g.primary.hostAndPort(), promoted.hostAndPort())
}

// otherReplica returns the second of two replicas.
func (g *group) otherReplica(n *node) *node {
	if g.replicas[0] == n {
		return g.replicas[1]
	}
	return g.replicas[0]
}
