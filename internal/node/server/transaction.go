package server

import (
	"slices"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/store"
)

// transaction is a client's MULTI and WATCH.
type transaction struct {
	open bool
	// failed is set when a command could not be queued, and touched when a watched key has changed.
	failed, touched bool
	queued          []request
	size            int
	// some has the flags that any queued command has, and lacking those that any lacks.
	some, lacking command.Flags
	// watched says, for each key, whether it had already expired.
	watched map[dbKey]bool
}

// flagsOf lets EXEC be refused or paused for what it would run.
func (t *transaction) flagsOf(cmd *command.Command, own command.Flags) command.Flags {
	if !t.open || cmd.Name != "exec" {
		return own
	}
	return (own | t.some&(command.Write|command.ReadOnly|command.MayReplicate|command.DenyOOM)) &^ (t.lacking & anyState)
}

func (s *Server) transactionCommands() []command.Command {
	const group, flags = "transactions", command.NoScript | anyState | command.Dataless
	const quick = flags | command.Fast | command.Immediate | command.WhileBusy
	return []command.Command{
		{Name: "multi", Arity: 1, Flags: quick, Group: group, Summary: "Start queueing a transaction.", Run: s.handler((*Server).multi)},
		{Name: "exec", Arity: 1, Flags: flags | command.Immediate, Group: group, Summary: "Run the queued commands as one.", Run: s.handler((*Server).exec)},
		{Name: "discard", Arity: 1, Flags: quick, Group: group, Summary: "Drop the queued commands.", Run: s.handler((*Server).discard)},
		{
			Name: "watch", Arity: -2, Flags: quick, Keys: command.Keys{First: 1, Last: -1, Step: 1}, Group: group,
			Summary: "Make the next EXEC fail if a key changes.", Run: s.handler((*Server).watch),
		},
		{Name: "unwatch", Arity: 1, Flags: quick &^ command.Immediate, Group: group, Summary: "Stop watching keys.", Run: s.handler((*Server).unwatch)},
	}
}

func (s *Server) multi(c *client, call *command.Call) error {
	if c.transaction.open {
		return command.Error("ERR MULTI calls can not be nested")
	}
	c.transaction.open = true
	return replyOK(call)
}

func (s *Server) queue(c *client, r request) {
	t := &c.transaction
	c.reply.Simple("QUEUED")
	if t.failed || t.touched {
		return
	}
	for _, arg := range r.args {
		t.size += len(arg) + 24 // Its slice header.
	}
	if t.size > s.settings.MaxQueryBuffer {
		s.stats.queryLimitDrops++
		s.kill(c)
		return
	}
	t.queued = append(t.queued, request{r.command, cloneArgs(r.args)})
	flags := s.flagsOf(r)
	t.some, t.lacking = t.some|flags, t.lacking|^flags
}

func (s *Server) exec(c *client, call *command.Call) error {
	t := c.transaction
	if !t.open {
		return command.Error("ERR EXEC without MULTI")
	}
	for key, hadExpired := range t.watched {
		t.touched = t.touched || !hadExpired && s.hasExpired(key)
	}
	s.endTransaction(c)
	if t.failed {
		return command.Error("EXECABORT Transaction discarded because of previous errors.")
	}
	if c.sawData = c.sawData || len(t.watched) > 0; t.touched {
		call.Reply.NullArray()
		return nil
	}
	call.Reply.Array(len(t.queued))
	call.CanBlock = false
	for _, r := range t.queued {
		if c.restricted && !s.authorizeQueued(c, r) {
			continue
		}
		// An earlier command of the transaction may have made the node a replica.
		if r.command.Flags&command.Write != 0 && s.upstream != nil && s.readOnly() {
			call.Reply.Error(string(errReadOnly))
			continue
		}
		if s.runCutShort(c, r) {
			break
		}
	}
	call.Settle()
	return nil
}

// runCutShort runs a queued command, and reports whether it was a busy script that SHUTDOWN has ended.
func (s *Server) runCutShort(c *client, r request) bool {
	return s.run(c, r.command, r.args) != nil && s.lifetime.Err() != nil
}

func (s *Server) discard(c *client, call *command.Call) error {
	if !c.transaction.open {
		return command.Error("ERR DISCARD without MULTI")
	}
	s.endTransaction(c)
	return replyOK(call)
}

func (s *Server) watch(c *client, call *command.Call) error {
	t := &c.transaction
	if t.open {
		return command.Error("ERR WATCH inside MULTI is not allowed")
	}
	if t.watched == nil {
		t.watched = map[dbKey]bool{}
	}
	for _, name := range call.Args[1:] {
		key := dbKey{c.db, string(name)}
		if _, already := t.watched[key]; !already {
			t.watched[key], s.watchers[key] = s.hasExpired(key), append(s.watchers[key], c)
		}
	}
	return replyOK(call)
}

func (s *Server) unwatch(c *client, call *command.Call) error {
	s.endTransaction(c)
	return replyOK(call)
}

func (s *Server) endTransaction(c *client) {
	for key := range c.transaction.watched {
		if s.watchers[key] = slices.DeleteFunc(s.watchers[key], func(other *client) bool { return other == c }); len(s.watchers[key]) == 0 {
			delete(s.watchers, key)
		}
	}
	c.transaction = transaction{}
}

func (s *Server) hasExpired(key dbKey) bool { return s.presence(s.keyspace.DB(key.db), key) == expired }

type presence uint8

const (
	missing presence = iota
	expired
	live
)

func (s *Server) presence(db *store.DB, key dbKey) presence {
	if db == nil {
		return missing
	}
	switch entry, found := db.Find([]byte(key.key)); {
	case !found:
		return missing
	case entry.ExpiresAt() != store.NoExpiry && entry.ExpiresAt() < s.now.UnixMilli():
		return expired
	default:
		return live
	}
}

func (s *Server) touchWatchers(key dbKey) {
	for _, c := range s.watchers[key] {
		c.transaction.touch(key, s.presence(s.keyspace.DB(key.db), key) == missing, false)
	}
}

func (s *Server) replaceWatched(key dbKey, db, with *store.DB) {
	if before, after := s.presence(db, key), s.presence(with, key); before != missing || after != missing {
		for _, c := range s.watchers[key] {
			c.transaction.watched[key] = c.transaction.watched[key] || before == missing
			c.transaction.touch(key, after != live, after == expired)
		}
	}
}

// touch notes a change to a watched key. One that had expired, and is still gone, looks the same to the client.
func (t *transaction) touch(key dbKey, gone, lingering bool) {
	if t.watched[key] && gone {
		t.watched[key] = lingering
		return
	}
	t.touched = true
}
