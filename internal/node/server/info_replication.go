package server

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

func (s *Server) replicationInfo(r *report) {
	if u := s.shownUpstream(); u == nil {
		r.text("role", "master")
	} else {
		r.text("role", "slave")
		s.upstreamInfo(r, u)
	}
	r.count("connected_slaves", len(s.stream.replicas))
	if s.settings.MinReplicas > 0 && s.settings.MinReplicasMaxLag > 0 {
		r.count("min_slaves_good_slaves", s.goodReplicas())
	}
	for i, c := range s.stream.replicas {
		state, lag := "send_bulk", time.Duration(0)
		if c.replica.state != copying {
			state, lag = "online", s.now.Sub(c.replica.ackedAt)
		}
		r.text("slave"+strconv.Itoa(i), fmt.Sprintf("ip=%s,port=%d,state=%s,offset=%d,lag=%d",
			c.replica.addr.Host, c.replica.addr.Port, state, c.replica.offset, lag/time.Second))
	}
	parent, fork := s.history.Parent()
	if fork++; parent == "" {
		fork = -1
	}
	r.text("master_failover_state", s.handoverState())
	r.text("master_replid", string(s.history.ID()))
	r.text("master_replid2", cmp.Or(string(parent), strings.Repeat("0", model.IDLength)))
	r.number("master_repl_offset", int64(s.history.Offset()))
	r.number("second_repl_offset", int64(fork))
	r.flag("repl_backlog_active", s.history.Size() > 0)
	r.count("repl_backlog_size", s.settings.BacklogSize)
	r.number("repl_backlog_first_byte_offset", int64(s.history.Offset())-int64(s.history.Len())+1)
	r.count("repl_backlog_histlen", s.history.Len())
	s.durabilityInfo(r)
}

func (s *Server) upstreamInfo(r *report, u *upstream) {
	r.text("master_host", u.addr.Host)
	r.count("master_port", int(u.addr.Port))
	if u.client != nil {
		r.text("master_link_status", "up")
		r.seconds("master_last_io_seconds_ago", s.now.Sub(u.client.activeAt))
	} else {
		r.text("master_link_status", "down")
		r.number("master_last_io_seconds_ago", -1)
	}
	r.flag("master_sync_in_progress", u.state == linkCopying)
	r.number("slave_read_repl_offset", int64(s.history.Offset()))
	r.number("slave_repl_offset", int64(s.history.Offset()))
	switch {
	case u.client != nil:
	case u.downSince.IsZero():
		r.number("master_link_down_since_seconds", -1)
	default:
		r.seconds("master_link_down_since_seconds", s.now.Sub(u.downSince))
	}
	if u.problem != "" {
		r.text("master_link_error", u.problem)
	}
	r.count("slave_priority", s.settings.ReplicaPriority)
	r.flag("slave_read_only", s.readOnly())
	r.flag("replica_announced", s.settings.ReplicaAnnounced)
}
