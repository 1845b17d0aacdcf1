package bench

import (
	"time"

	"github.com/prometheus/procfs"

	"github.com/picket-ha/picket/internal/testbed"
)

func (t *turn) statOf(s *testbed.Server) procfs.ProcStat {
	process, err := procfs.NewProc(s.PID())
	t.must(err)
	stat, err := process.Stat()
	t.must(err)
	return stat
}

func (t *turn) processorTime(s *testbed.Server) time.Duration {
	return time.Duration(t.statOf(s).CPUTime() * float64(time.Second))
}

func (t *turn) residentBytes(s *testbed.Server) float64 { return float64(t.statOf(s).ResidentMemory()) }
