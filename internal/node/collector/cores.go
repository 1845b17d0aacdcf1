package collector

import (
	"os"
	"runtime"
	"sync"
)

// Cores keeps a node on one of two cores unless it has work to do beside its commands.
//
// Commands run under one lock. Go would still wake a second thread for each burst of requests,
// which takes the other core from the kernel's network work and from whatever else runs there.
type Cores struct {
	mu   sync.Mutex
	jobs int
	// steered is false with any other number of cores, or one that the user has set.
	steered bool
}

func newCores() *Cores {
	c := &Cores{steered: runtime.GOMAXPROCS(0) == 2 && os.Getenv("GOMAXPROCS") == ""}
	c.count(0)
	return c
}

// Take gives the node both cores until a matching Leave.
func (c *Cores) Take() { c.count(1) }

// Leave ends a Take.
func (c *Cores) Leave() { c.count(-1) }

func (c *Cores) count(jobs int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs += jobs
	switch {
	case !c.steered:
	case c.jobs > 0:
		runtime.SetDefaultGOMAXPROCS()
	default:
		runtime.GOMAXPROCS(1)
	}
}
