package hll

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func filled(t testing.TB, elements, maxSparse int) Sketch {
	t.Helper()
	s := New()
	for i := range elements {
		var err error
		if s, _, err = s.Add([]byte(strconv.Itoa(i)), maxSparse); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestBothFormsGiveOneCloseEstimate(t *testing.T) {
	for _, elements := range []int{0, 1, 100, 1000, 50_000} {
		var sparse, dense Registers
		if sparse.Include(filled(t, elements, 3000)) != nil || dense.Include(filled(t, elements, 0)) != nil || sparse != dense {
			t.Fatalf("the forms differ for %d elements", elements)
		}
		if got := dense.Estimate(); math.Abs(float64(got)-float64(elements)) > 0.03*float64(elements) {
			t.Errorf("estimated %d for %d elements", got, elements)
		}
	}
}

func TestHighValueMakesASketchDense(t *testing.T) {
	for _, index := range []int{0, 1, 2, 3, registerCount - 1} {
		var got, want Registers
		want[index] = maxRunValue + 1
		s, err := New().Absorb(&want, math.MaxInt)
		if err != nil || !s.IsDense() || got.Include(s) != nil || got != want || string(s[:len(magic)]) != magic {
			t.Errorf("register %d was not stored: %v", index, err)
		}
	}
}

// checkAnyString fails on a panic, or if adding an element spoils or mends a sketch.
func checkAnyString(t *testing.T, value, element []byte) {
	t.Helper()
	s, err := Parse(slices.Clip(slices.Clone(value)))
	if err != nil {
		return
	}
	var want, got Registers
	isSound := want.Include(s) == nil
	if estimate := want.Estimate(); estimate < 0 {
		t.Fatalf("%q has the estimate %d", value, estimate)
	}
	if !s.IsDense() {
		if _, err := s.Runs(); isSound != (err == nil) {
			t.Fatalf("spelling out %q (sound: %t) gave %v", value, isSound, err)
		}
	}
	index, rank := observe(element)
	want[index] = max(want[index], rank)
	if s, _, err = s.Add(element, 100); err == nil {
		err = got.Include(s)
	}
	if isSound != (err == nil) || isSound && got != want {
		t.Fatalf("adding %q to %q (sound: %t) gave %v or the wrong registers", element, value, isSound, err)
	}
}

func TestDamagedSketches(t *testing.T) {
	random, samples := rand.New(rand.NewPCG(1, 1)), []Sketch{filled(t, 3, 3000), filled(t, 30, 3000), filled(t, 300, 3000), filled(t, 9, 0)}
	for i := range 100 {
		s := slices.Clone(samples[i%len(samples)])
		if s[random.IntN(len(s))] ^= 1 << random.IntN(8); i%3 == 0 {
			s = s[:random.IntN(len(s))]
		}
		checkAnyString(t, s, []byte{byte(i)})
	}
}

func FuzzSketch(f *testing.F) {
	for _, s := range []Sketch{New(), filled(f, 20, 3000), filled(f, 20, 0), New()[:headerSize+1], append(New(), 0xff)} {
		f.Add([]byte(s), []byte("element"))
	}
	f.Fuzz(checkAnyString)
}
