package plan

import (
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

func TestAFormerLeadersSlotsDoNotCount(t *testing.T) {
	nodes := surveyOf(t, "a 9 7", "b 1", "c 2 7").Nodes
	for i, node := range nodes[:2] {
		node.Membership = model.Membership{Group: "g", Leading: true, Position: model.Position{Epoch: model.Epoch(1 + i)}}
	}
	if owner := NewSurvey(nodes).owner(7); owner != nodes[2] {
		t.Errorf("the owner is %s, want %s", owner, nodes[2])
	}
}

func TestASlotThatAGroupHoldsIsNotAdopted(t *testing.T) {
	for _, leading := range []bool{false, true} {
		survey := surveyOf(t, "a 1 [7->-b", "b 2 [7-<-a")
		survey.Nodes[0].Membership.Leading = leading
		if _, err := survey.mayAdopt(7, survey.Nodes[1]); (err != nil) != leading {
			t.Errorf("with a source that leads a group (%t): %v", leading, err)
		}
	}
}
