package e2e

import (
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

// blackHole occupies a port in TCP and UDP and never reads from it.
func blackHole(t testing.TB, port int) {
	t.Helper()
	stream, err := net.Listen("tcp", testbed.Addr(port))
	must(t, err)
	t.Cleanup(func() { _ = stream.Close() })
	datagrams, err := net.ListenPacket("udp", testbed.Addr(port))
	must(t, err)
	t.Cleanup(func() { _ = datagrams.Close() })
}

// gossipSetup prepares the gossip port of the supervisor on port, and returns its config lines.
type gossipSetup func(t testing.TB, port int) []string

func gossipOn(testing.TB, int) []string { return nil }

func gossipOff(testing.TB, int) []string { return []string{"gossip-port 0"} }

func gossipPortTaken(t testing.TB, port int) []string {
	blackHole(t, port+testbed.GossipOffset)
	return nil
}

// gossipBlackHoled moves gossip elsewhere and leaves silence where peers expect it.
func gossipBlackHoled(t testing.TB, port int) []string {
	blackHole(t, port+testbed.GossipOffset)
	return []string{
		fmt.Sprintf("gossip-port %d", testbed.Port(t)),
		"gossip-join " + testbed.Addr(port+testbed.GossipOffset),
	}
}

func deployWithGossip(t testing.TB, setup gossipSetup) *deployment {
	t.Helper()
	return deploy(t, layout{configFor: func(port int) []string { return setup(t, port) }})
}

// The simulator, which has no gossip at all, shows that no step waits for it.
// BenchmarkFailoverWithoutGossip compares real times.
func TestFailoverNeedsNoGossip(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	for name, setup := range map[string]gossipSetup{
		"on": gossipOn, "off": gossipOff, "port taken": gossipPortTaken, "black holes": gossipBlackHoled,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := deployWithGossip(t, setup)
			d.primary.Kill()
			d.awaitSwitch(d.group)
			for _, s := range d.supervisors {
				wantEqual(t, "the flags at "+s.String(), s.status(d.group)["flags"], "master")
			}
		})
	}
}

func TestSupervisorsMeetThroughGossipAlone(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deployNodes(t, layout{priorities: []int{}})
	d.primary.Kill()
	seed := d.addSupervisor()
	seed.start()
	d.layout.supervisorConfig = []string{"gossip-join " + testbed.Addr(seed.Port+testbed.GossipOffset)}
	d.addSupervisor().start()
	d.addSupervisor().start()
	for _, s := range d.supervisors {
		testbed.Retry(t, func() error { return s.seesHealthy(d.group, d.supervisors) })
	}
}

// BenchmarkFailoverWithoutGossip compares median times from the first +sdown to
// the last +switch-master. Each iteration takes seconds: try -benchtime 9x.
func BenchmarkFailoverWithoutGossip(b *testing.B) {
	picketOnly(b)
	var working, blocked []time.Duration
	for b.Loop() {
		working = append(working, timeFailover(deployWithGossip(b, gossipOn)))
		blocked = append(blocked, timeFailover(deployWithGossip(b, gossipBlackHoled)))
	}
	b.ReportMetric(0, "ns/op") // It would measure start-up.
	b.ReportMetric(medianMilliseconds(working), "gossip-ms")
	b.ReportMetric(medianMilliseconds(blocked), "blocked-ms")
	b.ReportMetric(medianMilliseconds(blocked)/medianMilliseconds(working), "blocked/gossip")
}

// timeFailover ends the deployment, so that it does not slow the next one.
func timeFailover(d *deployment) time.Duration {
	d.primary.Kill()
	d.awaitSwitch(d.group)
	var downs, switches []time.Time
	for _, s := range d.supervisors {
		for _, e := range s.events.matching("+sdown " + d.primaryPayload()) {
			downs = append(downs, e.received)
		}
		switches = append(switches, s.events.await("+switch-master").received)
		s.Kill()
	}
	for _, replica := range d.replicas {
		replica.Kill()
	}
	return slices.MaxFunc(switches, time.Time.Compare).Sub(slices.MinFunc(downs, time.Time.Compare))
}

func medianMilliseconds(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}
