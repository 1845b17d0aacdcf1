package store

import (
	"maps"
	"runtime"
	"sync"
	"testing"
)

func TestRecordsAreReadOutsideTheLock(t *testing.T) {
	w := newWorld(t, 7, 1000, 16)
	var lock sync.Mutex
	var readers sync.WaitGroup
	defer readers.Wait()
	read := func(r *reader) {
		for !r.finished {
			lock.Lock()
			records, more := r.snapshot.Next()
			lock.Unlock()
			runtime.Gosched()
			r.held, r.finished = records, !more
			if err := r.checkHeld(); err != nil {
				t.Error(err)
			}
		}
		lock.Lock()
		defer lock.Unlock()
		if !r.snapshot.Close() {
			t.Error("a finished snapshot did not close at once")
		}
	}
	for step := range 40_000 {
		func() {
			lock.Lock()
			defer lock.Unlock()
			w.change(false)
			if w.oneIn(3000) {
				w.flushOrSwap()
			}
			if step%200 != 0 {
				return
			}
			if s, ok := w.space.Snapshot(); ok {
				r := &reader{snapshot: s, owed: maps.Clone(w.model)}
				readers.Go(func() { read(r) })
			}
		}()
	}
}

func TestObjectsAreClonedOnlyWhileShared(t *testing.T) {
	k := newKeyspace(t, 2, segmentWords)
	key, object := []byte("k"), &text{}
	k.DB(0).SetObject(key, object, NoExpiry)
	s, _ := k.Snapshot()
	s.Next()
	s.Next()
	k.DB(0).Move(key, k.DB(1), key)
	if k.DB(1).EditObject(key) != object {
		t.Error("cloned an object that the snapshot had finished with")
	}
	s.Close()

	s, _ = k.Snapshot()
	defer s.Close()
	k.DB(1).Move(key, k.DB(0), key)
	clone := k.DB(0).EditObject(key)
	if clone == object || k.DB(0).EditObject(key) != clone {
		t.Error("a shared object must be cloned exactly once")
	}
}

func TestAbandonedSnapshotLeavesNoMarks(t *testing.T) {
	const keys = 5 * stepVisits
	k := newKeyspace(t, 1, segmentWords)
	fill(k.DB(0), keys, 1)
	abandoned, _ := k.Snapshot()
	fill(k.DB(0), keys, 2)
	calls := 1
	for ; !abandoned.Close(); calls++ {
		fill(k.DB(0), keys, 3)
	}
	s, _ := k.Snapshot()
	defer s.Close()
	abandoned.Close() // Must not free the number that s now has.
	if k.snapshots[s.number] != s {
		t.Error("a second Close ended another snapshot")
	}
	if got := drain(s); got != keys || calls < 2 {
		t.Errorf("%d of %d keys after %d calls of Close", got, keys, calls)
	}
}

func drain(s *Snapshot) (count int) {
	for more := true; more; {
		var records []Record
		records, more = s.Next()
		count += len(records)
	}
	return count
}
