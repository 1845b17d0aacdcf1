package collector

import (
	"math"
	"testing"
)

const mb = 1 << 20

func TestPercent(t *testing.T) {
	for name, test := range map[string]struct {
		load        Load
		live        int64
		usual, want int
	}{
		"no limit":                     {Load{OnHeap: 900 * mb}, 900 * mb, 100, 100},
		"a vast limit":                 {Load{Limit: math.MaxInt64, OnHeap: mb}, mb, 100, 100},
		"far from the limit":           {Load{Limit: 400 * mb, Used: 100 * mb, OnHeap: 100 * mb}, 100 * mb, 100, 100},
		"at the limit":                 {Load{Limit: 400 * mb, Used: 400 * mb, OnHeap: 400 * mb}, 400 * mb, 100, 25},
		"grown since the last run":     {Load{Limit: 400 * mb, Used: 400 * mb, OnHeap: 400 * mb}, 10 * mb, 100, 25},
		"half of it outside the heap":  {Load{Limit: 400 * mb, Used: 400 * mb, OffHeap: 200 * mb, OnHeap: 200 * mb}, 200 * mb, 100, 50},
		"a replica with far more":      {Load{Limit: mb, Used: 800 * mb, OnHeap: 800 * mb}, 800 * mb, 100, 25},
		"a heap full of other things":  {Load{Limit: 100 * mb}, 900 * mb, 100, minPercent},
		"the operator set it lower":    {Load{Limit: 400 * mb, Used: 400 * mb, OnHeap: 400 * mb}, 400 * mb, 20, 20},
		"the operator switched it off": {Load{Limit: 400 * mb, Used: 400 * mb, OnHeap: 400 * mb}, 400 * mb, -1, -1},
	} {
		if got := percent(test.load, Heap{Live: test.live}, test.usual); got != test.want {
			t.Errorf("%s: GOGC is %d, want %d", name, got, test.want)
		}
	}
}

func TestReleaseUrgency(t *testing.T) {
	for name, test := range map[string]struct {
		load Load
		heap Heap
		peak int64
		want urgency
	}{
		"flushed":                {Load{}, Heap{Objects: 100 * mb}, 100 * mb, worthwhile},
		"a little was deleted":   {Load{OnHeap: 90 * mb}, Heap{Objects: 100 * mb}, 100 * mb, needless},
		"all of little":          {Load{}, Heap{Objects: mb}, mb, needless},
		"strings replace hashes": {Load{Limit: 100 * mb, Used: 100 * mb, OffHeap: 20 * mb, OnHeap: 80 * mb}, Heap{Objects: 120 * mb}, 100 * mb, pressing},
		"nothing to gain":        {Load{Limit: 100 * mb, Used: 100 * mb, OnHeap: 100 * mb}, Heap{Objects: 900 * mb}, 100 * mb, needless},
	} {
		if got := releaseUrgency(test.load, test.heap, test.peak); got != test.want {
			t.Errorf("%s: urgency %d, want %d", name, got, test.want)
		}
	}
}
