package server

import (
	"github.com/picket-ha/picket/internal/node/store"
)

// expireFields deletes a batch of expired hash fields, and reports whether it found any.
func (s *Server) expireFields(db *store.DB) bool {
	left := expiryBatch
	for s.call.Now = s.now.UnixMilli(); left > 0; {
		key, found := db.Overdue(s.call.Now)
		if !found {
			break
		}
		// A copy in flight has the same times, so it stays good and the key may still be deleted for it.
		t := s.transfers.inFlight[string(key)]
		intact := t != nil && !t.changed[string(key)]
		left -= s.call.ExpireFields(db, key, left)
		if s.endUnit(); intact {
			delete(t.changed, string(key))
		}
	}
	return left < expiryBatch
}
