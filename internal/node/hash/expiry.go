package hash

import (
	"bytes"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/zset"
)

// MaxExpiry is the latest time that Redis lets a field have, in the year 4199. A score holds it exactly.
const MaxExpiry = 1<<46 - 1

// IsTimed reports whether any field has an expiry time. A nil Hash has none.
func (h *Hash) IsTimed() bool { return h != nil && h.times != nil }

// ExpiresAt returns a field's expiry time, or store.NoExpiry.
func (h *Hash) ExpiresAt(field []byte) int64 {
	if !h.IsTimed() {
		return store.NoExpiry
	}
	at, _ := h.times.Score(field)
	return int64(at)
}

// SetExpiry gives an existing field a time, which it keeps between 1 and MaxExpiry.
func (h *Hash) SetExpiry(field []byte, at int64) {
	if h.times == nil {
		h.times = zset.New()
	}
	h.times.Set(field, float64(min(max(at, store.NoExpiry+1), MaxExpiry)))
}

// Persist removes a field's expiry time, if it has one.
func (h *Hash) Persist(field []byte) {
	if h.times != nil && h.times.Delete(field) && h.times.Len() == 0 {
		h.times = nil
	}
}

// NextExpiry returns the earliest expiry time, or store.NoExpiry.
func (h *Hash) NextExpiry() int64 {
	if !h.IsTimed() {
		return store.NoExpiry
	}
	_, at := h.times.At(0)
	return int64(at)
}

// CountExpired returns the number of fields that expire before now, without visiting them all.
func (h *Hash) CountExpired(now int64) int {
	if !h.IsTimed() {
		return 0
	}
	return h.times.ByScore(zset.ScoreCut{}, zset.ScoreCut{Score: float64(now)}).Len()
}

// Expired returns copies of up to limit fields that expire before now, earliest first.
func (h *Hash) Expired(now int64, limit int) (fields [][]byte) {
	if count := min(h.CountExpired(now), limit); count > 0 {
		for field := range h.times.Walk(zset.Span{To: count}, false) {
			fields = append(fields, bytes.Clone(field))
		}
	}
	return fields
}
