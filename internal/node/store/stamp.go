package store

import (
	"math"
	"math/rand/v2"
	"unsafe"
)

const (
	// maxIdle, about 17 years, keeps an idle time clear of the clock's wrapping.
	maxIdle = 1 << 29
	// firstFrequency gives a new key some time to prove itself.
	firstFrequency = 5
)

// stamp records an entry's use. If its lowest bit is 0, the rest is the clock at
// the last access. Otherwise 8 bits of frequency follow, and then that clock in
// minutes. So a change of policy need not visit the keys, and misreads none.
type stamp uint32

func timeStamp(clock int32) stamp { return stamp(clock) << 1 }

func frequencyStamp(clock int32, frequency uint8) stamp {
	return stamp(clock/60)<<9 | stamp(frequency)<<1 | 1
}

func (s stamp) clock() int32 {
	if s&1 == 0 {
		return int32(s) >> 1
	}
	return int32(s) >> 9 * 60
}

// frequency is the logarithmic count of accesses, less what has decayed since the last.
func (k *Keyspace) frequency(s stamp) uint8 {
	count := int64(firstFrequency)
	if s&1 != 0 {
		count = int64(uint8(s >> 1))
	}
	if period := int64(k.policy.DecayMinutes); period > 0 {
		count -= max(0, int64(k.clock/60-s.clock()/60)) / period
	}
	return uint8(max(count, 0))
}

// BeginCommand makes each key's next access count for its frequency: a command
// that looks at a key and then writes it has used it once. With touch false,
// writes leave the stamps of existing keys alone.
func (k *Keyspace) BeginCommand(touch bool) { k.counted, k.noTouch = 0, !touch }

func (b block) address() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

func (k *Keyspace) newStamp() stamp {
	if k.policy.Order == LeastFrequentlyUsed {
		return frequencyStamp(k.clock, firstFrequency)
	}
	return timeStamp(k.clock)
}

// accessed returns a block's stamp after one more access.
func (k *Keyspace) accessed(b block) stamp {
	if k.policy.Order != LeastFrequentlyUsed {
		return timeStamp(k.clock)
	}
	if k.counted == b.address() {
		return b.stamp()
	}
	count := k.frequency(b.stamp())
	odds := uint64(max(count, firstFrequency)-firstFrequency)*uint64(k.policy.LogFactor) + 1
	if count < math.MaxUint8 && rand.Uint64N(odds) == 0 {
		count++
	}
	return frequencyStamp(k.clock, count)
}

// written returns a block's stamp after a write.
func (k *Keyspace) written(b block) stamp {
	if k.noTouch {
		return b.stamp()
	}
	return k.accessed(b)
}

func (e Entry) record(s stamp) {
	e.block.setStamp(s)
	e.table.space.counted = e.block.address()
}

// Touch records an access. The methods that set or edit a value do so themselves.
func (e Entry) Touch() {
	if k := e.table.space; k.policy.Order != LeastRecentlyModified {
		e.record(k.accessed(e.block))
	}
}

// Idle returns the seconds since the last access.
func (e Entry) Idle() int64 {
	return max(0, int64(e.table.space.clock)-int64(e.block.stamp().clock()))
}

// SetIdle backdates the last access.
func (e Entry) SetIdle(seconds int64) {
	e.block.setStamp(timeStamp(e.table.space.clock - int32(min(max(seconds, 0), maxIdle))))
}

// Frequency returns the count that LeastFrequentlyUsed goes by.
func (e Entry) Frequency() uint8 { return e.table.space.frequency(e.block.stamp()) }

// SetFrequency sets that count, as of now.
func (e Entry) SetFrequency(count uint8) {
	e.block.setStamp(frequencyStamp(e.table.space.clock, count))
}
