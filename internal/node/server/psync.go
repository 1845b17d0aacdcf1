package server

import (
	"cmp"
	"net"
	"strconv"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
)

func (s *Server) replicationCommands() []command.Command {
	const group, admin = "server", command.Admin | command.NoScript | command.Dataless
	entry := s.entries(group)
	return []command.Command{
		entry("replicaof", 3, admin|command.Stale, "Follow a primary, or stop following.", (*Server).replicaOf),
		entry("slaveof", 3, admin|command.Stale, "The old name of REPLICAOF.", (*Server).replicaOf),
		entry("replconf", -1, admin|anyState, "For replicas: describe the link, or acknowledge.", (*Server).replconf),
		entry("psync", -3, admin|command.NoMulti, "For replicas: resume the stream, or take a full copy.", (*Server).psync),
		entry("sync", 1, admin|command.NoMulti, "For replicas: take a full copy.", (*Server).psync),
		entry("role", 1, command.NoScript|anyState|command.Fast|command.Dataless, "Report the part in replication.", (*Server).role),
		entry("wait", 3, command.Blocking, "Wait until replicas hold this client's writes.", (*Server).waitCommand),
		entry("waitaof", 4, command.Blocking, "Wait until AOFs hold this client's writes, synced.", (*Server).waitForAOF),
		entry("failover", -1, admin|command.Stale, "Hand over to a replica, losing nothing.", (*Server).failover),
	}
}

func (s *Server) replconf(c *client, call *command.Call) error {
	if len(call.Args)%2 == 0 {
		return command.ErrSyntax
	}
	r := &c.replica
	for pair := call.Args[1:]; len(pair) > 0; pair = pair[2:] {
		switch name, value := pair[0], pair[1]; {
		case command.Is(name, "ack"):
			if offset, err := command.Int(value); err == nil && c.kind == replicaClient {
				if len(pair) >= 4 && command.Is(pair[2], "fack") {
					synced, _ := command.Int(pair[3]) // Nonsense counts as 0.
					r.synced = max(r.synced, model.Offset(synced))
				}
				s.acknowledged(c, model.Offset(offset))
			}
			return nil
		case command.Is(name, "getack"):
			return nil
		case command.Is(name, "listening-port"):
			port, err := strconv.ParseUint(string(value), 10, 16)
			if err != nil {
				return command.ErrNotInteger
			}
			r.addr.Port = uint16(port)
		case command.Is(name, "ip-address"):
			addr, err := model.ParseAddr(string(value), "1")
			if err != nil {
				return command.Error("ERR REPLCONF ip-address: " + err.Error())
			}
			r.addr.Host = addr.Host
		case command.Is(name, "capa"):
			r.endMark, r.newID = r.endMark || command.Is(value, "eof"), r.newID || command.Is(value, "psync2")
		case command.Is(name, "rdb-only"):
			r.snapshotOnly = string(value) == "1"
		case command.Is(name, "version"), command.Is(name, "rdb-no-compress"), command.Is(name, "rdb-no-checksum"):
			// Every replica reads the one format that this node writes.
		default:
			return command.Error("ERR Unrecognized REPLCONF option: " + printable(name, maxEcho))
		}
	}
	return replyOK(call)
}

func (s *Server) psync(c *client, call *command.Call) error {
	if c.kind == replicaClient {
		return nil
	}
	if len(call.Args) > 3 && command.Is(call.Args[3], "failover") && s.cluster == nil {
		if err := s.takeOver(model.HistoryID(call.Args[1])); err != nil {
			return err
		}
	}
	switch {
	case s.handover != nil && s.handover.demoted:
		return command.Error("NOMASTERLINK Can't SYNC while failing over")
	case s.upstream != nil && s.upstream.state != linkUp:
		return command.Error("NOMASTERLINK Can't SYNC while not connected with my master")
	case s.cluster != nil && s.cluster.Returning():
		return command.Error("NOMASTERLINK Can't SYNC until I know that my replicas hold no more than I do")
	case len(c.held.parts) > 0 || c.subscriptions.count() > 0 || c.monitoring, c.sawData && s.leading():
		return errPendingOutput
	}
	c.replica.addr = c.replicaAddr()
	s.keepBacklog()
	s.feedReplicas() // What came before is in the backlog or the snapshot.
	if c.replica.silent = len(call.Args) == 1; c.replica.silent {
		return s.startCopy(c, "it asked for one")
	}
	next, err := command.Int(call.Args[2])
	if err != nil {
		return err
	}
	if string(call.Args[1]) == "?" {
		return s.startCopy(c, "it has no history")
	}
	older, newer, err := s.history.Since(model.HistoryID(call.Args[1]), model.Offset(next-1))
	if err != nil {
		s.stats.refusedResumptions++
		return s.startCopy(c, "it cannot resume: "+err.Error())
	}
	s.resumeReplica(c, model.Offset(next-1), older, newer)
	return nil
}

// replicaAddr returns where the client listens, as far as it has said.
func (c *client) replicaAddr() model.Addr {
	addr := c.replica.addr
	if remote, ok := c.conn.RemoteAddr().(*net.TCPAddr); ok && addr.Host == "" {
		addr.Host = remote.AddrPort().Addr().Unmap().String()
	}
	addr.Host = cmp.Or(addr.Host, "127.0.0.1") // It has come through the Unix socket.
	return addr
}

func (s *Server) resumeReplica(c *client, held model.Offset, older, newer []byte) {
	status := "CONTINUE"
	if c.replica.newID {
		status += " " + string(s.history.ID())
	}
	c.reply.Simple(status)
	c.out.Put(c.reply.Buf)
	c.out.Put(older)
	c.out.Put(newer)
	c.replica.state, c.replica.offset = online, held
	s.enrol(c)
	s.stats.resumptions++
	s.logger.Info("a replica resumes", zap.Stringer("replica", c.replica.addr), zap.Int("bytes", len(older)+len(newer)))
}

// enrol turns a client into a replica. From here on it gets the stream, and no replies.
func (s *Server) enrol(c *client) {
	c.kind, c.replica.ackedAt = replicaClient, s.now
	if !c.replica.snapshotOnly {
		s.stream.replicas = append(s.stream.replicas, c)
	}
}

func (s *Server) role(_ *client, call *command.Call) error {
	w := call.Reply
	if u := s.shownUpstream(); u != nil {
		offset := model.Offset(-1)
		if u.state == linkUp {
			offset = s.history.Offset()
		}
		w.Array(5)
		w.BulkString("slave")
		w.BulkString(u.addr.Host)
		w.Int(int64(u.addr.Port))
		w.BulkString(string(u.state))
		w.Int(int64(offset))
		return nil
	}
	w.Array(3)
	w.BulkString("master")
	w.Int(int64(s.history.Offset()))
	start, count := w.Begin(), 0
	for _, c := range s.stream.replicas {
		if r := &c.replica; r.state == online {
			w.Array(3)
			w.BulkString(r.addr.Host)
			w.BulkString(r.addr.PortText())
			w.Bulk(command.Digits(int64(r.offset)))
			count++
		}
	}
	w.EndArray(start, count)
	return nil
}
