package store

// A batch is full at either limit.
const (
	batchRecords = 512
	batchBytes   = 128 << 10
)

// ticket orders the lending of values and the making of batches.
type ticket uint64

const neverLent ticket = 0

// batch is the result of one Next. It copies what is in slabs and borrows what
// is on the Go heap.
type batch struct {
	records []Record
	copies  []byte
	since   ticket // nothing in it was lent before this
}

func (b *batch) isFull() bool { return len(b.records) >= batchRecords || len(b.copies) >= batchBytes }

func (b *batch) add(db int, e Entry) {
	r := Record{DB: db, Key: e.Key(), ExpiresAt: e.ExpiresAt(), Bytes: e.Bytes()}
	if len(r.Key) <= maxBlockKey {
		r.Key = b.copy(r.Key)
	}
	if s := e.side(); s != nil {
		r.Object, s.lent = s.object, e.table.space.ticket
	} else {
		r.Bytes = b.copy(r.Bytes)
	}
	switch e.table.space.policy.Order {
	case LeastRecentlyUsed, LeastRecentlyModified:
		r.Idle = int32(e.Idle())
	case LeastFrequentlyUsed:
		r.Frequency, r.HasFrequency = e.Frequency(), true
	default:
	}
	b.records = append(b.records, r)
}

// copy may outgrow the buffer. Earlier records then keep the old one.
func (b *batch) copy(data []byte) []byte {
	start := len(b.copies)
	b.copies = append(b.copies, data...)
	return b.copies[start:len(b.copies):len(b.copies)]
}

// newBatch reuses the memory of a spent batch, if there is one.
func (k *Keyspace) newBatch(spent *batch) *batch {
	k.ticket++
	if spent == nil {
		return &batch{copies: []byte{}, since: k.ticket}
	}
	clear(spent.records)
	*spent = batch{records: spent.records[:0], copies: spent.copies[:0], since: k.ticket}
	return spent
}

// isShared reports whether a snapshot may hold a side's value.
func (k *Keyspace) isShared(s *side) bool {
	if s.lent == neverLent {
		return false
	}
	for _, snapshot := range k.snapshots {
		if snapshot != nil && !snapshot.closing && snapshot.current.since <= s.lent {
			return true
		}
	}
	return false
}
