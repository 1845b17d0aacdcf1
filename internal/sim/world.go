package sim

import (
	"container/heap"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// Layout describes a deployment. Host i runs supervisor i and node i of each group, as far as they go.
type Layout struct {
	Supervisors, Nodes, Groups int
	Quorum                     int
	DownAfter, CrashDownAfter  time.Duration
	FenceIsolated              bool
	ParallelSyncs              int
	Naming                     Naming
	RebootDownAfter            time.Duration
	// Priorities gives the first nodes' replica-priority.
	Priorities []int
	// GroupSize, if set, gives the one group majority durability. The nodes beyond it are spares, which start stopped.
	GroupSize int
	// Persistence gives those nodes' ways of keeping data, in rotation.
	Persistence []Persistence
	// Shards, if set, makes the nodes one stock cluster, whose first nodes are the primaries. Groups is then zero.
	Shards      int
	NodeTimeout time.Duration
	// NoShardIDs makes them older than Redis 7.2.
	NoShardIDs bool
}

// World is one simulated deployment.
type World struct {
	layout Layout
	random *rand.Rand
	now    model.Time
	agenda agenda
	// planned numbers the agenda's entries, so that those of one instant keep their order.
	planned uint64
	// trace, if set, receives a line for each fault and event.
	trace io.Writer

	weather     weather
	resolver    resolver
	blocked     map[route]bool
	supervisors []*supervisor
	nodes       []*node
	nodeAt      map[model.Addr]*node
	serial      int
	// servers take the place of nodes under majority durability.
	servers []*server
	// shardNodes take their place in a cluster, and forced are those that a supervisor has told to stand.
	shardNodes, forced []*shardNode
	// retired are the IDs that supervisors lost with their disks. Their votes stand.
	retired []model.SupervisorID
	// switchovers counts those that a supervisor has accepted.
	switchovers int
	// rivals are the groups that rogues have founded.
	rivals []model.GroupID

	record record
	audit  audit
	err    error
}

const failoverTimeout = 10 * time.Second

// New starts a healthy deployment in which the supervisors have yet to find the replicas and each other.
func New(seed uint64, layout Layout, trace io.Writer) *World {
	w := &World{
		layout: layout, random: rand.New(rand.NewPCG(seed, 1)), now: model.Time(time.Hour), trace: trace,
		weather: fairWeather(), blocked: map[route]bool{}, nodeAt: map[model.Addr]*node{}, record: newRecord(),
	}
	switch {
	case layout.GroupSize > 0:
		w.addServers()
	case layout.Shards > 0:
		w.addShardNodes()
	default:
		w.addNodes()
	}
	for range layout.Supervisors {
		w.addSupervisor()
	}
	return w
}

func (w *World) addSupervisor() *supervisor {
	s := &supervisor{world: w, host: len(w.supervisors), id: model.SupervisorID(w.newID())}
	w.supervisors = append(w.supervisors, s)
	w.after(w.upTo(100*time.Millisecond), s.start)
	return s
}

// Err returns the first invariant that was broken.
func (w *World) Err() error { return w.err }

// Run lets time pass.
func (w *World) Run(d time.Duration) { w.RunUntil(d, func() bool { return false }) }

// RunUntil lets at most d pass, and reports whether the condition came true.
func (w *World) RunUntil(d time.Duration, done func() bool) bool {
	end := w.now.Add(d)
	for w.err == nil && len(w.agenda) > 0 && w.agenda[0].at <= end {
		next := w.agenda[0]
		heap.Pop(&w.agenda)
		w.now = next.at
		next.do()
		if done() {
			return true
		}
	}
	w.now = end
	return false
}

func (w *World) after(d time.Duration, do func()) {
	w.planned++
	heap.Push(&w.agenda, &entry{at: w.now.Add(max(d, 0)), order: w.planned, do: do})
}

func (w *World) chance(p float64) bool { return p > 0 && w.random.Float64() < p }

func (w *World) upTo(d time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(d) + 1))
}

func (w *World) newID() string {
	w.serial++
	return fmt.Sprintf("%08x%032x", w.random.Uint32(), w.serial)
}

func (w *World) log(line string) {
	if w.trace != nil {
		_, _ = fmt.Fprintf(w.trace, "%10.4f %s\n", (time.Duration(w.now) - time.Hour).Seconds(), line)
	}
}

// logf is log for lines that are too frequent to build when nobody reads them.
func (w *World) logf(format string, args ...any) {
	if w.trace != nil {
		w.log(fmt.Sprintf(format, args...))
	}
}

func (w *World) fail(err error) {
	if w.err == nil {
		w.err = err
		w.log("BROKEN: " + err.Error())
	}
}

func groupName(group int) string { return "g" + strconv.Itoa(group) }

const (
	hostPrefix = "h"
	subnet     = "192.0.2."
)

func hostName(host int) string { return hostPrefix + strconv.Itoa(host) }

func hostIP(host int) string { return subnet + strconv.Itoa(host) }

func nodeAddr(host, group int) model.Addr {
	return model.Addr{Host: hostIP(host), Port: uint16(6379 + group)}
}

type entry struct {
	at    model.Time
	order uint64
	do    func()
}

// agenda is a heap of what is to happen, earliest first.
type agenda []*entry

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }

func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}

func (a *agenda) Push(item any) {
	if e, ok := item.(*entry); ok {
		*a = append(*a, e)
	}
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
