package store

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

const benchKeys = 1_000_000

// eachKey runs an operation on random keys, in batches as a pipeline has them.
func eachKey(b *testing.B, prefetch func([][]byte), operation func(key []byte)) {
	var buffers [16][16]byte
	keys := make([][]byte, len(buffers))
	b.ReportAllocs()
	for i := 0; b.Loop(); i = (i + 1) % len(keys) {
		if i == 0 {
			for j := range keys {
				keys[j] = numbered(&buffers[j], rand.IntN(benchKeys))
			}
			prefetch(keys)
		}
		operation(keys[i])
	}
}

func noPrefetch([][]byte) {}

func BenchmarkStore(b *testing.B) {
	k := newKeyspace(b, 1, segmentWords)
	d, value := k.DB(0), make([]byte, 64)
	fill(d, benchKeys, len(value))
	find := func(key []byte) { e, _ := d.Find(key); copy(value, e.Bytes()) }
	set := func(key []byte) { d.SetString(key, value, NoExpiry) }
	b.Run("find", func(b *testing.B) { eachKey(b, noPrefetch, find) })
	b.Run("find-prefetched", func(b *testing.B) { eachKey(b, d.Prefetch, find) })
	b.Run("set", func(b *testing.B) { eachKey(b, noPrefetch, set) })
	b.Run("set-prefetched", func(b *testing.B) { eachKey(b, d.Prefetch, set) })
	b.Run("delete-insert", func(b *testing.B) { eachKey(b, noPrefetch, func(key []byte) { d.Delete(key); set(key) }) })
	b.Run("snapshot-next", func(b *testing.B) {
		s, _ := k.Snapshot()
		for b.Loop() {
			if _, more := s.Next(); !more {
				s.Close()
				s, _ = k.Snapshot()
			}
		}
		s.Close()
	})
	b.Run("set-expiring-prefetched", func(b *testing.B) {
		at := int64(0)
		eachKey(b, d.Prefetch, func(key []byte) { at++; d.SetString(key, value, at) })
	})
}

func BenchmarkGoMap(b *testing.B) {
	m, value := map[string][]byte{}, make([]byte, 64)
	set := func(key []byte) { m[string(key)] = bytes.Clone(value) }
	for i := range benchKeys {
		set(numbered(new([16]byte), i))
	}
	b.Run("find", func(b *testing.B) { eachKey(b, noPrefetch, func(key []byte) { copy(value, m[string(key)]) }) })
	b.Run("set", func(b *testing.B) { eachKey(b, noPrefetch, set) })
	b.Run("delete-insert", func(b *testing.B) {
		eachKey(b, noPrefetch, func(key []byte) { delete(m, string(key)); set(key) })
	})
}
