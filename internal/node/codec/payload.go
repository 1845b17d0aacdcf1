package codec

import (
	"context"
	"errors"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/rdb"
)

// Dump returns the DUMP payload of an entry's value.
func Dump(entry store.Entry) []byte {
	value := valueOf(entry)
	return rdb.BuildPayload(writtenKindOf(value.Object), value.write)
}

// Restore returns the value in a DUMP payload. A string may point into the payload.
func Restore(payload []byte) (Value, error) {
	opened, err := rdb.OpenPayload(payload)
	if err != nil {
		return Value{}, err
	}
	if opened.Kind == rdb.String {
		return Value{Bytes: opened.Bytes}, nil
	}
	if opened.Kind == rdb.Stream {
		object, err := loadStream(context.Background(), opened)
		return Value{Object: object}, err
	}
	object, add := newObject(opened.Kind)
	if err := opened.Elements(add); err != nil {
		return Value{}, err
	}
	if object.Len() == 0 {
		return Value{}, errors.New("the collection is empty")
	}
	return Value{Object: object}, nil
}
