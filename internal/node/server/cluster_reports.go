package server

import (
	"cmp"
	"slices"

	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/node/socket"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/resp"
)

func (s *Server) clusterInfo(_ *client, call *command.Call) error {
	m, b, state := s.machine(), &s.cluster.bus, "ok"
	coverage := m.Coverage()
	if m.Down(s.clusterTime()) {
		state = "fail"
	}
	var r report
	r.text("cluster_state", state)
	r.count("cluster_slots_assigned", coverage.Assigned)
	r.count("cluster_slots_ok", coverage.Assigned-coverage.Suspected-coverage.Failed)
	r.count("cluster_slots_pfail", coverage.Suspected)
	r.count("cluster_slots_fail", coverage.Failed)
	r.count("cluster_known_nodes", len(m.Nodes()))
	r.count("cluster_size", coverage.Voters)
	r.text("cluster_current_epoch", m.CurrentEpoch().String())
	r.text("cluster_my_epoch", m.Myself().Epoch().String())
	r.messages("sent", b.sent)
	r.messages("received", b.received)
	r.number("total_cluster_links_buffer_limit_exceeded", b.overLimit)
	call.Reply.Verbatim("txt", r.String())
	return nil
}

func (r *report) messages(direction string, counts [bus.Types]int64) {
	var total int64
	for kind := range bus.Types {
		if total += counts[kind]; counts[kind] > 0 {
			r.number("cluster_stats_messages_"+kind.String()+"_"+direction, counts[kind])
		}
	}
	r.number("cluster_stats_messages_"+direction, total)
}

func (s *Server) clusterNodes(c *client, call *command.Call) error {
	call.Reply.Verbatim("txt", string(swapPorts(s.machine().Table(), socket.IsSecure(c.conn) != s.settings.TLS.Cluster).Listing()))
	return nil
}

func (s *Server) clusterMyID(_ *client, call *command.Call) error {
	call.Reply.BulkString(string(s.cluster.Myself().ID))
	return nil
}

func (s *Server) clusterMyShardID(_ *client, call *command.Call) error {
	call.Reply.BulkString(string(s.cluster.Myself().Shard))
	return nil
}

func (s *Server) namedNode(arg []byte) (*cluster.Node, error) {
	if n := s.cluster.Find(nodeArg(arg)); n != nil {
		return n, nil
	}
	return nil, command.Error("ERR Unknown node " + nodeArg(arg))
}

func (s *Server) clusterReplicas(c *client, call *command.Call) error {
	n, err := s.namedNode(call.Args[2])
	if err != nil {
		return err
	}
	if n.Is(nodetable.Replica) {
		return command.Error("ERR The specified node is not a master")
	}
	call.Reply.Array(len(n.Replicas))
	for _, replica := range n.Replicas {
		entry := s.machine().Entry(replica)
		entry.Endpoint = s.seenBy(c, entry.Endpoint)
		call.Reply.BulkString(entry.String())
	}
	return nil
}

func (s *Server) countFailureReports(_ *client, call *command.Call) error {
	n, err := s.namedNode(call.Args[2])
	if err == nil {
		call.Reply.Int(int64(s.machine().Reports(n)))
	}
	return err
}

func (s *Server) clusterSlots(c *client, call *command.Call) error {
	m, w := s.machine(), call.Reply
	runs := m.Runs()
	w.Array(len(runs))
	for _, run := range runs {
		start, count := w.Begin(), 3
		w.Int(int64(run.First))
		w.Int(int64(run.Last))
		s.writeSlotNode(c, w, run.Owner)
		for _, replica := range run.Owner.Replicas {
			// One that has had nothing from its primary cannot serve reads.
			if !replica.Is(nodetable.Failed) && m.Offset(replica) > 0 {
				s.writeSlotNode(c, w, replica)
				count++
			}
		}
		w.EndArray(start, count)
	}
	return nil
}

