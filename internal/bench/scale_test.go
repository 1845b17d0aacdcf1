package bench

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

// fill sends commands whose replies are one line each, a thousand at a time.
func (t *turn) fill(s *testbed.Server, count int, command func(int) []string) {
	const batch = 1000
	conn, err := net.Dial("tcp", s.Addr())
	t.must(err)
	defer func() { _ = conn.Close() }()
	var out resp.Writer
	for first, in := 0, bufio.NewReader(conn); first < count; first += batch {
		out.Buf = out.Buf[:0]
		for i := first; i < first+batch; i++ {
			words := command(i)
			out.StringArray(words)
		}
		_, err := conn.Write(out.Buf)
		t.must(err)
		for range batch {
			if line, err := in.ReadSlice('\n'); err != nil || line[0] == '-' {
				t.Fatalf("%s: %s%v", s, line, err)
			}
		}
	}
}

// fillStrings writes the keys that redis-benchmark does.
func (t *turn) fillStrings(s *testbed.Server, keys int) {
	value := strings.Repeat("x", 64)
	t.fill(s, keys, func(i int) []string { return []string{"SET", fmt.Sprintf("key:%012d", i), value} })
}

// BenchmarkKeyGrowth goes from one million keys to ten.
func BenchmarkKeyGrowth(b *testing.B) {
	compare(b, nodeKinds(), func(t *turn, kind testbed.Kind) {
		var costs [2][3]float64
		for i, keys := range []int{1_000_000, 10_000_000} {
			s, began := testbed.Start(t, kind), time.Now()
			t.fillStrings(s, keys)
			loaded, resident := time.Since(began), t.residentBytes(s)
			s.Do("SAVE")
			s.Kill()
			began = time.Now()
			s.Start()
			costs[i] = [3]float64{loaded.Seconds(), time.Since(began).Seconds(), resident / (1 << 20)}
			if held, _ := s.Do("DBSIZE").Int(); held != keys {
				t.Fatalf("%s has %d keys of %d", s, held, keys)
			}
			s.Kill()
		}
		for i, cost := range []string{"load, s", "restart, s", "resident memory, MiB"} {
			t.record(cost+", 10 million keys", costs[1][i])
			t.record("the same / 1 million ("+strings.Split(cost, ",")[0]+")", costs[1][i]/costs[0][i])
		}
	})
}

// BenchmarkSnapshotLatency overwrites two million keys at random while they are saved, and while they are copied to a replica.
func BenchmarkSnapshotLatency(b *testing.B) {
	const keys = 2_000_000
	compare(b, nodeKinds(), func(t *turn, kind testbed.Kind) {
		s := testbed.Start(t, kind, "client-output-buffer-limit replica 0 0 0")
		t.fillStrings(s, keys)
		rounds := 0
		t.recordMillis("worst latency with no snapshot", t.worstLatency(s, keys, func() {}, func() bool { rounds++; return rounds > 200 }))
		t.recordMillis("worst latency during BGSAVE", t.worstLatency(s, keys, func() { s.Do("BGSAVE") }, func() bool {
			return s.Info("rdb_bgsave_in_progress") == "0"
		}))
		replica := testbed.Start(t, kind)
		t.recordMillis("worst latency during a full copy", t.worstLatency(s, keys, func() { replica.Do("REPLICAOF", testbed.Host, s.Port) }, func() bool {
			return replica.Info("master_link_status") == "up"
		}))
	})
}

// worstLatency has ten clients write, each as soon as it has its reply, from before some work until it is done.
func (t *turn) worstLatency(s *testbed.Server, keys int, begin func(), done func() bool) (worst time.Duration) {
	const writers = 10
	// On more threads the clients wait for each other, at times for 10 ms or more, which would pass for the server's latency.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	stop, results := make(chan struct{}), make(chan time.Duration, writers)
	for range writers {
		conn, err := net.Dial("tcp", s.Addr())
		t.must(err)
		defer func() { _ = conn.Close() }()
		go func() { results <- t.overwrite(conn, keys, stop) }()
	}
	func() {
		defer close(stop)
		begin()
		testbed.Eventually(t, "the work to end", done)
	}()
	for range writers {
		worst = max(worst, <-results)
	}
	return worst
}

func (t *turn) overwrite(conn net.Conn, keys int, stop <-chan struct{}) (worst time.Duration) {
	in, value := bufio.NewReader(conn), strings.Repeat("y", 64)
	for request := []byte(nil); ; {
		select {
		case <-stop:
			return worst
		default:
		}
		request = fmt.Appendf(request[:0], "SET key:%012d %s\r\n", rand.N(keys), value)
		sent := time.Now()
		_, _ = conn.Write(request) // The read fails too.
		if reply, err := in.ReadSlice('\n'); string(reply) != "+OK\r\n" {
			t.Errorf("SET: %s%v", reply, err)
			return worst
		}
		worst = max(worst, time.Since(sent))
	}
}
