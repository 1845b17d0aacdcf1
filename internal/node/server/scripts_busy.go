package server

import (
	"errors"
	"runtime"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/command"
)

const errScriptShutdown command.Error = "ERR The node is shutting down"

// Continue lets clients in once a script has run for too long, to be told so or to stop it.
//
// The data may hold half of the script's writes, so nothing else may run: lock
// waits for the script's end, and only lockForClient gets through.
func (h scriptHost) Continue(running time.Duration) error {
	all, run := &h.scripts, &h.scripts.run
	if threshold := h.settings.BusyThreshold; threshold == 0 || running < threshold {
		return nil
	}
	if run.running == 0 {
		h.logger.Warn("a script is keeping the node busy", zap.String("script", run.script.Name), zap.Duration("for", running))
	}
	call, caller := h.call, h.caller
	run.running, all.busy = running, true
	h.mu.Unlock()
	runtime.Gosched()
	h.mu.Lock()
	h.call, h.caller, all.busy = call, caller, false
	return run.verdict
}

// lockForClient is lock for a connection's own work, which goes on while a script is busy. c is nil for a new one.
func (s *Server) lockForClient(c *client) {
	s.mu.Lock()
	// Output that the script has queued for a client could reveal its writes.
	for s.scripts.busy && c != nil && (c.kind != normalClient || c.queued) {
		s.scripts.idle.Wait()
	}
	if !s.scripts.busy {
		s.readClock()
	}
}

func (run *scriptRun) busyError() error {
	if run.script.IsFunction() {
		return command.Error("BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE.")
	}
	return command.Error("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.")
}

// dispatchWhileBusy runs only what touches neither the data nor the replication stream.
func (s *Server) dispatchWhileBusy(c *client, r request) {
	run, start := &s.scripts.run, len(c.reply.Buf)
	cmd, err := resolve(r)
	if err == nil {
		err = s.refusal(c, request{cmd, r.args}, cmd.Flags&^(command.Write|command.ReadOnly|command.DenyOOM))
	}
	switch c.lastCommand = cmd; {
	case err != nil:
		s.reject(c, r, cmd, err)
	case cmd.Name == "shutdown" && slices.ContainsFunc(r.args, func(arg []byte) bool { return command.Is(arg, "nosave") }):
		run.verdict, c.closing = errScriptShutdown, true
	case cmd.Flags&command.WhileBusy == 0, c.transaction.open && cmd.Flags&command.Immediate == 0:
		s.reject(c, r, cmd, run.busyError())
	default:
		s.begin(c)
		_ = s.run(c, cmd, r.args)
	}
	if c.replyMode != replyOn {
		c.suppressReply(start)
	}
}

func (s *Server) scriptKill(_ *client, call *command.Call) error {
	return okUnless(call, s.scripts.run.kill(false))
}

func (s *Server) functionKill(_ *client, call *command.Call) error {
	return okUnless(call, s.scripts.run.kill(true))
}

func (run *scriptRun) kill(function bool) error {
	switch {
	case run.client == nil:
		return command.Error("NOTBUSY No scripts in execution right now.")
	case run.client.kind != normalClient:
		return command.Error("UNKILLABLE The busy script was sent by a master instance in the context of replication and cannot be killed.")
	case run.wrote:
		return command.Error("UNKILLABLE Sorry the script already executed write commands against the dataset. " +
			"You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.")
	case function != run.script.IsFunction():
		return run.busyError()
	}
	if run.verdict == nil {
		run.verdict = command.Error("ERR Script killed by user with SCRIPT KILL...")
	}
	return nil
}

// endLongScript follows a script that has been busy.
func (s *Server) endLongScript() {
	run := &s.scripts.run
	s.scripts.idle.Broadcast()
	s.logger.Warn("the busy script has ended", zap.String("script", run.script.Name), zap.Duration("after", run.running), zap.Error(run.verdict))
	if !errors.Is(run.verdict, errScriptShutdown) {
		return
	}
	// Half of its writes must reach no file, replica or client.
	s.effects.reset()
	for _, c := range s.clients {
		s.kill(c)
	}
	s.startShutdown(false, true, true)
	s.shutdown.torn = true
	s.advanceShutdown()
}
