package tracking

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestReadersForgetClientsThatHaveGone(t *testing.T) {
	var r Readers
	key := []byte("k")
	for id := range int64(10_000) {
		gone := func(other int64) bool { return other != 3 && other != id }
		r.Add(key, id, gone)
		r.Add(key, id, gone)
	}
	items := r.Items()
	if got := r.Take(key); len(got) != items || items > 8 || !slices.Contains(got, 3) || got[len(got)-1] != 9999 || got[len(got)-2] == 9999 {
		t.Errorf("the readers are %v, counted as %d", got, items)
	}
	if r.Keys() != 0 || r.Items() != 0 {
		t.Errorf("%d keys and %d items are left", r.Keys(), r.Items())
	}
}

func TestOnlyAClientsOwnChangesAreSkipped(t *testing.T) {
	var p Prefixes
	p.Join("a", 1)
	p.Join("a", 2)
	p.Join("b", 3)
	p.Leave("b", 3)
	for key, authors := range map[string][]int64{"a1": {1, 1}, "a2": {2, 1}, "a3": {1, 2, 1}, "a": {Nobody}, "b": {1}, "": {1}} {
		for _, author := range authors {
			p.Changed([]byte(key), author)
		}
	}
	got := fmt.Sprint(maps.Collect(p.Drain(func(client int64) bool { return client == 1 })))
	if got != "map[1:[a a2 a3] 2:[a a1 a2 a3]]" || p.Owed() || p.Len() != 1 {
		t.Errorf("got %s, with %d prefixes", got, p.Len())
	}
}

func TestOverlapAgreesWithTryingEach(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		var held []string
		for range 20 {
			prefix := fmt.Sprintf("%06b", random.IntN(64))[:1+random.IntN(6)]
			want := slices.ContainsFunc(held, func(other string) bool { return strings.HasPrefix(other, prefix) || strings.HasPrefix(prefix, other) })
			if _, got := Overlap(held, prefix); got != want {
				t.Fatalf("%q in %q: got %v", prefix, held, got)
			}
			if !want {
				held = append(held, prefix)
			} else if round%2 == 0 && held[0] != "" {
				held = append(held, "")
			}
			slices.Sort(held)
		}
	}
}
