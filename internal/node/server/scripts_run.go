package server

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/lua"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/slot"
)

// scriptRun is the running script. Its client is nil if there is none.
type scriptRun struct {
	client *client
	script *lua.Script
	// args are those of the command that started it.
	args, keys [][]byte
	readOnly   bool
	// startedAt is what TIME tells it, as its keys do not age either.
	startedAt time.Time
	// wrote is set by its first write. From then on nothing but its own error may end it halfway.
	wrote bool
	// slot is that of the first key that it declared or used, if hasSlot.
	slot    slot.Slot
	hasSlot bool

	// These are set once it has passed busy-reply-threshold. verdict then stops it.
	running time.Duration
	verdict error
}

// runScript runs the script of the command in s.call. The commands that it calls add their effects to that one's unit.
func (s *Server) runScript(c *client, script *lua.Script, keyCount int) error {
	call, run, flags := &s.call, &s.scripts.run, script.Flags
	args, reply, db, canBlock := call.Args, call.Reply, call.DB.Index(), call.CanBlock
	readOnly := s.table.Find(args[0]).Flags&command.ReadOnly != 0
	switch {
	case flags&lua.NoCluster != 0 && s.cluster != nil:
		return command.Error("ERR Can not run script on cluster, 'no-cluster' flag is set.")
	case readOnly && flags&(lua.Undeclared|lua.NoWrites) == 0:
		return command.Error("ERR Can not execute a script with write flag using *_ro command.")
	}
	*run = scriptRun{
		client: c, script: script, args: args, keys: args[3 : 3+keyCount],
		readOnly:  readOnly || flags&lua.NoWrites != 0,
		startedAt: s.now.Add(s.elapsed - s.nowElapsed), // s.now itself stands still for a run of quick commands.
	}
	if s.cluster != nil && keyCount > 0 {
		run.slot, run.hasSlot = slot.Of(run.keys[0]), true
	}
	c.inScript, call.CanBlock = true, false
	err := s.lua().Run(script, run.keys, args[3+keyCount:], s.settings.ScriptMemory, reply)
	c.inScript, c.db = false, db
	call.Args, call.Reply, call.DB, call.CanBlock, call.Unreplicated = args, reply, s.keyspace.DB(db), canBlock, false
	if call.Settle(); run.running > 0 {
		s.endLongScript()
	}
	*run = scriptRun{}
	return err
}

// scriptHost is the server as a script sees it.
type scriptHost struct{ *Server }

func (h scriptHost) Call(args [][]byte, reply *resp.Writer) {
	run := &h.scripts.run
	cmd, err := resolve(request{h.table.Find(args[0]), args})
	switch {
	case cmd == nil:
		err = command.Error("ERR Unknown Redis command called from script")
	case err != nil:
		err = command.Error("ERR Wrong number of args calling Redis command from script")
	default:
		err = h.scriptRefusal(request{cmd, args})
	}
	if err != nil {
		if cmd != nil {
			h.stats.commands[cmd.ID].rejected++
		}
		reply.Error(err.Error())
		return
	}
	run.wrote = run.wrote || cmd.Flags&command.Write != 0
	h.call.Reply = reply
	_ = h.run(run.client, cmd, args)
}

// scriptRefusal returns why the running script may not call a command.
func (s *Server) scriptRefusal(r request) error {
	run, flags := &s.scripts.run, r.command.Flags
	switch {
	case flags&command.NoScript != 0:
		return command.Error("ERR This Redis command is not allowed from script")
	case run.readOnly && flags&(command.Write|command.MayReplicate) != 0:
		return command.Error("ERR Write commands are not allowed from read-only scripts.")
	case run.client.kind != normalClient:
		return nil
	case run.wrote:
		flags &^= command.Write | command.ReadOnly | command.DenyOOM
	case run.script.Flags&lua.AllowOOM != 0:
		flags &^= command.DenyOOM
	}
	switch err := s.refusal(run.client, r, flags); {
	case errors.Is(err, errPrimaryDown):
		return command.Error("ERR Can not execute the command on a stale replica")
	case err != nil:
		return err
	case len(s.transfers.active) > 0 && s.transfers.carrying(r) != nil:
		return errKeyInDoubt // Only a key that the script did not declare can be in flight.
	case s.cluster != nil:
		return s.routeInScript(r)
	}
	return nil
}

func (s *Server) routeInScript(r request) error {
	var scratch [16]int
	run, declared := &s.scripts.run, true
	places, _ := r.command.KeyPlaces(scratch[:0], r.args)
	for _, place := range places {
		declared = declared && slices.ContainsFunc(run.keys, func(key []byte) bool { return bytes.Equal(key, r.args[place]) })
	}
	if len(places) == 0 || declared && run.wrote {
		return nil // A key that the script itself has deleted has not moved.
	}
	switch err := s.routeAll(run.client, run.client.asking, r); {
	case errors.Is(err, errOnlyReads):
		return command.Error("ERR Script attempted to execute a write command while the cluster is down and readonly")
	case errors.Is(err, errClusterDown):
		return command.Error("ERR Script attempted to access a key while the cluster is down")
	case errors.Is(err, errCrossSlot):
		return command.Error("ERR Command '" + r.command.Name + "' in script attempted to access keys that don't hash to the same slot")
	case err != nil:
		return command.Error("ERR Script attempted to access a non local key in a cluster node")
	}
	of := slot.Of(r.args[places[0]])
	if run.hasSlot && of != run.slot && run.script.Flags&lua.AllowCrossSlot == 0 {
		return command.Error("ERR Script attempted to access keys that do not hash to the same slot")
	}
	run.slot, run.hasSlot = of, true
	return nil
}

func (h scriptHost) Permits(args [][]byte) (bool, error) {
	cmd, err := resolve(request{h.table.Find(args[0]), args})
	switch {
	case cmd == nil:
		return false, command.Error("ERR Invalid command passed to redis.acl_check_cmd()")
	case err != nil:
		return false, command.Error("ERR Wrong number of args for redis.acl_check_cmd()")
	}
	return h.permits(h.scripts.run.client, request{cmd, args}), nil
}

// SetReplicating has no effect under majority durability, where every acknowledged write is replicated.
func (h scriptHost) SetReplicating(on bool) { h.call.Unreplicated = !on && h.durable == nil }

func (h scriptHost) Log(level lua.LogLevel, text string) {
	levels := [...]zapcore.Level{
		lua.LogDebug: zap.DebugLevel, lua.LogVerbose: zap.DebugLevel, lua.LogNotice: zap.InfoLevel, lua.LogWarning: zap.WarnLevel,
	}
	h.logger.Log(levels[level], "a script says", zap.String("text", strings.ToValidUTF8(text, "\uFFFD")))
}
