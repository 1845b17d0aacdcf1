package decide

import (
	"cmp"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// Restore merges what the config file says with the saved state, which is zero
// if there is none. newID is used if neither has an ID. The result has the
// file's groups, in the file's order.
func Restore(file, saved model.State, newID model.SupervisorID) model.State {
	state := model.State{
		ID: cmp.Or(file.ID, saved.ID, newID), CurrentEpoch: max(file.CurrentEpoch, saved.CurrentEpoch),
		Hosts: saved.Hosts, Amendments: saved.Amendments,
	}
	savedGroups := map[string]model.GroupState{}
	for _, group := range saved.Groups {
		savedGroups[group.Name] = group
	}
	for _, group := range file.Groups {
		last, found := savedGroups[group.Name]
		if !found {
			// The group may have been here before, with votes that were dropped along with it.
			last.Vote.Epoch = saved.CurrentEpoch
		}
		vote := last.Vote
		if group.Vote.Epoch > vote.Epoch {
			vote = group.Vote
		}
		if found && group.ConfigEpoch <= last.ConfigEpoch && (group.Configured == last.Configured || hasNode(last, group.Configured)) {
			last.Configured = group.Configured
			group = last
		}
		group.Vote, group.Voters = vote, otherVoters(group.Voters, state.ID)
		state.CurrentEpoch = max(state.CurrentEpoch, group.ConfigEpoch, vote.Epoch)
		state.Groups = append(state.Groups, group)
	}
	return state
}

func hasNode(group model.GroupState, addr model.Addr) bool {
	return group.Primary == addr || slices.ContainsFunc(group.Replicas, func(r model.KnownReplica) bool { return r.Addr == addr })
}

// otherVoters drops the supervisor itself and repeated IDs, which would be counted twice.
func otherVoters(voters []model.Voter, self model.SupervisorID) []model.Voter {
	var others []model.Voter
	seen := map[model.SupervisorID]bool{self: true}
	for _, voter := range voters {
		if !seen[voter.ID] {
			seen[voter.ID], others = true, append(others, voter)
		}
	}
	return others
}
