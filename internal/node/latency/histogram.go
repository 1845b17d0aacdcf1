package latency

import (
	"iter"
	"math"
	"math/bits"
	"time"
)

const (
	// Each doubling of the duration is cut into steps, so a bucket's width is at most 1/32 of its values.
	stepBits = 5
	steps    = 1 << stepBits
	// longest is about 18 minutes. Anything longer counts as that.
	longestBits               = 40
	longest     time.Duration = 1<<longestBits - 1
	// firstPowerBits makes the first range of Powers end at about a microsecond.
	firstPowerBits = 10
)

// Histogram counts durations. Its zero value is empty.
type Histogram struct {
	buckets [(longestBits - stepBits + 1) * steps]int64
}

// Add counts one duration.
func (h *Histogram) Add(d time.Duration) { h.buckets[bucketOf(min(max(d, 0), longest))]++ }

func bucketOf(d time.Duration) int {
	shift := max(bits.Len64(uint64(d))-stepBits-1, 0)
	return shift*steps + int(d>>shift)
}

func highestIn(bucket int) time.Duration {
	shift := max(bucket/steps-1, 0)
	return time.Duration(bucket-shift*steps+1)<<shift - 1
}

// Count returns how many durations were added.
func (h *Histogram) Count() int64 { return sum(h.buckets[:]) }

func sum(counts []int64) (total int64) {
	for _, count := range counts {
		total += count
	}
	return total
}

// Percentile returns a duration that this percentage of those added do not exceed, or 0 if there are none.
func (h *Histogram) Percentile(percent float64) time.Duration {
	left := max(int64(math.Round(percent/100*float64(h.Count()))), 1)
	for bucket, count := range h.buckets[:] {
		if left -= count; left <= 0 {
			return highestIn(bucket)
		}
	}
	return 0
}

// Powers yields powers of two from 1024 ns up, each with the count of all the
// durations below it. It leaves out those that add nothing to the count.
func (h *Histogram) Powers() iter.Seq2[time.Duration, int64] {
	return func(yield func(time.Duration, int64) bool) {
		total, from := int64(0), 0
		for bound := time.Duration(1 << firstPowerBits); from < len(h.buckets); bound *= 2 {
			to := bucketOf(bound)
			added := sum(h.buckets[from:to])
			if total, from = total+added, to; added > 0 && !yield(bound, total) {
				return
			}
		}
	}
}
