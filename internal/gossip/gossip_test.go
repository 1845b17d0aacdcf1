package gossip

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func idOf(n int) model.SupervisorID { return model.SupervisorID(fmt.Sprintf("%040d", n)) }
func addrOf(n int) string           { return fmt.Sprintf("127.0.0.%d:7946", n) }

func helloOf(n int, epoch model.Epoch) model.Hello {
	return model.Hello{
		From:  model.Voter{ID: idOf(n), Addr: model.Addr{Port: 26379}},
		Group: "g", Primary: model.Addr{Host: "127.0.0.1", Port: 6379}, ConfigEpoch: epoch,
	}
}

// member is a Gossip with a Sink that records.
type member struct {
	*Gossip
	number int
	logs   *observer.ObservedLogs

	mutex   sync.Mutex
	epoch   model.Epoch
	seeds   []string
	heard   []model.Hello
	changes []model.SupervisorID
}

func (m *member) locked(do func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	do()
}

func (m *member) Heard(hello model.Hello) { m.locked(func() { m.heard = append(m.heard, hello) }) }

func (m *member) LivenessChanged(id model.SupervisorID) {
	m.locked(func() { m.changes = append(m.changes, id) })
}

func (m *member) Hellos() (hellos []model.Hello) {
	m.locked(func() { hellos = []model.Hello{helloOf(m.number, m.epoch)} })
	return hellos
}

func (m *member) Seeds() (seeds []string) {
	m.locked(func() { seeds = m.seeds })
	return seeds
}

// hostHeard returns the host in n's hello of that epoch, or "" if there was none.
func (m *member) hostHeard(n int, epoch model.Epoch) (host string) {
	m.locked(func() {
		for _, hello := range m.heard {
			if hello.From.ID == idOf(n) && hello.ConfigEpoch == epoch {
				host = hello.From.Addr.Host
			}
		}
	})
	return host
}

func (m *member) changesOf(n int) (count int) {
	m.locked(func() { count = strings.Count(fmt.Sprint(m.changes), string(idOf(n))) })
	return count
}

// simulate runs a test on a fake clock, where sleeping takes no time.
func simulate(t *testing.T, test func(*testing.T, *fabric)) {
	synctest.Test(t, func(t *testing.T) {
		// memberlist's Shutdown does not wait for its goroutines.
		t.Cleanup(func() { time.Sleep(time.Minute) })
		test(t, &fabric{ports: map[string]*port{}})
	})
}

