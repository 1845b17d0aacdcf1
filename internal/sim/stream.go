package sim

import "github.com/picket-ha/picket/internal/model"

// write is one byte of a replication stream: a client's write, or a ledger.
// It never changes and links to all before it, so it also stands for a whole dataset. nil is the empty one.
type write struct {
	previous *write
	offset   model.Offset
	// ledger is the latest at this point, and isLedger says that this byte brought it.
	ledger   *model.Ledger
	isLedger bool
	// visible is the last client's write up to here: what a read shows.
	visible *write
}

// extend returns the dataset with a ledger appended, or with a client's write if that is nil.
func (d *write) extend(ledger *model.Ledger) *write {
	next := &write{previous: d, offset: d.end() + 1, ledger: ledger, isLedger: ledger != nil}
	if d != nil {
		next.visible = d.visible
	}
	if ledger == nil {
		next.ledger, next.visible = d.ledger, next
	}
	return next
}

func (d *write) end() model.Offset {
	if d == nil {
		return 0
	}
	return d.offset
}

func (d *write) lastLedger() model.Ledger {
	if d == nil {
		return model.Ledger{}
	}
	return *d.ledger
}

func (d *write) upTo(offset model.Offset) *write {
	for d.end() > offset {
		d = d.previous
	}
	return d
}

func (d *write) holds(other *write) bool { return d.upTo(other.end()) == other }

// last returns the last n bytes, oldest first.
func (d *write) last(n int) []*write {
	writes := make([]*write, n)
	for i := n - 1; i >= 0; i-- {
		writes[i], d = d, d.previous
	}
	return writes
}

func longer(a, b *write) *write {
	if b.end() > a.end() {
		return b
	}
	return a
}
