package durabletest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

const secret = "long-secret"

// documented returns the one line of docs/security.md that starts so, with a real password.
func (g *group) documented(start string) string {
	g.Helper()
	page, err := os.ReadFile("../../docs/security.md")
	g.must(err)
	lines := slices.DeleteFunc(strings.Split(string(page), "\n"), func(line string) bool { return !strings.HasPrefix(line, start) })
	if len(lines) != 1 {
		g.Fatalf("docs/security.md has %d lines that start with %q", len(lines), start)
	}
	return strings.Replace(lines[0], ">PASSWORD", ">"+secret, 1)
}

// startLocked starts a server that takes only mutual TLS, and no default user. The test alone logs in as admin.
func (g *group) startLocked(kind testbed.Kind, authority *testbed.Authority, config ...string) *testbed.Server {
	g.Helper()
	config = slices.Concat(config, []string{"user default off", "user admin on >" + secret + " +@all ~* &*"})
	s := testbed.NewSecure(g, kind, testbed.Port(g), authority.Issue(string(kind)), config...)
	s.Username, s.Password = "admin", secret
	s.Start()
	return s
}

// deployLocked has three nodes and three supervisors, which log in to each other only as the manual says.
func deployLocked(t *testing.T, authority *testbed.Authority, config ...string) *group {
	g := &group{TB: t}
	config = append(config, g.documented("user picket "), g.documented("user replica "), g.documented("user operator "),
		"masteruser replica", "masterauth "+secret)
	g.nodes = append(g.nodes, g.startLocked(testbed.PicketNode, authority, config...))
	for range 2 {
		g.nodes = append(g.nodes, g.startLocked(testbed.PicketNode, authority, append(config, g.nodes[0].ReplicaOf())...))
		g.awaitLink(g.nodes[len(g.nodes)-1], g.nodes[0])
	}
	for range 3 {
		g.supervisors = append(g.supervisors, g.startLocked(testbed.PicketSupervisor, authority, append(g.supervisorConfig(2),
			"sentinel crash-down-after-milliseconds "+groupName+" 100", "sentinel auth-user "+groupName+" picket",
			"sentinel auth-pass "+groupName+" "+secret, g.documented("user peer "), "sentinel sentinel-user peer", "sentinel sentinel-pass "+secret)...))
	}
	return g
}

// failOverLocked kills the primary, and brings it back as a replica.
func (g *group) failOverLocked() {
	g.Helper()
	old := g.named()
	old.Kill()
	g.write()
	old.Start()
	for _, node := range g.nodes {
		if node != g.named() {
			g.awaitLink(node, g.named())
			g.awaitData(node)
		}
	}
}

// wantNoDenials allows those of the commands that the manual calls optional.
func (g *group) wantNoDenials() {
	g.Helper()
	optional := g.documented("ACL SETUSER picket +")
	for _, s := range slices.Concat(g.nodes, g.supervisors) {
		entries, err := s.Client().ACLLog(g.Context(), 100).Result()
		g.must(err)
		for _, entry := range entries {
			if entry.Username != "picket" || !slices.Contains(strings.Fields(optional), "+"+entry.Object) {
				g.Errorf("%s refused %s the %s %s", s, entry.Username, entry.Reason, entry.Object)
			}
		}
		if strings.Contains(s.Log(), secret) {
			g.Errorf("%s has logged a password", s)
		}
	}
}

func TestFailoverWithMutualTLSAndTheManualsUsers(t *testing.T) {
	t.Parallel()
	authority := testbed.NewAuthority(t)
	g := deployLocked(t, authority, majority, synced, "durability-group-size 2")
	g.settle(3)
	g.write()
	g.failOverLocked()
	g.settle(3)

	certificate, passwordFile := authority.Issue("operator"), filepath.Join(t.TempDir(), "password")
	g.must(os.WriteFile(passwordFile, []byte(secret), 0o600))
	login := []string{
		"--cacert", certificate.CAFile, "--cert", certificate.CertFile, "--key", certificate.KeyFile, "--user", "admin", "--password-file", passwordFile,
	}
	g.wantPicket(0, "", append([]string{"switchover"}, login...)...)
	_, replicas := g.settle(3)
	g.write()
	g.wantNoDenials()

	replicas[0].Kill()
	g.wantPicket(0, "", append([]string{
		"member", "remove", groupName, replicas[0].Addr(), "--node-tls", "--node-user", "operator", "--node-password-file", passwordFile,
	}, login...)...)
	g.settle(2)
}

func TestAsyncFailoverWithMutualTLSAndTheManualsUsers(t *testing.T) {
	t.Parallel()
	g := deployLocked(t, testbed.NewAuthority(t))
	testbed.Retry(t, func() error { return g.supervisorsSee(g.nodes[1:]) })
	g.write()
	g.awaitData(g.nodes[1])
	g.awaitData(g.nodes[2])
	g.failOverLocked()
	g.wantNoDenials()
}