func (f *fabric) start(t *testing.T, n int, key []byte, join ...string) *member {
	core, logs := observer.New(zap.WarnLevel)
	m, addr := &member{number: n, logs: logs}, netip.MustParseAddrPort(addrOf(n))
	var err error
	m.Gossip, err = start(Options{ID: idOf(n), Port: addr.Port(), Join: join, Key: key, Logger: zap.New(core)}, m, addr.Addr(), f.attach(addr))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

func TestDiscoverySpreadAndFarewell(t *testing.T) {
	simulate(t, func(t *testing.T, f *fabric) {
		key := bytes.Repeat([]byte{1}, 32)
		a, b, c := f.start(t, 1, key), f.start(t, 2, key, addrOf(9), "127.0.0.1"), f.start(t, 3, key, addrOf(1))
		time.Sleep(joinPeriod + time.Second)
		if b.hostHeard(3, 0) != "127.0.0.3" || c.hostHeard(1, 0) != "127.0.0.1" || b.changesOf(3) != 1 || a.changesOf(1) != 0 {
			t.Fatal("the members did not find each other")
		}
		b.Spread(helloOf(2, 1))
		b.Spread(helloOf(2, 2))
		time.Sleep(time.Second)
		if c.hostHeard(2, 2) != "127.0.0.2" || a.hostHeard(2, 2) == "" {
			t.Fatal("the broadcast did not arrive")
		}
		began := time.Now()
		b.Close()
		synctest.Wait()
		if time.Since(began) > 0 || c.changesOf(2) != 2 {
			t.Fatalf("Close took %v, and %d changes were seen", time.Since(began), c.changesOf(2))
		}
	})
}

func TestRejoinAfterPartition(t *testing.T) {
	simulate(t, func(t *testing.T, f *fabric) {
		members := []*member{f.start(t, 1, nil), f.start(t, 2, nil), f.start(t, 3, nil)}
		for _, m := range members {
			m.locked(func() { m.seeds = []string{addrOf(1), addrOf(2), addrOf(3)} })
		}
		time.Sleep(5 * time.Second)
		before := f.countDials(0)
		time.Sleep(time.Minute)
		if dials := f.countDials(0) - before; dials > 9 {
			t.Fatalf("%d dials in a minute with nobody missing", dials)
		}
		a, c := members[0], members[2]
		f.isolate(addrOf(3))
		time.Sleep(2 * time.Minute)
		a.locked(func() { a.epoch = 7 })
		if a.changesOf(3) != 2 {
			t.Fatalf("%d changes, want a join and a death", a.changesOf(3))
		}
		f.isolate("")
		time.Sleep(streamTimeout + 2*joinPeriod)
		if a.changesOf(3) != 3 || c.hostHeard(1, 7) == "" || a.logs.Len() > 0 {
			t.Fatalf("%d changes, heard from %q, warnings %v", a.changesOf(3), c.hostHeard(1, 7), a.logs.All())
		}
	})
}

func TestWrongKeyIsKeptOut(t *testing.T) {
	simulate(t, func(t *testing.T, f *fabric) {
		a := f.start(t, 1, bytes.Repeat([]byte{1}, 16))
		b, c := f.start(t, 2, bytes.Repeat([]byte{2}, 16), addrOf(1)), f.start(t, 3, nil, addrOf(1))
		time.Sleep(warningPeriod / 2)
		if a.hostHeard(2, 0)+a.hostHeard(3, 0)+b.hostHeard(1, 0)+c.hostHeard(1, 0) != "" || a.changesOf(2)+a.changesOf(3) > 0 {
			t.Fatal("a member with another key got in")
		}
		if a.logs.Len() != 1 {
			t.Fatalf("warnings: %v", a.logs.All())
		}
	})
}

func TestJunkChangesNothing(t *testing.T) {
	simulate(t, func(t *testing.T, f *fabric) {
		a, b := f.start(t, 1, nil), f.start(t, 2, nil, addrOf(1))
		time.Sleep(time.Second)
		good := encodeHellos([]model.Hello{helloOf(2, 5)}, "127.0.0.2")
		own := encodeHellos([]model.Hello{helloOf(1, 5)}, "127.0.0.1")
		for i, junk := range [][]byte{{}, good[:len(good)-1], append(bytes.Clone(good), 0), append([]byte{9}, good[1:]...), own} {
			b.outbox.put(fmt.Sprint(i), junk)
			delegate{a.Gossip}.MergeRemoteState(junk, false)
		}
		time.Sleep(5 * time.Second)
		if a.hostHeard(2, 5)+a.hostHeard(1, 5) != "" {
			t.Fatal("junk was heard")
		}
		b.outbox.put("g", good)
		if time.Sleep(time.Second); a.hostHeard(2, 5) == "" {
			t.Fatal("a good message after junk was not heard")
		}
	})
}

func TestWildcardBindOnLoopback(t *testing.T) {
	ports := []int{testbed.Port(t), testbed.Port(t)}
	var members []*member
	for i, join := range [][]string{nil, {testbed.Addr(ports[0])}} {
		m := &member{number: i}
		var err error
		// With AnnounceHost unset, memberlist may advertise one of this host's other interfaces.
		if m.Gossip, err = Start(Options{ID: idOf(i), BindHost: "0.0.0.0", Port: uint16(ports[i]), Join: join}, m); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(m.Close)
		members = append(members, m)
	}
	testbed.Eventually(t, "both hellos", func() bool { return members[0].hostHeard(1, 0) != "" && members[1].hostHeard(0, 0) != "" })
	if first, second := members[0].hostHeard(1, 0), members[1].hostHeard(0, 0); first != testbed.Host || second != testbed.Host {
		t.Fatalf("known as %s and %s", first, second)
	}
	members[0].Spread(helloOf(0, 1))
	testbed.Eventually(t, "the broadcast", func() bool { return members[1].hostHeard(0, 1) == testbed.Host })
}

func TestEachAddressFamily(t *testing.T) {
	trial, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skipf("this test needs IPv6: %v", err)
	}
	_ = trial.Close()
	start := func(n int, options Options) (*member, string) {
		m := &member{number: n}
		options.ID, options.Port = idOf(n), uint16(testbed.Port(t))
		if m.Gossip, err = Start(options, m); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(m.Close)
		return m, model.Addr{Host: "::1", Port: options.Port}.String()
	}
	six, sixAddr := start(1, Options{BindHost: "::1", AnnounceHost: "one.test"})
	joiner, _ := start(2, Options{BindHost: "::1", Join: []string{sixAddr}})
	testbed.Eventually(t, "both hellos", func() bool { return six.hostHeard(2, 0) == "::1" && joiner.hostHeard(1, 0) == "::1" })
	named := helloOf(1, 1)
	named.From.Addr.Host = "one.test"
	six.Spread(named)
	testbed.Eventually(t, "the broadcast", func() bool { return joiner.hostHeard(1, 1) == "one.test" })

	_, fourAddr := start(3, Options{BindHost: "0.0.0.0", AnnounceHost: testbed.Host})
	if _, err := joiner.list.Join([]string{fourAddr}); err == nil {
		t.Error("a member that is bound to IPv4 was joined over IPv6")
	}
}

func TestStartFailsCleanly(t *testing.T) {
	options := Options{ID: idOf(1), BindHost: testbed.Host, Port: uint16(testbed.Port(t)), Key: []byte("short")}
	if _, err := Start(options, &member{}); err == nil {
		t.Fatal("a short key was accepted")
	}
	options.Key = nil
	g, err := Start(options, &member{})
	if err != nil {
		t.Fatalf("the port was not released: %v", err)
	}
	defer g.Close()
	if _, err := Start(options, &member{}); err == nil {
		t.Fatal("a port in use was accepted")
	}
}

func TestBestAddr(t *testing.T) {
	for list, want := range map[string]string{
		"127.0.0.1 ::1 fe80::1": "127.0.0.1", "127.0.0.1 2001:db8::1 203.0.113.5": "203.0.113.5", "::1 2001:db8::1": "2001:db8::1",
	} {
		var addrs []net.Addr
		for _, text := range strings.Fields(list) {
			ip := netip.MustParseAddr(text)
			addrs = append(addrs, &net.IPNet{IP: ip.AsSlice(), Mask: net.CIDRMask(8, ip.BitLen())})
		}
		if got := bestAddr(addrs).String(); got != want {
			t.Errorf("of %s: %s", list, got)
		}
	}
}

func TestNewerBroadcastReplacesOlder(t *testing.T) {
	var o outbox
	o.put("g", []byte("old"))
	o.put("g", []byte("new"))
	if got := o.take(2, 4); len(got) > 0 {
		t.Fatalf("%q overfills the packet", got)
	}
	for range transmissions {
		if got := o.take(2, 100); len(got) != 1 || string(got[0]) != "new" {
			t.Fatalf("took %q", got)
		}
	}
	if got := o.take(2, 100); len(got) > 0 {
		t.Fatalf("%q is sent forever", got)
	}
}
