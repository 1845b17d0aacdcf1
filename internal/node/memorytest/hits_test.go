package memorytest

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// lookAside reads keys, writes those that were missing, and returns the number of hits.
func (n *node) lookAside(ranks []uint64, valueOf func(rank uint64) []byte) (hits int) {
	key := func(rank uint64) []byte { return strconv.AppendUint([]byte("key:"), rank, 10) }
	for _, rank := range ranks {
		n.add("GET", key(rank))
	}
	for i, missing := range n.flush() {
		if missing {
			n.add("SET", key(ranks[i]), valueOf(ranks[i]))
		} else {
			hits++
		}
	}
	n.flush()
	return hits
}

// Both servers count idle time in seconds, so they take turns: the same requests then come at the same pace.
func TestHitRateIsCloseToRedis(t *testing.T) {
	limit, meanSize := *megabytesFlag<<20, 500
	if limit == 0 {
		t.Parallel()
		limit, meanSize = 12<<20, 12_000
	}
	filler := make([]byte, 2*meanSize)
	valueOf := func(rank uint64) []byte { return filler[:meanSize/5+int(rank*7919%uint64(meanSize*8/5))] }
	config := []string{fmt.Sprint("maxmemory ", limit), "maxmemory-policy allkeys-lru"}
	servers := []*node{start(t, testbed.PicketNode, config...), start(t, testbed.Redis, config...)}

	fitting, ranks := limit/meanSize, make([]uint64, 200)
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.01, 1, uint64(10*fitting))
	rounds, hits := 10*fitting/len(ranks), [2]int{}
	for round := -rounds; round < rounds; round++ { // The first half warms the caches.
		for i := range ranks {
			ranks[i] = zipf.Uint64()
		}
		for i, n := range servers {
			if found := n.lookAside(ranks, valueOf); round >= 0 {
				hits[i] += found
			}
		}
	}
	rate := func(server int) float64 { return 100 * float64(hits[server]) / float64(rounds*len(ranks)) }
	for i, n := range servers {
		t.Logf("%s: %.2f%% of %d reads hit, %v keys, %d evicted", n.Kind, rate(i), rounds*len(ranks), n.Do("DBSIZE").Val(), n.number("evicted_keys"))
		if n.number("evicted_keys") < fitting/2 {
			t.Errorf("%s evicted too little for its policy to matter", n.Kind)
		}
	}
	if rate(0) < rate(1)-3 {
		t.Error("the node's hit rate is more than 3 points below Redis's")
	}
}
