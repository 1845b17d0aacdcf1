package store_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/node/list"
	"github.com/picket-ha/picket/internal/node/set"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/zset"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools keep their contents through one collection.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

type collection struct {
	create      func() store.Object
	add, remove func(store.Object, []byte)
}

func collectionOf[T store.Object](create func() T, add, remove func(T, []byte)) collection {
	return collection{
		create: func() store.Object { return create() },
		add:    func(o store.Object, element []byte) { add(o.(T), element) },
		remove: func(o store.Object, element []byte) { remove(o.(T), element) },
	}
}

func TestUsageIsWhatTheRuntimeMeasures(t *testing.T) {
	const elements = 20_000
	for name, kind := range map[string]collection{
		"hash": collectionOf(hash.New, func(h *hash.Hash, e []byte) { h.Set(e, e) }, func(h *hash.Hash, e []byte) { h.Delete(e) }),
		"list": collectionOf(list.New, (*list.List).PushBack, func(l *list.List, _ []byte) { l.DropFront(1) }),
		"set":  collectionOf(set.New, func(s *set.Set, e []byte) { s.Add(e) }, func(s *set.Set, e []byte) { s.Remove(e) }),
		"zset": collectionOf(zset.New, func(s *zset.Set, e []byte) { s.Set(e, 1) }, func(s *zset.Set, e []byte) { s.Delete(e) }),
	} {
		for _, each := range []int{20, elements / 2} {
			k, empty := store.New(1), liveHeap()
			var key, element []byte
			change := func(from int, edit func(store.Object, []byte)) (counted int64) {
				for n := range elements / each {
					key = fmt.Append(key[:0], n)
					if from == 0 {
						k.DB(0).SetObject(key, kind.create(), store.NoExpiry)
					}
					for i := from; i < each; i++ {
						element = fmt.Appendf(element[:0], "%0*d", 17+i%40, i)
						edit(k.DB(0).EditObject(key), element)
					}
				}
				const noise = 16 << 10
				counted, measured := k.Usage().Heap, liveHeap()-empty
				if miss := max(counted-measured, measured-counted); miss > measured/25+noise {
					t.Errorf("%s of %d: counted %d bytes, but the heap holds %d", name, each, counted, measured)
				}
				return counted
			}
			if full, left := change(0, kind.add), change(1, kind.remove); left > full/2 {
				t.Errorf("%s of %d: %d bytes of %d are left with one element in each", name, each, left, full)
			}
			k.Release()
		}
	}
}
