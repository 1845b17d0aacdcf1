package codec

import (
	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/rdb"
)

func addField(h *hash.Hash, e rdb.Element) (added bool) {
	if added = h.Set(e.Member, e.Value); e.ExpiresAt != store.NoExpiry {
		h.SetExpiry(e.Member, e.ExpiresAt)
	}
	return added
}

// writtenKindOf is kindOf for a value that is about to be written.
func writtenKindOf(object store.Object) rdb.Kind {
	if h, _ := object.(*hash.Hash); h.IsTimed() {
		return rdb.TimedHash
	}
	return kindOf(object)
}

// versionFor returns the oldest version that can hold a snapshot, so that as many servers as possible load it.
func versionFor(snapshot *store.Snapshot) rdb.Version {
	if snapshot.HasTimed() {
		return rdb.TimedVersion
	}
	return rdb.PlainVersion
}

func writeTimedHash(w *rdb.Writer, h *hash.Hash) {
	earliest := h.NextExpiry()
	w.EarliestExpiry(earliest)
	w.Count(h.Len())
	eachElement(h, func(e rdb.Element) bool {
		w.FieldExpiry(e.ExpiresAt, earliest)
		w.String(e.Member)
		w.String(e.Value)
		return w.Err() == nil
	})
}
