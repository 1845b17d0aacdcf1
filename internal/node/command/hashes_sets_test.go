package command

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/resp"
)

// hashSetNode runs commands, and keeps what the latest one replicated.
type hashSetNode struct {
	table      *Table
	call       Call
	replicated []string
}

func newHashSetNode(lines ...string) *hashSetNode {
	n, keyspace := &hashSetNode{table: NewTable()}, store.New(1)
	n.call = Call{Reply: &resp.Writer{}, DB: keyspace.DB(0), Keyspace: keyspace, Host: n}
	for _, line := range lines {
		_ = n.run(line)
	}
	return n
}

func (*hashSetNode) Modified(int, []byte)              {}
func (*hashSetNode) Wake(int, []byte)                  {}
func (*hashSetNode) Replacing(_, _ *store.DB)          {}
func (*hashSetNode) Notify(Class, string, int, []byte) {}
func (n *hashSetNode) Replicate(_ int, args [][]byte) {
	n.replicated = append(n.replicated, string(bytes.Join(args, []byte(" "))))
}

func (n *hashSetNode) run(line string) error {
	n.call.Args, n.call.Reply.Buf, n.replicated = bytes.Fields([]byte(line)), nil, nil
	return n.call.Run(n.table.Find(n.call.Args[0]))
}

func (n *hashSetNode) object(key string) store.Object {
	entry, _ := n.call.DB.Find([]byte(key))
	return entry.Object()
}

func numberedMembers(count int) string {
	var members strings.Builder
	for i := range count {
		members.WriteString(" m" + strconv.Itoa(i))
	}
	return members.String()
}

func TestHashAndSetWritesCloneAndReplicateOnlyChanges(t *testing.T) {
	for _, test := range []struct{ line, cloned, replicated string }{
		{line: "HSETNX h a 2"},
		{line: "HDEL h x y"},
		{line: "HGETDEL h FIELDS 1 x"},
		{line: "HSETEX h FNX FIELDS 2 x 1 a 2"},
		{line: "HSETEX h FXX FIELDS 2 a 2 x 1"},
		{line: "HINCRBY h b 1"},
		{line: "HINCRBY h a 9223372036854775807"},
		{line: "HINCRBYFLOAT h b 1"},
		{line: "SADD s a b"},
		{line: "SREM s x y"},
		{line: "SPOP s 0"},
		{line: "SMOVE s t x"},
		{line: "SMOVE s s a"},
		{line: "SMOVE s h a"},
		{line: "SDIFFSTORE none t s"},
		{"SMOVE s t a", "s", "SMOVE s t a"},
		{"SADD s a c", "s", "SADD s a c"},
		{"SREM s x a", "s", "SREM s x a"},
		{"SPOP s 2", "", "DEL s"},
		{"SPOP t", "", "SREM t a"},
		{"HINCRBYFLOAT h a 0.5", "h", "HSET h a 1.5"},
		{"HSETEX h KEEPTTL FIELDS 1 a 2", "h", "HSET h a 2"},
		{"HGETDEL h FIELDS 2 x a", "h", "HDEL h x a"},
	} {
		n := newHashSetNode("HSET h a 1 b text", "SADD s a b", "SADD t a")
		before := map[string]store.Object{"h": n.object("h"), "s": n.object("s"), "t": n.object("t")}
		n.call.Keyspace.Snapshot()
		_ = n.run(test.line)
		if got := strings.Join(n.replicated, "; "); got != test.replicated {
			t.Errorf("%s replicated %q, want %q", test.line, got, test.replicated)
		}
		for key, object := range before {
			if _, exists := n.call.DB.Find([]byte(key)); exists && (n.object(key) != object) != (key == test.cloned) {
				t.Errorf("%s: want a clone of %q alone, but not so for %s", test.line, test.cloned, key)
			}
		}
		if before["h"].Len() != 2 || before["s"].Len() != 2 || before["t"].Len() != 1 {
			t.Errorf("%s changed what a snapshot holds", test.line)
		}
	}
}

func TestLargeSPopReplicatesInBatches(t *testing.T) {
	fill := "SADD s" + numberedMembers(3000)
	primary, replica := newHashSetNode(fill, "SPOP s 2500"), newHashSetNode(fill)
	if len(primary.replicated) != 3 {
		t.Errorf("replicated %d commands, want 3", len(primary.replicated))
	}
	for _, line := range primary.replicated {
		_ = replica.run(line)
	}
	var left [2][]string
	for i, n := range []*hashSetNode{primary, replica} {
		_ = n.run("SMEMBERS s")
		left[i] = slices.Sorted(strings.FieldsSeq(string(n.call.Reply.Buf)))
	}
	if primary.object("s").Len() != 500 || !slices.Equal(left[0], left[1]) {
		t.Errorf("the primary has %d members, want 500 and the same on the replica", primary.object("s").Len())
	}
}

func TestSampleWithRepeatsIsBounded(t *testing.T) {
	mebibyte := strings.Repeat("x", 1<<20)
	n := newHashSetNode("SADD small a", "SADD wide "+mebibyte, "HSET h a "+mebibyte)
	for line, want := range map[string]error{
		"SRANDMEMBER small -9223372036854775807":       errSampleSize,
		"SRANDMEMBER none -9223372036854775807":        nil,
		"SRANDMEMBER small 9223372036854775807":        nil,
		"SRANDMEMBER wide -64":                         nil,
		"SRANDMEMBER wide -65":                         errSampleSize,
		"HRANDFIELD h -100000":                         nil,
		"HRANDFIELD h -100000 WITHVALUES":              errSampleSize,
		"HRANDFIELD h -4611686018427387903 WITHVALUES": errSampleSize,
	} {
		if err := n.run(line); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", line, err, want)
		}
	}
}

func TestSampleIsFair(t *testing.T) {
	const size, drawsEach = 20, 2000
	n := newHashSetNode("SADD s" + numberedMembers(size))
	for _, count := range []int{-10, 2, 10} {
		draws := map[string]int{}
		for range size * drawsEach / max(count, -count) {
			_ = n.run("SRANDMEMBER s " + strconv.Itoa(count))
			for word := range strings.FieldsSeq(string(n.call.Reply.Buf)) {
				draws[word]++
			}
		}
		for member := range strings.FieldsSeq(numberedMembers(size)) {
			if got := draws[member]; got < drawsEach*8/10 || got > drawsEach*12/10 { // Nine standard deviations.
				t.Errorf("count %d drew %s %d times, want about %d", count, member, got, drawsEach)
			}
		}
	}
}
