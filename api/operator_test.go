package api

import (
	"context"
	"fmt"
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

// Switchover accepts only a plain request for g, and echoes any other.
func (*fakeSupervisor) Switchover(_ context.Context, request model.Switchover) error {
	if request == (model.Switchover{Group: "g"}) {
		return nil
	}
	return model.Rejection(fmt.Sprint("NO ", request))
}

func TestSwitchoverOptions(t *testing.T) {
	w := dial(t, start(t, NewServer(newFake("g"), Options{})))
	w.send("sentinel failover g", "sentinel failover g Coordinated").want("+OK|", "+OK|")
	w.send("sentinel failover g to 10.0.0.1 7 Accept-Data-Loss").want("-NO {g 10.0.0.1:7 true}|")
	for _, bad := range []string{"to a", "now", "to a 1 to b 2"} {
		w.send("sentinel failover g " + bad).want("-ERR Unknown failover option specified|")
	}
	w.send("sentinel failover g to a 0").wantPart("-ERR", "port")
}

func TestStatusOfAnUnsettledGroup(t *testing.T) {
	fake := newFake("g", "h")
	fake.change(0, func(g *model.GroupStatus) {
		g.Unsettled, g.Switching, g.Problem, g.Warnings = true, true, "why", []string{"mind"}
	})
	w := dial(t, start(t, NewServer(fake, Options{})))
	w.send("sentinel picket-status g").wantPart(`"problem":"why","warnings":["mind"],"switching":true`)
	w.send("sentinel picket-status").wantPart(`"name":"g"`, `"name":"h"`)
	w.send("sentinel picket-status x").want("-" + string(errNoSuchGroup) + "|")
}
