package set

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func members(s *Set) (list []string) {
	for member := range s.All() {
		list = append(list, string(member))
	}
	return list
}

func byValue(a, b string) int {
	x, _ := strconv.ParseInt(a, 10, 64)
	y, _ := strconv.ParseInt(b, 10, 64)
	return cmp.Compare(x, y)
}

func check(t *testing.T, s *Set, want []string) {
	t.Helper()
	listed, at := members(s), s.Index()
	for place, member := range listed {
		if got := at(place); string(got) != member {
			t.Fatalf("place %d holds %q, but All gives %q", place, got, member)
		}
	}
	var scanned []string
	for cursor := uint64(0); ; {
		if cursor = s.Scan(cursor, 7, func(member []byte) { scanned = append(scanned, string(member)) }); cursor == 0 {
			break
		}
	}
	if s.Encoding() == "hashtable" {
		want = slices.Sorted(slices.Values(want))
		slices.Sort(listed)
		slices.Sort(scanned)
	}
	if s.Len() != len(want) || !slices.Equal(listed, want) || !slices.Equal(scanned, want) {
		t.Fatalf("Len is %d, All gives %q and Scan %q; want %q", s.Len(), listed, scanned, want)
	}
}

func drawMember(random *rand.Rand, spread int, texts bool) string {
	edges := []int64{math.MinInt64, math.MinInt32, math.MinInt16, math.MaxInt16, math.MaxInt32, math.MaxInt64}
	others := []string{"", "a", "01", "-0", "+1", " 1", "9223372036854775808", strings.Repeat("x", 64)}
	switch roll := random.IntN(30); {
	case roll == 0:
		return strconv.FormatInt(edges[random.IntN(len(edges))]+random.Int64N(3)-1, 10)
	case roll == 1 && texts:
		return others[random.IntN(len(others))]
	default:
		return strconv.Itoa(random.IntN(spread) - spread/2)
	}
}

func TestSetMatchesModel(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			spread := []int{5, 100, 900}[seed%3]
			s := New()
			var model []string
			for _, addPercent := range []int{90, 5, 50} {
				clone, cloned := s.Clone().(*Set), slices.Clone(model)
				s = s.Relocated().(*Set)
				for range 3*spread + 50 {
					member := drawMember(random, spread, seed%2 == 0)
					place, arg := slices.Index(model, member), []byte(member)
					had, adds := place >= 0, random.IntN(100) < addPercent
					if s.Has(arg) != had || adds && s.Add(arg) == had || !adds && s.Remove(arg) != had {
						t.Fatalf("wrong answer for %q: had %t, adds %t", member, had, adds)
					}
					clear(arg)
					if adds && !had {
						model = append(model, member)
					} else if !adds && had {
						model = slices.Delete(model, place, place+1)
					}
					if s.Encoding() == "intset" {
						slices.SortFunc(model, byValue)
					}
				}
				check(t, s, model)
				check(t, clone, cloned)
			}
		})
	}
}

func TestThresholds(t *testing.T) {
	for _, test := range []struct {
		integers   int
		last, want string
	}{
		{511, "-1", "intset"}, {512, "-1", "hashtable"}, {127, "a", "listpack"}, {128, "a", "hashtable"},
		{1, strings.Repeat("x", 64), "listpack"}, {1, strings.Repeat("x", 65), "hashtable"},
	} {
		s := New()
		for n := range test.integers {
			s.Add([]byte(strconv.Itoa(n)))
		}
		for range 2 {
			s.Add([]byte(test.last))
		}
		if s.Encoding() != test.want || s.Len() != test.integers+1 {
			t.Errorf("%+v: got a %s of %d", test, s.Encoding(), s.Len())
		}
	}
}

func BenchmarkHas(b *testing.B) {
	for _, test := range []struct {
		prefix string
		size   int
	}{{"", 500}, {"member:", 100}, {"member:", 100_000}} {
		s, member := New(), []byte(test.prefix)
		for n := range test.size {
			s.Add([]byte(test.prefix + strconv.Itoa(n)))
		}
		b.Run(s.Encoding(), func(b *testing.B) {
			for n := 0; b.Loop(); n++ {
				member = strconv.AppendInt(member[:len(test.prefix)], int64(n%test.size), 10)
				s.Has(member)
			}
		})
	}
}
