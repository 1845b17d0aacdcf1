package differential

import (
	"strconv"
	"testing"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

// The comparison of data reads sketches as strings, so it checks their every byte.
func hyperLogLogGenerators() []generator {
	key := func(d *dice) []string {
		if d.oneIn(12) {
			return words(d.anyKey())
		}
		return words("sketch" + d.between(1, 4))
	}
	keys := func(d *dice) []string { return d.repeat(1, 3, func() []string { return key(d) }) }
	return []generator{
		{name: "pfadd", args: func(d *dice) []string { return join(key(d), d.members(0, 4)) }},
		{name: "pfadd", rarity: 2, args: func(d *dice) []string { return join(key(d), d.crowd(d.between(0, 9))) }},
		{name: "pfcount", args: key},
		{name: "pfcount", args: keys},
		{name: "pfmerge", args: keys},
		// Redis does not count a conversion as a change for WATCH, so those are compared apart.
		{name: "pfdebug", rarity: 2, args: func(d *dice) []string { return join(words(words("encoding", "DECODE", "nope")[d.IntN(3)]), key(d)) }},
		{name: "del", args: key, rarity: 2},
	}
}

func TestSketchesAgreeAtEverySize(t *testing.T) {
	t.Parallel()
	r := &run{subject: startSide(t, resp.RESP2, testbed.PicketNode), reference: startSide(t, resp.RESP2, testbed.Redis)}
	var calls []call
	// The highest limit keeps a sketch sparse until its runs are crowded enough to be joined.
	for _, limit := range words("0", "200", "30000") {
		calls = append(calls, exactly("CONFIG", "SET", "hll-sparse-max-bytes", limit))
		for size := 1; size < 20_000; size *= 3 {
			add := words("PFADD", limit)
			for i := range size {
				add = append(add, limit+"-"+strconv.Itoa(size+i))
			}
			calls = append(calls, exactly(add...), exactly("PFCOUNT", limit), exactly("GET", limit))
		}
		calls = append(calls, exactly("PFMERGE", "copy"+limit, limit), exactly("GET", "copy"+limit))
	}
	for _, action := range words("TODENSE", "GETREG") {
		convert := exactly("PFDEBUG", action, action)
		calls = append(calls, convert, exactly("PFADD", action, "a", "b"), exactly("PEXPIREAT", action, "4000000000000"), convert, convert,
			exactly("GET", action), exactly("PEXPIRETIME", action))
	}
	const stale = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80"
	for _, damaged := range words("HYLL", "HYLL\x02"+stale+"\x7f\xff", "HYLL\x00"+stale+"\x7f\xff",
		"HYLL\x01"+stale, "HYLL\x01"+stale+"\x00", "HYLL\x01"+stale+"\x7f\xff\x83", "HYLL\x01"+stale+"\x7f\xff\x7f\xff") {
		calls = append(calls, exactly("SET", "bad", damaged), exactly("PFCOUNT", "bad"), exactly("PFCOUNT", "0", "bad"),
			exactly("PFMERGE", "0", "bad"), exactly("PFMERGE", "bad", "0"), exactly("PFADD", "bad", "x"), exactly("GET", "bad"))
	}
	if err := r.sendAll(calls...); err != nil {
		t.Fatal(err)
	}
	r.subject.client.must("PFSELFTEST") // Redis's own takes seconds.
}
