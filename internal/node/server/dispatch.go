package server

import (
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/resp"
)

const (
	errNoAuth      command.Error = "NOAUTH Authentication required."
	errNoMulti     command.Error = "ERR Command not allowed inside a transaction"
	errNoReplicas  command.Error = "NOREPLICAS Not enough good replicas to write."
	errReadOnly    command.Error = "READONLY You can't write against a read only replica."
	errPrimaryDown command.Error = "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'."
	errLoading     command.Error = "LOADING Redis is loading the dataset in memory"
	// maxEcho bounds the part of an unknown command that its error repeats.
	maxEcho = 128
)

// dispatch runs, queues or refuses one command. It returns false if the client must stall and try it again.
func (s *Server) dispatch(c *client, r request) bool {
	if s.scripts.busy {
		s.dispatchWhileBusy(c, r)
		return true
	}
	if len(c.held.bytes) > maxHeld {
		return s.stall(c)
	}
	cmd, err := resolve(r)
	// This comes before any refusal: a client that was sent on to the target could get there ahead of the key.
	if len(s.transfers.active) > 0 && err == nil {
		if t := s.transfers.obstacle(c, request{cmd, r.args}); t != nil {
			c.awaited = t.landed
			return s.stall(c)
		}
	}
	if err == nil {
		flags := c.transaction.flagsOf(cmd, s.flagsOf(request{cmd, r.args}))
		s.makeRoom(flags)
		if err = s.refusal(c, request{cmd, r.args}, flags); err == nil && c.kind == normalClient && s.pause.holds(flags) && !s.isLocalHello(cmd, r.args) {
			return s.stall(c)
		}
	}
	start := len(c.reply.Buf)
	c.lastCommand = cmd
	switch {
	case err != nil:
		s.reject(c, r, cmd, err)
	case c.transaction.open && cmd.Flags&command.Immediate == 0:
		s.queue(c, request{cmd, r.args})
	default:
		s.runUnit(c, cmd, r.args)
	}
	if c.asking && !c.transaction.open && (cmd == nil || cmd.Name != "asking") {
		c.asking = false
	}
	if c.tracker.opted {
		c.endOpting()
	}
	if c.replyMode != replyOn && c.waiting == nil { // Otherwise resume does it.
		c.suppressReply(start)
	}
	if len(s.topics.ownPushes.Buf) > 0 {
		s.topics.appendOwnPushes(c)
	}
	if len(s.blocking.ready) > 0 {
		s.serveBlocked()
	}
	return true
}

// resolve finds the command or subcommand, and checks the number of arguments.
func resolve(r request) (*command.Command, error) {
	cmd := r.command
	if cmd == nil {
		var echoed strings.Builder
		for _, arg := range r.args[1:] {
			if echoed.Len() < maxEcho {
				echoed.WriteString("'" + printable(arg, maxEcho-echoed.Len()) + "' ")
			}
		}
		text := "ERR unknown command '" + printable(r.args[0], maxEcho) + "'"
		if len(r.args) > 1 {
			text += ", with args beginning with: " + echoed.String()
		}
		return nil, command.Error(text)
	}
	if cmd.Subcommands != nil && len(r.args) > 1 {
		if cmd = cmd.Subcommand(r.args[1]); cmd == nil {
			return nil, command.Error(fmt.Sprintf("ERR unknown subcommand '%s'. Try %s HELP.",
				printable(r.args[1], maxEcho), strings.ToUpper(r.command.Name)))
		}
	}
	if !cmd.Accepts(len(r.args)) || cmd.Run == nil {
		return cmd, command.ArityError(cmd.Name)
	}
	return cmd, nil
}

// printable cuts an argument for an error text, at a limit or, as Redis does, at a zero byte.
func printable(arg []byte, limit int) string {
	text, _, _ := strings.Cut(string(arg[:min(len(arg), limit)]), "\x00")
	return text
}

// refusal returns why a command may not run now. flags are those of the whole transaction for EXEC.
func (s *Server) refusal(c *client, r request, flags command.Flags) error {
	cmd := r.command
	switch {
	case !c.loggedIn() && flags&command.NoAuth == 0:
		return errNoAuth
	case c.transaction.open && cmd.Flags&command.NoMulti != 0:
		return errNoMulti
	case (c.kind == replicaClient || c.monitoring) && flags&(command.Write|command.ReadOnly|command.MayReplicate) != 0:
		return command.Error("ERR Replica can't interact with the keyspace")
	}
	if c.restricted {
		if err := s.authorize(c, r); err != nil {
			return err
		}
	}
	if s.cluster != nil && !s.loading && s.scripts.run.client == nil { // A script has rules of its own.
		if err := s.route(c, r); err != nil {
			return err
		}
	}
	if s.durable != nil && flags&(command.Write|command.ReadOnly) != 0 {
		if err := s.durableRefusal(c, flags); err != nil {
			return err
		}
	}
	if flags&command.DenyOOM != 0 && s.outOfMemory() {
		return errOutOfMemory
	}
	if flags&command.Write != 0 {
		if err := s.writeRefusal(); err != nil {
			return err
		}
	}
	switch {
	case flags&command.Subscribed == 0 && c.subscriptions.count() > 0 && c.reply.Protocol == resp.RESP2:
		return command.Error("ERR Can't execute '" + cmd.Name +
			"': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context")
	case flags&command.Stale == 0 && s.upstream != nil && !s.settings.ServeStale && s.upstream.state != linkUp:
		return errPrimaryDown
	case flags&command.Loading == 0 && s.loading:
		return errLoading
	}
	return nil
}

