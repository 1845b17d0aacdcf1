package server

import (
	"slices"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/courier"
	"github.com/picket-ha/picket/internal/node/shardlog"
	"github.com/picket-ha/picket/internal/node/store"
)

const (
	// maxTransfers bounds the workers and their connections. A further MIGRATE stalls.
	maxTransfers = 64

	errKeptByRole   command.Error = "ERR MIGRATE copied keys but did not delete them: this node stopped taking writes meanwhile"
	errKeptByChange command.Error = "ERR MIGRATE copied keys but did not delete them all: they changed meanwhile"
)

// transfers has the MIGRATEs whose keys are in flight: sent, and neither deleted nor given up.
//
// A write to such a key would be acknowledged and then deleted, and a read could
// show what the target has since replaced. So a command that names one stalls.
// Whatever changes a key without naming it is noted, and spares it the deletion.
type transfers struct {
	pool   courier.Pool
	active []*transfer
	// handoff is the one among them that is between two groups.
	handoff *transfer
	// inFlight goes by name alone, since MOVE, COPY and transactions reach into other databases.
	inFlight map[string]*transfer
	// passedOver has the keys that were ready for a blocked client whose command names one in flight.
	passedOver map[dbKey]struct{}
}

// transfer is one MIGRATE that found keys.
type transfer struct {
	migration
	client   *client
	wait     *wait
	db       *store.DB
	keyspace *store.Keyspace
	upstream *upstream
	keys     [][]byte
	// batch is set for a handoff, which is sent only once it is committed.
	batch *shardlog.Batch
	sent  bool

	// These are the worker's until it has set answered.
	commands []courier.Command
	replies  []courier.Reply
	err      error
	answered bool

	// changed has the keys that were written or expired since they were sent. swapped and flushed say that all were.
	changed          map[string]bool
	swapped, flushed bool
	landed           chan struct{}
}

// launch parks the client while a worker carries its keys.
func (s *Server) launch(t *transfer) {
	all := &s.transfers
	if len(all.active) == 0 {
		all.inFlight, all.passedOver = map[string]*transfer{}, map[dbKey]struct{}{}
	}
	all.active = append(all.active, t)
	for _, key := range t.keys {
		all.inFlight[string(key)] = t
	}
	t.wait, t.changed, t.landed = &wait{}, map[string]bool{}, make(chan struct{})
	t.client.awaited = t.landed
	if s.startWait(t.client, t.wait, 0); t.batch != nil {
		all.handoff = t
	} else {
		s.startCarrying(t)
	}
}

func (s *Server) startCarrying(t *transfer) {
	t.sent = true
	s.workers.Go(func() {
		s.carry(t)
		s.lock()
		defer s.unlock()
		if t.answered = true; s.lifetime.Err() == nil {
			s.landTransfers()
		}
	})
}

// obstacle returns a transfer that a client's next command must wait for, or nil.
func (all *transfers) obstacle(c *client, r request) *transfer {
	switch {
	case c.kind != normalClient || !c.loggedIn():
	case !c.transaction.open && r.command.Name == "migrate" && len(all.active) >= maxTransfers:
		return all.active[0]
	case !c.transaction.open && r.command.Name == "migrate" && all.handoff != nil:
		return all.handoff
	case !c.transaction.open:
		return all.carrying(r)
	case r.command.Name == "exec":
		for _, queued := range c.transaction.queued {
			if t := all.carrying(queued); t != nil {
				return t
			}
		}
	}
	return nil
}

// carrying returns a transfer that has one of a command's keys, or nil.
func (all *transfers) carrying(r request) *transfer {
	if r.command.Flags&command.PubSub != 0 {
		return nil
	}
	var scratch [16]int
	places, _ := r.command.KeyPlaces(scratch[:0], r.args)
	for _, place := range places {
		if t := all.inFlight[string(r.args[place])]; t != nil {
			return t
		}
	}
	return nil
}

// passOver reports whether a blocked command must wait although its key is ready, and remembers the key.
func (all *transfers) passOver(r request, ready dbKey) bool {
	if len(all.active) == 0 || all.carrying(r) == nil {
		return false
	}
	all.passedOver[ready] = struct{}{}
	return true
}

func (all *transfers) modified(db int, key []byte) {
	if t := all.inFlight[string(key)]; t != nil && t.db.Index() == db {
		t.changed[string(key)] = true
	}
}

func (all *transfers) replacing(db, with *store.DB) {
	for _, t := range all.active {
		switch {
		case t.db != db || t.flushed:
		case with == nil:
			t.flushed = true
		default:
			t.swapped = true
		}
	}
}

// landTransfers ends the transfers that have their answers. One that must delete
// waits out a pause, since whoever asked for it relies on the offset standing still.
// It must not run inside a command.
func (s *Server) landTransfers() {
	for _, t := range slices.Clone(s.transfers.active) {
		if t.answered && (s.pause.level == notPaused || len(t.confirmed()) == 0 && t.batch == nil || !s.mayDelete(t)) {
			s.land(t)
		}
	}
}

// mayDelete reports whether the node still has the role in which it sent the keys.
func (s *Server) mayDelete(t *transfer) bool {
	return s.upstream == t.upstream && (s.durable == nil || s.leading())
}

func (s *Server) land(t *transfer) {
	all, c := &s.transfers, t.client
	all.active = slices.DeleteFunc(all.active, func(other *transfer) bool { return other == t })
	for _, key := range t.keys {
		delete(all.inFlight, string(key))
	}
	var kept error
	if t.batch == nil {
		kept = s.deleteLanded(t)
	} else if all.handoff = nil; !s.endHandoff(t.batch, t.replies) {
		kept = errKeptByRole
	}
	if c.waiting == t.wait {
		err := t.failure()
		if err == nil {
			err = kept
		}
		s.answerMigrate(c, err)
	}
	s.topics.appendOwnPushes(c)
	close(t.landed)
	for key := range all.passedOver {
		s.blocking.markReady(key)
	}
	clear(all.passedOver)
	s.serveBlocked()
	for stalled := range s.pause.stalled {
		if stalled.awaited == t.landed {
			s.unstall(stalled)
		}
	}
}

// deleteLanded deletes the confirmed keys that are still what was sent, and says why if any stays.
func (s *Server) deleteLanded(t *transfer) (kept error) {
	keys := t.confirmed()
	switch {
	case len(keys) == 0:
		return nil
	case !s.mayDelete(t):
		return errKeptByRole
	case s.keyspace != t.keyspace || s.loading || t.swapped:
		return errKeptByChange
	}
	keys = slices.DeleteFunc(keys, func(key []byte) bool {
		stale := t.flushed || t.changed[string(key)]
		if _, found := t.db.Find(key); found && stale {
			kept = errKeptByChange
		}
		return stale
	})
	s.begin(t.client)
	s.call.DB = t.db
	deleteMigrated(&s.call, keys)
	s.endUnit()
	s.caller = nil
	return kept
}

func (s *Server) answerMigrate(c *client, err error) {
	if err == nil {
		c.reply.Simple("OK")
	} else {
		s.stats.commands[c.lastCommand.ID].failed++
		s.stats.countError(err.Error())
		c.reply.Error(err.Error())
	}
	s.resume(c)
}
