package command

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/node/store"
)

func (n *hashSetNode) reply(line string) string {
	_ = n.run(line)
	return string(n.call.Reply.Buf)
}

func (n *hashSetNode) sweep() {
	n.replicated = nil
	for key, found := n.call.DB.Overdue(n.call.Now); found; key, found = n.call.DB.Overdue(n.call.Now) {
		n.call.ExpireFields(n.call.DB, key, 2)
	}
}

func (n *hashSetNode) follow(t *testing.T, primary *hashSetNode) {
	t.Helper()
	n.call.Expiry = Ignore
	for _, line := range primary.replicated {
		if err := n.run(line); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	n.call.Expiry = Hide
}

// stored describes the hashes g and h with their expired fields, and checks that the store knows of their times.
func (n *hashSetNode) stored(t *testing.T) string {
	t.Helper()
	var lines []string
	timed, first := 0, int64(hash.MaxExpiry)
	for _, key := range []string{"g", "h"} {
		entry, found := n.call.DB.Find([]byte(key))
		if !found || entry.Type() != store.Hash {
			continue
		}
		h := entry.Object().(*hash.Hash)
		for field, value := range h.All() {
			lines = append(lines, fmt.Sprintf("%s %s=%s @%d", key, field, value, h.ExpiresAt(field)))
		}
		if h.IsTimed() {
			timed, first = timed+1, min(first, h.NextExpiry())
		}
	}
	_, early := n.call.DB.Overdue(first)
	if _, due := n.call.DB.Overdue(first + 1); n.call.DB.Timed() != timed || early || due != (timed > 0) {
		t.Fatalf("the store has %d timers for %q", n.call.DB.Timed(), lines)
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

// A node that deletes fields as soon as they expire is the model for one that is late, and for that one's replica.
func TestExpiredFieldsAreMissingBeforeTheyAreDeleted(t *testing.T) {
	writes := []string{
		"HSET h F 1 F 2", "HSET h F 1 F 2", "HSETNX h F 3", "HINCRBY h F 1", "HINCRBYFLOAT h F 0.5", "HDEL h F F", "HGETDEL h FIELDS 2 F F",
		"HPEXPIRE h T FIELDS 2 F F", "HPEXPIRE h T NX FIELDS 2 F F", "HPEXPIRE h T GT FIELDS 2 F F", "HPERSIST h FIELDS 1 F",
		"HSETEX h PX T FIELDS 2 F 1 F 2", "HSETEX h FXX KEEPTTL FIELDS 1 F 4", "HSETEX h FNX FIELDS 1 F 5", "HGET h F", "HMGET h F F",
	}
	reads := []string{
		"HGET h F", "HMGET h F F", "HEXISTS h F", "HSTRLEN h F", "HLEN h", "HKEYS h", "HVALS h", "HGETALL h", "HSCAN h 0",
		"HRANDFIELD h 9 WITHVALUES", "HPTTL h FIELDS 2 F F", "SORT_RO l ALPHA GET *->a",
	}
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(lines []string) string {
		words := strings.Fields(lines[random.IntN(len(lines))])
		for i, word := range words {
			switch word {
			case "F":
				words[i] = string(rune('a' + random.IntN(4)))
			case "T":
				words[i] = strconv.Itoa(random.IntN(9))
			}
		}
		return strings.Join(words, " ")
	}
	unordered := func(reply string) []string { return slices.Sorted(strings.FieldsSeq(reply)) }
	prompt, late, replica := newHashSetNode("RPUSH l h"), newHashSetNode("RPUSH l h"), newHashSetNode("RPUSH l h")
	for now := range int64(3000) {
		prompt.call.Now, late.call.Now, replica.call.Now = now+1, now+1, now+1
		replica.call.Expiry = Hide
		prompt.sweep()
		read, write := draw(reads), draw(writes)
		want := unordered(prompt.reply(read))
		if got := unordered(replica.reply(read)); !slices.Equal(got, want) || len(replica.replicated) > 0 {
			t.Fatalf("on the replica, %s gave %q, want %q", read, got, want)
		}
		for _, line := range []string{read, write} {
			if got, want := late.reply(line), prompt.reply(line); !slices.Equal(unordered(got), unordered(want)) {
				t.Fatalf("%s gave %q, want %q", line, got, want)
			}
			replica.follow(t, late)
		}
		if now%20 == 0 {
			late.sweep()
			replica.follow(t, late)
		}
		if got, want := replica.stored(t), late.stored(t); got != want {
			t.Fatalf("after %s the replica has %q, want %q", write, got, want)
		}
	}
	if late.call.Stats.ExpiredFields < 100 {
		t.Errorf("only %d fields expired", late.call.Stats.ExpiredFields)
	}
}

func TestFieldTimesFollowTheirKey(t *testing.T) {
	const inH, inG = "h a=1 @5; h b=2 @0", "g a=1 @5; g b=2 @0"
	for line, want := range map[string]string{
		"RENAME h g":                          inG,
		"COPY h g REPLACE":                    inG + "; " + inH,
		"RENAME g h":                          "h x=1 @0",
		"DEL h g":                             "",
		"MSET h 1 g 1":                        "",
		"SET h " + strings.Repeat("x", 1<<15): "g x=1 @0",
		"EXPIRE h 100":                        "g x=1 @0; " + inH,
		"HPEXPIREAT g 3 FIELDS 1 x":           "g x=1 @3; " + inH,
		"FLUSHALL":                            "",
	} {
		n := newHashSetNode("HSET h a 1 b 2", "HPEXPIREAT h 5 FIELDS 1 a", "HSET g x 1")
		if _ = n.run(line); n.stored(t) != want {
			t.Errorf("%.30s left %q, want %q", line, n.stored(t), want)
		}
	}
}

func TestFieldExpirySparesASnapshot(t *testing.T) {
	for _, line := range []string{"HGET h a", "HSET h b 2", "HPERSIST h FIELDS 1 b", "HEXPIRE h 9 FIELDS 1 b"} {
		n := newHashSetNode("HSET h a 1 b 2", "HPEXPIREAT h 5 FIELDS 1 a", "HPEXPIREAT h 50 FIELDS 1 b")
		held := n.object("h").(*hash.Hash)
		n.call.Keyspace.Snapshot()
		n.call.Now = 6
		if _ = n.run(line); len(n.replicated) == 0 || held.ExpiresAt([]byte("a")) != 5 || held.ExpiresAt([]byte("b")) != 50 {
			t.Errorf("%s changed nothing, or what a snapshot holds", line)
		}
	}
}
