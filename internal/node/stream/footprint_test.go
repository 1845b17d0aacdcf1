package stream

import (
	"runtime"
	"strconv"
	"testing"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func filled(entries, size int, limits Limits) *Stream {
	s, pairs := New(), [][]byte{[]byte("field"), make([]byte, size)}
	for i := range entries {
		s.Append(ID{uint64(i + 1), 0}, pairs, limits)
	}
	return s
}

func withGroup(s *Stream, consumers, pendingEach int) *Stream {
	g := s.AddGroup([]byte("workers"))
	for i := range consumers {
		c := g.AddConsumer([]byte("worker-"+strconv.Itoa(i)), 0)
		for j := range pendingEach {
			g.Assign(c, Pending{ID: ID{uint64(i), uint64(j)}})
		}
	}
	return s
}

func TestFootprintIsNearTheHeap(t *testing.T) {
	usual := Limits{Entries: 100, Bytes: 4096}
	for _, c := range []struct {
		name   string
		copies int
		build  func() *Stream
	}{
		{"empty", 5000, New},
		{"one entry", 2000, func() *Stream { return filled(1, 20, usual) }},
		{"short entries", 1, func() *Stream { return filled(20_000, 20, usual) }},
		{"long entries", 1, func() *Stream { return filled(200, 5000, usual) }},
		{"a new group", 1000, func() *Stream { return withGroup(New(), 0, 0) }},
		{"a small group", 500, func() *Stream { return withGroup(New(), 2, 1) }},
		{"idle consumers", 1, func() *Stream { return withGroup(New(), 3000, 0) }},
		{"pending entries", 1, func() *Stream { return withGroup(New(), 4, 2000) }},
		{"trimmed", 20, func() *Stream {
			s := filled(2000, 20, Limits{Entries: 1})
			s.Trim(Trim{MaxLen: 100})
			return s
		}},
		{"trimmed within a block", 100, func() *Stream {
			s := filled(100, 2000, Limits{})
			s.Trim(Trim{MaxLen: 1})
			return s
		}},
		{"cloned", 500, func() *Stream { return filled(101, 30, usual).Clone().(*Stream) }},
	} {
		streams, before := make([]*Stream, c.copies), liveHeap()
		var counted int64
		for i := range streams {
			streams[i] = c.build()
			counted += streams[i].Footprint()
		}
		ratio := float64(counted) / float64(liveHeap()-before)
		if t.Logf("%s: %d bytes each, %.2f of the heap", c.name, counted/int64(c.copies), ratio); ratio < 0.85 || ratio > 1.2 {
			t.Errorf("%s: the footprint is %.2f of the heap", c.name, ratio)
		}
		runtime.KeepAlive(streams)
	}
}
