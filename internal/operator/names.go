package operator

import (
	"cmp"
	"context"
)

// Names are what the supervisors know, for a shell to complete.
type Names struct {
	// Groups has the shards too, and Owners their clusters in their place.
	Groups, Owners []string
	// Replicas and Voters are addresses.
	Replicas, Voters []string
}

// Names lists what belongs to a group, or to all if the name is empty. It is empty if no supervisor answers.
func (c Client) Names(ctx context.Context, group string) (names Names) {
	groups, _, _ := c.survey(ctx, group)
	for _, views := range groups {
		best := views[0]
		names.Groups = append(names.Groups, best.Name)
		names.Owners = append(names.Owners, cmp.Or(best.Cluster, best.Name))
		for _, replica := range best.Replicas {
			names.Replicas = append(names.Replicas, replica.Addr)
		}
		for _, voter := range best.voters() {
			names.Voters = append(names.Voters, voter.Addr)
		}
	}
	return names
}
