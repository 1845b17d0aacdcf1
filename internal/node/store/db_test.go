package store

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"
)

// numbered writes a 16-byte key over a buffer.
func numbered(buffer *[16]byte, i int) []byte {
	binary.BigEndian.PutUint64(buffer[8:], uint64(i))
	return buffer[:]
}

func numberOf(e Entry) int { return int(binary.BigEndian.Uint64(e.Key()[8:])) }

func fill(d *DB, keys, valueLen int) {
	var key [16]byte
	value := make([]byte, valueLen)
	for i := range keys {
		d.SetString(numbered(&key, i), value, NoExpiry)
	}
}

func TestScanSurvivesGrowthAndDeletion(t *testing.T) {
	const stable, burst = 500, 3000
	for _, words := range []int{8, segmentWords} {
		d := newKeyspace(t, 1, words).DB(0)
		fill(d, stable, 1)
		var key [16]byte
		seen := map[int]int{}
		for cursor, call := uint64(0), 0; cursor != 0 || call == 0; call++ {
			visited := 0
			cursor = d.Scan(cursor, 10, func(e Entry) { seen[numberOf(e)]++; visited++ })
			if visited > 50 {
				t.Fatalf("visited %d entries for a count of 10", visited)
			}
			for i := stable; i < stable+burst; i++ {
				if call%2 == 0 {
					d.SetString(numbered(&key, i), nil, NoExpiry)
				} else {
					d.Delete(numbered(&key, i))
				}
			}
		}
		for i := range stable {
			if seen[i] != 1 {
				t.Fatalf("key %d was visited %d times", i, seen[i])
			}
		}
	}
}

func TestScanTakesAnyCursorAndCount(t *testing.T) {
	d := newKeyspace(t, 1, segmentWords).DB(0)
	fill(d, 2000, 1)
	visited := 0
	count := func(Entry) { visited++ }
	if next := d.Scan(math.MaxUint64, 10, count); next != 0 || visited != 0 {
		t.Errorf("a cursor past the end visited %d and returned %d", visited, next)
	}
	if next := d.Scan(0, math.MaxInt, count); next != 0 || visited != 2000 {
		t.Errorf("the largest count visited %d and returned %d", visited, next)
	}
}

func TestKeysThatShareATagStayApart(t *testing.T) {
	d := newKeyspace(t, 1, segmentWords).DB(0)
	d.SetString(nil, nil, NoExpiry)
	var a, b [16]byte
	for i, first := 0, map[tag]int{}; ; i++ {
		shared := d.table.tagOf(numbered(&a, i))
		if j, ok := first[shared]; ok {
			numbered(&b, j)
			break
		}
		first[shared] = i
	}
	if !d.SetString(a[:], []byte("a"), NoExpiry) || !d.SetString(b[:], []byte("b"), NoExpiry) || !d.Delete(a[:]) {
		t.Fatal("one key was taken for the other")
	}
	if e, found := d.Find(b[:]); !found || string(e.Bytes()) != "b" {
		t.Error("the other key is lost")
	}
}

func TestIndexShrinksAndRandomReachesEveryKey(t *testing.T) {
	const left = 20
	d := newKeyspace(t, 1, segmentWords).DB(0)
	fill(d, 50_000, 1)
	var key [16]byte
	for i := left; i < 50_000; i++ {
		d.Delete(numbered(&key, i))
	}
	seen := map[int]bool{}
	for range 2000 {
		e, _ := d.Random()
		seen[numberOf(e)] = true
	}
	if routes := len(d.table.index.directory); routes != 1 || len(seen) != left {
		t.Errorf("%d routes, want 1; Random reached %d keys of %d", routes, len(seen), left)
	}
}

func TestIdleTime(t *testing.T) {
	k := newKeyspace(t, 1, segmentWords)
	d, key := k.DB(0), []byte("k")
	expect := func(after string, want int64) Entry {
		t.Helper()
		e, _ := d.Find(key)
		if e.Idle() != want {
			t.Errorf("idle for %d s after %s, want %d", e.Idle(), after, want)
		}
		return e
	}
	const start = 1_800_000_000_000
	d.SetString([]byte("old"), nil, NoExpiry)
	k.SetClock(start)
	k.SetClock(start + 5000)
	d.SetExpiry([]byte("old"), start)
	d.Move([]byte("old"), d, key)
	expect("loading, an expiry and a move", 5).Touch()
	expect("Touch", 0).SetIdle(math.MaxInt64)
	expect("SetIdle", maxIdle)
	d.EditString(key, 0)
	expect("an edit", 0)
	k.SetClock(start)
	expect("the clock went back", 0)
}

func TestHugeKeyAndValue(t *testing.T) {
	d := newKeyspace(t, 1, segmentWords).DB(0)
	key := bytes.Repeat([]byte("k"), 20<<20)
	d.SetString(key, []byte("v"), 5)
	d.EditString(key, 512<<20)[512<<20-1] = 'z'
	e, _ := d.Find(key)
	if v := e.Bytes(); len(v) != 512<<20 || v[0] != 'v' || v[len(v)-1] != 'z' || e.ExpiresAt() != 5 {
		t.Error("the value or its expiry is wrong")
	}
}

func TestAppendingIsAmortised(t *testing.T) {
	const length = 1 << 19
	d, key := newKeyspace(t, 1, segmentWords).DB(0), []byte("k")
	d.SetString(key, nil, NoExpiry)
	var start *byte
	copied := 0
	for n := 1; n <= length; n++ {
		if value := d.EditString(key, n); &value[0] != start {
			start, copied = &value[0], copied+n
		}
	}
	if copied > 8*length {
		t.Errorf("copied %d bytes to grow to %d", copied, length)
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	d := newKeyspace(t, 1, segmentWords).DB(0)
	fill(d, 1000, 64)
	key, value, batch := []byte("k"), make([]byte, 200), [][]byte{{1}, {2}}
	allocations := testing.AllocsPerRun(100, func() {
		d.Prefetch(batch)
		d.SetString(key, value[:64], NoExpiry)
		d.SetString(key, value, 5)
		d.Find(key)
		d.Delete(key)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
