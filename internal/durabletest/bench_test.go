package durabletest

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

const (
	loadClients = 50
	// A spell is short, and the three systems take turns, so that they share whatever else the machine does.
	spell = time.Second
)

// BenchmarkMajority compares SET throughput with two replicas and no persistence: majority
// durability, the same node in async mode, and Redis with one WAIT 1 0 after each batch.
// Each iteration gives each a spell, and the ratios are the iterations' medians.
//
//	go test ./internal/durabletest -run '^$' -bench Majority -benchtime 9x
func BenchmarkMajority(b *testing.B) {
	durable, async := deploy(b), startNodes(b, 3)
	async.supervise(1)
	primary, _ := durable.settle(3)
	stock := testbed.Start(b, testbed.Redis)
	for range 2 {
		async.awaitLink(testbed.Start(b, testbed.Redis, stock.ReplicaOf()), stock)
	}
	for _, depth := range []int{1, 16} {
		b.Run(fmt.Sprintf("pipeline=%d", depth), func(b *testing.B) {
			figures := map[string][]float64{}
			for b.Loop() {
				ours := setRate(b, primary, depth, false)
				unheld, waiting := setRate(b, async.nodes[0], depth, false), setRate(b, stock, depth, true)
				for unit, value := range map[string]float64{
					"majority-SET/s": ours, "async-SET/s": unheld, "redis-wait-SET/s": waiting,
					"majority/async": ours / unheld, "majority/redis-wait": ours / waiting,
				} {
					figures[unit] = append(figures[unit], value)
				}
			}
			b.ReportMetric(0, "ns/op")
			for unit, values := range figures {
				slices.Sort(values)
				b.ReportMetric(values[len(values)/2], unit)
			}
		})
	}
}

// setRate returns the SETs per second that a primary acknowledges in one spell.
func setRate(b *testing.B, primary *testbed.Server, depth int, wait bool) float64 {
	b.Helper()
	conns := make([]net.Conn, loadClients)
	for i := range conns {
		conn, err := net.Dial("tcp", primary.Addr())
		if err != nil {
			b.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		conns[i] = conn
	}
	ctx, cancel := context.WithTimeout(b.Context(), spell)
	defer cancel()
	var running errgroup.Group
	batches, start := make([]int, loadClients), time.Now()
	for i, conn := range conns {
		running.Go(func() (err error) {
			batches[i], err = load(ctx, conn, i, depth, wait)
			return err
		})
	}
	if err := running.Wait(); err != nil {
		b.Fatalf("%s: %v", primary, err)
	}
	total := 0
	for _, count := range batches {
		total += count * depth
	}
	rate := float64(total) / time.Since(start).Seconds()
	// Replicas that lag would take the next system's processor time.
	if _, err := primary.Client().Pipelined(b.Context(), func(p redis.Pipeliner) error {
		p.Set(b.Context(), "last", "write", 0)
		p.Do(b.Context(), "WAIT", 2, 0)
		return nil
	}); err != nil {
		b.Fatalf("%s: %v", primary, err)
	}
	return rate
}

// load sends one batch at a time until ctx ends, and checks every reply.
func load(ctx context.Context, conn net.Conn, client, depth int, wait bool) (batches int, err error) {
	var batch resp.Writer
	add := func(words ...string) {
		batch.StringArray(words)
	}
	for i := range depth {
		add("SET", fmt.Sprintf("key:%012d", client*depth+i), "xxx")
	}
	replies := depth
	if wait {
		add("WAIT", "1", "0")
		replies++
	}
	reader := bufio.NewReader(conn)
	if err := conn.SetDeadline(time.Now().Add(testbed.Patience)); err != nil {
		return 0, err
	}
	for ; ctx.Err() == nil; batches++ {
		if _, err := conn.Write(batch.Buf); err != nil {
			return 0, err
		}
		for i := range replies {
			line, err := reader.ReadSlice('\n')
			if err != nil {
				return 0, err
			}
			if i < depth && string(line) != "+OK\r\n" || i == depth && string(line) != ":1\r\n" && string(line) != ":2\r\n" {
				return 0, fmt.Errorf("reply %d of a batch is %q", i, line)
			}
		}
	}
	return batches, nil
}
