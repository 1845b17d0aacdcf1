package chaos

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	checkLimit = time.Minute
	// shownAround is how many operations a report shows on each side of the first that cannot be placed.
	shownAround = 12
)

type keyState struct {
	value int64
	// guessed counts the increments or deletions of unknown outcome that are taken to have run.
	guessed int
}

// step is an operation as the checker sees it.
type step struct {
	operation
	// rank orders a key's increments or deletions of unknown outcome. They are all alike,
	// so trying them oldest first loses nothing, and spares trying every subset.
	rank int
}

func (s step) apply(state keyState) (bool, keyState) {
	switch {
	case s.verb == get:
		return s.value == state.value, state
	case s.verb == set:
		return true, keyState{s.value, state.guessed}
	case s.verb == del && s.unknown():
		return s.rank == state.guessed, keyState{0, state.guessed + 1}
	case s.verb == del:
		return true, keyState{0, state.guessed}
	case s.unknown():
		return s.rank == state.guessed, keyState{state.value + 1, state.guessed + 1}
	default:
		return s.value == state.value+1, keyState{s.value, state.guessed}
	}
}

func keyModel() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return keyState{} },
		Step: func(state, input, _ any) (bool, any) { return input.(step).apply(state.(keyState)) },
	}
}

// prepare leaves out each SET of unknown outcome that nobody read, since it can always be placed last.
func prepare(operations []operation) (prepared []porcupine.Operation) {
	slices.SortStableFunc(operations, func(a, b operation) int { return cmp.Compare(a.start, b.start) })
	rank := 0
	for _, o := range operations {
		reads := func(other operation) bool { return other.verb == get && other.value == o.value }
		if o.unknown() && o.verb == set && !slices.ContainsFunc(operations, reads) {
			continue
		}
		prepared = append(prepared, porcupine.Operation{Input: step{o, rank}, Call: int64(o.start), Return: int64(o.end)})
		if o.unknown() && o.verb != set {
			rank++
		}
	}
	return prepared
}

// violations describes each key whose history is not linearizable. A check that cannot finish fails the test.
func (h *history) violations(t testing.TB) (found []string) {
	t.Helper()
	for _, text := range h.garbled {
		t.Error(text)
	}
	for _, key := range h.keys() {
		prepared := prepare(h.byKey[key])
		switch porcupine.CheckOperationsTimeout(keyModel(), prepared, checkLimit) {
		case porcupine.Ok:
		case porcupine.Illegal:
			found = append(found, key+" is not linearizable:\n"+h.explain(prepared))
		case porcupine.Unknown:
			t.Fatalf("the %d operations on %s could not be checked in %v", len(prepared), key, checkLimit)
		}
	}
	return found
}

// explain lists the operations around the end of the longest order that the checker found.
func (h *history) explain(prepared []porcupine.Operation) string {
	_, info := porcupine.CheckOperationsVerbose(keyModel(), prepared, checkLimit)
	var longest []int
	for _, order := range info.PartialLinearizations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	stuck := -1
	for i, o := range prepared {
		if !slices.Contains(longest, i) && (stuck < 0 || o.Return < prepared[stuck].Return) {
			stuck = i
		}
	}
	var text strings.Builder
	for i := max(0, stuck-shownAround); i < min(len(prepared), stuck+shownAround); i++ {
		o := prepared[i].Input.(step)
		fmt.Fprintf(&text, "  %s to %-15s %-10s %-4s %d", h.clock(o.start), h.clock(o.end), o.client, o.verb, o.value)
		if i == stuck {
			text.WriteString("  <- cannot be placed")
		}
		text.WriteByte('\n')
	}
	return text.String()
}

func TestChecker(t *testing.T) {
	at := func(start, end time.Duration, v verb, value int64) operation {
		return operation{verb: v, key: "k", value: value, start: start, end: end}
	}
	manyUnknown := slices.Repeat([]operation{at(1, never, incr, 0)}, 60)
	for name, test := range map[string]struct {
		operations []operation
		legal      bool
	}{
		"a read during a write":            {[]operation{at(1, 9, set, 1), at(2, 3, get, 0), at(4, 5, get, 1)}, true},
		"a stale read":                     {[]operation{at(1, 2, set, 1), at(3, 4, set, 2), at(5, 6, get, 1)}, false},
		"a value that nobody wrote":        {[]operation{at(1, 2, get, 7)}, false},
		"an unknown write that is late":    {[]operation{at(1, never, set, 1), at(2, 3, set, 2), at(4, 5, get, 1)}, true},
		"an unknown write that is lost":    {[]operation{at(1, never, set, 1), at(2, 3, get, 0)}, true},
		"a read that is rolled back":       {[]operation{at(1, never, set, 1), at(2, 3, get, 1), at(4, 5, get, 0)}, false},
		"a deleted key that returns":       {[]operation{at(1, 2, set, 1), at(3, 4, del, 0), at(5, 6, get, 1)}, false},
		"an unknown deletion that is late": {[]operation{at(1, never, del, 0), at(2, 3, set, 1), at(4, 5, get, 0)}, true},
		"a deletion that ran twice":        {[]operation{at(1, never, del, 0), at(2, 3, set, 1), at(4, 5, get, 0), at(6, 7, set, 2), at(8, 9, get, 0)}, false},
		"a lost increment":                 {[]operation{at(1, 2, incr, 1), at(3, 4, incr, 2), at(5, 6, get, 1)}, false},
		"an increment that ran early":      {[]operation{at(1, 2, get, 1), at(3, never, incr, 0)}, false},
		"some unknown increments ran":      {slices.Concat(manyUnknown, []operation{at(2, 3, incr, 31), at(4, 5, get, 40)}), true},
		"more ran than were sent":          {slices.Concat(manyUnknown, []operation{at(2, 3, get, 61)}), false},
	} {
		h := newHistory()
		h.byKey["k"] = test.operations
		if found := h.violations(t); (len(found) == 0) != test.legal {
			t.Errorf("%s: legal is %t, and the checker found %q", name, test.legal, found)
		}
	}
}
