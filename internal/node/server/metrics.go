package server

import (
	"strconv"

	"github.com/picket-ha/picket/internal/metrics"
)

// measure fills a scrape from what INFO reports too.
func (s *Server) measure(sheet *metrics.Sheet) {
	sheet.Flag("node_ready", "Whether /readyz succeeds.", s.unreadiness() == nil)
	sheet.Flag("node_loading", "Whether the node is loading its files.", s.loading)
	s.measureClients(sheet)
	s.measureData(sheet)
	s.measureReplication(sheet)
	s.disk.Measure(sheet)
	if d := s.durable; d != nil {
		status := d.Status(d.now)
		sheet.Gauge("node_durability_members", "Members in the node's ledger.", float64(len(status.Ledger.Members)))
		sheet.Gauge("node_durability_committed_members", "Members that a primary has committed.", float64(d.CommittedMembers()))
		sheet.Flag("node_durability_intact", "Whether the node has all that it ever acknowledged.", status.Intact)
		sheet.Gauge("node_durability_stalled_seconds", "How long a primary has been waiting to commit.", status.Stalled.Seconds())
	}
	if s.cluster != nil {
		s.measureCluster(sheet)
	}
}

func (s *Server) measureClients(sheet *metrics.Sheet) {
	st := &s.stats
	sheet.Gauge("node_clients", "Connected clients, without replicas.", float64(len(s.clients)-len(s.stream.replicas)))
	sheet.Gauge("node_clients_blocked", "Clients that are waiting in a command.", float64(s.blocking.clients+len(s.pause.stalled)))
	sheet.Gauge("node_clients_limit", "maxclients.", float64(s.settings.MaxClients))
	sheet.Counter("node_connections_total", "Connections accepted.", float64(st.connections))
	sheet.Counter("node_connections_rejected_total", "Connections refused.", float64(st.rejectedConnections))
	sheet.Counter("node_received_bytes_total", "Bytes read from clients and the primary.", float64(st.bytesIn+st.replicationBytesIn))
	sheet.Counter("node_sent_bytes_total", "Bytes sent to clients and replicas.", float64(st.bytesOut+st.replicationBytesOut))
	for _, cmd := range s.table.All() {
		if counts := s.stats.commands[cmd.ID]; counts != (commandStats{}) {
			name := metrics.Label{Name: "command", Value: cmd.Name}
			sheet.Counter("node_commands_total", "Commands run.", float64(counts.calls), name)
			sheet.Counter("node_command_seconds_total", "Time spent running commands.", counts.spent.Seconds(), name)
			sheet.Counter("node_command_errors_total", "Commands that were refused or failed.", float64(counts.rejected+counts.failed), name)
		}
	}
}

func (s *Server) measureData(sheet *metrics.Sheet) {
	memory, eviction, counts := s.measureMemory(), &s.settings.Eviction, s.call.Stats
	sheet.Gauge("node_memory_used_bytes", "used_memory.", float64(memory.used))
	sheet.Gauge("node_memory_limit_bytes", "maxmemory, where 0 is no limit.", float64(eviction.MaxMemory),
		metrics.Label{Name: "policy", Value: eviction.Policy.String()})
	for i := range s.keyspace.Databases() {
		if db := s.keyspace.DB(i); i == 0 || db.Len() > 0 {
			sheet.Gauge("node_keys", "Keys in a database.", float64(db.Len()), metrics.Label{Name: "db", Value: strconv.Itoa(i)})
		}
	}
	sheet.Counter("node_keys_expired_total", "Keys that have expired.", float64(counts.Expired))
	sheet.Counter("node_keys_evicted_total", "Keys evicted for maxmemory.", float64(counts.Evicted))
	sheet.Counter("node_key_hits_total", "Reads that found their key.", float64(counts.Hits))
	sheet.Counter("node_key_misses_total", "Reads that did not find their key.", float64(counts.Misses))
}

func (s *Server) measureReplication(sheet *metrics.Sheet) {
	u, offset := s.shownUpstream(), s.history.Offset()
	sheet.Flag("node_primary", "Whether the node is a primary.", u == nil)
	sheet.Gauge("node_replication_offset_bytes", "The node's place in the replication stream.", float64(offset))
	sheet.Gauge("node_replicas", "Connected replicas.", float64(len(s.stream.replicas)))
	sheet.Counter("node_full_syncs_total", "Full copies that replicas have needed.", float64(s.stats.copies))
	sheet.Counter("node_partial_syncs_total", "Replicas that resumed from the backlog.", float64(s.stats.resumptions))
	if u != nil {
		sheet.Flag("node_link_up", "Whether a replica is linked to its primary.", u.client != nil)
	}
	for _, c := range s.stream.replicas {
		if r := c.replica; r.state != copying {
			name := metrics.Label{Name: "replica", Value: r.addr.String()}
			sheet.Gauge("node_replica_lag_bytes", "Bytes that a replica has yet to acknowledge.", float64(max(offset-r.offset, 0)), name)
			sheet.Gauge("node_replica_ack_age_seconds", "Time since a replica's last acknowledgement.", s.now.Sub(r.ackedAt).Seconds(), name)
		}
	}
}

func (s *Server) measureCluster(sheet *metrics.Sheet) {
	m := s.machine()
	coverage := m.Coverage()
	slots := func(state string, count int) {
		sheet.Gauge("node_cluster_slots", "Assigned slots, by the state of their primary.", float64(count), metrics.Label{Name: "state", Value: state})
	}
	slots("ok", coverage.Assigned-coverage.Suspected-coverage.Failed)
	slots("suspected", coverage.Suspected)
	slots("failed", coverage.Failed)
	sheet.Flag("node_cluster_up", "Whether cluster_state is ok.", !m.Down(s.clusterTime()))
	sheet.Gauge("node_cluster_nodes", "Known nodes of the cluster.", float64(len(m.Nodes())))
	sheet.Gauge("node_cluster_epoch", "The cluster's current epoch.", float64(m.CurrentEpoch()))
}
