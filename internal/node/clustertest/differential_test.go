package clustertest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

// The scripts run on the primaries A and B, their replicas C and D, and the lone node E. A line names
// a node and a command, or says "settle". @A is an ID, and #A a port. {a} hashes to B, and {b} and {c} to A.
const (
	inspection = `
A SET {b} v | A DEL {b} | B SET {a} v | B DEL {a} | settle
A CLUSTER | A CLUSTER NOSUCH | A CLUSTER MYID | A CLUSTER MYID x | A CLUSTER MYSHARDID | A CLUSTER MYSHARDID x
A CLUSTER KEYSLOT foo | A CLUSTER KEYSLOT {foo}x | A CLUSTER KEYSLOT {}foo | A CLUSTER KEYSLOT "" | A CLUSTER KEYSLOT | A cluster keyslot a b
A CLUSTER SLOTS | C CLUSTER SLOTS | E CLUSTER SLOTS | A CLUSTER SLOTS x | A CLUSTER SHARDS | D CLUSTER SHARDS | E CLUSTER SHARDS
A CLUSTER NODES | C CLUSTER NODES | E CLUSTER NODES | A CLUSTER NODES x | A CLUSTER INFO | C CLUSTER INFO | E CLUSTER INFO
A CLUSTER REPLICAS @A | A CLUSTER SLAVES @B | A CLUSTER REPLICAS @C | A CLUSTER REPLICAS @E | A CLUSTER REPLICAS x | E CLUSTER REPLICAS @E
A CLUSTER COUNT-FAILURE-REPORTS @B | A CLUSTER COUNT-FAILURE-REPORTS x | E CLUSTER LINKS | A CLUSTER SAVECONFIG
A SET {b}1 v | A CLUSTER COUNTKEYSINSLOT 3300 | A CLUSTER COUNTKEYSINSLOT 0 | B CLUSTER COUNTKEYSINSLOT 3300
A CLUSTER COUNTKEYSINSLOT 16384 | A CLUSTER COUNTKEYSINSLOT -1 | A CLUSTER COUNTKEYSINSLOT x | A CLUSTER COUNTKEYSINSLOT
A CLUSTER GETKEYSINSLOT 3300 10 | A CLUSTER GETKEYSINSLOT 3300 0 | A CLUSTER GETKEYSINSLOT 3300 -1 | A CLUSTER GETKEYSINSLOT 16384 1
A CLUSTER GETKEYSINSLOT x 1 | A CLUSTER GETKEYSINSLOT 1 x | A CLUSTER GETKEYSINSLOT 3300 9223372036854775807 | A INFO cluster
`
	redirection = `
A GET {a} | B GET {b} | A GET {b}1 | A MGET {b}1 {b}2 | A MGET {b} {c} | A MGET {b} {a} | B MGET {b} {c} | A MSET {b} 1 {c} 2 | A DEL {b} {c}
A RENAME {b}1 {c} | A LMOVE {b} {c} LEFT LEFT | A ZUNIONSTORE {b} 1 {c} | A BLPOP {a} 1 | A SINTERCARD 2 {b} {c} | A OBJECT ENCODING {a}
A GET | A NOSUCH {a} | A DBSIZE | A KEYS * | A WATCH {a} | A WATCH {b} {c} | A UNWATCH | A PUBLISH {a} x | A SPUBLISH {a} x | A SPUBLISH {b} x
A SSUBSCRIBE {b} {c} | E GET {a} | E SET {a} v | E DBSIZE | E SPUBLISH {a} x
A SELECT 0 | A SELECT 1 | A SELECT x | A MOVE {b}1 1 | A SWAPDB 0 1 | A COPY {b}1 {b}2 DB 0 | A DEL {b}2 | A COPY {b}1 {c}
A REPLICAOF NO ONE | C REPLICAOF NO ONE | A REPLICAOF 127.0.0.1 #B | A FAILOVER | A CONFIG GET databases
settle | C GET {b}1 | C READONLY | C GET {b}1 | C GET {a} | C SET {b}1 w | C MGET {b} {c} | C FLUSHALL | C DBSIZE
C MULTI | C GET {b}1 | C EXEC | C MULTI | C GET {b}1 | C SET {b}1 w | C EXEC | C READWRITE | C GET {b}1 | C READONLY | C RESET | C GET {b}1
A READONLY | A GET {a} | A READWRITE | A READONLY x | A ASKING x | A ASKING | A GET {a}
A MULTI | A SET {b}1 v | A GET {a} | A EXEC | A MULTI | A SET {b}1 v | A SET {c} v | A EXEC | A MULTI | A PING | A GET {b}1 | A EXEC
`
	migration = `
A CLUSTER SETSLOT 3300 | A CLUSTER SETSLOT 3300 NOSUCH | A CLUSTER SETSLOT 3300 NODE | A CLUSTER SETSLOT 3300 STABLE x | A CLUSTER SETSLOT 16384 STABLE
A CLUSTER SETSLOT x STABLE | C CLUSTER SETSLOT 3300 STABLE | A CLUSTER SETSLOT 3300 IMPORTING @B | B CLUSTER SETSLOT 3300 MIGRATING @A
A CLUSTER SETSLOT 3300 MIGRATING @E | A CLUSTER SETSLOT 3300 MIGRATING @D | B CLUSTER SETSLOT 3300 IMPORTING x | B CLUSTER SETSLOT 3300 IMPORTING @C
A CLUSTER SETSLOT 3300 NODE @E | A CLUSTER SETSLOT 3300 NODE @D | A CLUSTER SETSLOT 3300 NODE @B | A CLUSTER SETSLOT 3300 NODE @A
A SET {b}2 v | B CLUSTER SETSLOT 3300 IMPORTING @A | A CLUSTER SETSLOT 3300 MIGRATING @B | A CLUSTER NODES | B CLUSTER NODES
A MIGRATE 127.0.0.1 #B {b}2 0 5000 | A MIGRATE 127.0.0.1 #B {b}2 0 5000 | A MIGRATE 127.0.0.1 #B "" 0 5000 KEYS {b}1 {c} | A MIGRATE 127.0.0.1 #B {a} 0 5000
A GET {b}1 | A GET {b}2 | A SET {b}3 v | A MGET {b}1 {b}2 | A MGET {b}2 {b}3 | A MGET {b}1 {b}1 | A BLPOP {b}3 1 | A SPUBLISH {b} x | A WATCH {b}2
A MULTI | A GET {b}1 | A GET {b}2 | A EXEC | B GET {b}2 | B ASKING | B GET {b}2 | B GET {b}2 | B ASKING | B PING | B GET {b}2
B ASKING | B GET {b}1 | B ASKING | B MGET {b}1 {b}2 | B ASKING | B MGET {b}2 {b}2 | B ASKING | B MGET {b}3 {b}3 | B ASKING | B GET {c}
B ASKING | B MULTI | B GET {b}2 | B SET {b}2 w | B EXEC | B GET {b}2 | B ASKING | B MULTI | B GET {b}2 | B GET {b}3 | B EXEC
B CLUSTER COUNTKEYSINSLOT 3300 | B CLUSTER GETKEYSINSLOT 3300 5 | B MIGRATE 127.0.0.1 #A {b}9 0 5000
A CLUSTER SETSLOT 3300 STABLE | A GET {b}2 | A CLUSTER SETSLOT 3300 MIGRATING @B | A MIGRATE 127.0.0.1 #B "" 0 5000 COPY KEYS {b}1 {b}9
A MIGRATE 127.0.0.1 #B {b}1 0 5000 | A MIGRATE 127.0.0.1 #B {b}1 0 5000 REPLACE | B CLUSTER SETSLOT 3300 NODE @B | A CLUSTER SETSLOT 3300 NODE @B
settle | A GET {b}1 | B GET {b}1 | C GET {b}1 | D CLUSTER SLOTS | A CLUSTER NODES
A CONFIG SET cluster-preferred-endpoint-type unknown-endpoint | A GET {a} | A CLUSTER SLOTS | A CLUSTER SHARDS
A CONFIG SET cluster-preferred-endpoint-type hostname | A GET {a} | A CONFIG SET cluster-announce-hostname a.example | A CLUSTER SLOTS | A CLUSTER SHARDS
A CONFIG SET cluster-preferred-endpoint-type ip | A CLUSTER SLOTS | A CLUSTER NODES | A CONFIG SET cluster-announce-hostname ""
`
	membership = `
A CLUSTER MEET | A CLUSTER MEET 127.0.0.1 | A CLUSTER MEET 127.0.0.1 x | A CLUSTER MEET 127.0.0.1 #B x | A CLUSTER MEET 127.0.0.1 70000
A CLUSTER MEET 127.0.0.1 0 | A CLUSTER MEET 127.0.0.1 #B 70000 | A CLUSTER MEET 127.0.0.1.1 #B | A CLUSTER MEET 127.0.0.1 #B 1 1
A CLUSTER FORGET @A | C CLUSTER FORGET @A | A CLUSTER FORGET @E | A CLUSTER FORGET x | A CLUSTER FORGET
A CLUSTER REPLICATE @A | A CLUSTER REPLICATE @B | A CLUSTER REPLICATE @E | C CLUSTER REPLICATE @D | C CLUSTER REPLICATE @A | A CLUSTER REPLICATE
A CLUSTER FAILOVER | A CLUSTER FAILOVER FORCE | C CLUSTER FAILOVER NOSUCH | C CLUSTER FAILOVER FORCE TAKEOVER
B CLUSTER RESET | B CLUSTER RESET HARD | E CLUSTER RESET NOSUCH | E CLUSTER RESET SOFT HARD | B CLUSTER FLUSHSLOTS
A CLUSTER SET-CONFIG-EPOCH 5 | E CLUSTER SET-CONFIG-EPOCH -1 | E CLUSTER SET-CONFIG-EPOCH x | E CLUSTER SET-CONFIG-EPOCH 5 | E CLUSTER SET-CONFIG-EPOCH 6
E CLUSTER BUMPEPOCH | A CLUSTER ADDSLOTS 0 | A CLUSTER ADDSLOTS 16383 | C CLUSTER ADDSLOTS 0
E CLUSTER ADDSLOTS | E CLUSTER ADDSLOTS x | E CLUSTER ADDSLOTS 16384 | E CLUSTER ADDSLOTS 1 1 | E CLUSTER ADDSLOTS 1 2 5 | E CLUSTER ADDSLOTS 9 1
E CLUSTER ADDSLOTSRANGE 10 | E CLUSTER ADDSLOTSRANGE 10 20 30 | E CLUSTER ADDSLOTSRANGE 20 10 | E CLUSTER ADDSLOTSRANGE 10 20 15 25
E CLUSTER ADDSLOTSRANGE 10 16384 | E CLUSTER ADDSLOTSRANGE 0 3 | E CLUSTER ADDSLOTSRANGE 10 20 30 30 | E CLUSTER NODES | E CLUSTER SLOTS
E CLUSTER DELSLOTS 9 | E CLUSTER DELSLOTS 1 1 | E CLUSTER DELSLOTS 1 9 | E CLUSTER DELSLOTS 2 | E CLUSTER DELSLOTSRANGE 10 21 | E CLUSTER DELSLOTSRANGE 12 11
E CLUSTER DELSLOTSRANGE 10 | E CLUSTER DELSLOTSRANGE 12 14 | E CLUSTER SHARDS | E MULTI | E CLUSTER DELSLOTS 7 | E CLUSTER ADDSLOTS 7 | E CLUSTER BUMPEPOCH | E EXEC
E CLUSTER FLUSHSLOTS | E CLUSTER NODES | E CLUSTER ADDSLOTS 3 | E CLUSTER RESET SOFT | E CLUSTER NODES | E CLUSTER INFO
E CLUSTER RESET HARD | E CLUSTER NODES | E CLUSTER INFO | E CLUSTER BUMPEPOCH | E CLUSTER BUMPEPOCH
`
)

