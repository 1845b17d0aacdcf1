package memorytest

import (
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestStreamsAreCountedAsTheyChange(t *testing.T) {
	t.Parallel()
	const entries, size, perPending = 2000, 1000, 100
	n := start(t, testbed.PicketNode)
	n.Do("XGROUP", "CREATE", "jobs", "g", 0, "MKSTREAM")
	measure := func() (own, all int) {
		own, err := n.Do("MEMORY", "USAGE", "jobs").Int()
		n.check(err)
		return own, n.number("used_memory_dataset")
	}
	expect := func(what string, about int, change func()) {
		ownBefore, allBefore := measure()
		change()
		own, all := measure()
		for _, got := range []int{own - ownBefore, all - allBefore} {
			if ratio := float64(got) / float64(about); ratio < 1 || ratio > 2 {
				t.Errorf("%s made a difference of %d bytes, want %d or up to twice that", what, got, about)
			}
		}
	}
	expect("XADD", entries*size, func() {
		for range entries {
			n.add("XADD", []byte("jobs"), []byte("*"), []byte("f"), make([]byte, size))
		}
		n.flush()
	})
	expect("XREADGROUP", entries*perPending, func() { n.Do("XREADGROUP", "GROUP", "g", "ann", "STREAMS", "jobs", ">") })

	// A full node must let its consumers catch up.
	n.Do("CONFIG", "SET", "maxmemory", 1)
	if err := n.Client().Do(t.Context(), "XADD", "jobs", "*", "f", "v").Err(); err == nil || err.Error()[:3] != "OOM" {
		t.Errorf("XADD past maxmemory got %v", err)
	}
	n.Do("XREADGROUP", "GROUP", "g", "ann", "COUNT", 1, "STREAMS", "jobs", 0)
	expect("XTRIM", -entries*size, func() { n.Do("XTRIM", "jobs", "MAXLEN", 0) })
	expect("XAUTOCLAIM", -entries*perPending, func() { n.Do("XAUTOCLAIM", "jobs", "g", "bob", 0, 0, "COUNT", entries) })
}
