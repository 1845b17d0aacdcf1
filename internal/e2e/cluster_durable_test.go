package e2e

import (
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestDurableShardsAreFoundedAndFailedOver(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	c := watchCluster(t, testbed.ClusterSpec{
		Kinds: []testbed.Kind{testbed.PicketNode}, Primaries: 3, Replicas: 2, Config: []string{"durability majority"},
	})
	names, first, second := c.awaitAgreement(), c.Nodes[0], c.Nodes[1]
	for _, primary := range c.Nodes[:3] {
		testbed.Eventually(t, primary.String()+" to have three members", func() bool { return primary.Info("durability_members") == "3" })
	}
	wantEqual(t, "the switches while founding", c.count("+switch-master"), 0)

	key := c.write(second)
	c.supervisors[0].Do("SENTINEL", "FAILOVER", names[second.Port])
	c.awaitSwitch(names[second.Port], second, key)
	c.Wait()

	key = c.write(first)
	first.Kill()
	heir := c.awaitSwitch(names[first.Port], first, key)
	first.Start()
	c.Wait()
	c.addSupervisor()
	wantEqual(t, "the name that a newcomer gives", c.awaitAgreement()[heir.Port], names[first.Port])
	epoch := c.supervisors[0].status(&group{name: names[first.Port]})["config-epoch"]
	wantEqual(t, "the promise of "+heir.String(), heir.Info("durability_promise"), epoch)
	testbed.Eventually(t, "the newcomer to learn the ledger's epoch", func() bool {
		return c.supervisors[3].status(&group{name: names[first.Port]})["config-epoch"] == epoch
	})
}
