package differential

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

func fieldExpiryGenerators() []generator {
	fields := func(d *dice) []string {
		if d.oneIn(30) {
			return d.fieldsClause(d.crowd("f"), 1)
		}
		return d.fieldsClause(d.members(1, 5), 1)
	}
	listed := func(d *dice) []string { return join(words(d.key(store.Hash)), fields(d)) }
	expire := func(unit string) func(*dice) []string {
		return func(d *dice) []string {
			condition := func() []string { return d.maybe(d.word("nx", "xx", "gt", "lt")) }
			return join(words(d.key(store.Hash), d.fieldTime(unit)), condition(), fields(d), d.maybe(d.maybe(condition()...)...))
		}
	}
	return []generator{
		{name: "hexpire", args: expire("ex")},
		{name: "hpexpire", args: expire("px")},
		{name: "hexpireat", args: expire("exat")},
		{name: "hpexpireat", args: expire("pxat")},
		{name: "httl", args: listed, compare: eachWithin(clockToleranceMillis / 1000)},
		{name: "hpttl", args: listed, compare: eachWithin(clockToleranceMillis)},
		{name: "hexpiretime", args: listed, compare: eachWithin(clockToleranceMillis / 1000)},
		{name: "hpexpiretime", args: listed, compare: eachWithin(clockToleranceMillis)},
		{name: "hpersist", args: listed},
		{name: "hsetex", args: func(d *dice) []string {
			unit := d.pick("ex", "px", "exat", "pxat")
			return join(words(d.key(store.Hash), d.word(unit), d.fieldTime(unit)), hSetExArgs(d))
		}},
	}
}

// fieldTime is like expiryTime, within the shorter reach of a field's times.
func (d *dice) fieldTime(unit string) string {
	seconds := 3_000_000_000 + d.Int64N(50_000_000_000)
	if strings.HasSuffix(unit, "at") {
		seconds = 4_000_000_000 + d.Int64N(4)
	}
	switch {
	case d.oneIn(6):
		return d.pick("0", "0", "-1", d.notInteger(), "70368744177664", "9223372036854775807")
	case strings.HasPrefix(unit, "p"):
		return strconv.FormatInt(seconds, 10) + d.pick("000", "001")
	default:
		return strconv.FormatInt(seconds, 10)
	}
}

func eachWithin(tolerance int64) comparison {
	return comparison{agree: func(x exchange) bool {
		return sameShape(x.got, x.want) && allCloseTimes(x.got.leaves(), x.want.leaves(), tolerance)
	}}
}

func allCloseTimes(got, want []string, tolerance int64) bool {
	return slices.EqualFunc(got, want, func(a, b string) bool { return closeTimes(a, b, tolerance) })
}

// readFieldTimes returns the expiry times of a hash's fields, in the order of their names.
func readFieldTimes(c *connection, key string, content value) []string {
	var fields []string
	for pair := range slices.Chunk(content.leaves(), 2) {
		fields = append(fields, pair[0])
	}
	slices.Sort(fields)
	return c.do(join(words("HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(fields))), fields)...).leaves()
}

func TestFieldsExpireAlikeOnEveryReplica(t *testing.T) {
	t.Parallel()
	for primary, replicas := range map[testbed.Kind][]testbed.Kind{
		testbed.PicketNode: {testbed.Redis, testbed.PicketNode}, testbed.Redis: {testbed.PicketNode}, testbed.Valkey: {testbed.PicketNode},
	} {
		t.Run(string(primary), func(t *testing.T) {
			t.Parallel()
			s := startSide(t, resp.RESP2, primary, replicas...)
			for line := range strings.SplitSeq("HSET small a 1 b 2 c 3 d 4; HSET wide a 1 b 2 c "+strings.Repeat("x", 99)+"; HSET gone a 1; "+
				"HEXPIRE small 9000 FIELDS 2 b c; HEXPIRE wide 9000 NX FIELDS 1 c; HINCRBYFLOAT small b 0.5; HPERSIST small FIELDS 1 c; "+
				"HSETEX wide EX 8000 FIELDS 1 e 5; HPEXPIRE small 1 FIELDS 1 a; HPEXPIRE wide 1 FIELDS 2 a b; HPEXPIRE gone 1 FIELDS 1 a; "+
				"DEBUG SET-ACTIVE-EXPIRE 1", "; ") {
				s.client.must(strings.Fields(line)...)
			}
			testbed.Eventually(t, "the sweep", func() bool {
				return s.client.server.Info("expired_subkeys")+s.client.server.Info("expired_fields") == "4"
			})
			// These take the times from a copy, and the others took them from the stream.
			for _, kind := range replicas {
				late := startServer(t, kind, s.client.server.ReplicaOf())
				testbed.Eventually(t, "a late copy", func() bool { return late.Info("master_link_status") == "up" })
				s.replicas = append(s.replicas, connect(t, late, resp.RESP2))
			}
			s.notifications() // Its marker gives WAIT an offset to wait for.
			if _, err := s.replicatedData(); err != nil {
				t.Fatal(err)
			}
			for _, replica := range s.replicas {
				if got := replica.server.Info("db0"); !strings.HasPrefix(got, "keys=2,") || !strings.Contains(got, "subexpiry=2") {
					t.Errorf("%s reports %s", replica.server, got)
				}
			}
		})
	}
}
