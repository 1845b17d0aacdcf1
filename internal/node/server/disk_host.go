package server

import (
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/node/store"
)

// diskHost is the server as persistence sees it.
type diskHost struct{ *Server }

func (h diskHost) Lock()                        { h.lock() }
func (h diskHost) Unlock()                      { h.unlock() }
func (h diskHost) Settings() *settings.Settings { return h.settings }
func (h diskHost) Keyspace() *store.Keyspace    { return h.keyspace }
func (h diskHost) Changes() int64               { return h.call.Stats.Changes }
func (h diskHost) Aux() map[string]string       { return h.snapshotAux() }

// Note records the place that the AOF has reached, so that the node can resume
// its replication. A member needs that after a crash too; others only after a clean stop.
func (h diskHost) Note() string {
	if h.shutdown == nil && h.durable == nil {
		return ""
	}
	var fields []string
	for name, value := range h.place() {
		fields = append(fields, name+"="+value)
	}
	slices.Sort(fields)
	return strings.Join(fields, " ")
}

func (h diskHost) Install(keyspace *store.Keyspace, aux map[string]string, aofBase bool) {
	h.replaceKeyspace(keyspace)
	h.stats.loadedKeys = h.keyCount()
	if h.loading {
		_ = h.installSlots(aux) // It is logged, and a member takes a full copy.
		h.resumeAt(aux)
		h.stored.fromAOF = aofBase
	}
}

func (h diskHost) Replayed(note string) {
	place := map[string]string{}
	for field := range strings.FieldsSeq(note) {
		name, value, _ := strings.Cut(field, "=")
		place[name] = value
	}
	if h.loading {
		h.resumeAt(place)
	}
}

func (h diskHost) Replay(args [][]byte) error {
	caller, call := h.caller, h.call // DEBUG LOADAOF replays from inside a command.
	defer func() {
		call.Stats, call.Keyspace = h.call.Stats, h.keyspace
		h.caller, h.call = caller, call
	}()
	r, err := h.replayable(request{h.table.Find(args[0]), args})
	if err != nil {
		return err
	}
	h.begin(h.replayer)
	return h.replay(h.replayer, r)
}

func (h diskHost) Logged() {
	safe := h.disk.Logged()
	if h.disk.LogFailed() {
		h.abandonHeld("the AOF cannot be written")
		safe = h.output.written.logged // Reads go on, and there are no more writes.
	}
	h.output.safe.logged = max(h.output.safe.logged, safe)
	if h.durable != nil {
		h.durable.synced(h.disk.Synced())
	}
	h.release()
	h.reportSync()
}

// replayable resolves a command from a primary or an AOF, where only writes and a few others belong.
func (s *Server) replayable(r request) (request, error) {
	cmd, err := resolve(r)
	switch {
	case cmd == nil:
		return r, fmt.Errorf("unknown command %.64q", r.args[0])
	case err != nil:
		return r, err
	case cmd.Name == "script|load", cmd.Name == "script|flush": // Redis passed these on before 7.0.
	case cmd.Flags&(command.Write|command.MayReplicate) == 0 && cmd.Name != "select" && cmd.Name != "ping":
		return r, fmt.Errorf("%s is not a write", cmd.Name)
	}
	return request{cmd, r.args}, nil
}

func (s *Server) replay(c *client, r request) error {
	err := s.run(c, r.command, r.args)
	c.reply.Reset()
	if err != nil {
		return fmt.Errorf("%s failed: %w", r.command.Name, err)
	}
	return nil
}
