package journal

import (
	"testing"
	"time"
)

func TestTheLeadersAccountOutweighsALongerOne(t *testing.T) {
	leader := Failover{Group: "g", Epoch: 1, Outcome: Switched, Led: true, Steps: make([]Event, 8)}
	rival := Failover{Group: "g", Epoch: 1, Outcome: Switched, Steps: make([]Event, 20)}
	if merged := Merge([][]Failover{{rival}, {leader}}); len(merged) != 1 || !merged[0].Led {
		t.Errorf("the accounts merge to %+v", merged)
	}
}

func TestAKeptPrimaryIsToldOnce(t *testing.T) {
	start := time.Now()
	early := Failover{Group: "g", Outcome: Kept, Started: start, MS: 100, Steps: make([]Event, 3)}
	fuller := Failover{Group: "g", Epoch: 1, Outcome: Kept, Started: start.Add(time.Millisecond), MS: 100, Steps: make([]Event, 9)}
	later := Failover{Group: "g", Epoch: 2, Outcome: Kept, Started: start.Add(time.Second), MS: 100, Steps: make([]Event, 3)}
	if merged := Merge([][]Failover{{early}, {fuller, later}}); len(merged) != 2 || merged[0].Epoch != 1 || merged[1].Epoch != 2 {
		t.Errorf("the accounts merge to %+v", merged)
	}
}
