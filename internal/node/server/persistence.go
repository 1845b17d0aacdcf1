package server

import (
	"strconv"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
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
		s.keepBacklog()
		s.stream.db = db
	} else if s.history.Offset() > 0 {
		s.history.Reset(newHistoryID(), 0)
	}
}
