package list

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func texts(elements iter.Seq[[]byte]) (all []string) {
	for element := range elements {
		all = append(all, string(element))
	}
	return all
}

func check(l *List, model []string) error {
	backward := texts(l.Backward())
	slices.Reverse(backward)
	if l.Len() != len(model) || !slices.Equal(texts(l.All()), model) || !slices.Equal(backward, model) {
		return fmt.Errorf("the list of %d differs from the model of %d", l.Len(), len(model))
	}
	if want := roomOf(l.chunks()); l.bufferBytes != want {
		return fmt.Errorf("the list counts %d bytes, want %d", l.bufferBytes, want)
	}
	for i, c := range l.chunks() {
		if c.count == 0 || c.count > 1 && c.size() > maxChunkBytes {
			return fmt.Errorf("chunk %d has %d elements in %d bytes", i, c.count, c.size())
		}
	}
	return nil
}

func randomElement(r *rand.Rand) string {
	length := r.IntN(4) * 20
	if r.IntN(30) == 0 {
		length = []int{127, 128, 2000, maxChunkBytes - 4, maxChunkBytes, 16384}[r.IntN(6)]
	}
	return strings.Repeat(string(rune('a'+r.IntN(3))), length)
}

func removeFromModel(model []string, value string, limit int) []string {
	return slices.DeleteFunc(model, func(other string) bool {
		if other != value {
			return false
		}
		limit--
		return limit >= 0
	})
}

// change makes one random change to a list and to its model.
func change(r *rand.Rand, l *List, model []string, growing bool) []string {
	value, n := randomElement(r), min(r.IntN(r.IntN(100)+1), len(model))
	operation := r.IntN(8)
	if growing && r.IntN(20) > 0 || len(model) == 0 {
		operation = r.IntN(3)
	}
	switch index := r.IntN(len(model) + 1); operation {
	case 0:
		l.PushFront([]byte(value))
		return slices.Insert(model, 0, value)
	case 1:
		l.PushBack([]byte(value))
		return append(model, value)
	case 2:
		l.Insert(index, []byte(value))
		return slices.Insert(model, index, value)
	case 3:
		l.Set(index%len(model), []byte(value))
		model[index%len(model)] = value
	case 4:
		l.DropFront(n)
		return model[n:]
	case 5:
		l.DropBack(n)
		return model[:len(model)-n]
	case 6:
		l.RemoveFirst([]byte(value), n)
		return removeFromModel(model, value, n)
	default:
		l.RemoveLast([]byte(value), n)
		slices.Reverse(model)
		model = removeFromModel(model, value, n)
		slices.Reverse(model)
	}
	return model
}

func TestListFollowsASlice(t *testing.T) {
	for seed := range uint64(20) {
		r, l, clone := rand.New(rand.NewPCG(seed, 0)), New(), New()
		var model, cloned []string
		for step := range 3000 {
			model = change(r, l, model, step%1000 < 850)
			if index := r.IntN(len(model) + 1); index < len(model) && string(l.At(index)) != model[index] {
				t.Fatalf("seed %d, step %d: wrong element at %d", seed, step, index)
			}
			if step%25 != 0 {
				continue
			}
			if err := check(l, model); err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
			if err := check(clone, cloned); err != nil {
				t.Fatalf("seed %d, step %d: the clone changed: %v", seed, step, err)
			}
			if from := r.IntN(len(model) + 1); !slices.Equal(texts(l.From(from)), model[from:]) {
				t.Fatalf("seed %d, step %d: wrong elements from %d", seed, step, from)
			}
			clone, cloned = l.Clone().(*List), slices.Clone(model)
			if r.IntN(4) == 0 {
				l, clone = clone, l
			}
		}
	}
}

func TestCheckSeesADifference(t *testing.T) {
	if check(filled(1), []string{"other"}) == nil {
		t.Error("a wrong element passed")
	}
}

func filled(length int) *List {
	l := New()
	for i := range length {
		l.PushBack(fmt.Appendf(nil, "job:%08d", i))
	}
	return l
}

func TestQueueAllocatesLessThanOncePerChunk(t *testing.T) {
	const pushes = 10_000
	value := []byte("job:00000000")
	for _, length := range []int{1, maxChunkBytes / packedSize(value), 100_000} {
		l := filled(length)
		allocations := testing.AllocsPerRun(3, func() {
			for range pushes {
				l.PushFront(value)
				l.DropBack(1)
			}
		})
		if chunks := pushes * packedSize(value) / maxChunkBytes; int(allocations) >= chunks {
			t.Errorf("at length %d, %v allocations for %d chunks", length, allocations, chunks)
		}
	}
}

func TestEditsLeaveNoTinyChunks(t *testing.T) {
	r, l, filler := rand.New(rand.NewPCG(1, 0)), filled(2000), bytes.Repeat([]byte("x"), 1000)
	for range 2000 {
		l.Insert(r.IntN(l.Len()), filler)
	}
	if removed := l.RemoveFirst(filler, l.Len()); removed != 2000 {
		t.Fatalf("removed %d", removed)
	}
	if got, packed := len(l.chunks()), len(filled(2000).chunks()); got > 2*packed || cap(l.slots) > 10*packed {
		t.Errorf("%d chunks in %d slots hold what fits in %d", got, cap(l.slots), packed)
	}
}

func BenchmarkList(b *testing.B) {
	value := []byte("job:00000000")
	for _, length := range []int{100, 1_000_000} {
		run := func(name string, operation func(l *List)) {
			b.Run(fmt.Sprintf("%s/%d", name, length), func(b *testing.B) {
				l := filled(length)
				b.ReportAllocs()
				for b.Loop() {
					operation(l)
				}
			})
		}
		run("queue", func(l *List) { l.PushFront(value); l.DropBack(1) })
		run("stack", func(l *List) { l.PushBack(value); l.DropBack(1) })
		run("index", func(l *List) { l.At(rand.IntN(length)) })
		run("insert", func(l *List) { l.Insert(rand.IntN(length), value); l.DropFront(1) })
		run("clone", func(l *List) { l.Clone() })
	}
}
