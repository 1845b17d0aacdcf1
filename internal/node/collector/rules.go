package collector

const (
	minPercent = 15
	// percentStep spares the process most changes of GOGC, each of which stops the world.
	percentStep = 5
	// minRelease is the least that is worth a collection of its own.
	minRelease = 4 << 20
)

// Load is what a node knows of its memory, in bytes.
type Load struct {
	// Limit is maxmemory, or 0.
	Limit int64
	// Used is what counts toward it.
	Used int64
	// OffHeap is what the keys keep resident outside the Go heap, and OnHeap what they take on it.
	OffHeap, OnHeap int64
}

// budget is the memory for data and garbage together. Data beyond the limit gets the same share of garbage.
func (l Load) budget() int64 {
	data := max(l.Limit, l.Used)
	return data + data/4
}

// percent returns the GOGC that keeps garbage within the budget.
func percent(l Load, h Heap, usual int) int {
	live := max(h.Live, l.OnHeap, 1)
	if l.Limit <= 0 || usual <= minPercent || l.Limit/8 > live*int64(usual)/100+l.OffHeap+live {
		return usual // The last case also keeps a vast limit from overflowing.
	}
	room := max(l.budget()-l.OffHeap-live, 2*minRelease)
	return int(min(max(room*100/live/percentStep*percentStep, minPercent), int64(usual)))
}

// urgency says whether to collect now, and give free pages back.
type urgency uint8

const (
	needless urgency = iota
	// worthwhile: much of the heap has been deleted, and nothing may allocate for a long time.
	worthwhile
	// pressing: the process is past its budget, as when strings outside the heap replace collections on it.
	pressing
)

// releaseUrgency takes the most that the keys have had on the heap since the last release.
func releaseUrgency(l Load, h Heap, peakOnHeap int64) urgency {
	deleted := peakOnHeap - l.OnHeap
	switch {
	case l.Limit > 0 && deleted+h.Free > max(minRelease, l.Limit/16) && l.OffHeap+h.Held() > l.budget():
		return pressing
	case deleted > max(minRelease, l.OnHeap/2):
		return worthwhile
	default:
		return needless
	}
}
