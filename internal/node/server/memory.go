package server

import (
	"github.com/picket-ha/picket/internal/node/collector"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/node/store"
)

const (
	errOutOfMemory command.Error = "OOM command not allowed when used memory > 'maxmemory'."

	// evictionBatch is how many keys any command evicts, at most, to work off an excess.
	evictionBatch = 64
	// maxEvictions is how many a write evicts, at most, to make up for what the writes before it added.
	maxEvictions = 32 << 10
	// connectionBytes is about what an idle connection takes: its input buffer, its stack and its state.
	connectionBytes = 24 << 10
	// freeBacklog counts as a fixed cost of the process, since a node keeps a backlog even if it has no replica.
	freeBacklog = 1 << 20
)

// memory is the state of maxmemory.
type memory struct {
	// full says that, when the running command began, the node was over its limit and could evict nothing.
	full bool
	// lowest is the least that has been counted since the node went over its limit, or 0 while it is within it.
	lowest int64
	// uncompacted is what has been evicted since the store was last asked to compact, and unreported since the collector was last told.
	uncompacted, unreported int64
	// purging is set from MEMORY PURGE until no page is left to empty.
	purging, compacting bool
	collector           *collector.Collector
	peak                int64
	// relocation is nil unless objects are being moved. heapPeak is the most that the keys have had on the heap since it last began.
	relocation *store.Relocation
	heapPeak   int64
}

// countedMemory is what maxmemory limits. Input and output in transit are left
// out: they have limits of their own, and a slow reader must not cost the node its keys.
func (s *Server) countedMemory() int64 {
	return s.keyspace.Usage().Used() + s.countedBacklog() + int64(len(s.clients))*connectionBytes
}

func (s *Server) countedBacklog() int64 { return int64(max(s.history.Len()-freeBacklog, 0)) }

// makeRoom evicts keys if the node is over its limit, and settles what outOfMemory says until the next call.
//
// dispatch calls it before each command. Nothing does inside a transaction or a
// script, whose keys must not vanish halfway, and whose effects are one unit.
// flags are those of the command to come.
func (s *Server) makeRoom(flags command.Flags) {
	m, limit := &s.memory, s.settings.Eviction.MaxMemory
	if m.full = false; limit == 0 {
		m.lowest = 0
		return
	}
	used := s.countedMemory()
	if m.peak = max(m.peak, used); used <= limit {
		m.lowest = 0
		return
	}
	if !s.enforcesMaxMemory() {
		m.lowest = used // The first write after a promotion or a pause does not owe this excess.
		return
	}
	s.lap()
	// A fixed batch would let large values come in faster than small ones go.
	goal := max(limit, m.lowest)
	writes := flags&(command.Write|command.MayReplicate) != 0
	for evicted := 0; used > limit && (evicted < evictionBatch || writes && used > goal && evicted < maxEvictions); evicted++ {
		db, key := s.keyspace.Victim(s.isLeaving)
		if db == nil {
			m.full = true
			break
		}
		s.call.Evict(db, key)
		s.endUnit()
		before := used
		used = s.countedMemory()
		m.uncompacted += max(before-used, 0)
	}
	if m.lowest == 0 || used < m.lowest {
		m.lowest = used
	}
	s.followEvictions()
	s.noteSpike(evictionEvent, s.lap()) // The command to come is not to blame.
}

// outOfMemory reports whether commands that may take more memory are to be refused.
// refusal does so for the flag DenyOOM, so a caller that must go on passes its flags without that one.
func (s *Server) outOfMemory() bool { return s.memory.full }

// enforcesMaxMemory is false where the node's own deletions would be wrong. A write is then held or refused for that reason.
func (s *Server) enforcesMaxMemory() bool {
	switch {
	case s.loading || s.pause.level != notPaused:
		return false
	case s.upstream != nil:
		return s.evictsAsReplica()
	default:
		return s.durable == nil || s.durable.Refusal(s.durable.now) == nil
	}
}

// evictsAsReplica is never true under majority durability, where a replica vouches for all that it has acknowledged.
func (s *Server) evictsAsReplica() bool {
	cfg := &s.settings.Eviction
	return cfg.MaxMemory > 0 && !cfg.ReplicaIgnores && s.settings.Durability != settings.Majority
}

// isLeaving reports whether a key is on its way to another node, whose answer decides its fate.
func (s *Server) isLeaving(key []byte) bool {
	return s.transfers.inFlight[string(key)] != nil || s.cluster != nil && s.cluster.log.Batch.Has(key)
}

// followEvictions turns evicted bytes into free memory at the pace at which they go.
func (s *Server) followEvictions() {
	m := &s.memory
	if m.uncompacted < store.CompactionBytes {
		return
	}
	// A page may hold a thousand keys, so this bound keeps to the scale of maxEvictions.
	for pages := min(m.uncompacted/store.CompactionBytes, 32); pages > 0 && s.keyspace.Compact(false); pages-- {
	}
	if m.unreported, m.uncompacted = m.unreported+m.uncompacted, 0; m.unreported > s.settings.Eviction.MaxMemory/64 {
		s.reportLoad()
	}
}

// reclaimSome is the cron's share: it evicts a batch or empties a page, and reports whether there may be more to do.
func (s *Server) reclaimSome() bool {
	if s.loading {
		return false
	}
	m, evicted := &s.memory, s.call.Stats.Evicted
	if s.makeRoom(0); s.call.Stats.Evicted > evicted {
		return true
	}
	if m.compacting = s.keyspace.Compact(m.purging); m.purging && !m.compacting {
		m.purging = false
		m.collector.Purge()
	}
	return m.compacting || s.relocateSome()
}

// relocateSome moves a few objects out of a sparse heap, and reports whether there are more.
// A pass waits until half of the keys' heap has gone, so gaps that it cannot close do not keep it running.
func (s *Server) relocateSome() bool {
	m, onHeap := &s.memory, s.keyspace.Usage().Heap
	if m.heapPeak = max(m.heapPeak, onHeap); m.relocation == nil {
		if onHeap >= m.heapPeak/2 || !collector.ReadHeap().IsSparse() {
			return false
		}
		m.relocation, m.heapPeak = new(store.Relocation), onHeap
	}
	if !s.keyspace.Relocate(m.relocation) {
		m.relocation = nil
		m.collector.Purge()
	}
	return m.relocation != nil
}

// applyEvictionPolicy follows a change of the settings or of the keyspace.
func (s *Server) applyEvictionPolicy() {
	cfg := &s.settings.Eviction
	policy := store.Policy{Volatile: cfg.Policy.IsVolatile(), Samples: cfg.Samples, LogFactor: cfg.LogFactor, DecayMinutes: cfg.DecayMinutes}
	switch cfg.Policy {
	case settings.VolatileLRU, settings.AllKeysLRU:
		policy.Order = store.LeastRecentlyUsed
	case settings.VolatileLRM, settings.AllKeysLRM:
		policy.Order = store.LeastRecentlyModified
	case settings.VolatileLFU, settings.AllKeysLFU:
		policy.Order = store.LeastFrequentlyUsed
	case settings.VolatileRandom, settings.AllKeysRandom:
		policy.Order = store.AtRandom
	case settings.VolatileTTL:
		policy.Order = store.SoonestToExpire
	case settings.NoEviction:
		policy.Order = store.Never
	}
	s.keyspace.SetPolicy(policy)
	if s.memory.lowest == 0 { // No write is to blame for the excess over a lowered limit.
		s.memory.lowest = s.countedMemory()
	}
}
