package server

import "slices"

// recentSeconds is how far back INFO looks for the largest buffers.
const recentSeconds = 8

// bufferPeaks has the largest input and output that a client had waiting, at each of the last few seconds.
type bufferPeaks struct {
	input, output [recentSeconds]int
	next          int
}

func (s *Server) largestBuffers() (input, output int) {
	for _, c := range s.clients {
		input, output = max(input, c.buffered+c.transaction.size), max(output, c.out.Unsent()+len(c.held.bytes))
	}
	return input, output
}

func (s *Server) sampleBuffers() {
	p := &s.stats.buffers
	p.input[p.next], p.output[p.next] = s.largestBuffers()
	p.next = (p.next + 1) % recentSeconds
}

func (s *Server) clientsInfo(r *report) {
	var subscribers, watching, timed, links, endWithKey int
	for _, c := range s.clients {
		subscribers += min(c.subscriptions.count(), 1)
		watching += min(len(c.transaction.watched), 1)
		if c.waiting != nil && c.waiting.timer != nil {
			timed++
		}
	}
	for _, queue := range s.blocking.queues {
		endWithKey += min(queue.endWithKey, 1)
	}
	if s.cluster != nil {
		links = len(s.cluster.bus.links)
	}
	input, output := s.largestBuffers()
	r.count("connected_clients", len(s.clients)-len(s.stream.replicas))
	r.count("cluster_connections", links)
	r.count("maxclients", s.settings.MaxClients)
	r.count("client_recent_max_input_buffer", max(input, slices.Max(s.stats.buffers.input[:])))
	r.count("client_recent_max_output_buffer", max(output, slices.Max(s.stats.buffers.output[:])))
	r.count("blocked_clients", s.blocking.clients+len(s.pause.stalled))
	r.count("tracking_clients", len(s.caches.clients))
	r.count("pubsub_clients", subscribers)
	r.count("watching_clients", watching)
	r.count("clients_in_timeout_table", timed)
	r.count("total_watched_keys", len(s.watchers))
	r.count("total_blocking_keys", len(s.blocking.queues))
	r.count("total_blocking_keys_on_nokey", endWithKey)
}
