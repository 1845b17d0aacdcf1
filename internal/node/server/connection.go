package server

import (
	"bytes"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/listen"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/socket"
	"github.com/picket-ha/picket/internal/resp"
)

const (
	// maxBatch bounds the commands that one client runs before others get the lock.
	maxBatch = 128
	// flushAbove sends replies before the rest of a long pipeline has run.
	flushAbove = 64 << 10
	// farewell is how long a closing connection may take to accept its last replies.
	farewell = 5 * time.Second
	// keptArgs is the most arguments that a connection keeps room for between batches.
	keptArgs = 4096
)

const protectedModeError = "DENIED Redis is running in protected mode because protected mode is enabled and no password is set " +
	"for the default user. Only clients on the loopback interface may connect. Set requirepass, or protected-mode no."

// request is a parsed command. command is nil if its name is unknown.
type request struct {
	command *command.Command
	args    [][]byte
}

// connection is the part of a client that only its own goroutine touches, and so needs no lock.
type connection struct {
	*client
	reader *resp.Reader
	// batch[next:] has yet to run.
	batch     []request
	next      int
	args      [][]byte
	keys      [][]byte
	members   [][]byte
	lastName  []byte
	lastFound *command.Command
	// malformed is the protocol error that follows the batch.
	malformed   error
	beforeLogin bool
}

// serve runs without the lock.
func (s *Server) serve(conn socket.Conn) {
	defer func() { _ = conn.Close() }()
	s.lockForClient(nil)
	c, refusal := s.admit(conn)
	beforeLogin := c != nil && !c.authenticated
	s.unlock()
	if c == nil {
		_, _ = conn.Write([]byte("-" + refusal + "\r\n"))
		return
	}
	socket.KeepAlive(conn, s.current.Load().KeepAlive)
	k := &connection{client: c, reader: resp.NewReader(resp.DefaultLimits()), beforeLogin: beforeLogin}
	c.in.Pump(k.reader, k.handle)
	k.runOut()

	s.lockForClient(c)
	s.detach(c)
	released, owed := c.held.whenEmpty(), !c.killed && c.kind == normalClient
	s.unlock()
	if owed {
		deadline := time.Now().Add(farewell)
		select {
		case <-released:
		case <-time.After(farewell):
		}
		c.out.Finish(deadline)
	}
	s.lockForClient(c)
	s.kill(c)
	s.unlock()
}

// runOut runs the commands that were waiting only for held output or a transfer when the input ended. It is called without the lock.
func (k *connection) runOut() {
	for s := k.server; ; k.handle(0) {
		if k.awaitTransfer() {
			continue
		}
		if k.next == len(k.batch) {
			return
		}
		s.lock()
		_, paused := s.pause.stalled[k.client]
		released, abandoned := k.held.whenEmpty(), k.closing || k.waiting != nil || paused
		s.unlock()
		if abandoned {
			return
		}
		select {
		case <-released:
		case <-time.After(farewell):
			return
		}
	}
}

// awaitTransfer reports whether the client was waiting for a transfer, which has now ended. It is called without the lock.
func (k *connection) awaitTransfer() bool {
	k.server.lockForClient(k.client)
	landed, closing := k.awaited, k.closing
	k.server.unlock()
	if landed == nil || closing {
		return false
	}
	select {
	case <-landed:
		k.server.lock()
		k.awaited = nil
		k.server.unlock()
		return true
	case <-k.server.lifetime.Done():
	case <-time.After(farewell):
	}
	return false
}

func (s *Server) admit(conn socket.Conn) (c *client, refusal string) {
	cfg := s.settings
	switch {
	case s.lifetime.Err() != nil:
		refusal = "ERR the server is shutting down"
	case len(s.clients) >= cfg.MaxClients:
		refusal = "ERR max number of clients reached"
	case cfg.ProtectedMode && s.access.open && !listen.IsLocal(conn.RemoteAddr()):
		refusal = protectedModeError
	default:
		c, err := s.addClient(conn, normalClient)
		if err == nil {
			s.stats.connections++
			return c, ""
		}
		refusal = "ERR " + err.Error()
	}
	s.stats.rejectedConnections++
	return nil, refusal
}

