package decide

import (
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

func TestASaveHoldsEachGroupsLatestVote(t *testing.T) {
	now, config := model.Time(time.Hour), Config{}
	for i, name := range []string{"first", "second"} {
		primary := model.Addr{Host: "192.0.2.1", Port: uint16(1 + i)}
		config.Groups = append(config.Groups, model.Settings{Name: name, Primary: primary, Quorum: 1, DownAfter: time.Minute, CrashDownAfter: time.Minute})
		config.State.Groups = append(config.State.Groups, model.GroupState{Name: name, Primary: primary})
	}
	s := New(now, config)
	s.Flush(now)
	var votes [2]model.Vote
	for epoch := range model.Epoch(5) {
		s.Saved(now, nil)
		voting := epoch % 2
		votes[voting] = model.Vote{Epoch: epoch + 1, For: model.SupervisorID(strings.Repeat("b", model.IDLength))}
		s.Asked(now, model.Ticket(epoch), model.Question{Primary: config.Groups[voting].Primary, Epoch: epoch + 1, Candidate: votes[voting].For})
		saved := s.Flush(now).Save.Groups
		if got := [2]model.Vote{saved[0].Vote, saved[1].Vote}; got != votes {
			t.Fatalf("saved %v, want %v", got, votes)
		}
	}
}
