package store

import (
	"fmt"
	"testing"

	hashslot "github.com/picket-ha/picket/internal/slot"
)

func TestLinksHoldTheHighestRefs(t *testing.T) {
	const highest = 1<<refBits - 1
	l := make(links, linksSize)
	for _, pair := range [][2]ref{{highest, 0}, {0, highest}, {0x987654321, 0xfedcba987}} {
		if l.set(pair[0], pair[1]); l.previous() != pair[0] || l.next() != pair[1] {
			t.Errorf("set %x, got %x and %x", pair, l.previous(), l.next())
		}
	}
}

// If listing walked the keyspace, or what has been deleted, this would not end.
func TestDrainingALargeSlotTenAtATime(t *testing.T) {
	const keys = 300_000
	k := newKeyspace(t, 1, segmentWords)
	k.IndexSlots()
	d, s := k.DB(0), hashslot.Of([]byte("tag"))
	for i := range keys {
		d.SetString(fmt.Append(nil, "{tag}", i), nil, NoExpiry)
	}
	d.SetString([]byte("elsewhere"), nil, NoExpiry)
	for left := keys; left > 0; left -= 10 {
		batch := d.KeysInSlot(s, 10)
		if len(batch) != 10 || d.CountInSlot(s) != left {
			t.Fatalf("listed %d and counted %d of %d", len(batch), d.CountInSlot(s), left)
		}
		for _, key := range batch {
			d.Delete(key)
		}
	}
	if d.Len() != 1 || d.CountInSlot(s) != 0 || len(d.KeysInSlot(s, 10)) != 0 {
		t.Errorf("%d keys are left, %d of them in the slot", d.Len(), d.CountInSlot(s))
	}
}
