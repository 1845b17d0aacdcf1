package store

import "testing"

// held is an upper bound on the resident memory of a database of short strings.
func held(d *DB) (sum int64) {
	for _, p := range d.table.slabs.pages {
		if p.carved > 0 {
			sum += pageSize
		}
	}
	return sum + int64(len(d.table.index.directory))*wordSize
}

func TestSizeClasses(t *testing.T) {
	lastClass, lastSize := -1, 0
	for size := 1; size <= maxBlock; size++ {
		class, blockSize := classOf(size)
		if size > lastSize {
			lastClass, lastSize = lastClass+1, blockSize
		}
		if class != lastClass || blockSize != lastSize || blockSize < size || blockSize%wordSize != 0 || blockSize-size > max(7, size/8) {
			t.Fatalf("size %d: class %d of %d bytes", size, class, blockSize)
		}
	}
	if lastClass != classCount-1 {
		t.Errorf("the last class is %d of %d", lastClass, classCount)
	}
}

func TestBytesPerKey(t *testing.T) {
	const keys = 1_000_000
	d := newKeyspace(t, 1, segmentWords).DB(0)
	fill(d, keys, 64)
	perKey := float64(held(d)) / keys
	t.Logf("%.1f bytes per key", perKey)
	if perKey > 108 {
		t.Error("over 108")
	}
}

func TestFreedPagesServeOtherClasses(t *testing.T) {
	d := newKeyspace(t, 1, segmentWords).DB(0)
	fill(d, 50_000, 200)
	before := len(d.table.slabs.pages)
	fill(d, 50_000, 100)
	fill(d, 50_000, 150)
	if after := len(d.table.slabs.pages); after > before+3 {
		t.Errorf("grew from %d to %d pages", before, after)
	}
}

func TestOverwriteIsInPlace(t *testing.T) {
	d, key := newKeyspace(t, 1, segmentWords).DB(0), []byte("k")
	for _, length := range []int{60, 4 * maxBlock} {
		d.SetString(key, make([]byte, length), NoExpiry)
		before, _ := d.Find(key)
		start := &before.Bytes()[0]
		d.SetString(key, make([]byte, length-1), NoExpiry)
		if after, _ := d.Find(key); &after.Bytes()[0] != start {
			t.Errorf("a value of %d bytes moved", length)
		}
	}
}
