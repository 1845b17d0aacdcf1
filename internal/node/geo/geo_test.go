package geo

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// find returns the scores that a search finds among sorted ones, and how many it read.
func find(a Area, all []float64) (found []float64, read int) {
	within := func(r Scores) []float64 {
		from, _ := slices.BinarySearch(all, r.From)
		to, _ := slices.BinarySearch(all, r.To)
		return all[from:to]
	}
	for r := range a.Ranges(func(r Scores) bool { return len(within(r)) > 4 }) {
		found, read = append(found, inside(a, within(r))...), read+len(within(r))
	}
	slices.Sort(found)
	return found, read
}

func inside(a Area, scores []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(scores), func(score float64) bool {
		_, isInside := a.Locate(PointOf(score))
		return !isInside
	})
}

func scatter(random *rand.Rand, around Point, degrees float64) Point {
	longitude := math.Remainder(around.Longitude+(2*random.Float64()-1)*degrees, 2*maxLongitude)
	return Point{longitude, around.Latitude + (2*random.Float64()-1)*degrees}.clamped()
}

func TestSearchMissesNothing(t *testing.T) {
	random, total := rand.New(rand.NewPCG(1, 1)), 0
	for range 1000 {
		spread := math.Pow(10, 2.5-7*random.Float64()*random.Float64())
		home := Point{[]float64{-180, 0, 77, 180}[random.IntN(4)], []float64{-maxLatitude, -70, 0, 40, 81, maxLatitude}[random.IntN(6)]}
		all := []float64{home.Score()}
		for range 100 {
			all = append(all, scatter(random, home, spread).Score())
		}
		slices.Sort(all)
		size := func() float64 { return random.Float64() * random.Float64() * radians(spread) * earthRadius }
		for _, shape := range []Shape{Circle(size()), Box(2*size(), 2*size()), Circle(math.Inf(1)), Circle(0)} {
			a := Area{shape, PointOf(all[random.IntN(len(all))])}
			found, _ := find(a, all)
			if want := inside(a, all); !slices.Equal(found, want) {
				t.Fatalf("%+v: found %d points, want %d", a, len(found), len(want))
			}
			total += len(found)
		}
	}
	if total == 0 {
		t.Error("no area had a point")
	}
}

func TestSearchReadsLittleBeyondItsArea(t *testing.T) {
	random, home := rand.New(rand.NewPCG(1, 1)), Point{10, 45}
	all := make([]float64, 50_000)
	for i := range all {
		all[i] = scatter(random, home, 2).Score()
	}
	slices.Sort(all)
	for _, shape := range []Shape{Circle(10_000), Circle(60_000), Box(300_000, 3000), Box(3000, 300_000)} {
		if found, read := find(Area{shape, home}, all); len(found) == 0 || read > 3*len(found) {
			t.Errorf("%+v: read %d points to find %d", shape, read, len(found))
		}
	}
}

func TestAnyScoreIsAValidPoint(t *testing.T) {
	for _, score := range []float64{math.Inf(-1), -1e300, -1, 0, 0.5, 1 << 52, 1 << 63, 1 << 64, math.Inf(1)} {
		if p := PointOf(score); !p.IsValid() || len(p.Geohash()) != 11 {
			t.Errorf("%g gave %v", score, p)
		}
	}
}
