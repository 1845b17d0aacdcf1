package server

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/node/store"
)

// The aux fields in which Redis keeps a snapshot's place in the replication history.
const (
	auxHistory  = "repl-id"
	auxOffset   = "repl-offset"
	auxStreamDB = "repl-stream-db"
)

func (s *Server) persistenceCommands() []command.Command {
	const group, flags = "server", command.Admin | command.NoScript
	return []command.Command{
		{Name: "save", Arity: 1, Flags: flags | command.NoMulti, Group: group, Summary: "Write the RDB file now, while all clients wait.", Run: s.save},
		{Name: "bgsave", Arity: -1, Flags: flags, Group: group, Summary: "Write the RDB file in the background.", Run: s.backgroundSave},
		{Name: "bgrewriteaof", Arity: 1, Flags: flags, Group: group, Summary: "Compact the AOF in the background.", Run: s.backgroundRewrite},
		{Name: "lastsave", Arity: 1, Flags: anyState | command.Fast | command.Dataless, Group: group, Summary: "Return the time of the last save.", Run: s.lastSave},
		{
			Name: "shutdown", Arity: -1, Flags: flags | anyState | command.NoMulti | command.Dataless, Group: group,
			Summary: "Let the replicas catch up, save and stop.", Run: s.handler((*Server).shutdownCommand),
		},
	}
}

func (s *Server) save(call *command.Call) error {
	if err := s.disk.Save(); err != nil {
		return err
	}
	return replyOK(call)
}

func (s *Server) backgroundSave(call *command.Call) error {
	schedule := len(call.Args) == 2 && command.Is(call.Args[1], "schedule")
	if len(call.Args) > 1 && !schedule {
		return command.ErrSyntax
	}
	return s.startInBackground(call, "Background saving scheduled", func() (string, error) { return s.disk.BackgroundSave(schedule) })
}

func (s *Server) backgroundRewrite(call *command.Call) error {
	return s.startInBackground(call, "Background append only file rewriting scheduled", s.disk.BackgroundRewrite)
}

// startInBackground waits for the end of a transaction, so that no snapshot holds half of one.
func (s *Server) startInBackground(call *command.Call, scheduled string, start func() (string, error)) error {
	if !call.CanBlock {
		s.after(0, func() { _, _ = start() })
		call.Reply.Simple(scheduled)
		return nil
	}
	status, err := start()
	if err == nil {
		call.Reply.Simple(status)
	}
	return err
}

func (s *Server) lastSave(call *command.Call) error {
	call.Reply.Int(s.disk.LastSave().Unix())
	return nil
}

// replaceKeyspace swaps the whole dataset for another.
func (s *Server) replaceKeyspace(keyspace *store.Keyspace) {
	for i := range keyspace.Databases() {
		s.call.Host.Replacing(s.keyspace.DB(i), keyspace.DB(i))
	}
	s.keyspace.Release()
	s.keyspace, s.call.Keyspace = keyspace, keyspace
	keyspace.SetClock(s.now.UnixMilli())
	s.applyEvictionPolicy()
	s.libraries()
	if s.call.DB != nil {
		s.call.DB = keyspace.DB(s.call.DB.Index())
	}
}

// place returns where the dataset stands in the replication history, as a snapshot's aux fields.
func (s *Server) place() map[string]string {
	place := map[string]string{
		auxHistory: string(s.history.ID()), auxOffset: strconv.FormatInt(int64(s.history.Offset()), 10),
		auxStreamDB: strconv.Itoa(max(s.stream.db, 0)),
	}
	if s.inGroup() {
		place[auxLedger] = s.durable.Ledger().String()
	}
	return place
}

// resumeAt takes up the place that a loaded dataset had, or starts a new history if it names none.
func (s *Server) resumeAt(place map[string]string) {
	// A ledger that does not parse stays zero, so the node is not intact and takes a full copy's.
	s.stored.ledger, _ = model.ParseLedger(place[auxLedger])
	offset, offsetErr := strconv.ParseUint(place[auxOffset], 10, 62)
	db, dbErr := strconv.Atoi(place[auxStreamDB])
	// A primary at offset 0 does not branch when it starts, so it would give a saved ID to other writes.
	usable := offsetErr == nil && (offset > 0 || place[auxLedger] != "")
	if id := place[auxHistory]; len(id) == model.IDLength && usable && dbErr == nil && db >= 0 && db < s.settings.Databases {
		s.history.Reset(model.HistoryID(id), model.Offset(offset))
		s.stream.db = db
	} else if s.history.Offset() > 0 {
		s.history.Reset(newHistoryID(), 0)
	}
}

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
