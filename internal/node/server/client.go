package server

import (
	"time"

	"github.com/picket-ha/picket/internal/listen"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/persist"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/node/socket"
	"github.com/picket-ha/picket/internal/resp"
)

type clientKind uint8

const (
	normalClient clientKind = iota
	// replicaClient receives this node's stream, and primaryClient is the link on which it receives one.
	replicaClient
	primaryClient
	replayClient
)

// replyMode is CLIENT REPLY.
type replyMode uint8

const (
	replyOn replyMode = iota
	replyOff
	// replySkipNext covers the running command, and becomes replySkip for the one after it.
	replySkipNext
	replySkip
)

// client is one connection. Its fields are under the server's lock.
type client struct {
	server *Server
	id     int64
	kind   clientKind
	conn   socket.Conn
	in     *socket.Inbox
	out    *socket.Outbox
	// hangUp, if set, ends the connection in place of an interrupt.
	hangUp func()

	login
	// inScript is set while a script runs commands for it.
	inScript bool

	db                        int
	name, libName, libVersion string
	noTouch, noEvict          bool
	readOnly, asking          bool
	replyMode                 replyMode
	connectedAt, activeAt     time.Time
	lastCommand               *command.Command
	// wroteUpTo is the offset of its last write, for WAIT, and loggedUpTo that write's place in the AOF.
	wroteUpTo  model.Offset
	loggedUpTo persist.Sequence
	// buffered is the size of its unparsed input.
	buffered int
	// unsentAtTick is its unsent output a second ago. A change shows that it is still reading.
	unsentAtTick int

	reply resp.Writer
	held  heldOutput
	// pushed is where others' messages end in reply. CLIENT REPLY does not silence them.
	pushed int
	// sawData says that what is in reply could reveal a write, and queued that the client is listed in output.pending.
	sawData, queued bool
	overSoftLimitAt time.Time

	transaction   transaction
	subscriptions subscriptions
	tracker       tracker
	monitoring    bool
	// waiting is set while it is blocked, and stalled while its next command may not start.
	waiting *wait
	stalled bool
	// awaited is closed at the end of the last transfer that it started or stalled for.
	awaited chan struct{}
	// hasBacklog says that commands are waiting behind either of those.
	hasBacklog bool
	replica    replica

	// misled marks a connection to a primary that has since handed over, and corrected one that has been told so.
	misled, corrected bool
	// closing runs no more commands and sends what is owed. killed drops that too.
	closing, killed bool
}

func (s *Server) addClient(conn socket.Conn, kind clientKind) (*client, error) {
	in, out, err := socket.New(conn, &s.buffers, s.workers.Go)
	if err != nil {
		return nil, err
	}
	s.lastClientID++
	c := &client{
		server: s, id: s.lastClientID, kind: kind, conn: conn, in: in, out: out, connectedAt: s.now, activeAt: s.now,
		login: login{authenticated: true}, reply: resp.Writer{Protocol: resp.RESP2},
	}
	if kind == normalClient {
		s.logOut(c)
	}
	s.clients[c.id] = c
	return c, nil
}

// detach ends everything that could give the client more output.
func (s *Server) detach(c *client) {
	c.closing = true
	s.endWait(c)
	delete(s.pause.stalled, c)
	s.endTransaction(c)
	s.topics.leaveAll(c)
	s.stopTracking(c)
	s.stopMonitoring(c)
	s.dropReplica(c)
}

// kill closes a connection without sending what it is owed.
func (s *Server) kill(c *client) {
	if c.killed {
		return
	}
	s.detach(c)
	c.killed = true
	c.held.drop()
	delete(s.clients, c.id)
	if c.hangUp != nil {
		c.hangUp()
		return
	}
	_ = c.conn.SetWriteDeadline(s.now)
	c.in.Interrupt()
}

// dismiss closes a connection once it has had the replies to the commands that have run.
func (s *Server) dismiss(c *client) {
	if c.kind != normalClient {
		s.kill(c)
		return
	}
	s.detach(c)
	c.in.Interrupt()
}

func (c *client) passes(guard settings.Guard) bool {
	return guard == settings.GuardYes || guard == settings.GuardLocal && c.conn != nil && listen.IsLocal(c.conn.RemoteAddr())
}

// class is the client's type in CLIENT LIST and CLIENT KILL.
func (c *client) class() string {
	switch {
	case c.kind == primaryClient:
		return "master"
	case c.kind == replicaClient:
		return "replica"
	case c.subscriptions.count() > 0:
		return "pubsub"
	default:
		return "normal"
	}
}
