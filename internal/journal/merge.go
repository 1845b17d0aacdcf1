package journal

import (
	"cmp"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// Merge takes each failover from the supervisor that led it, or else saw the most of it. The oldest comes first.
func Merge(accounts [][]Failover) []Failover {
	type episode struct {
		group   string
		epoch   model.Epoch
		outcome Outcome
	}
	weight := func(failovers []Failover) (count int) {
		for _, f := range failovers {
			if count += len(f.Steps); f.Led {
				count += maxSteps
			}
		}
		return count
	}
	best := map[episode][]Failover{}
	for _, account := range accounts {
		own := map[episode][]Failover{}
		for _, f := range account {
			key := episode{f.Group, f.Epoch, f.Outcome}
			own[key] = append(own[key], f)
		}
		for key, failovers := range own {
			if weight(failovers) > weight(best[key]) {
				best[key] = failovers
			}
		}
	}
	merged := []Failover{}
	for _, failovers := range best {
		merged = append(merged, failovers...)
	}
	slices.SortFunc(merged, func(a, b Failover) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Group, b.Group))
	})
	return withoutEchoes(merged)
}

// withoutEchoes keeps one account of a primary that was kept. Supervisors may see that end in
// different epochs, but no one of them has two failovers of a group at the same time.
func withoutEchoes(sorted []Failover) []Failover {
	kept, last := sorted[:0], map[string]int{}
	for _, f := range sorted {
		i, seen := last[f.Group]
		switch {
		case !seen || f.Outcome != Kept || kept[i].Outcome != Kept || millis(f.Started.Sub(kept[i].Started)) >= kept[i].MS:
			last[f.Group], kept = len(kept), append(kept, f)
		case len(f.Steps) > len(kept[i].Steps):
			kept[i] = f
		}
	}
	return kept
}
