package collector

import "runtime/metrics"

// Heap is what the Go runtime holds, in bytes.
type Heap struct {
	// Live is what the last collection found in use.
	Live int64
	// Objects includes garbage. Gaps is the room between them, and Free is in empty pages that the system has not had back.
	Objects, Gaps, Free int64
	// Other is stacks and the runtime's own tables.
	Other int64
}

// Held returns the size of the heap as the system sees it.
func (h Heap) Held() int64 { return h.Objects + h.Gaps + h.Free }

// IsSparse reports whether copying the objects would free many spans. Copies first
// fill the gaps, so nothing is gained until those are well over half of the spans.
func (h Heap) IsSparse() bool { return h.Gaps > max(2*h.Live, 2*minRelease) }

// ReadHeap does not stop the world.
func ReadHeap() Heap {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/total:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	h := Heap{Live: value(0), Objects: value(1), Gaps: value(2), Free: value(3)}
	h.Other = value(5) - value(4) - h.Held()
	return h
}
