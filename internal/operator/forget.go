package operator

import (
	"context"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/operator/snapshot"
)

// Forgotten is a supervisor that no longer votes in a group.
type Forgotten struct {
	Group  string          `json:"group"`
	Voter  snapshot.Peer   `json:"forgotten"`
	Voters []snapshot.Peer `json:"voters"`
}

// String is for a terminal.
func (f Forgotten) String() string {
	return line("%s: forgot supervisor %s at %s; the voters are now:", f.Group, f.Voter.ID, f.Voter.Addr) + voterLines(f.Voters)
}

// Forget removes a voter, named by its address or by the start of its ID, once a majority consents.
func (c Client) Forget(ctx context.Context, group, who string) (Forgotten, error) {
	matches, err := voterMatcher(who)
	if err != nil {
		return Forgotten{}, err
	}
	if group == "" {
		return Forgotten{}, fail(exitError, "the group's name is empty")
	}
	groups, _, err := c.survey(ctx, group)
	if err != nil {
		return Forgotten{}, err
	}
	voter, err := pickVoter(groups[0], who, matches)
	if err != nil {
		return Forgotten{}, err
	}
	isVoter := func(p snapshot.Peer) bool { return p.ID == voter.ID }
	i := slices.IndexFunc(groups[0], func(v view) bool { return slices.ContainsFunc(v.Peers, isVoter) })
	if i < 0 {
		return Forgotten{}, fail(exitRefused, "supervisor %s at %s is running; stop it, and ask another", voter.ID, voter.Addr)
	}
	asked := groups[0][i]
	supervisor := c.supervisor(asked.from)
	supervisor.patience = c.Timeout // Its reply waits for the others' consent.
	if err := supervisor.order(ctx, "SENTINEL", "PICKET-FORGET", group, string(voter.ID)); err != nil {
		return Forgotten{}, err
	}
	// The removal has been seen, so a failure to read the voters again must not look like its failure.
	if views, _ := c.read(ctx, asked.from, group); len(views) == 1 {
		asked = views[0]
	}
	return Forgotten{Group: asked.Name, Voter: voter, Voters: slices.DeleteFunc(asked.voters(), isVoter)}, nil
}

func voterMatcher(text string) (func(snapshot.Peer) bool, error) {
	if prefix := strings.ToLower(strings.TrimSpace(text)); prefix != "" && strings.Trim(prefix, "0123456789abcdef") == "" {
		return func(p snapshot.Peer) bool { return strings.HasPrefix(strings.ToLower(string(p.ID)), prefix) }, nil
	}
	addr, err := ParseAddr(text)
	if err != nil {
		return nil, fail(exitError, "%.64q is neither HOST:PORT nor the start of a supervisor's ID", text)
	}
	return func(p snapshot.Peer) bool { return strings.EqualFold(p.Addr, addr.String()) }, nil
}

// pickVoter looks in every view, as one supervisor may count a voter that the others never met.
func pickVoter(views []view, who string, matches func(snapshot.Peer) bool) (snapshot.Peer, error) {
	var all, found []snapshot.Peer
	for _, v := range views {
		for _, voter := range v.voters() {
			if all = addVoter(all, voter); matches(voter) {
				found = addVoter(found, voter)
			}
		}
	}
	switch len(found) {
	case 0:
		return snapshot.Peer{}, fail(exitRefused, "%s is not a voter; the voters are %s", who, listVoters(all))
	case 1:
		return found[0], nil
	default:
		return snapshot.Peer{}, fail(exitRefused, "%s fits several voters; give an ID: %s", who, listVoters(found))
	}
}

func addVoter(voters []snapshot.Peer, voter snapshot.Peer) []snapshot.Peer {
	if slices.ContainsFunc(voters, func(p snapshot.Peer) bool { return p.ID == voter.ID }) {
		return voters
	}
	return append(voters, voter)
}

func listVoters(voters []snapshot.Peer) string {
	var list []string
	for _, voter := range voters {
		list = append(list, string(voter.ID)+" at "+voter.Addr)
	}
	return strings.Join(list, ", ")
}
