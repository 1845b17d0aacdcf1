package dict

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"
)

func key(n int) []byte { return strconv.AppendInt([]byte("key:"), int64(n), 10) }

func filled(size int) *Map[int] {
	m := New[int]()
	for n := range size {
		m.Put(key(n), n)
	}
	return m
}

func TestMapMatchesModel(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys := []int{3, 40, 3000}[seed%3]
		m, model := New[int](), map[string]int{}
		for _, putPercent := range []int{90, 50, 0, 70, 10} {
			clone, cloned := m.Clone(), maps.Clone(model)
			for step := range 4*keys + 100 {
				k := key(random.IntN(keys))
				want, had := model[string(k)]
				if got, found := m.Get(k); got != want || found != had {
					t.Fatalf("seed %d: Get(%s) = %d, %t; want %d, %t", seed, k, got, found, want, had)
				}
				if random.IntN(100) < putPercent {
					model[string(k)] = step
					if stored, added := m.Put(k, step); stored != string(k) || added == had {
						t.Fatalf("seed %d: Put(%s) = %s, %t", seed, k, stored, added)
					}
				} else {
					delete(model, string(k))
					if got, found := m.Delete(k); got != want || found != had {
						t.Fatalf("seed %d: Delete(%s) = %d, %t; want %d, %t", seed, k, got, found, want, had)
					}
				}
				clear(k)
			}
			if m.Len() != len(model) || !maps.Equal(maps.Collect(m.All()), model) {
				t.Fatalf("seed %d: the entries differ from the model", seed)
			}
			if !maps.Equal(maps.Collect(clone.All()), cloned) {
				t.Fatalf("seed %d: a clone changed with its source", seed)
			}
		}
	}
}

func TestScanVisitsLastingKeysOnceWhileTheSizeSwings(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		lasting := 1 + random.IntN(200)
		m, visits := filled(lasting), map[int]int{}
		for cursor := uint64(0); ; {
			size := lasting + random.IntN(1<<random.IntN(12))
			for m.Len() < size {
				m.Put(key(m.Len()), m.Len())
			}
			for m.Len() > size {
				m.Delete(key(m.Len() - 1))
			}
			if random.IntN(10) == 0 {
				m = m.Clone()
			}
			if cursor = m.Scan(cursor, 1+random.IntN(20), func(_ string, n int) { visits[n]++ }); cursor == 0 {
				break
			}
		}
		for n := range lasting {
			if visits[n] != 1 {
				t.Fatalf("seed %d: key %d was visited %d times", seed, n, visits[n])
			}
		}
	}
}

func TestScanKeepsNearItsCountFromAnyCursor(t *testing.T) {
	m := filled(5000)
	for _, cursor := range []uint64{0, 1, 4999, 1 << 31, 1 << 40, 1<<64 - 1} {
		visited := 0
		next := m.Scan(cursor, 10, func(string, int) { visited++ })
		if visited > 40 || visited < 10 && next != 0 {
			t.Errorf("cursor %d: visited %d entries, want about 10", cursor, visited)
		}
	}
}

func TestRandomIsFairAfterDeletions(t *testing.T) {
	const kept, drawsEach = 50, 2000
	m := filled(5000)
	for n := kept; n < 5000; n++ {
		m.Delete(key(n))
	}
	var draws [kept]int
	for range kept * drawsEach {
		_, n := m.Random()
		draws[n]++
	}
	for n, got := range draws {
		if got < drawsEach*8/10 || got > drawsEach*12/10 { // Nine standard deviations.
			t.Errorf("key %d was drawn %d times, want about %d", n, got, drawsEach)
		}
	}
}

func TestDeletionGivesSlotsBack(t *testing.T) {
	m := filled(20000)
	for n := range 20000 {
		m.Delete(key(n))
		if slots := len(m.chunks) * len(m.chunks[0]); slots > 4*m.Len()+minSlots {
			t.Fatalf("%d entries hold %d slots", m.Len(), slots)
		}
	}
}

// The race detector finds a read that writes.
func TestReadersRunTogether(t *testing.T) {
	m := filled(1500)
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			m.Random()
			m.Clone()
			m.Scan(0, m.Len(), func(k string, want int) {
				if got, _ := m.Get(View(k)); got != want {
					t.Errorf("Get(%s) = %d, want %d", k, got, want)
				}
			})
		})
	}
	readers.Wait()
}

func BenchmarkGet(b *testing.B) {
	for _, size := range []int{1000, 1_000_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			m, k := filled(size), key(0)
			for b.Loop() {
				k = strconv.AppendInt(k[:4], rand.Int64N(int64(size)), 10)
				m.Get(k)
			}
		})
	}
}

// BenchmarkGrow reports the slowest insertion too, which includes the scheduler's and the collector's delays.
func BenchmarkGrow(b *testing.B) {
	const size = 4_000_000
	var slowest time.Duration
	var m *Map[struct{}]
	for b.Loop() {
		m = New[struct{}]()
		k := key(0)
		for n := range int64(size) {
			k = strconv.AppendInt(k[:4], n, 10)
			start := time.Now()
			m.Put(k, struct{}{})
			slowest = max(slowest, time.Since(start))
		}
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/float64(m.Len()), "B/entry")
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*size), "ns/put")
	b.ReportMetric(float64(slowest.Microseconds()), "slowest-µs")
}

func TestPrefetchChangesNothingAndDeleteAtTakesItsEntry(t *testing.T) {
	const size = 2*cachedEntries + 100 // Past a power of two, where the next splits start again.
	m, keys := New[int](), make([][]byte, prefetchGroup+1)
	for n := range size {
		m.Put(key(n), n)
		keys[n%len(keys)] = key(n + n%7 - 3)
		m.Prefetch(keys)
		m.PrefetchDeletes(keys)
	}
	for left := size; left > 0; left-- {
		want, _ := m.At(7919 % left)
		got := m.DeleteAt(7919 % left)
		if _, found := m.Get([]byte(got)); got != want || found || m.Len() != left-1 {
			t.Fatalf("deleting %q took %q and left %d entries of %d", want, got, m.Len(), left)
		}
	}
	if m.keyBytes != 0 {
		t.Fatalf("%d bytes of keys are still counted", m.keyBytes)
	}
}
