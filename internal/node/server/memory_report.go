package server

import (
	"fmt"
	"os"
	"runtime"
	"strconv"

	"github.com/picket-ha/picket/internal/node/collector"
	"github.com/picket-ha/picket/internal/node/store"
)

// memoryFigures are the bytes that INFO and MEMORY report.
type memoryFigures struct {
	// used is what maxmemory counts, and uncounted more.
	used, uncounted, peak int64
	dataset               int64
	clients, replicas     int64
	aof                   int64
	// allocated is in blocks and objects, live or not. active adds the gaps between them, and held all else that has been mapped.
	allocated, active, held int64
	resident                int64

	slabs store.Usage
	heap  collector.Heap
}

func (s *Server) measureMemory() memoryFigures {
	keys, flushed := s.keyspace.Usage(), s.keyspace.Flushed()
	f := memoryFigures{dataset: keys.Used(), aof: s.disk.Buffered(), heap: collector.ReadHeap()}
	f.slabs = store.Usage{Slabs: keys.Slabs + flushed.Slabs, Slack: keys.Slack + flushed.Slack}
	f.uncounted = f.aof + flushed.Used()
	for _, c := range s.clients {
		inTransit := int64(c.buffered + c.transaction.size + c.out.Unsent() + len(c.held.bytes))
		if f.uncounted += inTransit; c.kind == replicaClient {
			f.replicas += connectionBytes + inTransit
		} else {
			f.clients += connectionBytes + inTransit
		}
	}
	for i := range s.keyspace.Databases() {
		index, expiry := s.keyspace.DB(i).Overhead()
		f.dataset -= index + expiry
	}
	f.used = s.countedMemory() + f.uncounted
	s.memory.peak = max(s.memory.peak, f.used)
	f.peak = s.memory.peak
	f.allocated = f.slabs.Slabs + f.heap.Objects
	f.active = f.allocated + f.slabs.Slack + f.heap.Gaps
	f.held = f.active + f.heap.Free + f.heap.Other
	if f.resident = residentBytes(); f.resident == 0 {
		f.resident = f.held
	}
	return f
}

// residentBytes is 0 on a system without /proc.
func residentBytes() int64 {
	var size, pages int64
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &size, &pages)
	return pages * int64(os.Getpagesize())
}

func ratio(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }

func humanBytes(n int64) string {
	if n < 1024 {
		return strconv.FormatInt(n, 10) + "B"
	}
	size, units := float64(n)/1024, "KMGTPE"
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.2f%c", size, units[0])
}

func (s *Server) memoryInfo(r *report) {
	f, cfg := s.measureMemory(), &s.settings.Eviction
	size := func(name string, n int64) {
		r.number(name, n)
		r.text(name+"_human", humanBytes(n))
	}
	excess := func(name string, part, whole int64) {
		r.text(name+"_ratio", fmt.Sprintf("%.2f", ratio(part, whole)))
		r.number(name+"_bytes", part-whole)
	}
	size("used_memory", f.used)
	size("used_memory_rss", f.resident)
	size("used_memory_peak", f.peak)
	r.text("used_memory_peak_perc", fmt.Sprintf("%.2f%%", 100*ratio(f.used, f.peak)))
	r.number("used_memory_overhead", f.used-f.dataset)
	r.number("used_memory_startup", 0) // used_memory leaves out the fixed cost of the process.
	r.number("used_memory_dataset", f.dataset)
	r.text("used_memory_dataset_perc", fmt.Sprintf("%.2f%%", 100*ratio(f.dataset, f.used)))
	r.number("allocator_allocated", f.allocated)
	r.number("allocator_active", f.active)
	r.number("allocator_resident", f.held)
	if total := systemMemory(); total > 0 {
		size("total_system_memory", total)
	}
	s.scriptInfo(r)
	size("maxmemory", cfg.MaxMemory)
	r.text("maxmemory_policy", cfg.Policy.String())
	excess("allocator_frag", f.active, f.allocated)
	excess("allocator_rss", f.held, f.active)
	excess("rss_overhead", f.resident, f.held)
	excess("mem_fragmentation", f.resident, f.used)
	r.number("mem_not_counted_for_evict", f.uncounted)
	r.count("mem_replication_backlog", s.history.Len())
	r.number("mem_total_replication_buffers", int64(s.history.Len())+f.replicas)
	r.number("mem_clients_slaves", f.replicas)
	r.number("mem_clients_normal", f.clients)
	r.number("mem_aof_buffer", f.aof)
	r.text("mem_allocator", runtime.Version())
	r.flag("active_defrag_running", s.memory.compacting || s.memory.relocation != nil)
	r.number("lazyfree_pending_objects", 0) // Values are never queued for freeing: the collector takes them.
}

// reportLoad tells the collector how things stand.
func (s *Server) reportLoad() {
	m, keys, used := &s.memory, s.keyspace.Usage(), s.countedMemory()
	flushed := s.keyspace.Flushed()
	m.peak, m.unreported = max(m.peak, used), 0
	m.collector.Report(collector.Load{
		Limit: s.settings.Eviction.MaxMemory, Used: used,
		OffHeap: keys.Slabs + keys.Slack + flushed.Slabs + flushed.Slack, OnHeap: keys.Heap + flushed.Heap,
	})
}
