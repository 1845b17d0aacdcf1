package plan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// MaxWeight bounds a Holding's weight.
const MaxWeight = 1_000_000

// Holding is a primary's slots, and its claim to more.
type Holding struct {
	ID     nodetable.ID
	Slots  slot.Set
	Weight int
}

// Move sends slots to the shard of a node, from wherever they are.
type Move struct {
	Slots slot.Set
	To    nodetable.ID
}

// Balance returns the fewest moves that leave each primary within one slot of its share by weight.
func Balance(holdings []Holding) ([]Move, error) {
	var slots, weights int64
	for _, h := range holdings {
		slots, weights = slots+int64(h.Slots.Len()), weights+int64(h.Weight)
	}
	if weights == 0 {
		return nil, errors.New("at least one primary needs a weight above 0")
	}
	quotas, left := make([]int, len(holdings)), int(slots)
	var fractional []int
	for i, h := range holdings {
		quotas[i] = int(slots * int64(h.Weight) / weights)
		if left -= quotas[i]; slots*int64(h.Weight)%weights != 0 {
			fractional = append(fractional, i)
		}
	}
	// Rounding up those that have a slot to spare saves moving it.
	surplus := func(i int) int { return holdings[i].Slots.Len() - quotas[i] }
	slices.SortStableFunc(fractional, func(a, b int) int { return cmp.Compare(surplus(b), surplus(a)) })
	for _, i := range fractional[:left] {
		quotas[i]++
	}
	return meet(holdings, quotas), nil
}

// Drain returns the moves that empty one primary into those with the fewest slots, and move nothing else.
func Drain(leaving Holding, staying []Holding) ([]Move, error) {
	if len(staying) == 0 && leaving.Slots.Len() > 0 {
		return nil, errors.New("no other primary has slots, so there is none to take these")
	}
	quotas := make([]int, len(staying))
	for i, h := range staying {
		quotas[i] = h.Slots.Len()
	}
	for range leaving.Slots.Len() {
		quotas[slices.Index(quotas, slices.Min(quotas))]++
	}
	return meet(append(slices.Clone(staying), leaving), append(quotas, 0)), nil
}

// meet hands over runs of neighbouring slots, which keeps CLUSTER SLOTS short.
func meet(holdings []Holding, quotas []int) (moves []Move) {
	var spare []slot.Slot
	for i, h := range holdings {
		if owned := slices.Collect(h.Slots.All()); len(owned) > quotas[i] {
			spare = append(spare, owned[quotas[i]:]...)
		}
	}
	for i, h := range holdings {
		if lacking := quotas[i] - h.Slots.Len(); lacking > 0 {
			move := Move{To: h.ID}
			for _, s := range spare[:lacking] {
				move.Slots.Add(s)
			}
			moves, spare = append(moves, move), spare[lacking:]
		}
	}
	return moves
}
