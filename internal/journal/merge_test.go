package journal

import "testing"

func TestTheLeadersAccountOutweighsALongerOne(t *testing.T) {
	leader := Failover{Group: "g", Epoch: 1, Outcome: Switched, Led: true, Steps: make([]Event, 8)}
	rival := Failover{Group: "g", Epoch: 1, Outcome: Switched, Steps: make([]Event, 20)}
	if merged := Merge([][]Failover{{rival}, {leader}}); len(merged) != 1 || !merged[0].Led {
		t.Errorf("the accounts merge to %+v", merged)
	}
}
