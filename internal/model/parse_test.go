package model

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

const someID = "0123456789abcdef0123456789abcdef01234567"

func pairs(words []string) map[string]string {
	field := map[string]string{}
	for ; len(words) >= 2; words = words[2:] {
		field[words[0]] = words[1]
	}
	return field
}

func randomAddr(random *rand.Rand) Addr {
	hosts := []string{"10.0.0.1", "::1", "fe80::1%eth0", "redis-0.cache.svc"}
	return Addr{Host: hosts[random.IntN(len(hosts))], Port: uint16(1 + random.IntN(65535))}
}

func randomLedger(random *rand.Rand) Ledger {
	ledger := Ledger{Group: Token[GroupID](random.Uint64()), Epoch: Epoch(random.Int64()), Formed: random.IntN(2) == 0}
	for range 1 + random.IntN(MaxMembers) {
		ledger.Members = append(ledger.Members, Member{ID: Token[NodeID](random.Uint64()), Addr: randomAddr(random)})
	}
	return ledger
}

func wantSame[T any](t *testing.T, want, got T, err error) {
	t.Helper()
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%+v came back as %+v, %v", want, got, err)
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		hello := Hello{From: Voter{someID, randomAddr(random)}, CurrentEpoch: 9, Group: "my group", Primary: randomAddr(random), ConfigEpoch: 8}
		gotHello, err := ParseHello(hello.String())
		wantSame(t, hello, gotHello, err)

		view := View{Primary: randomAddr(random), ConfigEpoch: 1, CurrentEpoch: 2, Activity: Activity(random.IntN(int(Repointing) + 1))}
		_, gotView, err := ParseViewFields(pairs(ViewFields(Identity{ID: someID}, view)))
		wantSame(t, view, gotView, err)

		ledger := randomLedger(random)
		promise := Promise{Epoch: ledger.Epoch, Attempt: Token[Attempt](random.Uint64())}
		member := Membership{
			Node: ledger.Members[0].ID, Group: ledger.Group, Promise: promise, Ledger: ledger,
			Position: Position{3, Offset(random.Int64())}, Held: Position{2, 7}, Intact: seed%2 == 0, Leading: seed%3 == 0,
		}
		fields := map[string]string{}
		for _, field := range member.Fields() {
			fields[field[0]] = field[1]
		}
		gotMember, err := ParseMembership(fields)
		wantSame(t, member, gotMember, err)

		order := Order{Group: ledger.Group, Promise: promise, Node: member.Node, Run: someID, Addr: randomAddr(random), Survivors: ledger.Members}
		gotOrder, err := ParseOrder(pairs(order.Words(Promote)[2:]))
		wantSame(t, order, gotOrder, err)
	}
}

// Ledgers are stored in RDB and AOF files, so this text must always load.
func TestVersionOneLedger(t *testing.T) {
	got, err := ParseLedger("picket-ledger-1,00000000000000b2,7,formed,00000000000000a1/10.0.0.1/6379,00000000000000a2/::1/6380")
	want := Ledger{Group: "00000000000000b2", Epoch: 7, Formed: true, Members: []Member{
		{"00000000000000a1", Addr{"10.0.0.1", 6379}}, {"00000000000000a2", Addr{"::1", 6380}},
	}}
	wantSame(t, want, got, err)
}

func TestJunkIsRefused(t *testing.T) {
	good := "10.0.0.1,26379," + someID + ",1,g,10.0.0.2,6379,1"
	for _, change := range [][2]string{
		{"26379", "0"}, {"26379", "65536"}, {someID, "short"}, {",1,g", ",-1,g"}, {"10.0.0.2", "a b"}, {"10.0.0.2", ""},
		{"10.0.0.2", "::1%a\r\n"}, {",g,", ",g,h,"}, {",g,", "," + strings.Repeat("g", MaxHelloLength) + ","},
	} {
		if hello, err := ParseHello(strings.Replace(good, change[0], change[1], 1)); err == nil {
			t.Errorf("%.20q was accepted, as %.80v", change[1], hello)
		}
	}
	const start, member = ledgerPrefix + "00000000000000b2,7,formed", ",00000000000000a1/h/1"
	for _, text := range []string{start, start + member + member, start + ",/h/1", strings.Replace(start, "-1,", "-2,", 1) + member} {
		if _, err := ParseLedger(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParseHello(f *testing.F) {
	f.Add("10.0.0.1,26379," + someID + ",1,g,::ffff:10.0.0.2,6379,1")
	f.Fuzz(func(t *testing.T, text string) {
		if hello, err := ParseHello(text); err == nil && len(hello.String()) <= MaxHelloLength {
			again, err := ParseHello(hello.String())
			wantSame(t, hello, again, err)
		}
	})
}

func FuzzParseLedger(f *testing.F) {
	f.Add(randomLedger(rand.New(rand.NewPCG(1, 1))).String())
	f.Fuzz(func(t *testing.T, text string) {
		if ledger, err := ParseLedger(text); err == nil {
			again, err := ParseLedger(ledger.String())
			wantSame(t, ledger, again, err)
		}
	})
}
