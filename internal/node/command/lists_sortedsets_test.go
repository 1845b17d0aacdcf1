package command

import (
	"errors"
	"strings"
	"testing"
)

func TestPopsReplicateAsTheirPlainEffects(t *testing.T) {
	for line, want := range map[string]string{
		"BLPOP none l 0":               "LPOP l",
		"BRPOP l 0":                    "RPOP l",
		"BLMOVE l m left RIGHT 0":      "LMOVE l m left RIGHT",
		"BRPOPLPUSH l l 0":             "RPOPLPUSH l l",
		"LMPOP 2 none l RIGHT COUNT 9": "RPOP l 2",
		"BLMPOP 0 1 l LEFT":            "LPOP l 1",
		"BZPOPMAX none z 0":            "ZPOPMAX z",
		"ZMPOP 1 z MIN COUNT 9":        "ZPOPMIN z 2",
		"BZMPOP 0 1 z MAX":             "ZPOPMAX z 1",
		"BLPOP none 0":                 "",
		"LPOP l 0":                     "",
		"ZPOPMIN z 0":                  "",
		"LTRIM l 0 -1":                 "",
		"ZADD z 1 a":                   "",
	} {
		n := newHashSetNode("RPUSH l a b", "ZADD z 1 a 2 b")
		err := n.run(line)
		if got := strings.Join(n.replicated, "; "); err != nil || got != want {
			t.Errorf("%s gave %v and replicated %q, want %q", line, err, got, want)
		}
	}
}

func TestZRandMemberRefusesAHugeReply(t *testing.T) {
	n := newHashSetNode("ZADD z 1 " + strings.Repeat("x", 1<<20))
	for _, count := range []string{"-9223372036854775807", "-4000000000 WITHSCORES", "-1000"} {
		if err := n.run("ZRANDMEMBER z " + count); !errors.Is(err, errSampleSize) || n.call.Reply.Buf[0] != '-' {
			t.Errorf("a count of %s gave %v", count, err)
		}
	}
}

func TestListAndSortedSetHotPathsDoNotAllocate(t *testing.T) {
	n := newHashSetNode("RPUSH l"+numberedMembers(10_000), "ZADD z"+strings.ReplaceAll(numberedMembers(1000), " ", " 1 "))
	for _, line := range []string{
		"LPOP l", "RPOP l", "LMOVE l l LEFT LEFT", "LRANGE l 0 99", "LINDEX l 500",
		"ZADD z 1 m5", "ZINCRBY z 1 m5", "ZSCORE z m5", "ZRANK z m5", "ZRANGE z 0 9", "ZRANGEBYSCORE z 0 (5 LIMIT 0 9", "ZPOPMIN z",
	} {
		if err := n.run(line); err != nil {
			t.Fatal(err)
		}
		run := n.table.Find(n.call.Args[0]).Run
		if count := testing.AllocsPerRun(100, func() { n.call.Reply.Reset(); _ = run(&n.call) }); count > 0 {
			t.Errorf("%s allocates %v times", line, count)
		}
	}
}
