package differential

import (
	"encoding/csv"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// BenchmarkXADD has redis-benchmark append to one stream on a node and on Redis in turn, with
// 50 clients and no persistence. The figures are the medians of the iterations.
//
//	go test ./internal/node/differential -run '^$' -bench XADD -benchtime 9x
func BenchmarkXADD(b *testing.B) {
	node, stock := testbed.Start(b, testbed.PicketNode), testbed.Start(b, testbed.Redis)
	fields := " * job __rand_int__ data " + strings.Repeat("x", 64)
	for _, load := range []struct {
		name, command   string
		depth, requests int
	}{
		{"growing", "XADD jobs" + fields, 1, 50_000},
		{"growing", "XADD jobs" + fields, 16, 400_000},
		{"capped", "XADD jobs MAXLEN ~ 10000" + fields, 16, 400_000},
	} {
		b.Run(fmt.Sprintf("%s/pipeline=%d", load.name, load.depth), func(b *testing.B) {
			figures := map[string][]float64{}
			for b.Loop() {
				ours, theirs := appendRate(b, node, load.command, load.depth, load.requests), appendRate(b, stock, load.command, load.depth, load.requests)
				for unit, value := range map[string]float64{"picket-XADD/s": ours, "redis-XADD/s": theirs, "picket/redis": ours / theirs} {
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

// appendRate returns the commands per second, once the stream has shown that they all took effect.
func appendRate(b *testing.B, server *testbed.Server, command string, depth, requests int) float64 {
	b.Helper()
	args := strings.Fields(fmt.Sprintf("-h %s -p %d -c 50 -P %d -n %d -r 1000000 --csv %s", testbed.Host, server.Port, depth, requests, command))
	output, err := exec.CommandContext(b.Context(), testbed.Binary(b, "redis-benchmark"), args...).Output()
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
	if info, err := server.Client().XInfoStream(b.Context(), "jobs").Result(); err != nil || info.EntriesAdded < int64(requests) {
		b.Fatalf("%s after %d appends: %+v, %v", server, requests, info, err)
	}
	server.Do("DEL", "jobs")
	return rate
}
