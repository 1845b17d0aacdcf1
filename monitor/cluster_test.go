package monitor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/slot"
)

// bench answers a Cluster's requests from tables. A node is a letter, which also gives its ID and its port.
type bench struct {
	*Cluster
	t        *testing.T
	now      model.Time
	settings model.Settings
	tables   map[model.Addr]*model.ClusterView
}

func idOf(letter string) model.ClusterNodeID {
	return model.ClusterNodeID(strings.Repeat(letter, nameDigits) + strings.Repeat("0", model.IDLength-nameDigits))
}

func addrOf(letter string) model.Addr { return model.Addr{Host: "192.0.2.1", Port: uint16(letter[0])} }

func primary(letter string, epoch model.Epoch, slots ...slot.Slot) model.ClusterEntry {
	entry := model.ClusterEntry{ID: idOf(letter), Addr: addrOf(letter), Primary: true, Epoch: epoch}
	for _, s := range slots {
		entry.Slots = append(entry.Slots, slot.Range{First: s, Last: s})
	}
	return entry
}

func replica(letter, of string) model.ClusterEntry {
	return model.ClusterEntry{ID: idOf(letter), Addr: addrOf(letter), Follows: idOf(of)}
}

func at(entry model.ClusterEntry, letter string) model.ClusterEntry {
	entry.Addr = addrOf(letter)
	return entry
}

// newBench starts from the seed a, with two shards: a and its replica b, and c and its replica d.
func newBench(t *testing.T) *bench {
	b := &bench{t: t, now: model.Time(time.Hour), settings: model.Settings{Name: "x", Primary: addrOf("a")}}
	b.restart(nil)
	b.agree("abcd", primary("a", 1, 1), replica("b", "a"), primary("c", 2, 2), replica("d", "c"))
	b.want("x-aaaaaaaa a ab; x-cccccccc c cd")
	return b
}

func (b *bench) restart(saved []model.KnownClusterNode) {
	b.Cluster = NewCluster(&b.settings, saved, func(string) bool { return false })
}

// agree gives one table to the nodes that run, and stops all others.
func (b *bench) agree(running string, entries ...model.ClusterEntry) {
	b.tables = map[model.Addr]*model.ClusterView{}
	for i, entry := range entries {
		if strings.Contains(running, string(entry.ID[:1])) {
			b.tell(slices.Concat(entries[i:], entries[:i])...)
		}
	}
}

// tell gives a table to the node whose line is first.
func (b *bench) tell(entries ...model.ClusterEntry) {
	b.tables[entries[0].Addr] = &model.ClusterView{Entries: entries}
}

// want lets ten seconds pass. For the last five, each shard must have this name, head and members, by their addresses.
func (b *bench) want(want string) {
	b.t.Helper()
	for tick := range 1000 {
		b.now = b.now.Add(10 * time.Millisecond)
		s := &model.Step{Alarm: model.NewAlarm(b.now), Voice: model.Voice{Out: &model.Effects{}, Names: model.NewNames(b.now, nil)}, Journal: &model.Journal{}}
		b.Advance(s)
		var shards []string
		for _, sh := range b.Shards() {
			var members []rune
			for _, m := range sh.Members {
				members = append(members, rune(m.Addr.Port))
			}
			shards = append(shards, fmt.Sprintf("%s %c %s", sh.Name, sh.Head.Addr.Port, string(members)))
		}
		if got := strings.Join(shards, "; "); tick >= 500 && got != want {
			b.t.Fatalf("the shards are %q, want %q", got, want)
		}
		for _, request := range s.Out.ToNodes {
			reply := model.NodeReply{Request: request, Cluster: b.tables[request.Node.Addr]}
			if reply.Cluster == nil {
				reply.Outcome = model.Refused
			}
			b.Observe(s, reply)
		}
	}
}

func TestDeadPrimaryStaysListedUntilItIsForgotten(t *testing.T) {
	b := newBench(t)
	b.agree("bcd", primary("a", 1), primary("b", 3, 1), primary("c", 2, 2), replica("d", "c"))
	b.want("x-aaaaaaaa b ab; x-cccccccc c cd")
	b.agree("bcd", primary("b", 3, 1), primary("c", 2, 2), replica("d", "c"))
	b.want("x-aaaaaaaa b b; x-cccccccc c cd")
}

