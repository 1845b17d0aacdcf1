package slot

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOf(t *testing.T) {
	for key, want := range map[string]Slot{"123456789": 12739, "foo": 12182, "{foo}x": 12182, "a{foo}{b}": 12182, "{}foo": 9500, "": 0} {
		if got := Of([]byte(key)); got != want {
			t.Errorf("%q is in slot %d, want %d", key, got, want)
		}
	}
	if Of([]byte("x{{a}}")) != Of([]byte("{a")) || Of([]byte("{}{a}")) == Of([]byte("a")) {
		t.Error("only the first { and the first } after it may count")
	}
}

func TestSetAgreesWithAList(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var set Set
		var has [Count]bool
		for range random.IntN(20) {
			first := Slot(random.IntN(Count))
			r := Range{first, min(first+Slot(random.IntN(1<<random.IntN(14))), Count-1)}
			set.AddRange(r)
			for s := r.First; s <= r.Last; s++ {
				has[s] = true
			}
			gone := Slot(random.IntN(Count))
			set.Remove(gone)
			has[gone] = false
		}
		var want []Slot
		for s := range Slot(Count) {
			if has[s] {
				want = append(want, s)
			}
		}
		ranges := set.Ranges()
		if !slices.Equal(slices.Collect(set.All()), want) || set.Len() != len(want) || *SetOf(ranges...) != set {
			t.Fatalf("seed %d: the set %v differs from its list", seed, &set)
		}
		for i, r := range ranges {
			if again, err := ParseRange(r.String()); again != r || err != nil || i > 0 && ranges[i-1].Last+1 >= r.First {
				t.Fatalf("seed %d: range %v of %v reads back as %v, %v, or touches the one before", seed, r, &set, again, err)
			}
		}
	}
}
