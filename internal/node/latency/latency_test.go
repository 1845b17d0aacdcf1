package latency

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestHistogramAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var h Histogram
	all := make([]time.Duration, 1000)
	for i := range all {
		all[i] = time.Duration(random.Int64N(2 << random.IntN(longestBits)))
		h.Add(all[i])
	}
	slices.Sort(all)
	for rank, want := range all {
		if got := h.Percentile(float64(rank+1) / 10); got < want || got > want+want/steps {
			t.Errorf("rank %d is %v, want %v", rank, got, want)
		}
	}
	var last int64
	for bound, below := range h.Powers() {
		if want, _ := slices.BinarySearch(all, bound); below != int64(want) || below == last {
			t.Errorf("%d are below %v, want %d and more than %d", below, bound, want, last)
		}
		last = below
	}
	if last != 1000 || h.Count() != 1000 {
		t.Errorf("the ranges end at %d of %d", last, h.Count())
	}
}

func TestHistogramTakesAnyDuration(t *testing.T) {
	var h Histogram
	h.Add(-1)
	h.Add(math.MaxInt64)
	if got := maps.Collect(h.Powers()); !maps.Equal(got, map[time.Duration]int64{1024: 1, longest + 1: 2}) || h.Percentile(0) != 0 || h.Percentile(100) != longest {
		t.Errorf("the ranges are %v, from %v to %v", got, h.Percentile(0), h.Percentile(100))
	}
}

func TestHistoryKeepsTheWorstOfEachRecentSecond(t *testing.T) {
	var h History
	h.Add(time.Unix(0, 0), time.Second)
	for second := range int64(maxSpikes) {
		for _, took := range []int{2, 7, 3} {
			h.Add(time.Unix(second+1, 0), time.Duration(took)*time.Millisecond)
		}
	}
	if len(h.Spikes) != maxSpikes || h.Spikes[0] != (Spike{1, 7}) || h.Mean() != 7 || h.Worst != 1000 {
		t.Errorf("the history is %v", h)
	}
}

func TestGraph(t *testing.T) {
	h := History{Spikes: []Spike{{0, 10}, {7000, 40}, {7195, 20}}, Worst: 50}
	const want = "e - high 40 ms, low 10 ms (all time high 50 ms)\n" +
		"--------------------------------------------------------------------------------\n" +
		" # \n # \n ##\n###\n   \n235\nhms\n"
	if got := h.Graph("e", time.Unix(7200, 0)); got != want {
		t.Errorf("got\n%s", got)
	}
}
