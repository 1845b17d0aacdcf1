package store

import (
	"math/rand/v2"
	"testing"
)

func spareNone([]byte) bool { return false }

func TestFrequencyRisesSlowlyAndDecays(t *testing.T) {
	const minute = 60_000
	k := newKeyspace(t, 1, segmentWords)
	k.SetPolicy(Policy{Order: LeastFrequentlyUsed, LogFactor: 10, DecayMinutes: 2})
	k.SetClock(0)
	k.DB(0).SetString(nil, nil, NoExpiry)
	e, _ := k.DB(0).Find(nil)
	for range 10_000 {
		k.BeginCommand(true)
		e.Touch()
	}
	// Reaching 5+n takes about 10n²/2 accesses.
	reached := e.Frequency()
	if k.SetClock(21 * minute); reached < 30 || reached > 75 || e.Frequency() != reached-10 {
		t.Errorf("the frequency reached %d, and fell to %d", reached, e.Frequency())
	}
	if k.SetPolicy(Policy{Order: LeastRecentlyUsed}); e.Idle() != 21*60 {
		t.Errorf("after a change of policy it is idle for %d s", e.Idle())
	}
	k.SetPolicy(Policy{Order: LeastFrequentlyUsed, DecayMinutes: 1})
	if k.SetClock(1000 * minute); e.Frequency() != 0 {
		t.Errorf("the frequency ended at %d", e.Frequency())
	}
}

func TestVictimsAreMostlyTheOldestOfAnyDatabase(t *testing.T) {
	const keys = 10_000
	for _, volatile := range []bool{false, true} {
		k, key := newKeyspace(t, 3, segmentWords), new([16]byte)
		k.SetPolicy(Policy{Order: LeastRecentlyUsed, Volatile: volatile, Samples: 5})
		for i := range keys {
			k.SetClock(int64(i) * 1000)
			k.DB(min(i%10, 1)).SetString(numbered(key, i), nil, 1+rand.Int64N(1000))
		}
		for range keys / 2 {
			d, victim := k.Victim(spareNone)
			d.Delete(victim)
		}
		for db, share := range []int{keys / 10, keys * 9 / 10} {
			old := 0
			k.DB(db).Scan(0, 2*keys, func(e Entry) { old += 1 - numberOf(e)/(keys/2) })
			if old > share/2/4 { // A random choice would leave half of the old half.
				t.Errorf("volatile %v: database %d keeps %d of its %d old keys", volatile, db, old, share/2)
			}
		}
	}
}

func TestCompactEmptiesPagesThatRandomDeletionLeavesInUse(t *testing.T) {
	const keys = 40_000
	k, key := newKeyspace(t, 1, segmentWords), new([16]byte)
	k.IndexSlots()
	d := k.DB(0)
	for i := range keys {
		d.SetString(numbered(key, i), make([]byte, 100+i%2*100), int64(keys-i))
	}
	for i := range keys {
		if i%11 != 0 {
			d.Delete(numbered(key, i))
		}
	}
	before, rounds := k.Usage(), 0
	for ; k.Compact(true); rounds++ {
	}
	if after := k.Usage(); after.Slabs != before.Slabs || after.Slack > (warmPages+5)*pageSize || before.Slack < 3*after.Slack {
		t.Errorf("%d pages were emptied: from %+v to %+v", rounds, before, after)
	}
	for i := 0; i < keys; i += 11 {
		if e, found := d.Find(numbered(key, i)); !found || len(e.Bytes()) != 100+i%2*100 || e.ExpiresAt() != int64(keys-i) {
			t.Fatalf("key %d is lost or changed", i)
		}
	}
	for _, due := range d.Expired(keys+1, keys) {
		d.Delete(due)
	}
	if d.Len() != 0 {
		t.Errorf("the expiry queue lost %d keys", d.Len())
	}
}

func BenchmarkEvict(b *testing.B) {
	const keys = 1_000_000
	k, key, value := newKeyspace(b, 16, segmentWords), new([16]byte), make([]byte, 64)
	k.SetPolicy(Policy{Order: LeastRecentlyUsed, Samples: 5})
	fill(k.DB(0), keys, len(value))
	for i := keys; b.Loop(); i++ {
		d, victim := k.Victim(spareNone)
		d.Delete(victim)
		d.SetString(numbered(key, i), value, NoExpiry)
		k.Usage()
	}
}
