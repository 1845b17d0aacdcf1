package durabletest

import (
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestDerivedTypesAndFieldTimesThroughAFailover(t *testing.T) {
	t.Parallel()
	g := deploy(t, synced, "enable-debug-command yes")
	old, _ := g.settle(3)
	do := func(node *testbed.Server, line string) string {
		var args []any
		for word := range strings.FieldsSeq(line) {
			args = append(args, word)
		}
		return strings.TrimPrefix(node.Do(args...).String(), line+": ")
	}
	// The first primary does not sweep, so it leaves an expired field to the next.
	for line := range strings.SplitSeq("DEBUG SET-ACTIVE-EXPIRE 0; SETBIT bits 9 1; BITFIELD bits INCRBY u8 16 7; BITOP NOT flipped bits; "+
		"PFADD seen a b c; PFMERGE all seen; PFCOUNT all; GEOADD map 10 45 near 11 45 far; "+
		"GEOSEARCHSTORE close map FROMLONLAT 10 45 BYRADIUS 9 km; SORT map ALPHA STORE names; "+
		"HSET h brief 1 lasting 2 kept 3; HEXPIREAT h 4000000000 FIELDS 1 lasting; HPEXPIRE h 1 FIELDS 1 brief", "; ") {
		do(old, line)
	}
	old.Kill()
	g.write()
	testbed.Eventually(t, "the new primary to sweep", func() bool { return g.named().Info("expired_subkeys") == "1" })

	old.Start()
	primary, replicas := g.settle(3)
	g.write()
	for _, node := range replicas {
		g.awaitData(node)
		g.require(do(node, "DEBUG DIGEST") == do(primary, "DEBUG DIGEST"), node.String()+" has other data than its primary")
	}
	for line, want := range map[string]string{
		"BITFIELD_RO flipped GET u8 16": "[248]", "BITCOUNT bits": "4", "PFCOUNT all": "3", "ZRANGE close 0 -1": "[near]",
		"LRANGE names 0 -1": "[far near]", "HEXPIRETIME h FIELDS 3 brief lasting kept": "[-2 4000000000 -1]",
	} {
		for _, node := range g.nodes {
			if got := do(node, line); got != want {
				t.Errorf("%s answers %s with %s, want %s", node, line, got, want)
			}
		}
	}
}
