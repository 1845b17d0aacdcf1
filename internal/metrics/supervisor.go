package metrics

import (
	"net/http"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

const msPerSecond = 1000

// Supervisor counts a supervisor's failovers since its start. Any goroutine may use it.
type Supervisor struct {
	durations, phases *prometheus.HistogramVec

	mu    sync.Mutex
	ended map[string]map[journal.Outcome]int
}

// NewSupervisor starts from zero.
func NewSupervisor() *Supervisor {
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: namespace, Name: name, Help: help, Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 120},
		}, []string{label})
	}
	s := &Supervisor{
		durations: histogram("failover_duration_seconds", "Time from a failover's first step to +switch-master, by whether this supervisor led it.", "led"),
		phases:    histogram("failover_phase_duration_seconds", "Time in each phase of the failovers that moved a primary.", "phase"),
		ended:     map[string]map[journal.Outcome]int{},
	}
	// Prometheus sees no increase in a series that appears with its first failover.
	s.durations.WithLabelValues("true")
	s.durations.WithLabelValues("false")
	for _, phase := range []journal.PhaseName{journal.Agree, journal.Elect, journal.Select, journal.Promote, journal.Announce, journal.Learn, journal.Repoint} {
		s.phases.WithLabelValues(string(phase))
	}
	return s
}

// Note takes an event, and the failovers that it has ended.
func (s *Supervisor) Note(event model.Event, ended []journal.Failover) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range ended {
		if s.ended[f.Group] == nil {
			s.ended[f.Group] = map[journal.Outcome]int{}
		}
		if s.ended[f.Group][f.Outcome]++; f.Outcome != journal.Switched {
			continue
		}
		s.durations.WithLabelValues(strconv.FormatBool(f.Led)).Observe(f.MS / msPerSecond)
		for _, phase := range f.Phases {
			s.phases.WithLabelValues(string(phase.Name)).Observe(phase.MS / msPerSecond)
		}
	}
	if event.Name == "-monitor" {
		delete(s.ended, event.Group)
	}
}

// Serve answers a scrape.
func (s *Supervisor) Serve(out http.ResponseWriter, request *http.Request, groups []snapshot.Group) {
	var sheet Sheet
	sheet.Gauge("groups", "Groups that this supervisor watches, shards included.", float64(len(groups)))
	for _, group := range groups {
		sheet.addGroup(group)
		sheet.addNodes(group)
		s.addFailovers(&sheet, group.Name)
	}
	sheet.Serve(out, request, s.durations, s.phases)
}

func (s *Supervisor) addFailovers(sheet *Sheet, group string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, outcome := range []journal.Outcome{journal.Switched, journal.Kept, journal.Aborted} {
		sheet.Counter("failovers_total", "Failovers and switchovers that this supervisor has seen end.",
			float64(s.ended[group][outcome]), Label{"group", group}, Label{"outcome", string(outcome)})
	}
}

func (s *Sheet) addGroup(g snapshot.Group) {
	group, linked := Label{"group", g.Name}, 0
	for _, replica := range g.Replicas {
		if replica.Linked {
			linked++
		}
	}
	s.Flag("group_up", "Whether the group has a primary that works.", g.Fault == "", group)
	s.Flag("group_paused", "Whether an operator has paused failover.", g.Paused, group)
	s.Gauge("group_epoch", "The config epoch.", float64(g.Epoch), group)
	s.Gauge("group_warnings", "Things that could keep a failover from working.", float64(len(g.Warnings)), group)
	s.Gauge("group_replicas", "Known replicas.", float64(len(g.Replicas)), group)
	s.Gauge("group_replicas_linked", "Replicas that are up and receiving the primary's stream.", float64(linked), group)
	s.Gauge("group_voters", "Supervisors of the group, this one included.", float64(len(g.Peers)+1), group)
	s.Gauge("group_voters_needed", "The larger of the quorum and a majority of the voters.", float64(g.VotersNeeded), group)
	s.Gauge("group_quorum_margin", "How many more voters may fail. Below 0 there can be no failover.", float64(g.QuorumMargin), group)
	if g.Durable != "" {
		s.Gauge("group_durability_members", "Members in the primary's ledger.", float64(len(g.Primary.Durability.Members)), group)
	}
	if g.Cluster != "" {
		s.Gauge("group_slots", "Slots of a shard.", float64(g.SlotCount), group, Label{"cluster_name", g.Cluster})
	}
	for _, peer := range g.Peers {
		s.Flag("group_peer_up", "Whether another supervisor answers.", !peer.Down, group, Label{"peer", peer.Addr})
	}
}

func (s *Sheet) addNodes(g snapshot.Group) {
	for i, n := range append([]snapshot.Node{g.Primary}, g.Replicas...) {
		labels := []Label{{"group", g.Name}, {"node", n.Addr}}
		s.Flag("group_node_up", "Whether a node answers.", !n.Down, labels...)
		s.Flag("group_node_primary", "Whether this supervisor names the node as the primary.", i == 0, labels...)
		if i > 0 {
			s.Flag("group_replica_linked", "Whether a replica is up and receiving the primary's stream.", n.Linked, labels...)
		}
		if n.LagBytes != nil {
			s.Gauge("group_replica_lag_bytes", "The primary's offset less the replica's, at their last INFO.", float64(*n.LagBytes), labels...)
		}
	}
}
