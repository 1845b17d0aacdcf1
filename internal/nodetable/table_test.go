package nodetable

import (
	"reflect"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/slot"
)

const (
	idA = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa1"
	idB = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb2"
	idC = "ccccccccccccccccccccccccccccccccccccccc3"

	// sample is a file as the first release with Cluster wrote it. Every later one must read it.
	sample = idA + " 10.0.0.1:7001@17001,one.example,nodename=one,tls-port=0,shard-id=" + idC +
		" myself,master - 0 0 10 connected 0 3 5461-10922 [0->-" + idB + "] [7-<-" + idB + "]\n" +
		idB + " ::1:7002@7102,,tls-port=7202,shard-id=" + idC + " slave,fail,nofailover " + idA + " 5 1798219055552 10 disconnected\n" +
		"vars currentEpoch 12 lastVoteEpoch 11\n"
)

func TestSampleReadsAndWritesBack(t *testing.T) {
	want := Table{CurrentEpoch: 12, LastVoteEpoch: 11, Entries: []Entry{
		{
			ID: idA, Endpoint: Endpoint{IP: "10.0.0.1", Port: 7001, BusPort: 17001}, Hostname: "one.example", Name: "one", Shard: idC,
			Flags: Myself | Primary, ConfigEpoch: 10, Connected: true,
			Slots: []slot.Range{{}, {First: 3, Last: 3}, {First: 5461, Last: 10922}}, Open: []OpenSlot{{0, false, idB}, {7, true, idB}},
		},
		{
			ID: idB, Endpoint: Endpoint{IP: "::1", Port: 7002, TLSPort: 7202, BusPort: 7102}, Shard: idC,
			Flags: Replica | Failed | NoFailover, Primary: idA, PingSent: 5, PongReceived: 1798219055552, ConfigEpoch: 10,
		},
	}}
	edited := "\uFEFF\r\n# a note\r\n" + strings.NewReplacer("\n", " \r\n\r\n", " ", " \t", "master", "MASTER", idB, strings.ToUpper(idB)).Replace(sample)
	for _, text := range []string{sample, edited, strings.TrimSpace(sample), strings.ReplaceAll(sample, ",tls-port", ",client-ipv4=1.2.3.4,tls-port")} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q reads as %+v, %v", text, got, err)
		}
	}
	if got := string(want.File()); got != sample {
		t.Errorf("wrote\n%s\nwant\n%s", got, sample)
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{idB + " ::1", "b2 ::1", `line 2: ID "b2"`},
		{idB + " ::1", idA + " ::1", "line 2: node " + idA + " is listed twice"},
		{"slave,", "myself,", "line 2: a second node has the flag myself"},
		{"7001@", "70001@", `line 1: port "70001"`},
		{"5461-10922", "5461-16384", `line 1: slot "16384"`},
		{"5461-10922", "9-8", "line 1: the slots 9-8 run backwards"},
		{"[0->-", "[0--", "line 1: the open slot"},
		{" 10 disconnected", "", "line 2: a node takes at least 8 fields"},
		{"Epoch 12", "Epoch -1", `line 3: epoch "-1"`},
		{"Epoch 11", "Epoch", `line 3: the variable "lastVoteEpoch" has no value`},
		{"one.example", "one\x1b", "line 1: the address"},
	} {
		if _, err := Parse(strings.Replace(sample, c[0], c[1], 1)); err == nil || !strings.HasPrefix(err.Error(), c[2]) {
			t.Errorf("with %q: got %v, want %s", c[1], err, c[2])
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(idA + " :0 noflags - 0 0 0 connected\n")
	f.Fuzz(func(t *testing.T, text string) {
		table, err := Parse(text)
		if err != nil {
			return
		}
		again, err := Parse(string(table.File()))
		if err != nil || string(again.File()) != string(table.File()) {
			t.Fatalf("%q was written as %q, which reads as %+v, %v", text, table.File(), again, err)
		}
	})
}
