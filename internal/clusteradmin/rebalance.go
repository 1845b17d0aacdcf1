package clusteradmin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/picket-ha/picket/internal/clusteradmin/plan"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/operator"
)

// Weights are shares of the slots, by the address or ID of any node of a shard. A shard that is left out has 1.
type Weights map[string]int

// Rebalance finishes the moves that are under way, and then gives each primary its share of the slots.
func (a *Admin) Rebalance(ctx context.Context, weights Weights) (moved Moved, err error) {
	err = a.run(ctx, func(first *plan.Survey) error {
		byID, err := weights.resolve(first)
		if err == nil {
			err = a.resume(ctx, &moved)
		}
		if err != nil {
			return err
		}
		var moves []plan.Move
		err = a.reconcile(ctx, func(survey *plan.Survey) (err error) {
			if moves, err = balance(survey, byID); err == nil {
				a.announce(survey, moves)
			}
			return err
		})
		if err != nil {
			return err
		}
		return a.carryOut(ctx, moves, &moved)
	})
	return moved, err
}

// Proposal is the moves that Rebalance would make.
type Proposal struct {
	Moves []ProposedMove `json:"moves"`
}

// ProposedMove is the slots that one primary would gain.
type ProposedMove struct {
	To    string `json:"to"`
	Count int    `json:"count"`
	Slots string `json:"slots"`
}

// String is for a terminal.
func (p Proposal) String() (text string) {
	if len(p.Moves) == 0 {
		return "No slot has to move.\n"
	}
	for _, move := range p.Moves {
		text += fmt.Sprintf("%s would gain %d slots: %s\n", move.To, move.Count, move.Slots)
	}
	return text
}

// Propose is Rebalance without any change.
func (a *Admin) Propose(ctx context.Context, weights Weights) (Proposal, error) {
	proposal := Proposal{Moves: []ProposedMove{}}
	err := a.run(ctx, func(survey *plan.Survey) error {
		byID, err := weights.resolve(survey)
		if err != nil {
			return err
		}
		if open := survey.Open(); open.Len() > 0 {
			a.note("The move of %s would be finished first, which may change the rest", plan.Describe(open))
		}
		moves, err := balance(survey, byID)
		for _, move := range moves {
			to := operator.Escape(survey.Node(move.To).String())
			proposal.Moves = append(proposal.Moves, ProposedMove{To: to, Count: move.Slots.Len(), Slots: move.Slots.String()})
		}
		return err
	})
	return proposal, err
}

func (w Weights) resolve(survey *plan.Survey) (map[nodetable.ID]int, error) {
	byID := map[nodetable.ID]int{}
	for _, name := range slices.Sorted(maps.Keys(w)) {
		if w[name] < 0 || w[name] > plan.MaxWeight {
			return nil, refusal("the weight of %.64q must be from 0 to %d", name, plan.MaxWeight)
		}
		n, err := survey.Find(name)
		if err != nil {
			return nil, err
		}
		// A stock primary that has been emptied follows another, whose weight was not meant.
		if w[name] == 0 && n.Flags.Has(nodetable.Replica) {
			return nil, refusal("%s is a replica and has no slots; give the weight 0 only to a primary", n)
		}
		byID[n.ID] = w[name]
	}
	return byID, nil
}

func balance(survey *plan.Survey, weights map[nodetable.ID]int) ([]plan.Move, error) {
	if err := survey.Covered(); err != nil {
		return nil, err
	}
	given := map[*plan.Node]int{}
	for id, weight := range weights {
		primary, err := survey.PrimaryOf(id)
		if err != nil {
			return nil, err
		}
		if _, twice := given[primary]; twice {
			return nil, refusal("the shard of %s has two weights", primary)
		}
		given[primary] = weight
	}
	var holdings []plan.Holding
	for _, n := range survey.Primaries() {
		weight, found := given[n]
		if !found {
			weight = 1
		}
		holdings = append(holdings, plan.Holding{ID: n.ID, Slots: n.Slots, Weight: weight})
	}
	moves, err := plan.Balance(holdings)
	if err != nil {
		return nil, refusal("%v", err)
	}
	return moves, nil
}

func (a *Admin) announce(survey *plan.Survey, moves []plan.Move) {
	for _, move := range moves {
		a.note("Moving %s to %s", plan.Describe(&move.Slots), survey.Node(move.To))
	}
}
