package api

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/resp"
)

// client is one connection. Its fields belong to the goroutine that reads and
// runs its commands; others reach it only through the outbox and the profile.
type client struct {
	server *Server
	conn   net.Conn
	id     int64
	input  *resp.Reader
	// reply gathers replies on their way to the outbox.
	reply  resp.Writer
	outbox *outbox

	connectedAt time.Time
	// words is the command that is running.
	words    [][]byte
	loggedIn bool
	// leaving closes the connection once this command has been answered.
	leaving bool
	replies replyMode
	// subscriptions change under the hub's lock, under which others may read them.
	subscriptions subscriptions
	hold          holdBudget

	// profile changes under mu, under which others may read it.
	mu      sync.Mutex
	profile profile
}

func newClient(server *Server, conn net.Conn) *client {
	loggedIn, now := server.Open(), time.Now()
	return &client{
		server:      server,
		conn:        conn,
		id:          server.stats.accepted.Add(1),
		input:       resp.NewReader(inputLimits(loggedIn)),
		reply:       resp.Writer{Protocol: resp.RESP2},
		connectedAt: now,
		loggedIn:    loggedIn,
		profile:     profile{user: acl.DefaultName, protocol: resp.RESP2, activeAt: now},
	}
}

func (c *client) serve(ctx context.Context) {
	ctx, hangUp := context.WithCancelCause(ctx)
	c.outbox = newOutbox(hangUp)
	c.server.clients.add(c)
	defer c.server.clients.remove(c)
	var running sync.WaitGroup
	running.Go(func() {
		c.runCommands(ctx)
		c.server.hub.leave(c.outbox, &c.subscriptions)
		c.post()
		c.outbox.close()
	})
	running.Go(func() {
		out := sender{conn: c.conn, supervisor: c.server.supervisor, patience: c.server.patience, sent: &c.server.stats.bytesOut}
		hangUp(out.run(ctx, c.outbox))
	})
	<-ctx.Done()
	c.outbox.close()
	_ = c.conn.Close() // Nothing more can be sent either way.
	running.Wait()

	var reason dropReason
	if errors.As(context.Cause(ctx), &reason) {
		if reason == dropSlowSubscriber {
			c.server.stats.slowDropped.Add(1)
		}
		c.server.options.Logger.Warn("Dropped a client",
			zap.Stringer("client", c.conn.RemoteAddr()), zap.String("name", c.profile.name), zap.Error(reason))
	}
}

// dropReason is why a connection was closed, where an operator should know.
type dropReason string

func (r dropReason) Error() string { return string(r) }

const (
	dropSlowSubscriber dropReason = "it fell too far behind in reading events"
	dropNotReading     dropReason = "it stopped reading"
	dropNoAnswer       dropReason = "the answer to its question was not saved in time"
	dropHTTP           dropReason = "it sent an HTTP request, which a web page may have forged"
)

// dismiss closes a connection for a caller, which gets its reply first if it is the one. The caller may be nil.
func (c *client) dismiss(caller *client) {
	if c == caller {
		c.leaving = true
	} else {
		c.server.clients.remove(c)
		c.outbox.hangUp(nil)
	}
}

func (c *client) runCommands(ctx context.Context) {
	var args [][]byte
	for ctx.Err() == nil && !c.leaving {
		var size int
		var err error
		args, size, err = c.input.Next(args[:0])
		c.server.stats.bytesIn.Add(int64(size))
		switch {
		case err != nil:
			c.reply.Error("ERR " + err.Error())
			return
		case size == 0:
			if c.receive() != nil {
				return
			}
		case len(args) > 0:
			c.dispatch(ctx, args)
			clear(args) // Or they would keep an outgrown input buffer alive.
			if len(c.reply.Buf) >= flushSize {
				c.flush()
			}
		}
	}
}

// receive sends the replies so far and waits for more input.
func (c *client) receive() error {
	if c.continueHeldBatch() {
		return nil
	}
	c.flush()
	return c.input.Fill(c.conn)
}

// post hands the gathered replies to the outbox, without waiting.
func (c *client) post() {
	c.outbox.addReplies(c.reply.Buf, c.reply.Protocol)
	c.reply.Reset()
}

// flush posts, and then pushes back on a client that is owed too much.
func (c *client) flush() {
	c.post()
	c.outbox.awaitRoom()
}

// replyLater keeps a place in the order of replies, and lets the next command run.
func (c *client) replyLater(reply lateReply) {
	if c.replies != repliesOn {
		return
	}
	c.post()
	c.outbox.addLate(reply)
	c.outbox.awaitRoom()
}
