package differential

import (
	"encoding/csv"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/lua"
	"github.com/picket-ha/picket/internal/testbed"
)

// load is one command, which redis-benchmark sends from 50 clients.
type load struct {
	name            string
	command         []string
	depth, requests int
	// counted is the inner command that shows that each request has done its work.
	counted string
}

func BenchmarkXADD(b *testing.B) {
	fields := " * job __rand_int__ data " + strings.Repeat("x", 64)
	compareRates(b,
		load{"growing", strings.Fields("XADD jobs" + fields), 1, 50_000, "xadd"},
		load{"growing", strings.Fields("XADD jobs" + fields), 16, 400_000, "xadd"},
		load{"capped", strings.Fields("XADD jobs MAXLEN ~ 10000" + fields), 16, 400_000, "xadd"},
	)
}

// lockScript takes a lock, or releases it if the caller holds it.
const lockScript = `if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end
return redis.call('set', KEYS[1], ARGV[1], 'nx', 'px', ARGV[2])`

func BenchmarkLockScript(b *testing.B) {
	command := words("EVALSHA", lua.Digest([]byte(lockScript)), "1", "lock:__rand_int__", "owner", "30000")
	compareRates(b, load{"lock", command, 1, 50_000, "get"}, load{"lock", command, 16, 200_000, "get"})
}

// compareRates runs each load on a node and on Redis in turn, and reports the medians of the iterations.
func compareRates(b *testing.B, loads ...load) {
	node, stock := testbed.Start(b, testbed.PicketNode), testbed.Start(b, testbed.Redis)
	for _, l := range loads {
		b.Run(fmt.Sprintf("%s/pipeline=%d", l.name, l.depth), func(b *testing.B) {
			figures := map[string][]float64{}
			for b.Loop() {
				ours, theirs := l.rate(b, node), l.rate(b, stock)
				for unit, value := range map[string]float64{"picket/s": ours, "redis/s": theirs, "picket/redis": ours / theirs} {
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

// rate returns the requests per second, once the server has shown that they all took effect.
func (l load) rate(b *testing.B, server *testbed.Server) float64 {
	b.Helper()
	server.Do("SCRIPT", "LOAD", lockScript)
	server.Do("CONFIG", "RESETSTAT")
	options := strings.Fields(fmt.Sprintf("-h %s -p %d -c 50 -P %d -n %d -r 100000 --csv", testbed.Host, server.Port, l.depth, l.requests))
	output, err := exec.CommandContext(b.Context(), testbed.Binary(b, "redis-benchmark"), join(options, l.command)...).Output()
	if err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	rows, err := csv.NewReader(strings.NewReader(string(output))).ReadAll()
	if err != nil || len(rows) != 2 {
		b.Fatalf("%v: %s", err, output)
	}
	rate, err := strconv.ParseFloat(rows[1][1], 64)
	if err != nil {
		b.Fatal(err)
	}
	var calls int
	stats := server.Client().InfoMap(b.Context(), "commandstats").Item("Commandstats", "cmdstat_"+l.counted)
	if _, err := fmt.Sscanf(stats, "calls=%d", &calls); err != nil || calls < l.requests || !strings.Contains(stats, "failed_calls=0") {
		b.Fatalf("%s after %d requests: %q", server, l.requests, stats)
	}
	server.Do("FLUSHALL")
	return rate
}
