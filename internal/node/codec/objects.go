package codec

import (
	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/node/list"
	"github.com/picket-ha/picket/internal/node/set"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/stream"
	"github.com/picket-ha/picket/internal/node/zset"
	"github.com/picket-ha/picket/internal/rdb"
)

// newObject returns an empty collection and the function that fills it.
func newObject(kind rdb.Kind) (store.Object, func(rdb.Element) bool) {
	switch kind {
	case rdb.List:
		items := list.New()
		return items, func(e rdb.Element) bool { items.PushBack(e.Member); return true }
	case rdb.Set:
		members := set.New()
		return members, func(e rdb.Element) bool { return members.Add(e.Member) }
	case rdb.SortedSet:
		members := zset.New()
		return members, func(e rdb.Element) bool { return members.Set(e.Member, e.Score) }
	case rdb.Hash, rdb.TimedHash:
		fields := hash.New()
		return fields, func(e rdb.Element) bool { return addField(fields, e) }
	case rdb.String, rdb.Stream:
	}
	panic("codec: no collection for this kind of value")
}

// kindOf takes nil for a string.
func kindOf(object store.Object) rdb.Kind {
	if object == nil {
		return rdb.String
	}
	switch object.Type() {
	case store.List:
		return rdb.List
	case store.Set:
		return rdb.Set
	case store.SortedSet:
		return rdb.SortedSet
	case store.Hash:
		return rdb.Hash
	case store.Stream:
		return rdb.Stream
	case store.String:
	}
	panic("codec: no encoding for a " + object.Type().String())
}

// eachElement visits a collection until visit returns false.
func eachElement(object store.Object, visit func(rdb.Element) bool) {
	switch object := object.(type) {
	case *list.List:
		object.All()(func(item []byte) bool { return visit(rdb.Element{Member: item}) })
	case *set.Set:
		object.All()(func(member []byte) bool { return visit(rdb.Element{Member: member}) })
	case *zset.Set:
		object.All()(func(member []byte, score float64) bool { return visit(rdb.Element{Member: member, Score: score}) })
	case *hash.Hash:
		object.All()(func(field, value []byte) bool {
			return visit(rdb.Element{Member: field, Value: value, ExpiresAt: object.ExpiresAt(field)})
		})
	default:
		panic("codec: no elements in a " + object.Type().String())
	}
}

// Value is a string or a collection, apart from any key.
type Value struct {
	Bytes []byte
	// Object is nil for a string.
	Object store.Object
}

func valueOf(entry store.Entry) Value {
	if entry.Type() == store.String {
		return Value{Bytes: entry.Bytes()}
	}
	return Value{Object: entry.Object()}
}

func (v Value) write(w *rdb.Writer) {
	if v.Object == nil {
		w.String(v.Bytes)
		return
	}
	if h, _ := v.Object.(*hash.Hash); h.IsTimed() {
		writeTimedHash(w, h)
		return
	}
	if s, isStream := v.Object.(*stream.Stream); isStream {
		writeStream(w, s)
		return
	}
	kind := kindOf(v.Object)
	w.Count(v.Object.Len())
	eachElement(v.Object, func(e rdb.Element) bool {
		w.String(e.Member)
		switch kind {
		case rdb.Hash:
			w.String(e.Value)
		case rdb.SortedSet:
			w.Score(e.Score)
		default:
		}
		return w.Err() == nil
	})
}
