package server

import (
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/tracking"
	"github.com/picket-ha/picket/internal/resp"
)

const (
	invalidationChannel = "__redis__:invalidate"
	// forgetBatch is how many keys go at once after tracking-table-max-keys was lowered.
	forgetBatch = 256
)

// caches is what the node knows of its clients' caches.
//
// An invalidation takes the same path as a reply, so it is held until its write
// is safe, and it never overtakes the reply that filled the cache.
type caches struct {
	// clients has those that track, by ID. While there are none, nothing else here is looked at.
	clients  map[int64]*client
	readers  tracking.Readers
	prefixes tracking.Prefixes
	// replaced says that a whole database has changed, and the clients have yet to hear.
	replaced bool
	places   []int
}

type trackingMode uint8

const (
	notTracking trackingMode = iota
	trackReads
	trackOptIn
	trackOptOut
	trackPrefixes
)

// tracker is a client's CLIENT TRACKING.
type tracker struct {
	mode   trackingMode
	noLoop bool
	// opted is CLIENT CACHING: the next command or transaction is the exception to the mode.
	opted bool
	// redirect is the ID of the client that gets the messages, or 0. It is broken once a message has missed it.
	redirect int64
	broken   bool
	// prefixes is sorted.
	prefixes []string
}

func (t *tracker) remembersReads() bool {
	return t.mode == trackReads || t.mode == trackOptIn && t.opted || t.mode == trackOptOut && !t.opted
}

func (s *Server) startTracking(c *client) {
	if s.caches.clients == nil {
		s.caches.clients = map[int64]*client{}
	}
	s.caches.clients[c.id] = c
	for _, prefix := range c.tracker.prefixes {
		s.caches.prefixes.Join(prefix, c.id)
	}
}

func (s *Server) stopTracking(c *client) {
	if c.tracker.mode == notTracking {
		return
	}
	for _, prefix := range c.tracker.prefixes {
		s.caches.prefixes.Leave(prefix, c.id)
	}
	c.tracker = tracker{}
	if delete(s.caches.clients, c.id); len(s.caches.clients) == 0 {
		s.caches = caches{}
	}
}

// track follows each command while any client tracks. A script's reads count one by one, whatever keys it declares.
func (s *Server) track(c *client, r request) {
	all := &s.caches
	if all.replaced {
		s.invalidateAll()
	}
	if r.command.Flags&(command.ReadOnly|command.Script) != command.ReadOnly || !c.tracker.remembersReads() {
		return
	}
	all.places, _ = r.command.KeyPlaces(all.places[:0], r.args)
	for _, place := range all.places {
		all.readers.Add(r.args[place], c.id, func(id int64) bool { return all.clients[id] == nil })
		s.forgetOne()
	}
	if cap(all.places) > keptArgs {
		all.places = nil
	}
}

// forgetOne has its readers drop a key if the table is over its limit, and reports whether it was.
func (s *Server) forgetOne() bool {
	limit := s.settings.MaxTrackedKeys
	if limit == 0 || s.caches.readers.Keys() <= limit {
		return false
	}
	s.tellReaders(s.caches.readers.AnyKey(), tracking.Nobody)
	return true
}

// forgetSome is the cron's share, and reports whether there may be more to do.
func (s *Server) forgetSome() bool {
	for range forgetBatch {
		if !s.forgetOne() {
			return false
		}
	}
	return true
}

// invalidate follows a change to a key. NOLOOP does not hide an expiry that the client's command only came upon.
func (s *Server) invalidate(key []byte) {
	author := tracking.Nobody
	if s.caller != nil && !s.call.Dropping {
		author = s.caller.id
	}
	s.caches.prefixes.Changed(key, author)
	s.tellReaders(key, author)
}

func (s *Server) tellReaders(key []byte, author int64) {
	for _, id := range s.caches.readers.Take(key) {
		c := s.caches.clients[id]
		if c == nil || c.tracker.mode == trackPrefixes || c.tracker.noLoop && id == author {
			continue
		}
		s.sendInvalidation(c, []string{string(key)})
	}
}

func (s *Server) invalidateAll() {
	s.caches.replaced, s.caches.readers = false, tracking.Readers{}
	for _, c := range s.caches.clients {
		s.sendInvalidation(c, nil)
	}
}

// broadcast sends what has gathered while the lock was held, in one message for each prefix.
func (s *Server) broadcast() {
	all := &s.caches
	if all.replaced {
		s.invalidateAll()
	}
	if !all.prefixes.Owed() {
		return
	}
	for id, keys := range all.prefixes.Drain(func(id int64) bool { return all.clients[id].tracker.noLoop }) {
		s.sendInvalidation(all.clients[id], keys)
	}
}

// sendInvalidation tells a client, or the one that it redirects to, to drop some keys, or all for nil.
func (s *Server) sendInvalidation(c *client, keys []string) {
	to := c
	if id := c.tracker.redirect; id != 0 {
		to = s.clients[id]
	}
	switch {
	case to == nil || to.closing || to.kind != normalClient:
		if c.tracker.broken = to != c; c.tracker.broken && c.reply.Protocol == resp.RESP3 {
			w := s.pushesOf(c)
			w.Push(2)
			w.BulkString("tracking-redir-broken")
			w.Int(c.tracker.redirect)
			s.sendLater(c)
		}
		return
	case to.reply.Protocol == resp.RESP2 && (c.tracker.redirect == 0 || to.subscriptions.count() == 0):
		return
	}
	w := s.pushesOf(to)
	if w.Protocol == resp.RESP3 {
		w.Push(2)
		w.BulkString("invalidate")
	} else {
		w.Push(3)
		w.BulkStrings("message", invalidationChannel)
	}
	if keys == nil {
		w.Null()
	} else {
		w.StringArray(keys)
	}
	to.sawData = true
	s.sendLater(to)
}
