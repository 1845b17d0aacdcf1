package server

import (
	"bytes"
	"strconv"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/slot"
)

// redirection refuses a command for where its keys are. Unlike other refusals, it is EXEC's reply as it stands.
type redirection string

func (r redirection) Error() string { return string(r) }

const (
	errCrossSlot     redirection = "CROSSSLOT Keys in request don't hash to the same slot"
	errSplitKeys     redirection = "TRYAGAIN Multiple keys request during rehashing of slot"
	errKeyInDoubt    redirection = "TRYAGAIN The key is on its way to another shard"
	errUnserved      redirection = "CLUSTERDOWN Hash slot not served"
	errClusterDown   redirection = "CLUSTERDOWN The cluster is down"
	errOnlyReads     redirection = "CLUSTERDOWN The cluster is down and only accepts read commands"
	errShardHeadless redirection = "CLUSTERDOWN This node does not lead its shard's group"
)

// keyed is what a command, or a whole transaction, asks of one slot.
type keyed struct {
	slot  slot.Slot
	first []byte
	flags command.Flags
	// found and missing are counted only in an open slot.
	count, found, missing     int
	several, frozen, migrates bool
}

// route returns why a client's command may not run on this node.
func (s *Server) route(c *client, r request) error {
	if c.transaction.open && r.command.Name == "exec" {
		return s.routeAll(c, c.asking, c.transaction.queued...)
	}
	return s.routeAll(c, c.asking, r)
}

func (s *Server) routeAll(c *client, asking bool, requests ...request) error {
	var k keyed
	for _, r := range requests {
		if err := s.addKeys(&k, r); err != nil {
			return err
		}
	}
	if k.count == 0 {
		return nil
	}
	cl, cfg := s.cluster, &s.settings.Cluster
	owner, self, channels := cl.Owner(k.slot), cl.Myself(), k.flags&command.PubSub != 0 && k.flags&(command.Write|command.ReadOnly) == 0
	switch {
	case !cl.Down(s.clusterTime()), channels && cfg.AllowShardPubSubWhenDown:
	case channels || !cfg.AllowReadsWhenDown:
		return errClusterDown
	case k.flags&command.Write != 0:
		return errOnlyReads
	}
	move, open := cl.Move(k.slot)
	switch {
	case (owner == self || open) && !channels && s.inGroup() && !s.leading():
		return errShardHeadless
	case k.frozen:
		return errKeyInDoubt
	case open && k.migrates:
	case open && !move.Importing && owner == self && k.missing > 0:
		return s.ask(c, k, move)
	case open && move.Importing && (asking || k.flags&command.Asking != 0):
		if k.several && k.missing > 0 {
			return errSplitKeys
		}
	case owner == self, owner == self.Primary && (c.readOnly || channels) && k.flags&command.Write == 0:
	default:
		return s.sendTo(c, "MOVED", k.slot, owner)
	}
	return nil
}

func (s *Server) addKeys(k *keyed, r request) error {
	var scratch [16]int
	cl := s.cluster
	places, _ := r.command.KeyPlaces(scratch[:0], r.args)
	k.flags |= s.flagsOf(r)
	for _, place := range places {
		key := r.args[place]
		switch of := slot.Of(key); {
		case k.count == 0 && cl.Owner(of) == nil:
			return errUnserved
		case k.count == 0:
			k.slot, k.first, k.migrates = of, key, r.command.Keys.OptionsAt > 0
		case of != k.slot:
			return errCrossSlot
		default:
			k.several = k.several || !bytes.Equal(key, k.first)
		}
		if k.count++; r.command.Flags&command.PubSub != 0 {
			continue
		}
		k.frozen = k.frozen || cl.log.Batch.Has(key) && s.leading()
		if _, open := cl.Move(k.slot); !open {
			continue
		}
		// A key that has expired counts until it is deleted: a successor's clock may be behind.
		if _, found := s.keyspace.DB(0).Find(key); found {
			k.found++
		} else {
			k.missing++
		}
	}
	return nil
}

// ask sends a client to the target of a migrating slot. That reveals that the keys are gone, so it waits for a commit.
func (s *Server) ask(c *client, k keyed, move cluster.Move) error {
	target := s.cluster.Find(move.Peer)
	if k.found > 0 || target == nil {
		return errSplitKeys
	}
	c.sawData = true
	return s.sendTo(c, "ASK", k.slot, target)
}

func (s *Server) sendTo(c *client, code string, of slot.Slot, n *cluster.Node) error {
	return redirection(code + " " + of.String() + " " + s.endpointOf(n) + ":" + strconv.Itoa(int(s.seenBy(c, n.Endpoint).Port)))
}

// endpointOf returns the name by which clients are to reach a node.
func (s *Server) endpointOf(n *cluster.Node) string {
	switch preferred := s.settings.Cluster.PreferredEndpoint; {
	case preferred == settings.EndpointIP:
		return n.IP
	case preferred == settings.EndpointUnknown:
		return ""
	case n.Hostname == "":
		return "?"
	default:
		return n.Hostname
	}
}

// reroute ends the waits for keys, and the subscriptions to shard channels, that belong elsewhere now.
func (s *Server) reroute() {
	cl := s.cluster
	for key, queue := range s.blocking.queues {
		of := slot.Of([]byte(key.key))
		if _, open := cl.Move(of); !cl.Down(s.clusterTime()) && (open || cl.Owner(of) == cl.Myself()) {
			continue
		}
		for place := queue.clients.Front(); place != nil; {
			c, _ := place.Value.(*client)
			place = place.Next()
			s.redirectBlocked(c)
		}
	}
	for channel, subscribers := range s.topics.subscribers[byShard] {
		if cl.Owner(slot.Of([]byte(channel))) == cl.Myself().Head() {
			continue
		}
		for c := range subscribers {
			s.topics.leave(c, byShard, channel)
			byShard.confirm(c, "unsubscribe", []byte(channel))
			s.sendLater(c)
		}
	}
}

// redirectBlocked answers a blocked client whose command may no longer run here, and reports whether it did.
func (s *Server) redirectBlocked(c *client) bool {
	err := s.routeAll(c, true, c.waiting.request)
	if err != nil {
		s.stats.countError(err.Error())
		c.reply.Error(err.Error())
		s.resume(c)
	}
	return err != nil
}

// dropLost deletes the keys of slots that another shard has taken. Those that can still be migrated stay, and so do a group's.
func (s *Server) dropLost(lost *slot.Set) {
	cl, db, dropped := s.cluster, s.keyspace.DB(0), 0
	for of := range lost.All() {
		_, open := cl.Move(of)
		switch {
		case s.upstream != nil || cl.Holds(of):
		case db.CountInSlot(of) == 0 && open:
			s.machine().Stabilise(of)
		case !open && s.durable == nil:
			for keys := db.KeysInSlot(of, expiryBatch); len(keys) > 0; keys = db.KeysInSlot(of, expiryBatch) {
				dropped += len(keys)
				s.deleteMoved(keys)
				s.endUnit()
			}
		}
	}
	if dropped > 0 {
		s.logger.Warn("deleted the keys of slots that another shard has taken", zap.Int("keys", dropped), zap.Stringer("slots", lost))
	}
}

// deleteMoved deletes keys outside any command.
func (s *Server) deleteMoved(keys [][]byte) {
	s.call.DB, s.call.Keyspace = s.keyspace.DB(0), s.keyspace
	deleteMigrated(&s.call, keys)
}