func TestStalePrimaryDoesNotGetItsShardBack(t *testing.T) {
	b := newBench(t)
	b.agree("bcd", primary("a", 1), primary("b", 3, 1), primary("c", 2, 2), replica("d", "c"))
	b.want("x-aaaaaaaa b ab; x-cccccccc c cd")
	b.tell(primary("a", 1, 1), replica("b", "a"), primary("c", 2, 2), replica("d", "c"))
	b.want("x-aaaaaaaa b ab; x-cccccccc c cd")
	// Nor when it is all that a restarted supervisor can reach.
	b.agree("a", primary("a", 1, 1), replica("b", "a"), primary("c", 2, 2), replica("d", "c"))
	b.restart(b.Nodes())
	b.want("x-aaaaaaaa b ab; x-cccccccc c cd")
}

func TestRestartNeedsNoSeed(t *testing.T) {
	b := newBench(t)
	b.restart(b.Nodes())
	b.agree("bcd", primary("a", 1), primary("b", 3, 1), primary("c", 2, 2), replica("d", "b"))
	b.want("x-aaaaaaaa b abd; x-cccccccc c c")
}

func TestShardEndsWithItsLastSlotAndReplica(t *testing.T) {
	b := newBench(t)
	b.agree("abcd", primary("a", 3, 1, 2), replica("b", "a"), primary("c", 2), replica("d", "c"))
	b.want("x-aaaaaaaa a ab; x-cccccccc c cd")
	b.agree("abcd", primary("a", 3, 1, 2), replica("b", "a"), replica("c", "d"), primary("d", 4))
	b.want("x-aaaaaaaa a ab; x-cccccccc d cd")
	b.agree("abcd", primary("a", 3, 1, 2), replica("b", "a"), replica("c", "a"), primary("d", 4))
	b.want("x-aaaaaaaa a abc")
}

func TestReplicaThatIsResetStartsAShardOfItsOwn(t *testing.T) {
	b := newBench(t)
	b.agree("abcd", primary("a", 1, 1), primary("b", 3, 5), primary("c", 2, 2), replica("d", "c"))
	b.want("x-aaaaaaaa a a; x-bbbbbbbb b b; x-cccccccc c cd")
}

func TestSeedThatJoinsAnotherClusterIsNotFollowed(t *testing.T) {
	b := newBench(t)
	b.agree("bcd", primary("b", 3, 1), primary("c", 2, 2), replica("d", "c"))
	b.tell(primary("a", 9, 7), primary("e", 8, 1, 2))
	b.want("x-aaaaaaaa b b; x-cccccccc c cd")
}

func TestNodesThatMoveKeepTheirShards(t *testing.T) {
	b := newBench(t)
	b.agree("abcd", primary("a", 1, 1), replica("b", "a"), at(primary("c", 2, 2), "d"), at(replica("d", "c"), "z"))
	b.want("x-aaaaaaaa a ab; x-cccccccc d dz")
}

func TestAddressIsListedOnlyForTheNodeThatHasIt(t *testing.T) {
	b := newBench(t)
	b.agree("acde", primary("a", 1, 1), replica("b", "a"), primary("c", 2, 2), replica("d", "c"), at(replica("e", "c"), "b"))
	b.want("x-aaaaaaaa a a; x-cccccccc c cdb")
}

func TestRebuiltClusterIsFollowedAfresh(t *testing.T) {
	b := newBench(t)
	b.agree("ef", at(primary("e", 1, 1), "a"), at(replica("f", "e"), "c"))
	b.want("x-eeeeeeee a ac")
}

func TestReplicaThatMovesAndIsPromotedBetweenLooksInheritsTheShard(t *testing.T) {
	for _, restarted := range []bool{false, true} {
		b := newBench(t)
		if restarted {
			b.restart(b.Nodes())
		}
		b.agree("abcd", replica("a", "d"), replica("b", "d"), primary("c", 2, 2), primary("d", 3, 1))
		b.want("x-aaaaaaaa d abd; x-cccccccc c c")
	}
}

func TestNodeThatNamedAShardCanStartAnother(t *testing.T) {
	b := newBench(t)
	b.agree("abcd", replica("a", "b"), primary("b", 3, 1), primary("c", 2, 2), replica("d", "c"))
	b.want("x-aaaaaaaa b ab; x-cccccccc c cd")
	b.agree("abcd", primary("a", 4, 7), primary("b", 3, 1), primary("c", 2, 2), replica("d", "c"))
	b.want("x-aaaaaaa0 a a; x-aaaaaaaa b b; x-cccccccc c cd")
}
