package collector

import (
	"context"
	"runtime/debug"
	"sync"
	"time"
)

// Collector acts on a node's reports.
type Collector struct {
	Cores *Cores
	wake  chan struct{}

	mu   sync.Mutex
	load Load
	// peakOnHeap is the highest OnHeap since the last release.
	peakOnHeap int64
	purge      bool
}

// New returns a Collector, which leaves the heap alone until it runs.
func New() *Collector { return &Collector{Cores: newCores(), wake: make(chan struct{}, 1)} }

// Report must come several times a second, as nothing else wakes the Collector.
func (c *Collector) Report(load Load) {
	c.mu.Lock()
	c.load, c.peakOnHeap = load, max(c.peakOnHeap, load.OnHeap)
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Purge asks for a release, however little it may bring.
func (c *Collector) Purge() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.purge = true
}

// Run steers until ctx ends, and then restores GOGC.
func (c *Collector) Run(ctx context.Context) {
	usual := debug.SetGCPercent(minPercent) // Setting it is how it is read.
	debug.SetGCPercent(usual)
	defer debug.SetGCPercent(usual)
	var (
		current    = usual
		releasedAt time.Time
		took       time.Duration
	)
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		}
		heap := ReadHeap()
		c.mu.Lock()
		load, need := c.load, releaseUrgency(c.load, heap, c.peakOnHeap)
		// A release costs a whole collection, so it gets a bounded share of the time.
		rested := time.Since(releasedAt)
		release := need == pressing && rested > took || (need == worthwhile || c.purge) && rested > max(time.Second, 10*took)
		if release {
			c.peakOnHeap, c.purge = load.OnHeap, false
		}
		c.mu.Unlock()
		if wanted := percent(load, heap, usual); wanted != current {
			current = wanted
			debug.SetGCPercent(wanted)
		}
		if release {
			start := time.Now()
			c.Cores.Take()
			debug.FreeOSMemory()
			c.Cores.Leave()
			releasedAt = time.Now()
			took = releasedAt.Sub(start)
		}
	}
}
