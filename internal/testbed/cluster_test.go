package testbed

import (
	"os/exec"
	"slices"
	"testing"
)

func TestClusterLifeCycle(t *testing.T) {
	t.Parallel()
	c := StartCluster(t, ClusterSpec{Primaries: 3})
	primary, spare := c.Owner(0), c.SpareOf(Redis)
	c.Join(spare, primary)
	if got := c.ReplicasOf(primary); primary != c.Nodes[0] || !slices.Equal(got, []*Server{spare}) {
		t.Fatalf("slot 0 is on %s, whose replicas are %v", primary, got)
	}
	if output, err := exec.Command(Binary(t, "redis-cli"), "--cluster", "check", spare.Addr()).CombinedOutput(); err != nil {
		t.Errorf("redis-cli: %v\n%s", err, output)
	}
	must(t, c.Client().Set(t.Context(), KeyIn(0), "kept", 0).Err())
	Eventually(t, "the key to be copied", func() bool { return spare.Client().DBSize(t.Context()).Val() == 1 })

	id := primary.NodeID()
	primary.Kill()
	if c.Settled() == nil {
		t.Error("a cluster without a primary counts as settled")
	}
	if owner := c.Owner(0); owner != spare {
		t.Errorf("%s took over", owner)
	}
	primary.Start()
	c.Wait()
	if self := primary.Self(); self.ID != id || self.Primary != spare.NodeID() {
		t.Errorf("node %s came back as %s", id, self)
	}
}
