package codec

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/rdb"
)

// stepsPerCheck is how many keys or elements are read between looks at the context.
const stepsPerCheck = 1024

// ReadRDB fills an empty keyspace from a file, and returns the file's auxiliary
// fields. It consumes exactly the file's bytes, and keeps expired keys.
func ReadRDB(ctx context.Context, r *bufio.Reader, into *store.Keyspace) (aux map[string]string, err error) {
	file, err := rdb.NewReader(r, into.Databases())
	if err != nil {
		return nil, err
	}
	var waiting stringBatch
	for keys := 0; ; keys++ {
		if keys%stepsPerCheck == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		record, err := file.Next()
		if err == nil && waiting.add(record) {
			continue
		}
		if err := waiting.load(into); err != nil {
			return nil, err
		}
		if errors.Is(err, io.EOF) {
			into.Libraries = file.Libraries()
			return file.Aux(), nil
		}
		if err == nil && !waiting.add(record) {
			err = loadKey(ctx, file, record, into.DB(record.DB))
		}
		if err != nil {
			return nil, err
		}
	}
}

func loadKey(ctx context.Context, file *rdb.Reader, record *rdb.Record, db *store.DB) error {
	if record.Kind == rdb.String {
		return loadString(record, db)
	}
	object, err := loadObject(ctx, file, record.Kind)
	if err != nil || object.Len() == 0 && record.Kind != rdb.Stream { // Old servers could save an empty collection, which means no key.
		return err
	}
	return finishKey(record, db, db.SetObject(record.Key, object, record.ExpiresAt))
}

func loadString(record *rdb.Record, db *store.DB) error {
	return finishKey(record, db, db.SetString(record.Key, record.Bytes, record.ExpiresAt))
}

func finishKey(record *rdb.Record, db *store.DB, created bool) error {
	if !created {
		return record.Refuse(errors.New("duplicate key"))
	}
	if record.Idle > 0 {
		entry, _ := db.Find(record.Key)
		entry.SetIdle(record.Idle)
	} else if record.HasFrequency {
		entry, _ := db.Find(record.Key)
		entry.SetFrequency(record.Frequency)
	}
	return nil
}

func loadObject(ctx context.Context, file *rdb.Reader, kind rdb.Kind) (store.Object, error) {
	if kind == rdb.Stream {
		return loadStream(ctx, file)
	}
	object, add := newObject(kind)
	steps := 0
	err := file.Elements(func(e rdb.Element) bool {
		steps++
		return add(e) && (steps%stepsPerCheck != 0 || ctx.Err() == nil)
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return object, err
}
