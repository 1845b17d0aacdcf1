package slot

import (
	"fmt"
	"iter"
	"math/bits"
	"strings"
)

// Range is the slots from First to Last, both included.
type Range struct{ First, Last Slot }

// ParseRange reads "FIRST-LAST", or a single slot.
func ParseRange(text string) (r Range, err error) {
	first, last, isPair := strings.Cut(text, "-")
	if !isPair {
		last = first
	}
	if r.First, err = Parse(first); err != nil {
		return r, err
	}
	if r.Last, err = Parse(last); err == nil && r.Last < r.First {
		err = fmt.Errorf("the slots %s run backwards", text)
	}
	return r, err
}

func (r Range) String() string {
	if r.First == r.Last {
		return r.First.String()
	}
	return r.First.String() + "-" + r.Last.String()
}

// Len returns the number of slots.
func (r Range) Len() int { return int(r.Last-r.First) + 1 }

// Set is a set of slots. Slot s is bit s%64 of word s/64.
type Set [Count / 64]uint64

// Has reports whether the set holds a slot.
func (set *Set) Has(s Slot) bool { return set[s/64]&(1<<(s%64)) != 0 }

// Add puts a slot in the set.
func (set *Set) Add(s Slot) { set[s/64] |= 1 << (s % 64) }

// Remove takes a slot out of the set.
func (set *Set) Remove(s Slot) { set[s/64] &^= 1 << (s % 64) }

// AddRange puts a range in the set.
func (set *Set) AddRange(r Range) {
	for s := r.First; s <= r.Last; {
		if s%64 == 0 && r.Last-s >= 63 {
			set[s/64] = ^uint64(0)
			s += 64
		} else {
			set.Add(s)
			s++
		}
	}
}

// Len returns the number of slots.
func (set *Set) Len() (n int) {
	for _, word := range set {
		n += bits.OnesCount64(word)
	}
	return n
}

// All yields the slots in order.
func (set *Set) All() iter.Seq[Slot] { return set.Without(&Set{}) }

// Without yields, in order, the slots that other lacks. The slot that was just yielded may be changed in either.
func (set *Set) Without(other *Set) iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for i := range set {
			for word := set[i] &^ other[i]; word != 0; word &= word - 1 {
				if !yield(Slot(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Ranges returns the set as the fewest ranges, in order.
func (set *Set) Ranges() (ranges []Range) {
	for i, word := range set {
		for word != 0 {
			start := bits.TrailingZeros64(word)
			end := start + bits.TrailingZeros64(^(word >> start))
			word = word >> end << end
			r := Range{Slot(i*64 + start), Slot(i*64 + end - 1)}
			if last := len(ranges) - 1; last >= 0 && ranges[last].Last+1 == r.First {
				ranges[last].Last = r.Last
			} else {
				ranges = append(ranges, r)
			}
		}
	}
	return ranges
}

// SetOf returns the slots of some ranges.
func SetOf(ranges ...Range) *Set {
	var set Set
	for _, r := range ranges {
		set.AddRange(r)
	}
	return &set
}

// String returns the ranges, with spaces between.
func (set *Set) String() string {
	var words []string
	for _, r := range set.Ranges() {
		words = append(words, r.String())
	}
	return strings.Join(words, " ")
}
