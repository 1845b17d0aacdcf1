package server

import (
	"strconv"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/resp"
)

const (
	multiText = "*1\r\n$5\r\nMULTI\r\n"
	execText  = "*1\r\n$4\r\nEXEC\r\n"
	// noDB is the database of a command that runs alike in any.
	noDB = -1
)

// effects collects what the running command sends to replicas and the AOF.
type effects struct {
	// text starts with a MULTI, which is only used if there is more than one command.
	text            resp.Writer
	count           int
	firstDB, lastDB int
}

func (e *effects) reset() {
	e.text.Reset()
	e.text.Buf = append(e.text.Buf, multiText...)
	e.count, e.firstDB, e.lastDB = 0, noDB, noDB
}

func (e *effects) add(db int, args [][]byte) {
	switch {
	case db == noDB:
	case e.firstDB == noDB:
		e.firstDB, e.lastDB = db, db
	case db != e.lastDB:
		e.text.Buf, e.lastDB = appendWords(e.text.Buf, "SELECT", strconv.Itoa(db)), db
	}
	e.count++
	e.text.Array(len(args))
	for _, arg := range args {
		e.text.Bulk(arg)
	}
}

func appendWords(buf []byte, words ...string) []byte {
	w := resp.Writer{Buf: buf}
	w.StringArray(words)
	return w.Buf
}

// endUnit hands the collected effects on, as one command or one transaction.
func (s *Server) endUnit() {
	e := &s.effects
	if e.count == 0 {
		return
	}
	unit := e.text.Buf[len(multiText):]
	if e.count > 1 {
		e.text.Buf = append(e.text.Buf, execText...)
		unit = e.text.Buf
	}
	if e.firstDB != noDB && s.disk.Logging() {
		s.output.written.logged = s.disk.Append(unit, e.firstDB, e.lastDB)
		if s.caller != nil {
			s.caller.loggedUpTo = s.output.written.logged
		}
	}
	// A replica passes its primary's bytes on as they came, and nothing of its own.
	if s.upstream == nil {
		if e.firstDB != noDB {
			if e.firstDB != s.stream.db {
				s.feed(appendWords(nil, "SELECT", strconv.Itoa(e.firstDB)))
			}
			s.stream.db = e.lastDB
		}
		s.feed(unit)
		if s.caller != nil {
			s.caller.wroteUpTo = s.history.Offset() // CONFIG SET ends a unit in the middle of a transaction.
		}
	}
	e.reset()
}

// commandHost is the server as the commands on keys see it.
type commandHost struct{ *Server }

func (h commandHost) Replicate(db int, args [][]byte) {
	if !h.loading && h.caller != h.replayer && (h.upstream == nil || h.disk.Logging()) {
		h.effects.add(db, args)
	}
}

func (h commandHost) Modified(db int, key []byte) {
	if len(h.transfers.active) > 0 {
		h.transfers.modified(db, key)
	}
	if len(h.watchers) > 0 {
		h.touchWatchers(dbKey{db, string(key)})
	}
	if len(h.caches.clients) > 0 {
		h.invalidate(key)
	}
	h.Wake(db, key)
}

func (h commandHost) Wake(db int, key []byte) {
	if len(h.blocking.queues) > 0 {
		h.blocking.markReady(dbKey{db, string(key)})
	}
}

func (h commandHost) Replacing(db, with *store.DB) {
	if c := h.caller; with == nil && db.Index() == 0 && c != nil && c.lastCommand != nil && command.Is(h.call.Args[0], "flushall") {
		// Or a crash would bring the keys back from the RDB file.
		h.after(0, func() {
			if !h.disk.Logging() {
				h.disk.Replaced()
			}
		})
	}
	h.transfers.replacing(db, with)
	h.caches.replaced = len(h.caches.clients) > 0
	for key := range h.watchers {
		if key.db == db.Index() {
			h.replaceWatched(key, db, with)
		}
	}
	for key, queue := range h.blocking.queues {
		if key.db == db.Index() && (with != nil || queue.endWithKey > 0) {
			h.blocking.markReady(key)
		}
	}
}

func (h commandHost) Notify(class command.Class, event string, db int, key []byte) {
	wanted := h.settings.Notifications
	if wanted.Classes&uint16(class) == 0 || h.topics.empty() {
		return
	}
	suffix := "@" + strconv.Itoa(db) + "__:"
	if wanted.Keyspace {
		h.publish([]byte("__keyspace"+suffix+string(key)), []byte(event))
	}
	if wanted.Keyevent {
		h.publish([]byte("__keyevent"+suffix+event), key)
	}
}

// dbKey is a key of one database.
type dbKey struct {
	db  int
	key string
}