// side is one of the two clusters that are compared.
type side struct {
	cluster
	wires map[string]*wire
	// expand puts IDs and ports into a command, and shorten takes them out of a reply.
	expand, shorten *strings.Replacer
}

func startSide(t *testing.T, kind testbed.Kind, protocol string) side {
	spec := testbed.ClusterSpec{Kinds: []testbed.Kind{kind}, Primaries: 2, Replicas: 1, NodeTimeout: 2 * testbed.DefaultNodeTimeout}
	s := side{cluster: cluster{testbed.StartCluster(t, complete(spec)), t}, wires: map[string]*wire{}}
	var long, short []string
	for i, node := range append(slices.Clone(s.Nodes), s.Spare()) {
		name := string(rune('A' + i))
		s.wires[name] = dial(t, node.Addr())
		s.wires[name].do("HELLO " + protocol)
		for alias, real := range map[string]string{"@" + name: string(node.NodeID()), "#" + name: strconv.Itoa(node.Port), "bus" + name: strconv.Itoa(node.BusPort())} {
			long, short = append(long, alias, real), append(short, real, alias)
		}
	}
	s.expand, s.shorten = strings.NewReplacer(long...), strings.NewReplacer(short...)
	return s
}

// settle also waits for the replicas to be in CLUSTER SLOTS, which lists one once gossip has shown it to hold something.
func (s side) settle() {
	s.Wait()
	s.awaitReplicas()
	for _, node := range s.Nodes {
		testbed.Eventually(s.t, "the replicas to be listed", func() bool {
			ranges := node.Client().ClusterSlots(s.t.Context()).Val() //nolint:staticcheck // Most clients still use it.
			return !slices.ContainsFunc(ranges, func(r redis.ClusterSlot) bool { return len(r.Nodes) < 2 })
		})
	}
}

