package server

import (
	"context"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
)

// linkState has the words that ROLE uses.
type linkState string

const (
	linkIdle       linkState = "connect"
	linkConnecting linkState = "connecting"
	linkCopying    linkState = "sync"
	linkUp         linkState = "connected"
)

// upstream is the primary that this node follows. Each REPLICAOF makes a new
// one, so a goroutine that finds another in its place knows that it is obsolete.
type upstream struct {
	addr   model.Addr
	cancel context.CancelFunc
	state  linkState
	// client is the link while it is up.
	client *client
	// downSince is zero until the link has once been up.
	downSince time.Time
	ackedAt   time.Time
	// joined is set while the link is a member's, and acked is the last offset acknowledged on it.
	joined bool
	acked  model.Offset
	synced syncProgress
	// followed is set once the link to this very address has been up.
	followed bool
	// needsCopy is set when the stream could not be applied, so resuming it would fail again.
	needsCopy bool
	// doubted is an unrelated history that this primary has offered, and has been given time to be failed over.
	doubted model.HistoryID
	// problem is why the last attempt failed.
	problem string
}

// shownUpstream is what clients are told. A node that will follow once it has loaded is no primary meanwhile.
func (s *Server) shownUpstream() *upstream {
	if s.loading && s.settings.ReplicaOf != (model.Addr{}) {
		return &upstream{addr: s.settings.ReplicaOf, state: linkIdle}
	}
	return s.upstream
}

func (s *Server) replicaOf(c *client, call *command.Call) error {
	switch {
	case s.cluster != nil:
		return command.Error("ERR REPLICAOF not allowed in cluster mode.")
	case s.inGroup():
		return errMember
	case s.handover != nil:
		return command.Error("ERR REPLICAOF not allowed while failing over.")
	case command.Is(call.Args[1], "no") && command.Is(call.Args[2], "one"):
		if s.upstream != nil {
			s.lead()
		}
		return replyOK(call)
	case c.kind == replicaClient:
		return command.Error("ERR Command is not valid when client is a replica.")
	}
	port, err := strconv.ParseUint(string(call.Args[2]), 10, 16)
	if err != nil {
		return command.Error("ERR Invalid master port")
	}
	addr, err := model.ParseAddr(string(call.Args[1]), "1")
	if err != nil {
		return command.Error("ERR Invalid master host: " + err.Error())
	}
	if addr.Port = uint16(port); s.upstream != nil && s.upstream.addr == addr {
		call.Reply.Simple("OK Already connected to specified master")
		return nil
	}
	if s.durable != nil && s.upstream == nil {
		s.dismissOthers(c) // ROLE has told them that it is a primary.
	}
	s.follow(addr)
	return replyOK(call)
}

// follow makes the node a replica. It keeps its data until the primary has given it something better.
func (s *Server) follow(addr model.Addr) {
	s.endUnit() // A transaction may have written before it changed the role.
	s.feedReplicas()
	s.keepBacklog()
	ctx, cancel := context.WithCancel(s.lifetime)
	u := &upstream{addr: addr, cancel: cancel, state: linkIdle}
	if s.upstream == nil {
		s.evictBlocked()
	} else if s.leaveUpstream(); !s.upstream.downSince.IsZero() {
		u.downSince = s.upstream.downSince
	}
	s.upstream, s.call.Expiry = u, command.Hide
	s.useSettings(s.settings.WithReplicaOf(addr))
	if addr.Port == 0 {
		s.logger.Info("a replica that follows nobody for now")
		return
	}
	s.logger.Info("following a primary", zap.Stringer("primary", addr))
	s.workers.Go(func() { s.runUpstream(ctx, u) })
}

// lead makes a replica a primary.
func (s *Server) lead() {
	s.endUnit()
	s.leaveUpstream()
	s.upstream = nil
	s.useSettings(s.settings.WithReplicaOf(model.Addr{}))
	s.branch()
	s.logger.Info("now a primary", zap.Int64("offset", int64(s.history.Offset())))
}

func (s *Server) branch() {
	s.dropReplicas()
	s.history.Branch(newHistoryID())
	s.stream.db, s.stream.settled, s.stream.pingedAt = noDB, s.history.Offset(), s.now
}

func (s *Server) leaveUpstream() {
	u := s.upstream
	u.cancel()
	s.linkEnded(u)
}

func (s *Server) linkEnded(u *upstream) {
	if u.client != nil {
		s.kill(u.client)
		u.client, u.downSince = nil, s.now
	}
	if u.state, u.joined = linkIdle, false; s.durable != nil && s.upstream == u {
		s.durable.Unlinked()
	}
}

func (s *Server) tickUpstream() {
	if u := s.upstream; s.now.Sub(u.ackedAt) >= time.Second-cronPeriod/2 {
		s.acknowledge(u)
	}
}

func (s *Server) acknowledge(u *upstream) {
	offset, allowed := s.history.Offset(), u.client != nil
	if allowed && u.joined {
		offset, allowed = s.durable.Acknowledge(s.durable.now)
	}
	if allowed {
		u.ackedAt, u.acked = s.now, offset
		words := append(make([]string, 0, 5), "REPLCONF", "ACK", strconv.FormatInt(int64(offset), 10))
		if synced, known := s.syncedOffset(u); known {
			words = append(words, "FACK", strconv.FormatInt(int64(min(synced, offset)), 10))
		}
		u.client.out.Put(appendWords(nil, words...))
		s.sendLater(u.client)
	}
}

// readOnly reports whether a replica refuses its clients' writes. A member's data is the group's alone.
func (s *Server) readOnly() bool { return s.settings.ReplicaReadOnly || s.durable != nil }
