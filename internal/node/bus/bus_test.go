package bus

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

const idA, idB = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa1", "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb2"

func samples() (packets []*Packet) {
	header := Header{
		Sender: idA, Endpoint: nodetable.Endpoint{IP: "::1", Port: 7001, TLSPort: 7201, BusPort: 17001}, Flags: nodetable.Replica | nodetable.Myself,
		Primary: idB, CurrentEpoch: 9, ConfigEpoch: 7, Slots: slot.SetOf(slot.Range{First: 9, Last: 70}), Offset: 1 << 40,
		ClusterDown: true, Marks: Forced | TakesExtensions | VotesAgain,
	}
	rumour := Rumour{ID: idB, Endpoint: nodetable.Endpoint{IP: "10.0.0.2", Port: 1, TLSPort: 2, BusPort: 3}, Flags: nodetable.Suspected, PingSent: 4, PongReceived: 5}
	for _, body := range []Body{
		&Heartbeat{Kind: TypePing, Gossip: []Rumour{rumour, rumour}, Shard: idB, Hostname: "8.letter", Name: "n", Bans: []Ban{{idB, time.Minute}}},
		&Heartbeat{Kind: TypeMeet}, Fail{idB}, Publish{true, []byte("c"), []byte{}}, Update{idB, 3, header.Slots},
		VoteRequest{}, Vote{}, PauseRequest{}, Other{77},
	} {
		packets = append(packets, &Packet{header, body})
	}
	return packets
}

func TestPacketsReadBack(t *testing.T) {
	for _, p := range samples() {
		if got, err := Read(bytes.NewReader(p.Encode()), 0); err != nil || !reflect.DeepEqual(got, p) {
			t.Errorf("%v: got %+v, %v", p.Body.Type(), got, err)
		}
	}
}

func TestMalformedPacketsAreRefused(t *testing.T) {
	const firstExtension = headerSize + 2*rumourSize
	for want, damage := range map[string]struct {
		at    int
		bytes string
	}{
		"starts with":           {0, "GET "},
		"its length is 8":       {4, "\x00\x00\x00\x08"},
		"its length is 2097153": {4, "\x00\x20\x00\x01"},
		"its version is 2":      {8, "\x00\x02"},
		"shorter than its":      {firstExtension, "\x7f\x00\x00\x00"},
		"no multiple of 8":      {firstExtension, "\x00\x00\x00\x11"},
		"after its last field":  {2214, "\x00\x01"},
		"out of range":          {16, "\xff"},
		"lower-case letters":    {40, "\n"},
		"no ID, address or":     {2168, "1.2.3.4 x"},
	} {
		data := samples()[0].Encode()
		copy(data[damage.at:], damage.bytes)
		if _, err := Read(bytes.NewReader(data), 1<<30); !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAClaimedLengthIsNotAllocated(t *testing.T) {
	data := (&Packet{samples()[0].Header, Publish{}}).Encode()
	binary.BigEndian.PutUint32(data[4:], 1<<30)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Read(bytes.NewReader(data), 1<<30)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.EOF) || allocated > 1<<20 {
		t.Errorf("got %v after allocating %d bytes", err, allocated)
	}
}

// checkStable requires that whatever is accepted means the same when it is sent on.
func checkStable(t *testing.T, data []byte) (accepted bool) {
	p, err := Read(bytes.NewReader(data), 0)
	if err != nil {
		return false
	}
	if again, err := Read(bytes.NewReader(p.Encode()), 0); err != nil || !reflect.DeepEqual(again, p) {
		t.Fatalf("%+v reads back as %+v, %v", p, again, err)
	}
	return true
}

func TestDamagedPacketsAreRefusedOrStable(t *testing.T) {
	random, outcomes := rand.New(rand.NewPCG(1, 2)), map[bool]int{}
	for _, p := range samples() {
		for range 300 {
			data := p.Encode()
			data[random.IntN(80)] ^= byte(random.IntN(2))
			data[len(data)-1-random.IntN(400)] = byte(random.Uint32())
			outcomes[checkStable(t, data)]++
		}
	}
	if outcomes[true] == 0 || outcomes[false] == 0 {
		t.Errorf("the damage had only one outcome: %v", outcomes)
	}
}

func FuzzRead(f *testing.F) {
	for _, p := range samples() {
		f.Add(p.Encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkStable(t, data) })
}