var (
	// The parts of replies that differ between any two clusters.
	otherID     = regexp.MustCompile(`[0-9a-f]{40}`)
	pingAndPong = regexp.MustCompile(` \d+ \d+ (\d+ (dis)?connected)`)
	offset      = regexp.MustCompile(`offset :\d+ \$health \$(online|loading)`)
	stableInfo  = regexp.MustCompile(`cluster_(state|slots_\w+|known_nodes|size|current_epoch|my_epoch):\w+\r\n`)
	shardNode   = regexp.MustCompile(`[*%]\[\$id [^]]*\]`)
)

// reply runs a command, and leaves out of its reply what is unstable or in no fixed order.
func (s side) reply(node, command string) string {
	text := s.wires[node].do(s.expand.Replace(command))
	text = otherID.ReplaceAllString(s.shorten.Replace(text), "@?")
	text = pingAndPong.ReplaceAllString(text, " $1")
	if text[0] == '-' {
		return text
	}
	switch command {
	case "CLUSTER NODES":
		kind, listing, _ := strings.Cut(text, "@")
		return kind + strings.Join(slices.Sorted(strings.Lines("@"+listing)), "")
	case "CLUSTER INFO":
		return text[:1] + strings.Join(stableInfo.FindAllString(text, -1), "")
	case "CLUSTER SHARDS":
		text = offset.ReplaceAllString(text, "offset")
		shards := map[string]bool{}
		for shard := range strings.SplitSeq(text, "$slots") {
			nodes := shardNode.FindAllString(shard, -1)
			head, _, _ := strings.Cut(shard, "$id")
			shards[fmt.Sprint(head, slices.Sorted(slices.Values(nodes)))] = true
		}
		return fmt.Sprint(slices.Sorted(maps.Keys(shards)))
	}
	return text
}

func TestRepliesMatchRedis(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"2", "3"} {
		t.Run("RESP"+protocol, func(t *testing.T) {
			t.Parallel()
			ours, theirs := startSide(t, subject(), protocol), startSide(t, testbed.Redis, protocol)
			for _, line := range strings.FieldsFunc(inspection+redirection+migration+membership, func(r rune) bool { return r == '|' || r == '\n' }) {
				node, command, _ := strings.Cut(strings.TrimSpace(line), " ")
				if node == "settle" {
					ours.settle()
					theirs.settle()
					continue
				}
				if got, want := ours.reply(node, command), theirs.reply(node, command); got != want {
					t.Errorf("%s %s\n got %s\nwant %s", node, command, got, want)
				}
				if command == "RESET" {
					ours.wires[node].do("HELLO " + protocol)
					theirs.wires[node].do("HELLO " + protocol)
				}
			}
		})
	}
}