func (s *Server) writeRefusal() error {
	if err := s.disk.Refusal(); err != nil {
		return err
	}
	switch {
	case s.upstream != nil && s.readOnly() && s.handover == nil:
		return errReadOnly
	case s.upstream == nil && s.settings.MinReplicas > 0 && s.settings.MinReplicasMaxLag > 0 && s.goodReplicas() < s.settings.MinReplicas:
		return errNoReplicas
	}
	return nil
}

func (s *Server) reject(c *client, r request, cmd *command.Command, err error) {
	if cmd == nil && (command.Is(r.args[0], "post") || command.Is(r.args[0], "host:")) {
		s.logger.Warn("closing a client that speaks HTTP: a web page may be trying to send commands", zap.Stringer("addr", c.conn.RemoteAddr()))
		s.kill(c)
		return
	}
	text := err.Error()
	if cmd != nil {
		s.stats.commands[cmd.ID].rejected++
	}
	if cmd != nil && cmd.Name == "exec" {
		s.endTransaction(c)
		if _, redirected := errors.AsType[redirection](err); !redirected {
			text = "EXECABORT Transaction discarded because of: " + strings.TrimPrefix(text, "ERR ")
		}
	}
	c.transaction.failed = c.transaction.open
	s.stats.countError(text)
	c.reply.Error(text)
}

// runUnit runs a top-level command, whose effects form one unit.
func (s *Server) runUnit(c *client, cmd *command.Command, args [][]byte) {
	s.begin(c)
	_ = s.run(c, cmd, args)
	if s.call.Blocked != nil {
		s.block(c, request{cmd, args}, s.call.Blocked)
	}
	if s.effects.count > 0 {
		s.endUnit()
		c.wroteUpTo = s.history.Offset()
	}
	s.caller = nil
}

// begin readies the Call for a client's command or transaction.
func (s *Server) begin(c *client) {
	call := &s.call
	s.caller, call.Reply, call.Keyspace, call.MaxString = c, &c.reply, s.keyspace, s.settings.MaxBulk
	call.MaxSparseSketch = s.settings.MaxSparseSketch
	call.Now, call.NoTouch, call.CanBlock = s.now.UnixMilli(), c.noTouch, c.kind == normalClient
	call.StreamBlocks.Entries, call.StreamBlocks.Bytes = s.settings.StreamBlockEntries, s.settings.StreamBlockBytes
	switch {
	case c.kind == primaryClient || c.kind == replayClient:
		call.Expiry, call.MaxString = command.Ignore, max(call.MaxString, resp.DefaultLimits().MaxBulk)
	case s.upstream != nil || s.pause.level != notPaused:
		call.Expiry = command.Hide
	default:
		call.Expiry = command.Reap
	}
}

// run runs one command, alone or as part of a transaction or a script.
//
// It reads the clock once: a command's time starts where that of the one before it ended.
func (s *Server) run(c *client, cmd *command.Command, args [][]byte) error {
	if c.inScript {
		s.lap() // What the script did meanwhile is not this command's.
	}
	call, r, started, again := &s.call, request{cmd, args}, s.elapsed, c.waiting != nil
	isScript := cmd.Flags&command.Script != 0
	if len(s.observers.monitors) > 0 && isScript {
		s.showMonitors(c, r) // Ahead of the commands that it calls.
	}
	call.Args, call.DB = args, s.keyspace.DB(c.db)
	call.SomeKeysHidden = c.restricted && s.hidesKeys(c, request{cmd, args})
	err := call.Run(cmd)
	c.db = call.DB.Index()
	c.sawData = c.sawData || cmd.Flags&command.Dataless == 0

	s.lap()
	took := s.elapsed - started
	s.count(cmd, took, again, err)
	if took >= s.observers.slowFrom {
		s.noteSlow(c, r, took)
	}
	if len(s.observers.monitors) > 0 && !isScript && !again {
		s.showMonitors(c, r)
	}
	if len(s.caches.clients) > 0 {
		s.track(c, r)
	}
	return err
}

func (c *client) suppressReply(start int) {
	if start <= len(c.reply.Buf) {
		c.reply.Buf = c.reply.Buf[:start]
	}
	switch c.replyMode {
	case replySkipNext:
		c.replyMode = replySkip
	case replySkip:
		c.replyMode = replyOn
	default:
	}
}
