package probe

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

func memberInfo() string {
	text := replicaInfo
	for _, field := range (model.Membership{Node: "00000000000000aa", Intact: true}).Fields() {
		text += field[0] + ":" + field[1] + "\r\n"
	}
	return text
}

func TestDamagedMembershipIsRejected(t *testing.T) {
	if info, err := ParseInfo(strings.Replace(memberInfo(), "position:0/0", "position:0", 1)); !isNonsense(err) {
		t.Fatalf("got %+v, %v", info, err)
	}
}

func TestAnOrderIsSentOnce(t *testing.T) {
	for answer, want := range map[string]model.Outcome{
		"+OK\r\n": model.Answered, "-ERR stale\r\n": model.Rejected, ":1\r\n": model.Rejected, hangUp: model.Lost,
	} {
		var orders atomic.Int32
		port := scripted(t, func(command string) string {
			switch command {
			case "PICKET FENCE epoch 3":
				orders.Add(1)
				return answer
			case "INFO":
				return fmt.Sprintf("$%d\r\n%s\r\n", len(memberInfo()), memberInfo())
			}
			t.Errorf("the node was sent %q", command)
			return hangUp
		})
		fence := request(port, model.Fence)
		fence.Order = &model.Order{Promise: model.Promise{Epoch: 3}}
		reply := newRig(t, model.Credentials{}).wantNode(fence, want)
		if orders.Load() != 1 || reply.Info.Membership.Intact != (want == model.Answered) {
			t.Errorf("%q: %d orders, and %+v", answer, orders.Load(), reply)
		}
	}
}
