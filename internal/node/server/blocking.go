package server

import (
	"container/list"
	"math"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/store"
)

// wait is a command that has started and not yet replied.
type wait struct {
	timer *time.Timer
	// expire writes the reply for a timeout. Without it, CLIENT UNBLOCK does not apply.
	expire func()

	// A wait for keys runs request again when one of them holds the wanted type.
	request request
	wanted  store.Type
	places  map[dbKey]*list.Element
	// endsWithKey runs it again too when one of them is gone, or holds another type.
	endsWithKey bool

	// A wait for replicas or for the AOF ends, with expire's reply, when over says so.
	over func() bool
}

// blocking holds the clients that wait for keys or for replicas.
type blocking struct {
	// queues has each key's clients, longest wait first.
	queues  map[dbKey]*keyQueue
	ready   []dbKey
	forAcks []*client
	clients int
}

type keyQueue struct {
	clients list.List
	ready   bool
	// endWithKey counts the clients whose wait ends with the key.
	endWithKey int
}

func (b *blocking) init() { b.queues = map[dbKey]*keyQueue{} }

func (b *blocking) markReady(key dbKey) {
	if queue := b.queues[key]; queue != nil && !queue.ready {
		queue.ready, b.ready = true, append(b.ready, key)
	}
}

// startWait parks a client. deadline is in Unix milliseconds, or 0 for none.
func (s *Server) startWait(c *client, w *wait, deadline int64) {
	c.waiting = w
	s.blocking.clients++
	if millis := deadline - s.now.UnixMilli(); deadline != 0 && millis < math.MaxInt64/int64(time.Millisecond) {
		w.timer = s.after(time.Duration(millis)*time.Millisecond, func() {
			if c.waiting == w {
				w.expire()
				s.resume(c)
			}
		})
	}
}

func (s *Server) block(c *client, r request, on *command.Block) {
	if c.waiting != nil {
		return // It was run again and still found nothing. It keeps its place and its deadline.
	}
	if on.Args != nil {
		r.args = on.Args
	}
	w := &wait{
		request: request{r.command, cloneArgs(r.args)}, wanted: on.Type, places: map[dbKey]*list.Element{}, expire: c.reply.NullArray,
		endsWithKey: on.EndsWithKey,
	}
	for _, name := range on.Keys {
		key := dbKey{c.db, string(name)}
		if s.blocking.queues[key] == nil {
			s.blocking.queues[key] = &keyQueue{}
		}
		if queue := s.blocking.queues[key]; w.places[key] == nil {
			w.places[key] = queue.clients.PushBack(c)
			if w.endsWithKey {
				queue.endWithKey++
			}
		}
	}
	s.startWait(c, w, on.Deadline)
}

// endWait forgets what a client is waiting for, and writes nothing.
func (s *Server) endWait(c *client) {
	w, b := c.waiting, &s.blocking
	if w == nil {
		return
	}
	c.waiting = nil
	b.clients--
	if w.timer != nil {
		w.timer.Stop()
	}
	for key, place := range w.places {
		queue := b.queues[key]
		if w.endsWithKey {
			queue.endWithKey--
		}
		if queue.clients.Remove(place); queue.clients.Len() == 0 {
			delete(b.queues, key)
		}
	}
	if w.over != nil {
		b.forAcks = slices.DeleteFunc(b.forAcks, func(other *client) bool { return other == c })
	}
}

// resume follows the reply to a waiting command.
func (s *Server) resume(c *client) {
	s.endWait(c)
	c.endOpting()
	c.sawData, c.activeAt = true, s.now
	if c.replyMode != replyOn {
		c.suppressReply(c.pushed)
	}
	s.sendLater(c)
	if c.hasBacklog {
		c.in.Interrupt()
	}
}

// serveBlocked runs again the commands whose keys are ready. They may make more keys ready.
func (s *Server) serveBlocked() {
	b := &s.blocking
	for i := 0; i < len(b.ready); i++ {
		key := b.ready[i]
		queue := b.queues[key]
		if queue == nil {
			continue
		}
		queue.ready = false
		for place := queue.clients.Front(); place != nil; {
			c, _ := place.Value.(*client)
			place = place.Next()
			entry, found := s.keyspace.DB(key.db).Find([]byte(key.key))
			if !found && queue.endWithKey == 0 {
				break
			}
			if w := c.waiting; w != nil && (w.endsWithKey || found && entry.Type() == w.wanted) && !s.transfers.passOver(w.request, key) {
				s.retry(c, w.request)
			}
		}
	}
	b.ready = b.ready[:0]
}

func (s *Server) retry(c *client, r request) {
	if c.restricted && s.denyBlocked(c, r) || s.cluster != nil && s.redirectBlocked(c) {
		return
	}
	s.runUnit(c, r.command, r.args)
	if s.call.Blocked == nil {
		s.resume(c)
	}
	s.topics.appendOwnPushes(c)
}

// evictBlocked ends every wait, as the node is no longer a primary.
func (s *Server) evictBlocked() {
	for _, c := range s.clients {
		if c.waiting != nil && c.waiting.expire != nil {
			c.reply.Error("UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)")
			s.sendLater(c)
			s.dismiss(c)
		}
	}
}
