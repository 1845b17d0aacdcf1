package bench

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/lua"
	"github.com/picket-ha/picket/internal/testbed"
)

// result is a row of redis-benchmark's.
type result struct {
	test string
	rate float64
}

// load runs redis-benchmark, with 50 clients and values of 64 bytes unless the arguments say otherwise.
func (t *turn) load(s *testbed.Server, depth, requests int, args string) (results []result) {
	t.Helper()
	words := strings.Fields(fmt.Sprintf("-h %s -p %d -c 50 -d 64 --csv -P %d -n %d %s", testbed.Host, s.Port, depth, requests, args))
	output, err := exec.CommandContext(t.ctx, testbed.Binary(t, "redis-benchmark"), words...).Output()
	t.must(err)
	rows, err := csv.NewReader(bytes.NewReader(output)).ReadAll()
	t.must(err)
	if failures := s.Info("total_error_replies"); len(rows) < 2 || failures != "0" {
		t.Fatalf("%s gave %s errors: %s", s, failures, output)
	}
	for _, row := range rows[1:] {
		rate, err := strconv.ParseFloat(row[1], 64)
		t.must(err)
		results = append(results, result{row[0], rate})
	}
	return results
}

// recordRate is load for one test.
func (t *turn) recordRate(figure string, s *testbed.Server, depth, requests int, args string) {
	t.Helper()
	t.record(fmt.Sprintf("%s, depth %d, thousands/s", figure, depth), t.load(s, depth, requests, args)[0].rate/1000)
}

func BenchmarkStrings(b *testing.B) {
	compare(b, nodeKinds(), func(t *turn, kind testbed.Kind) {
		s := testbed.Start(t, kind)
		t.recordRate("SET", s, 16, 2_000_000, "-r 1000000 -t set")
		t.recordRate("GET", s, 16, 2_000_000, "-r 1000000 -t get")
		t.recordRate("SET", s, 1, 200_000, "-r 1000000 -t set")
		t.recordRate("GET", s, 1, 200_000, "-r 1000000 -t get")
		keys, err := s.Do("DBSIZE").Int()
		t.must(err)
		t.record("resident bytes per key", t.residentBytes(s)/float64(keys))
	})
}

func BenchmarkCollections(b *testing.B) {
	compare(b, nodeKinds(), func(t *turn, kind testbed.Kind) {
		s := testbed.Start(t, kind)
		results := t.load(s, 16, 500_000, "-r 1000000 -t lpush,rpush,lpop,rpop,sadd,hset,spop,zadd,zpopmin")
		for _, r := range append(results, t.load(s, 16, 30_000, "-t lrange")[1:]...) {
			t.record(strings.Fields(r.test)[0]+", depth 16, thousands/s", r.rate/1000)
		}
	})
}

// lockScript takes a lock, or releases it if the caller holds it.
const lockScript = `if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end
return redis.call('set', KEYS[1], ARGV[1], 'nx', 'px', ARGV[2])`

func BenchmarkStreamsAndScripts(b *testing.B) {
	fields := " * job __rand_int__ data " + strings.Repeat("x", 64)
	lock := "-r 100000 EVALSHA " + lua.Digest([]byte(lockScript)) + " 1 lock:__rand_int__ owner 30000"
	compare(b, nodeKinds(), func(t *turn, kind testbed.Kind) {
		s := testbed.Start(t, kind)
		s.Do("SCRIPT", "LOAD", lockScript)
		t.recordRate("XADD", s, 1, 50_000, "-r 100000 XADD jobs"+fields)
		t.recordRate("XADD", s, 16, 400_000, "-r 100000 XADD jobs"+fields)
		t.recordRate("XADD MAXLEN ~ 10000", s, 16, 400_000, "-r 100000 XADD capped MAXLEN ~ 10000"+fields)
		t.recordRate("a lock script", s, 1, 50_000, lock)
		t.recordRate("a lock script", s, 16, 200_000, lock)
	})
}

// BenchmarkLargeCollections works on a million elements.
func BenchmarkLargeCollections(b *testing.B) {
	const size, requests = 1_000_000, 300_000
	compare(b, nodeKinds(), func(t *turn, kind testbed.Kind) {
		s := testbed.Start(t, kind)
		t.fill(s, size, func(i int) []string { return []string{"RPUSH", "list", fmt.Sprintf("%012d", i)} })
		t.fill(s, size, func(i int) []string { return []string{"HSET", "hash", fmt.Sprintf("%012d", i), "value"} })
		t.fill(s, size, func(i int) []string { return []string{"ZADD", "zset", strconv.Itoa(i), fmt.Sprintf("%012d", i)} })
		for _, command := range []string{
			"LMOVE list list LEFT RIGHT", "HGET hash __rand_int__", "HSET hash __rand_int__ other", "ZSCORE zset __rand_int__", "ZRANK zset __rand_int__",
			"ZRANGEBYSCORE zset __rand_int__ +inf LIMIT 0 10", "ZADD zset __rand_int__ __rand_int__",
		} {
			t.recordRate(strings.Fields(command)[0], s, 16, requests, "-r 1000000 "+command)
		}
		t.recordRate("LINDEX", s, 16, requests/10, "LINDEX list 500000")
		t.recordRate("LSET", s, 16, requests/10, "LSET list 500000 other")
		t.record("resident memory, MiB", t.residentBytes(s)/(1<<20))
	})
}

func BenchmarkIdleClients(b *testing.B) {
	compare(b, nodeKinds(), func(t *turn, kind testbed.Kind) {
		s := testbed.Start(t, kind)
		rates := func() (pipelined, single float64) {
			return t.load(s, 16, 1_000_000, "-r 100000 -t set")[0].rate, t.load(s, 1, 100_000, "-r 100000 -t set")[0].rate
		}
		pipelined, single := rates()
		before := t.residentBytes(s)
		const idlers = 5000
		for range idlers {
			conn, err := net.Dial("tcp", s.Addr())
			t.must(err)
			t.Cleanup(func() { _ = conn.Close() })
			_, err = conn.Write([]byte("PING\r\n"))
			t.must(err)
			_, err = conn.Read(make([]byte, len("+PONG\r\n")))
			t.must(err)
		}
		crowdedPipelined, crowdedSingle := rates()
		t.record("SET with 5000 idle clients / without, depth 16", crowdedPipelined/pipelined)
		t.record("SET with 5000 idle clients / without, depth 1", crowdedSingle/single)
		t.record("resident KiB per idle client", (t.residentBytes(s)-before)/idlers/1024)
	})
}
