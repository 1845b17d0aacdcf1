package bench

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestMain(m *testing.M) {
	logging.RouteGoRedis(zap.NewNop())
	if spec := os.Getenv(standInsVariable); spec != "" {
		serveStandIns(spec)
	}
	os.Exit(m.Run())
}

func nodeKinds() []testbed.Kind {
	return []testbed.Kind{testbed.PicketNode, testbed.Redis, testbed.Valkey}
}

func supervisorKinds() []testbed.Kind {
	return []testbed.Kind{testbed.PicketSupervisor, testbed.RedisSentinel, testbed.ValkeySentinel}
}

// turn is one contender's part in a round. What it starts ends with it.
type turn struct {
	testing.TB
	ctx      context.Context
	cleanups []func()
	record   func(figure string, value float64)
}

func (t *turn) Context() context.Context { return t.ctx }
func (t *turn) Cleanup(f func())         { t.cleanups = append(t.cleanups, f) }

func (t *turn) TempDir() string {
	dir := t.TB.TempDir()
	t.Cleanup(func() { _ = os.RemoveAll(dir) }) // Snapshots are large.
	return dir
}

func (t *turn) must(err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func (t *turn) recordMillis(figure string, d time.Duration) {
	t.record(figure+", ms", d.Seconds()*1000)
}

func (t *turn) take(measure func()) {
	ctx, cancel := context.WithCancel(t.TB.Context())
	t.ctx = ctx
	defer func() {
		cancel()
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
	}()
	measure()
}

// compare prints each figure's median and range, and the medians of the first contender's ratios to the others, round by round.
func compare[C any](b *testing.B, contenders []C, measure func(*turn, C)) {
	var names []string
	values := map[string][][]float64{}
	for round := 0; b.Loop(); round++ {
		for place := range contenders {
			i := (place + round) % len(contenders)
			t := &turn{TB: b, record: func(figure string, value float64) {
				if values[figure] == nil {
					names, values[figure] = append(names, figure), make([][]float64, len(contenders))
				}
				values[figure][i] = append(values[figure][i], value)
			}}
			t.take(func() { measure(t, contenders[i]) })
		}
	}
	b.ReportMetric(0, "ns/op") // It would measure start-up.
	rows := [][]string{{fmt.Sprintf("%s, %d rounds", b.Name(), b.N)}}
	for _, contender := range contenders {
		rows[0] = append(rows[0], fmt.Sprint(contender))
	}
	for _, other := range contenders[1:] {
		rows[0] = append(rows[0], fmt.Sprint("/ ", other))
	}
	for _, name := range names {
		rows = append(rows, append([]string{name}, summarize(values[name])...))
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
}

// summarize takes each contender's values, of which it may have none.
func summarize(values [][]float64) (cells []string) {
	for _, own := range values {
		if cells = append(cells, ""); len(own) > 0 {
			cells[len(cells)-1] = fmt.Sprintf("%s (%s-%s)", rounded(median(own)), rounded(slices.Min(own)), rounded(slices.Max(own)))
		}
	}
	for _, theirs := range values[1:] {
		var ratios []float64
		for round := range min(len(values[0]), len(theirs)) {
			ratios = append(ratios, values[0][round]/theirs[round])
		}
		if cells = append(cells, ""); len(ratios) > 0 {
			cells[len(cells)-1] = rounded(median(ratios))
		}
	}
	return cells
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// rounded keeps three digits, or all before the point.
func rounded(value float64) string {
	if math.Abs(value) >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}

func TestRatiosAreTakenRoundByRound(t *testing.T) {
	got := summarize([][]float64{{1, 20, 3000}, {4, 10, 1000}, nil})
	if want := []string{"20 (1-3000)", "10 (4-1000)", "", "2", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