// handle runs what has arrived. It is called without the lock.
func (k *connection) handle(received int) socket.Next {
	s := k.server
	for {
		more := k.next < len(k.batch) || k.parse()
		s.lockForClient(k.client)
		s.stats.bytesIn += int64(received)
		s.stats.reads += int64(min(received, 1))
		received = 0
		k.runBatch()
		stop, parked := k.closing, k.waiting != nil || k.stalled
		s.unlock()
		if stop || parked || !more || k.out.Unsent() > flushAbove {
			k.out.Flush()
		}
		switch {
		case stop:
			return socket.Stop
		case parked:
			return socket.Probe
		case !more:
			return socket.Park
		}
	}
}

// parse fills the batch, and reports whether it stopped before the input did. It is called without the lock.
func (k *connection) parse() (more bool) {
	cfg, limits, limit := k.server.current.Load(), resp.DefaultLimits(), maxBatch
	limits.MaxBulk, limits.MaxCommand, limits.BeforeLogin = cfg.MaxBulk, cfg.MaxQueryBuffer, k.beforeLogin
	if k.beforeLogin {
		limit = 1 // The next command may lift the limits.
	}
	k.reader.SetLimits(limits)
	k.batch, k.next = k.batch[:0], 0
	for len(k.batch) < limit && k.malformed == nil {
		start := len(k.args)
		args, size, err := k.reader.Next(k.args)
		if k.malformed = err; size == 0 || err != nil {
			return false
		}
		if k.args = args; len(args) == start {
			continue
		}
		r := request{args: args[start:len(args):len(args)]}
		r.command = k.find(r.args[0])
		if r.command != nil && r.command.Keys.First == 1 && len(r.args) > 1 {
			k.note(r.args)
		}
		k.batch = append(k.batch, r)
	}
	return k.malformed == nil
}

// note collects what is worth prefetching: the keys, and the words that follow the first key each time it is named.
func (k *connection) note(args [][]byte) {
	again := len(k.keys) > 0 && bytes.Equal(k.keys[0], args[1])
	if !again {
		k.keys = append(k.keys, args[1])
	}
	if len(args) > 2 && (again || len(k.keys) == 1) {
		k.members = append(k.members, args[2])
	}
}

// find spares the search for a command that is spelt as the last one was.
func (k *connection) find(name []byte) *command.Command {
	if k.lastFound != nil && string(name) == string(k.lastName) {
		return k.lastFound
	}
	if k.lastFound = k.server.table.Find(name); k.lastFound != nil {
		k.lastName = append(k.lastName[:0], name...)
	}
	return k.lastFound
}

func (k *connection) runBatch() {
	s, c := k.server, k.client
	c.activeAt = s.now
	if len(k.keys) > 1 {
		s.keyspace.DB(c.db).Prefetch(k.keys)
	}
	if len(k.members) > 1 {
		s.keyspace.DB(c.db).PrefetchMembers(k.keys[0], k.members)
	}
	for k.next < len(k.batch) && !c.closing && c.waiting == nil && !c.stalled && s.dispatch(c, k.batch[k.next]) {
		k.next++
		if len(c.reply.Buf) > flushAbove {
			s.send(c)
		}
	}
	left := k.batch[k.next:]
	if len(left) > 0 && len(k.args) > 0 {
		// They point into the input buffer, which the next read may move.
		for i := range left {
			left[i].args = cloneArgs(left[i].args)
		}
	}
	// Or an idle client would keep the buffer of its last command, however large.
	clear(k.batch[:k.next])
	clear(k.args)
	clear(k.keys)
	clear(k.members)
	if k.args, k.keys, k.members = k.args[:0], k.keys[:0], k.members[:0]; cap(k.args) > keptArgs {
		k.args = nil
	}
	c.buffered, k.beforeLogin = len(k.reader.Buffered()), !c.loggedIn()
	c.hasBacklog = len(left) > 0 || c.buffered > 0
	switch {
	case c.closing:
	case k.malformed != nil && len(left) == 0 && c.waiting == nil:
		c.reply.Error("ERR " + k.malformed.Error())
		s.stats.countError("ERR")
		c.closing = true
	case c.buffered > s.settings.MaxQueryBuffer:
		s.logger.Warn("closing a client that passed client-query-buffer-limit", zap.Stringer("addr", c.conn.RemoteAddr()))
		s.stats.queryLimitDrops++
		s.kill(c)
	case c.corrected && !c.hasBacklog:
		c.closing = true
	}
	s.send(c)
}

// cloneArgs copies arguments out of an input buffer.
func cloneArgs(args [][]byte) [][]byte {
	joined, clone := bytes.Join(args, nil), slices.Clone(args)
	for i, arg := range args {
		clone[i], joined = joined[:len(arg):len(arg)], joined[len(arg):]
	}
	return clone
}
