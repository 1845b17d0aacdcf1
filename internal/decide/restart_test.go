package decide

import (
	"slices"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

func TestPingOnANewConnectionPromptsInfo(t *testing.T) {
	for _, reconnected := range []bool{false, true} {
		now, primary := model.Time(time.Hour), model.Addr{Host: "192.0.2.1", Port: 1}
		settings := model.Settings{Name: "g", Primary: primary, Quorum: 1, DownAfter: time.Minute, CrashDownAfter: time.Minute}
		s := New(now, Config{Groups: []model.Settings{settings}, State: model.State{Groups: []model.GroupState{{Name: "g", Primary: primary}}}})
		answerAll := func() (ops []model.NodeOp) {
			for _, request := range slices.Clone(s.Flush(now).ToNodes) {
				ops = append(ops, request.Op)
				s.NodeReplied(now, model.NodeReply{
					Request: request, Outcome: model.Answered, Reconnected: reconnected && request.Op == model.Ping,
					Info: model.NodeInfo{RunID: "run", Role: model.RolePrimary},
				})
			}
			return ops
		}
		answerAll()
		for !slices.Contains(answerAll(), model.Ping) {
			now = s.deadline
		}
		if inspected := slices.Contains(answerAll(), model.Inspect); inspected != reconnected {
			t.Errorf("reconnected is %v, and an INFO follows: %v", reconnected, inspected)
		}
	}
}
