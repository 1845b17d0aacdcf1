package codec

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/stream"
	"github.com/picket-ha/picket/internal/rdb"
	"github.com/picket-ha/picket/internal/testbed"
)

// The types of a stream's value, from its first version to its fifth.
const streamTypes = "\x0f\x13\x15\x1a\x1b"

func randomStream(random *rand.Rand, entries int, text func() []byte) *stream.Stream {
	s, limits := stream.New(), stream.Limits{Entries: 1 + random.IntN(6)}
	g := s.AddGroup([]byte("g"))
	consumers := []*stream.Consumer{g.AddConsumer([]byte("ann"), 1000), g.AddConsumer([]byte("bob"), 2000)}
	s.AddGroup([]byte("h"))
	for range entries {
		id := stream.ID{Millis: s.Counters().Last.Millis + 1 + random.Uint64N(1<<random.IntN(50)), Sequence: math.MaxUint64 >> random.IntN(65)}
		pairs := [][]byte{[]byte("f"), text()}
		if random.IntN(3) == 0 {
			pairs = append(pairs, text(), text())
		}
		s.Append(id, pairs, limits)
		if random.IntN(2) == 0 {
			g.Advance(id)
			g.Assign(consumers[random.IntN(2)], stream.Pending{ID: id, DeliveredAt: random.Int64N(farFuture), Deliveries: random.Int64N(100)})
		}
		if random.IntN(5) == 0 {
			s.Delete(id)
		}
	}
	return s
}

// describeStream gives all that a file keeps, and checks on the way that every entry can be found.
func describeStream(t *testing.T, s *stream.Stream) string {
	var text strings.Builder
	var ids []stream.ID
	fmt.Fprintln(&text, s.Len(), s.Counters())
	for e := range s.Range(stream.ID{}, stream.MaxID()) {
		fields := 0
		fmt.Fprintln(&text, e.ID)
		for name, value := range e.All {
			fields++
			fmt.Fprintf(&text, "  %s=%s\n", name, value)
		}
		if _, found := s.Find(e.ID); !found || fields != e.Fields || s.Counters().Last.Less(e.ID) {
			t.Fatalf("entry %v: found %v, %d of %d fields, %+v", e.ID, found, fields, e.Fields, s.Counters())
		}
		ids = append(ids, e.ID)
	}
	if len(ids) != s.Len() {
		t.Fatalf("a stream of %d entries yields %d", s.Len(), len(ids))
	}
	for _, g := range s.Groups() {
		fmt.Fprintln(&text, g.Name(), g.Last(), g.Read(), g.PendingCount())
		for _, c := range g.Consumers() {
			fmt.Fprintln(&text, " ", c.Name(), c.SeenAt, slices.Collect(g.PendingOf(c, stream.ID{})))
		}
	}
	return text.String()
}

func streamPayload(s *stream.Stream) []byte {
	return rdb.BuildPayload(rdb.Stream, Value{Object: s}.write)
}

func restoreStream(t *testing.T, payload []byte) *stream.Stream {
	t.Helper()
	value, err := Restore(payload)
	if err != nil {
		t.Fatal(err)
	}
	return value.Object.(*stream.Stream)
}

// unsealed returns a payload's value, without its type and its footer.
func unsealed(payload []byte) []byte { return payload[1 : len(payload)-10] }

// tryStream reports whether a value is accepted. If so, the stream must be sound, take changes, and be read back as it is written.
func tryStream(t *testing.T, version uint8, value []byte) bool {
	const footer = "\x0e\x00\x00\x00\x00\x00\x00\x00\x00\x00" // A checksum of 0 is not checked.
	restored, err := Restore(slices.Concat([]byte{streamTypes[int(version)%len(streamTypes)]}, value, []byte(footer)))
	if err != nil {
		return false
	}
	s := restored.Object.(*stream.Stream)
	if next, exists := s.Counters().Last.Next(); exists {
		s.Append(next, [][]byte{[]byte("f"), nil}, stream.Limits{})
	}
	if got, want := describeStream(t, restoreStream(t, streamPayload(s))), describeStream(t, s); got != want {
		t.Fatalf("%q is read back as\n%s\nand was\n%s", value, got, want)
	}
	for _, g := range s.Groups() {
		s.RemoveGroup(g)
	}
	if s.Trim(stream.Trim{}); s.Footprint() != stream.New().Footprint() {
		t.Fatalf("%q leaves %d bytes when emptied", value, s.Footprint())
	}
	return true
}

func smallStreamValue(seed uint64) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	return unsealed(streamPayload(randomStream(random, int(seed%8), func() []byte { return fmt.Append(nil, random.IntN(200)) })))
}

func FuzzStream(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(uint8(1), smallStreamValue(seed))
	}
	// An empty stream with a group and a consumer, in each of the other versions.
	const counters, group, moment = "\x00\x00\x01\x01\x00\x00\x00\x00\x01", "\x01\x01g\x00\x00\x00\x00\x01\x01c", "\x01\x00\x00\x00\x00\x00\x00\x00"
	f.Add(uint8(0), []byte("\x00\x00\x01\x01"+"\x01\x01g\x00\x00\x00\x01\x01c"+moment+"\x00"))
	f.Add(uint8(2), []byte(counters+group+moment+moment+"\x00"))
	f.Add(uint8(3), []byte(counters+group+moment+moment+"\x00"+"\x01\x01\x00\x00\x00"))
	f.Add(uint8(4), []byte(counters+group+moment+moment+"\x00\x00"+"\x01\x01\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, version uint8, value []byte) { tryStream(t, version, value) })
}

func TestDamagedStreams(t *testing.T) {
	const trials = 2000
	accepted := 0
	for seed := range uint64(trials) {
		random, value := rand.New(rand.NewPCG(seed, 1)), smallStreamValue(seed)
		at := random.IntN(len(value))
		if tryStream(t, 1, value[:at]) {
			t.Fatalf("seed %d: a value that was cut at %d is accepted", seed, at)
		}
		if value[at] += []byte{1, 0xFF, 0x80, byte(random.Uint32())}[random.IntN(4)]; tryStream(t, 1, value) {
			accepted++
		}
	}
	if accepted < trials/20 || accepted > trials/2 {
		t.Errorf("%d of %d changed values were accepted, so the test has missed one outcome", accepted, trials)
	}
}

// The peer checks each payload in depth, and then writes it in its own version.
func TestStreamsOfPeers(t *testing.T) {
	eachPeer(t, func(t *testing.T, kind testbed.Kind) {
		server := testbed.Start(t, kind, "sanitize-dump-payload yes", "enable-debug-command yes")
		exchange := func(s *stream.Stream) {
			server.Do("RESTORE", "k", 0, streamPayload(s), "REPLACE")
			if got, want := describeStream(t, restoreStream(t, []byte(text(server, "DUMP", "k")))), describeStream(t, s); got != want {
				t.Fatalf("got\n%.2000q\nwant\n%.2000q", got, want)
			}
		}
		for seed := range uint64(20) {
			random := rand.New(rand.NewPCG(seed, 0))
			exchange(randomStream(random, int(seed)*3, func() []byte { return randomText(random, false) }))
		}
		// With its header, each of these lies at a step in the size of a listpack's back-length.
		s := stream.New()
		for i, size := range []int{125, 126, 16377, 16378, 16379, 2097146} {
			s.Append(stream.ID{Millis: uint64(i + 1)}, [][]byte{[]byte("f"), bytes.Repeat([]byte("x"), size)}, stream.Limits{})
		}
		exchange(s)
	})
}
