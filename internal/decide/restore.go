package decide

import (
	"cmp"
	"hash/crc32"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// Restore merges what the config file says with the saved state, which is zero
// if there is none. newID is used if neither has an ID. The result has the
// file's groups, in the file's order.
func Restore(file, saved model.State, newID model.SupervisorID) model.State {
	state := model.State{
		ID: cmp.Or(file.ID, saved.ID, newID), CurrentEpoch: max(file.CurrentEpoch, saved.CurrentEpoch),
		Hosts: saved.Hosts, Amendments: saved.Amendments, Shared: saved.Shared,
	}
	savedGroups := map[string]model.GroupState{}
	for _, group := range saved.Groups {
		savedGroups[group.Name] = group
	}
	for _, group := range file.Groups {
		last, found := savedGroups[group.Name]
		if group.Cluster != nil {
			state.Groups = append(state.Groups, restoreCluster(group, last, file))
			continue
		}
		if found = found && last.Cluster == nil; !found {
			// The group may have been here before, with votes that were dropped along with it.
			last.Vote.Epoch = saved.CurrentEpoch
		}
		vote := last.Vote
		if group.Vote.Epoch > vote.Epoch {
			vote = group.Vote
		}
		group.Listing = listing(group)
		if found && (group.Configured == last.Configured || hasNode(last, group.Configured)) {
			if group.Forgotten = last.Forgotten; group.ConfigEpoch <= last.ConfigEpoch {
				group = merge(last, group)
			}
		}
		group.Vote, group.Voters = vote, otherVoters(group.Voters, state.ID)
		state.CurrentEpoch = max(state.CurrentEpoch, group.ConfigEpoch, vote.Epoch)
		state.Groups = append(state.Groups, group)
	}
	return state
}

// restoreCluster keeps what was saved, unless the seed has been changed to a stranger.
func restoreCluster(cluster, last model.GroupState, file model.State) model.GroupState {
	isSeed := func(node model.KnownClusterNode) bool { return node.Addr == cluster.Configured }
	if last.Cluster == nil || cluster.Configured != last.Configured && !slices.ContainsFunc(last.Cluster.Nodes, isSeed) {
		return cluster
	}
	// The file may since have given a shard's name to a group.
	for _, shard := range last.Cluster.Shards {
		if slices.ContainsFunc(file.Groups, func(group model.GroupState) bool { return group.Name == shard.Name }) {
			return cluster
		}
	}
	cluster.Cluster = last.Cluster
	return cluster
}

// merge adds to a saved group what the file lists, if that has changed: a
// Sentinel may have run on it since. An old listing must not undo a reset.
func merge(saved, file model.GroupState) model.GroupState {
	changed := file.Listing != saved.Listing
	if saved.Configured, saved.Listing = file.Configured, file.Listing; !changed {
		return saved
	}
	saved.Replicas, saved.Voters = slices.Clip(saved.Replicas), slices.Clip(saved.Voters)
	for _, replica := range file.Replicas {
		if !hasNode(saved, replica.Addr) {
			saved.Replicas = append(saved.Replicas, replica)
		}
	}
	for _, voter := range file.Voters {
		if !slices.ContainsFunc(saved.Voters, func(known model.Voter) bool { return known.Addr == voter.Addr }) {
			saved.Voters = append(saved.Voters, voter)
		}
	}
	return saved
}

func listing(file model.GroupState) uint32 {
	var text []byte
	for _, replica := range file.Replicas {
		text = append(text, replica.Addr.String()+" "...)
	}
	for _, voter := range file.Voters {
		text = append(text, string(voter.ID)+voter.Addr.String()+" "...)
	}
	return crc32.ChecksumIEEE(text)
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