func (s *Server) writeSlotNode(c *client, w *resp.Writer, n *cluster.Node) {
	preferred := s.settings.Cluster.PreferredEndpoint
	if w.Array(4); preferred == settings.EndpointUnknown {
		w.Null()
	} else {
		w.BulkString(s.endpointOf(n))
	}
	w.Int(int64(s.seenBy(c, n.Endpoint).Port))
	w.BulkString(string(n.ID))
	var others []string
	if preferred != settings.EndpointIP {
		others = append(others, "ip", n.IP)
	}
	if preferred != settings.EndpointHostname && n.Hostname != "" {
		others = append(others, "hostname", n.Hostname)
	}
	w.Map(len(others) / 2)
	w.BulkStrings(others...)
}

// clusterShards lists each shard with its present primary first.
func (s *Server) clusterShards(_ *client, call *command.Call) error {
	m, w := s.machine(), call.Reply
	nodes := slices.DeleteFunc(slices.Clone(m.Nodes()), func(n *cluster.Node) bool { return n.Is(nodetable.Handshake) })
	slices.SortStableFunc(nodes, func(a, b *cluster.Node) int { return cmp.Compare(b.SlotCount(), a.SlotCount()) })
	var shards [][]*cluster.Node
	places := map[*cluster.Node]int{}
	latest := map[nodetable.ShardID]int{}
	for _, n := range nodes {
		place, known := places[n.Head()]
		if !known && n.SlotCount() == 0 {
			place, known = latest[n.Shard]
		}
		if !known {
			place, shards = len(shards), append(shards, nil)
		}
		places[n], latest[n.Shard], shards[place] = place, place, append(shards[place], n)
	}
	w.Array(len(shards))
	for _, shard := range shards {
		w.Map(2)
		w.BulkString("slots")
		ranges := m.Entry(shard[0]).Slots
		w.Array(2 * len(ranges))
		for _, r := range ranges {
			w.Int(int64(r.First))
			w.Int(int64(r.Last))
		}
		w.BulkString("nodes")
		w.Array(len(shard))
		for _, n := range shard {
			s.writeShardNode(w, n)
		}
	}
	return nil
}

func (s *Server) writeShardNode(w *resp.Writer, n *cluster.Node) {
	offset, role, health := s.cluster.Offset(n), "master", "online"
	if n.Is(nodetable.Replica) {
		role = "replica"
	}
	if n.Is(nodetable.Failed) {
		health = "fail"
	} else if n.Is(nodetable.Replica) && offset == 0 {
		health = "loading"
	}
	plain := s.endpointFor(false, n.Endpoint)
	ports := []struct {
		name   string
		number uint16
	}{{"port", plain.Port}, {"tls-port", plain.TLSPort}}
	w.Map(6 + int(min(n.Port, 1)+min(n.TLSPort, 1)) + min(len(n.Hostname), 1))
	w.BulkStrings("id", string(n.ID))
	for _, port := range ports {
		if port.number != 0 {
			w.BulkString(port.name)
			w.Int(int64(port.number))
		}
	}
	if w.BulkStrings("ip", n.IP, "endpoint", s.endpointOf(n)); n.Hostname != "" {
		w.BulkStrings("hostname", n.Hostname)
	}
	w.BulkStrings("role", role, "replication-offset")
	w.Int(int64(offset))
	w.BulkStrings("health", health)
}

func (s *Server) clusterLinks(_ *client, call *command.Call) error {
	w := call.Reply
	start, count := w.Begin(), 0
	for _, link := range s.cluster.Links() {
		l := s.cluster.bus.links[link.ID]
		if l == nil {
			continue
		}
		direction, events := "to", "r"
		if link.Accepted {
			direction = "from"
		}
		if l.unsent() > 0 {
			events = "rw"
		}
		count++
		w.Map(6)
		w.BulkStrings("direction", direction, "node", string(link.Node), "create-time")
		w.Int(l.openedAt.UnixMilli())
		w.BulkStrings("events", events)
		for _, name := range []string{"send-buffer-allocated", "send-buffer-used"} {
			w.BulkString(name)
			w.Int(int64(l.unsent()))
		}
	}
	w.EndArray(start, count)
	return nil
}
