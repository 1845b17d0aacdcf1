package e2e

import (
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// handOver runs the node unit's ExecStop.
func handOver(t *testing.T, n *testbed.Server, s *supervisor, wantCode int, words string) {
	if output, code := picket(t, "handover", n.ConfigPath, "--supervisor-config", s.ConfigPath); code != wantCode || !strings.Contains(output, words) {
		t.Errorf("the handover of %s exits with %d, want %d and %q:\n%s", n, code, wantCode, words, output)
	}
}

func TestAPrimaryHandsOverWithItsSupervisorsLogin(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deploy(t, layout{nodeKind: testbed.PicketNode, authority: testbed.NewAuthority(t), supervisorConfig: []string{"requirepass secret"}})
	old, local := d.primary, d.supervisors[0]
	handOver(t, d.replicas[0].Server, local, 0, "nothing to hand over")
	old.write("key", d.replicas...)
	handOver(t, old.Server, local, 0, "the primary is now")
	wantEqual(t, "the old primary's role", old.Info("role"), "slave")

	heir := d.awaitSwitch(d.group, d.supervisors...)
	local.Kill()
	handOver(t, heir.Server, local, 1, "no supervisor answered")
	wantEqual(t, "the heir's role", heir.Info("role"), "master")
}

func TestTheShardsOfOneHostHandOverTogether(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	c := watchCluster(t, testbed.ClusterSpec{Kinds: []testbed.Kind{testbed.PicketNode}, Primaries: 3, Replicas: 1})
	local := c.supervisors[0]

	// Its lines go missing and come back first.
	text, err := os.ReadFile(local.ConfigPath)
	must(t, err)
	names := c.awaitAgreement()
	before, _, _ := strings.Cut(string(text), "sentinel monitor-cluster")
	for i, content := range []string{before, string(text)} {
		must(t, os.WriteFile(local.ConfigPath, []byte(content), 0o600))
		local.Signal(syscall.SIGHUP)
		testbed.Eventually(t, "a reload", func() bool { return strings.Count(local.Log(), "reloaded") > i })
	}
	local.awaitLog("-monitor")
	wantEqual(t, "a shard's name", c.awaitAgreement()[c.Nodes[0].Port], names[c.Nodes[0].Port])

	var stopping sync.WaitGroup
	for _, primary := range c.Nodes[:2] {
		stopping.Go(func() { handOver(t, primary, local, 0, "") })
	}
	stopping.Wait()
	for _, old := range c.Nodes[:2] {
		wantEqual(t, "the role of "+old.String(), old.Info("role"), "slave")
	}
}
