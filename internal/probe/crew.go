package probe

import (
	"sync"
	"sync/atomic"
)

// maxIdleWorkers covers the requests of one beat.
const maxIdleWorkers = 128

// crew starts each job at once, on a goroutine that an earlier job has left if there is one.
// Growing a new goroutine's stack costs as much as sending a PING.
type crew struct {
	running *sync.WaitGroup
	jobs    chan func()
	idle    atomic.Int32
}

func (c *crew) start(job func()) {
	select {
	case c.jobs <- job:
	default:
		c.running.Go(func() { c.work(job) })
	}
}

func (c *crew) work(job func()) {
	for more := true; more; c.idle.Add(-1) {
		job()
		job = nil // Or it would keep its reply in memory.
		if more = c.idle.Add(1) <= maxIdleWorkers; more {
			job, more = <-c.jobs
		}
	}
}

// dismiss must follow the last start.
func (c *crew) dismiss() { close(c.jobs) }
