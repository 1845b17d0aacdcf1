package differential

import (
	"encoding/binary"
	"slices"

	"github.com/picket-ha/picket/internal/rdb"
)

func dumpGenerators() []generator {
	return []generator{
		{name: "dump", args: func(d *dice) []string { return words(d.anyKey()) }, compare: restoresAlike()},
		{name: "restore", args: restoreArgs},
		{name: "restore-asking", args: restoreArgs},
	}
}

// restoresAlike gives each side the other's payload, so that the comparison of
// their data judges both. The bytes differ, as the versions and encodings do.
func restoresAlike() comparison {
	return comparison{followsUp: true, agree: func(x exchange) bool {
		if x.got.isNull() || x.want.isNull() {
			return x.got.equal(x.want)
		}
		return x.subject.do("RESTORE", "restored", "0", x.want.text, "REPLACE").text == "OK" &&
			x.reference.do("RESTORE", "restored", "0", x.got.text, "REPLACE").text == "OK"
	}}
}

func restoreArgs(d *dice) []string {
	ttl, options := d.pick("0", "0", "0", "900000000", "-1", d.notInteger()), d.maybe(d.word("replace"))
	if d.oneIn(3) {
		ttl, options = d.pick("0", "900000000", "4000000000000"), join(words(d.word("absttl")), options)
	}
	hint := func() []string {
		return words(d.word("idletime", "freq"), d.pick("0", "100", "255", "256", "-1", "x"))
	}
	return join(words(d.anyKey(), ttl, restorePayload(d)), options, d.repeat(0, d.IntN(3), hint))
}

// restorePayload is now and then empty of elements, or damaged.
func restorePayload(d *dice) string {
	kind, members := rdb.Kind(d.IntN(int(rdb.Hash)+1)), slices.Compact(slices.Sorted(slices.Values(d.members(0, 6))))
	payload := rdb.BuildPayload(kind, func(w *rdb.Writer) {
		if kind == rdb.String {
			w.String([]byte(d.value()))
			return
		}
		w.Count(len(members))
		for _, member := range members {
			w.String([]byte(member))
			switch kind {
			case rdb.Hash:
				w.String([]byte(d.value()))
			case rdb.SortedSet:
				w.Score(float64(d.IntN(20)-10) / 4)
			default:
			}
		}
	})
	switch d.IntN(20) {
	case 0:
		payload[d.IntN(len(payload))]++
	case 1:
		payload = payload[:d.IntN(10)]
	case 2:
		binary.LittleEndian.PutUint16(payload[len(payload)-10:], 999)
	}
	return string(payload)
}
