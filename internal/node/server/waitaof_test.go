package server

import (
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/persist"
)

// A unit and an acknowledgement come each millisecond, and the AOF is synced each second until it stops.
func TestSyncProgressIsNeverAheadAndLittleBehind(t *testing.T) {
	var p syncProgress
	for unit := 1; unit < 10_000; unit++ {
		synced := min(unit/1000*1000, 5000)
		keeps := func(unit persist.Sequence) bool { return int(unit) <= synced }
		offset, _ := p.advance(time.UnixMilli(int64(unit)), mark{persist.Sequence(unit), model.Offset(unit)}, keeps)
		if behind := synced - int(offset); behind < 0 || behind > int(syncMarkSpacing.Milliseconds()) || len(p.marks) > maxSyncMarks {
			t.Fatalf("at %d, it reports %d of %d, with %d marks", unit, offset, synced, len(p.marks))
		}
	}
}
