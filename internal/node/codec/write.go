package codec

import (
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/timeshare"
	"github.com/picket-ha/picket/internal/rdb"
	"github.com/picket-ha/picket/internal/version"
)

// WriteRDB writes a snapshot as a file, with aux among its auxiliary fields.
// It takes the store's lock only for short steps, and always closes the snapshot.
func WriteRDB(ctx context.Context, w io.Writer, snapshot *store.Snapshot, lock sync.Locker, aux map[string]string) error {
	share := timeshare.New()
	defer share.Close()
	defer closeSnapshot(snapshot, lock, share)
	file := rdb.NewWriter(politeWriter{ctx, share, w}, versionFor(snapshot))
	writeAux(file, aux)
	file.Libraries(snapshot.Libraries)
	for more := true; more && file.Err() == nil && ctx.Err() == nil; {
		var records []store.Record
		lock.Lock()
		records, more = snapshot.Next()
		lock.Unlock()
		share.Yield()
		for i := range records {
			record := &records[i]
			if record.HasFrequency {
				file.Frequency(record.Frequency)
			} else if record.Idle > 0 {
				file.Idle(int(record.Idle))
			}
			file.Key(record.DB, record.Key, writtenKindOf(record.Object), record.ExpiresAt)
			Value{record.Bytes, record.Object}.write(file)
		}
	}
	return file.Close() // After a failure or a cancellation it writes nothing, so a partial file has no end.
}

func writeAux(file *rdb.Writer, extra map[string]string) {
	aux := map[string]string{
		"redis-ver":  "7.2.4",
		"redis-bits": strconv.Itoa(strconv.IntSize),
		"ctime":      strconv.FormatInt(time.Now().Unix(), 10),
		"picket-ver": version.String(),
	}
	maps.Copy(aux, extra)
	for _, name := range slices.Sorted(maps.Keys(aux)) {
		file.Aux(name, aux[name])
	}
}

func closeSnapshot(snapshot *store.Snapshot, lock sync.Locker, share *timeshare.Share) {
	for done := false; !done; share.Yield() {
		lock.Lock()
		done = snapshot.Close()
		lock.Unlock()
	}
}

// politeWriter gives way to clients, also within one large value, and fails once its context has ended.
type politeWriter struct {
	ctx   context.Context
	share *timeshare.Share
	to    io.Writer
}

func (w politeWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	w.share.Yield()
	return w.to.Write(data)
}
