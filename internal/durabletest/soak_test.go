package durabletest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/operator/snapshot"
	"github.com/picket-ha/picket/internal/testbed"
)

var soakFor = flag.Duration("soak", 0, "how long TestSoak runs")

const (
	// calm is the time between two faults, in which nothing may fail over.
	calm = 5 * time.Second
	// stallFor is how long a subscriber that never reads stays connected.
	stallFor = 7 * time.Second
)

// leeway is how far each figure may rise, beside a tenth.
func leeway() map[string]float64 {
	return map[string]float64{"picket_process_resident_memory_bytes": 2 << 20, "picket_goroutines": 5, "picket_process_open_fds": 5}
}

// trend compares the second quarter of some samples, which is after warming up, with the last.
func trend(samples []float64, leeway float64) (early, late float64, flat bool) {
	median := func(part []float64) float64 { return slices.Sorted(slices.Values(part))[len(part)/2] }
	quarter := len(samples) / 4
	early, late = median(samples[quarter:2*quarter]), median(samples[len(samples)-quarter:])
	return early, late, late <= early*1.1+leeway
}

func TestALeakIsNotFlat(t *testing.T) {
	_, _, leaking := trend([]float64{50, 51, 54, 56, 60, 64, 68, 70}, 5)
	_, _, steady := trend([]float64{10, 30, 50, 52, 49, 90, 51, 53}, 5)
	if leaking || !steady {
		t.Errorf("a leak passes: %v; a steady figure passes: %v", leaking, steady)
	}
}

func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("make soak runs this")
	}
	g := deployMetered(t)
	servers := slices.Concat(g.supervisors, g.nodes)
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	acknowledged := g.startClients(ctx, &clients)

	samples, faults := map[[2]string][]float64{}, 0
	for end := time.Now().Add(*soakFor); time.Now().Before(end) || faults < 8; faults++ {
		primary, _ := g.settle(3)
		epoch := g.epoch()
		time.Sleep(calm)
		g.require(g.epoch() == epoch, "there was a failover without a fault")
		for _, s := range servers {
			for name, value := range g.scrape(s) {
				key := [2]string{s.String(), name}
				samples[key] = append(samples[key], value)
			}
		}
		g.causeFailover(primary)
	}
	stop()
	clients.Wait()
	primary, _ := g.settle(3)
	counted, err := primary.Do("GET", "soak").Int64()
	g.require(err == nil && counted >= acknowledged.Load() && counted > 0, "acknowledged writes were lost")
	t.Logf("%d failovers, %d acknowledged writes", faults, acknowledged.Load())
	for _, key := range slices.SortedFunc(maps.Keys(samples), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		early, late, flat := trend(samples[key], leeway()[key[1]])
		if t.Logf("%s %s: %.0f, then %.0f", key[0], key[1], early, late); !flat {
			t.Error("that is not flat")
		}
	}
}

func deployMetered(t *testing.T) *group {
	g := &group{TB: t}
	start := func(kind testbed.Kind, config ...string) *testbed.Server {
		port := testbed.Port(t)
		s := testbed.New(t, kind, port, append(config, fmt.Sprint("http-port ", port+testbed.HTTPOffset))...)
		s.Start()
		return s
	}
	config := []string{majority, "appendonly yes", "client-output-buffer-limit pubsub 1mb 0 0"}
	g.nodes = append(g.nodes, start(testbed.PicketNode, config...))
	for range 2 {
		g.nodes = append(g.nodes, start(testbed.PicketNode, append(config, g.nodes[0].ReplicaOf())...))
	}
	for range 3 {
		g.supervisors = append(g.supervisors, start(testbed.PicketSupervisor, g.supervisorConfig(2)...))
	}
	return g
}

func (g *group) epoch() uint64 {
	var status snapshot.Supervisor
	text, _ := g.supervisors[0].Do("SENTINEL", "PICKET-STATUS").Text()
	g.must(json.Unmarshal([]byte(text), &status))
	return uint64(status.Groups[0].Epoch)
}

// causeFailover kills only the last node, so that the others live long enough to show a leak.
func (g *group) causeFailover(primary *testbed.Server) {
	undo := func() {}
	switch {
	case primary == g.nodes[2]:
		primary.Kill()
		undo = primary.Start
	case rand.N(2) == 0:
		primary.Freeze()
		undo = primary.Thaw
	default:
		g.wantPicket(0, "the primary is now", "switchover")
	}
	testbed.Eventually(g, "a new primary", func() bool { return g.named() != primary })
	undo()
}

func (g *group) scrape(s *testbed.Server) map[string]float64 {
	_, text := testbed.Request(g, http.MethodGet, testbed.URL(s.Port, "/metrics"), "")
	figures := leeway()
	for name := range figures {
		_, rest, _ := strings.Cut(text, "\n"+name+" ")
		value, _, _ := strings.Cut(rest, "\n")
		var err error
		figures[name], err = strconv.ParseFloat(value, 64)
		g.must(err)
	}
	return figures
}

// startClients starts writers that reconnect all the time, and subscribers that never read.
func (g *group) startClients(ctx context.Context, running *sync.WaitGroup) (acknowledged *atomic.Int64) {
	acknowledged = new(atomic.Int64)
	stall := func(addr, request string) {
		running.Go(func() {
			for ctx.Err() == nil {
				conn, err := net.DialTimeout("tcp", addr, time.Second)
				if err == nil {
					_, _ = io.WriteString(conn, request) // The server may be dying.
				}
				if pause(ctx, stallFor); err == nil {
					_ = conn.Close()
				}
			}
		})
	}
	options := redis.FailoverOptions{MasterName: groupName, MaxRetries: -1}
	for i, s := range g.supervisors {
		options.SentinelAddrs = append(options.SentinelAddrs, s.Addr())
		stall(s.Addr(), "PSUBSCRIBE *\r\n")
		stall(testbed.Addr(s.Port+testbed.HTTPOffset), "GET /v1/events?after=0 HTTP/1.1\r\nHost: localhost\r\n\r\n")
		stall(g.nodes[i].Addr(), "SUBSCRIBE news\r\n")
	}
	for range 4 {
		running.Go(func() {
			for news := strings.Repeat("x", 1000); ctx.Err() == nil; {
				own := options
				own.SentinelAddrs = slices.Clone(own.SentinelAddrs) // The client shuffles them.
				client := redis.NewFailoverClient(&own)
				for i := 0; i < 100 && client.Incr(ctx, "soak").Err() == nil; i++ {
					acknowledged.Add(1)
					client.Set(ctx, fmt.Sprint("key", rand.N(10_000)), news, 30*time.Second)
					client.Publish(ctx, "news", news)
					pause(ctx, 2*time.Millisecond)
				}
				_ = client.Close()
				pause(ctx, 10*time.Millisecond)
			}
		})
	}
	return acknowledged
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
