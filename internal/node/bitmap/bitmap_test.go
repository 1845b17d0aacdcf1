package bitmap

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestCountAndFindAgreeWithReadingEachBit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		data := bytes.Repeat([]byte{0xff * byte(random.IntN(2))}, 1+random.IntN(40))
		for range random.IntN(3) {
			data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		}
		a, b := random.Int64N(int64(len(data))*8), random.Int64N(int64(len(data))*8)
		r := Range{min(a, b), max(a, b)}
		ones, first := int64(0), [2]int64{-1, -1}
		for place := r.Last; place >= r.First; place-- {
			bit := Field{Offset: place, Width: 1}.Get(data)
			ones, first[bit] = ones+bit, place
		}
		if got := Count(data, r); got != ones {
			t.Fatalf("%x has %d ones in %v, want %d", data, got, r, ones)
		}
		for bit, want := range first {
			if got, found := Find(data, r, bit == 1); found != (want >= 0) || found && got != want {
				t.Fatalf("%x has its first %d in %v at %d (%t), want %d", data, bit, r, got, found, want)
			}
		}
	}
}

func TestSumAgreesWithExactArithmetic(t *testing.T) {
	for width := 1; width <= 64; width++ {
		for _, f := range []Field{{3, width, true}, {5, min(width, 63), false}} {
			lowest, highest := f.limits()
			for _, n := range []int64{lowest, 0, highest} {
				for _, step := range []int64{math.MinInt64, lowest, -1, 0, 1, highest, math.MaxInt64} {
					checkSum(t, f, n, step)
				}
			}
		}
	}
}

func checkSum(t *testing.T, f Field, n, step int64) {
	t.Helper()
	lowest, highest := f.limits()
	exact := new(big.Int).Add(big.NewInt(n), big.NewInt(step))
	wrapped := new(big.Int).Sub(exact, big.NewInt(lowest))
	wrapped.Mod(wrapped, new(big.Int).Lsh(big.NewInt(1), uint(f.Width))).Add(wrapped, big.NewInt(lowest))
	fits, saturated := exact.Cmp(wrapped) == 0, exact.Int64()
	if !fits && exact.Sign() > 0 {
		saturated = highest
	} else if !fits {
		saturated = lowest
	}
	for overflow, want := range map[Overflow]int64{Wrap: wrapped.Int64(), Saturate: saturated, Fail: wrapped.Int64()} {
		sum, ok := f.Sum(n, step, overflow)
		data := make([]byte, f.End())
		if f.Set(data, sum); ok != (fits || overflow != Fail) || sum != want || f.Get(data) != want {
			t.Fatalf("%+v: %d + %d under %d gave %d (%t), want %d", f, n, step, overflow, sum, ok, want)
		}
	}
}
