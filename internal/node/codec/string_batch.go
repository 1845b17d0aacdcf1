package codec

import (
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/rdb"
)

const (
	batchStrings = 32
	// maxBatchedString is about where a copy costs more than the cache miss that it saves.
	maxBatchedString = 1024
)

// stringBatch holds short strings of one database, so that the cache misses of storing them overlap.
type stringBatch struct {
	records []rdb.Record
	keys    [][]byte
	copies  []byte
}

// add takes a copy of the record, if it belongs in the batch.
func (b *stringBatch) add(record *rdb.Record) bool {
	if record.Kind != rdb.String || len(record.Key)+len(record.Bytes) > maxBatchedString ||
		len(b.records) == batchStrings || len(b.records) > 0 && b.records[0].DB != record.DB {
		return false
	}
	held := *record
	held.Key, held.Bytes = b.copy(record.Key), b.copy(record.Bytes)
	b.records, b.keys = append(b.records, held), append(b.keys, held.Key)
	return true
}

// copy may outgrow the buffer. Earlier records then keep the old one.
func (b *stringBatch) copy(data []byte) []byte {
	b.copies = append(b.copies, data...)
	return b.copies[len(b.copies)-len(data):]
}

// load stores the strings, and empties the batch.
func (b *stringBatch) load(into *store.Keyspace) error {
	if len(b.records) == 0 {
		return nil
	}
	db := into.DB(b.records[0].DB)
	db.Prefetch(b.keys)
	for i := range b.records {
		if err := loadString(&b.records[i], db); err != nil {
			return err
		}
	}
	b.records, b.keys, b.copies = b.records[:0], b.keys[:0], b.copies[:0]
	return nil
}
