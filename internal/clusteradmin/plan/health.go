package plan

import (
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// maxRangesShown keeps a message about scattered slots on one line.
const maxRangesShown = 8

// Describe names some slots in a few words.
func Describe(slots *slot.Set) string {
	ranges := slots.Ranges()
	switch {
	case slots.Len() == 1:
		return "slot " + slots.String()
	case len(ranges) > maxRangesShown:
		return fmt.Sprintf("slots %s and more (%d in all)", slot.SetOf(ranges[:maxRangesShown]...), slots.Len())
	}
	return "slots " + slots.String()
}

// Problems lists all that is wrong.
func (s *Survey) Problems() (problems []error) {
	for _, n := range s.Nodes {
		if n.Silent() {
			problems = append(problems, fmt.Errorf("%s (%s) does not answer: %w", n, n.ID, n.Silence))
		} else if !n.Serving {
			problems = append(problems, fmt.Errorf("%s says that the cluster is down", n))
		}
		if n.Hidden > 0 {
			problems = append(problems, fmt.Errorf("%s holds %d keys of slots whose move is unfinished; picket cluster check --fix finishes it", n, n.Hidden))
		}
		if ledger := n.Membership.Ledger; n.IsPrimary() && n.Membership.Node != "" && n.Slots.Len() > 0 && (!n.Membership.Leading || !ledger.Formed) {
			problems = append(problems, fmt.Errorf("the shard of %s serves nothing until supervisors have given it a leader and all its members", n))
		}
	}
	if err := s.Covered(); err != nil {
		problems = append(problems, err)
	}
	if open := s.Open(); open.Len() > 0 {
		problems = append(problems, fmt.Errorf("a move of %s is unfinished; picket cluster check --fix finishes it", Describe(open)))
	}
	for _, n := range s.Nodes {
		if err := s.dissent(n); err != nil {
			problems = append(problems, err)
		}
	}
	return problems
}

// Warnings lists what makes a failure worse than it need be.
func (s *Survey) Warnings() (warnings []string) {
	const fewestVoters = 3
	voters := 0
	severalHosts := slices.ContainsFunc(s.Nodes, func(n *Node) bool { return n.Addr.Host != s.Nodes[0].Addr.Host })
	for _, primary := range s.primaries {
		if primary.Slots.Len() == 0 {
			warnings = append(warnings, fmt.Sprintf("%s has no slots; picket cluster rebalance gives it some", primary))
			continue
		}
		voters++
		replicas := slices.DeleteFunc(s.ReplicasOf(primary), func(n *Node) bool { return n.Silent() })
		if len(replicas) == 0 {
			warnings = append(warnings, fmt.Sprintf("%s has no replica", primary))
		} else if severalHosts && !slices.ContainsFunc(replicas, func(n *Node) bool { return n.Addr.Host != primary.Addr.Host }) {
			warnings = append(warnings, fmt.Sprintf("%s is on one host with all its replicas", primary))
		}
	}
	if voters < fewestVoters && s.Covered() == nil {
		warnings = append(warnings, fmt.Sprintf("a failover takes the votes of most primaries, so it needs %d with slots, and there are %d", fewestVoters, voters))
	}
	return warnings
}

// Covered checks that every slot has exactly one owner, which answers.
func (s *Survey) Covered() error {
	var owned, disputed slot.Set
	for _, n := range s.primaries {
		for i := range owned {
			disputed[i] |= owned[i] & n.Slots[i]
			owned[i] |= n.Slots[i]
		}
	}
	if disputed.Len() > 0 {
		return fmt.Errorf("several primaries claim %s", Describe(&disputed))
	}
	if owned.Len() < slot.Count {
		for i := range owned {
			owned[i] = ^owned[i]
		}
		return fmt.Errorf("no primary that answers owns %s", Describe(&owned))
	}
	return nil
}

// Agreed checks that the nodes that answer know each other's roles and slots.
func (s *Survey) Agreed() error {
	for _, n := range s.Nodes {
		if err := s.dissent(n); err != nil {
			return err
		}
	}
	return nil
}

// dissent returns the first point on which a node's table differs from what another says of itself.
func (s *Survey) dissent(n *Node) error {
	if n.Silent() {
		return nil
	}
	listing := make(map[nodetable.ID]*nodetable.Entry, len(n.Table.Entries))
	for i, e := range n.Table.Entries {
		listing[e.ID] = &n.Table.Entries[i]
	}
	for _, other := range s.Nodes {
		switch listed := listing[other.ID]; {
		case other.Silent():
		case listed == nil || listed.Flags.Has(nodetable.Handshake):
			return fmt.Errorf("%s does not know %s", n, other)
		case listed.Flags.Has(nodetable.Failed | nodetable.Suspected):
			return fmt.Errorf("%s takes %s for failed", n, other)
		case listed.Primary != other.Primary:
			return fmt.Errorf("%s and %s disagree on the latter's role", n, other)
		case *slot.SetOf(listed.Slots...) != other.Slots:
			return fmt.Errorf("%s and %s disagree on the latter's slots", n, other)
		}
	}
	return nil
}
