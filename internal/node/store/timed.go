package store

import (
	"container/heap"
	"slices"

	"github.com/picket-ha/picket/internal/node/dict"
	"github.com/picket-ha/picket/internal/node/heapsize"
)

// Timed is an Object whose parts may expire by themselves.
type Timed interface {
	// NextExpiry returns the earliest time of any part, or NoExpiry.
	NextExpiry() int64
}

// timer is a key whose object has parts that expire.
type timer struct {
	key      string
	at       int64
	position int
}

// timers orders such keys of a table by their next expiry. It goes by their
// names, so that other entries need no room for it.
type timers struct {
	byKey *dict.Map[*timer] // nil while there are none
	queue timerQueue
}

func (ts *timers) set(key []byte, at int64) {
	var current *timer
	if ts.byKey != nil {
		current, _ = ts.byKey.Get(key)
	}
	switch {
	case current == nil && at == NoExpiry:
	case current == nil:
		if ts.byKey == nil {
			ts.byKey = dict.New[*timer]()
		}
		current = &timer{at: at}
		current.key, _ = ts.byKey.Put(key, current)
		heap.Push(&ts.queue, current)
	case at != NoExpiry:
		current.at = at
		heap.Fix(&ts.queue, current.position)
	case len(ts.queue) == 1:
		*ts = timers{}
	default:
		ts.byKey.Delete(key)
		heap.Remove(&ts.queue, current.position)
	}
}

func (ts *timers) footprint() int64 {
	if ts.byKey == nil {
		return 0
	}
	return ts.byKey.Footprint() + heapsize.Of[*timer](cap(ts.queue)) + int64(len(ts.queue))*heapsize.Of[timer](1)
}

// timerQueue is a heap.Interface.
type timerQueue []*timer

func (q *timerQueue) Len() int           { return len(*q) }
func (q *timerQueue) Less(i, j int) bool { return (*q)[i].at < (*q)[j].at }

func (q *timerQueue) Swap(i, j int) {
	all := *q
	all[i], all[j] = all[j], all[i]
	all[i].position, all[j].position = i, j
}

func (q *timerQueue) Push(pushed any) {
	added, _ := pushed.(*timer)
	added.position, *q = len(*q), append(*q, added)
}

func (q *timerQueue) Pop() any {
	last := len(*q) - 1
	popped := (*q)[last]
	if (*q)[last], *q = nil, (*q)[:last]; last < cap(*q)/4 {
		*q = slices.Clone(*q)
	}
	return popped
}

// nextExpiryOf takes nil for a string.
func nextExpiryOf(object Object) int64 {
	if timed, isTimed := object.(Timed); isTimed {
		return timed.NextExpiry()
	}
	return NoExpiry
}

// retime comes before the value at a place gives way to an object, or with nil to a string or to nothing.
func (t *table) retime(p place, key []byte, object Object) {
	at := nextExpiryOf(object)
	if at != NoExpiry || len(t.timers.queue) > 0 && t.sideAt(p) != nil {
		t.timers.set(key, at)
	}
}

// Reschedule must follow each edit that may have changed the NextExpiry of a key's object.
func (d *DB) Reschedule(key []byte, object Timed) {
	d.table.changing()
	d.table.timers.set(key, object.NextExpiry())
}

// Timed returns the number of keys whose objects have parts that expire.
func (d *DB) Timed() int {
	if d.table == nil {
		return 0
	}
	return len(d.table.timers.queue)
}

// Overdue returns the key with the part that expires first, if that is before now. The key is never written.
func (d *DB) Overdue(now int64) (key []byte, found bool) {
	if d.Timed() == 0 || d.table.timers.queue[0].at >= now {
		return nil, false
	}
	return dict.View(d.table.timers.queue[0].key), true
}

// PruneObject is EditObject for the removal of expired parts, which is no access.
func (d *DB) PruneObject(key []byte) Object {
	e, _ := d.Find(key)
	used, object := e.block.stamp(), d.EditObject(key)
	e.block.setStamp(used)
	return object
}

// HasTimed reports whether any object had parts that expire, at the instant.
func (s *Snapshot) HasTimed() bool { return s.timed > 0 }
