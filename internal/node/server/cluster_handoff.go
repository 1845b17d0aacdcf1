package server

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/codec"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/courier"
	"github.com/picket-ha/picket/internal/node/member"
	"github.com/picket-ha/picket/internal/node/shardlog"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// A handoff is MIGRATE between two groups with majority durability.
//
// Copying keys and then deleting them is not enough there. If the source's leader
// dies in between, its successor serves a key that the target has too: a DEL would
// uncover the copy, and a late RESTORE could overwrite a newer value. So the source
// first commits that the batch is frozen. The target commits one answer to each
// batch, with the keys if it takes them. Whoever leads the source asks for that
// answer until it has it, and only then deletes the keys or serves them again.

const (
	// refusedCode starts a target's final no.
	refusedCode = "REFUSED "
	// importKeysAt follows PICKET IMPORT group position shard slot replace|keep. Each key has a TTL and a payload.
	importKeysAt = 7
	// maxBatchNames bounds the bytes of a batch's keys, which go into the log.
	maxBatchNames             = 16 << 20
	settleRetry, settleWithin = 100 * time.Millisecond, time.Second
)

// prepareHandoff turns a transfer into a handoff, if its keys are migrating between groups.
func (s *Server) prepareHandoff(t *transfer, canWait bool) error {
	cl, of := s.cluster, slot.Of(t.keys[0])
	move, open := cl.Move(of)
	if !s.leading() || t.copy || !open || move.Importing {
		return nil
	}
	switch target := cl.Find(move.Peer); {
	case target == nil || !target.HasAnswered() && !target.Durable():
		return command.Error("TRYAGAIN This node has yet to hear from the slot's target")
	case !target.Durable():
		return nil
	case !target.HasNamedShard() || move.Shard != target.Shard: // No node would ever answer for a made-up shard.
		return command.Error("TRYAGAIN This node has yet to hear which shard the slot's target is in")
	case !canWait:
		return command.Error("ERR between groups with majority durability, MIGRATE cannot be part of a transaction")
	case cl.log.Batch != nil:
		return command.Error("TRYAGAIN An earlier MIGRATE has yet to hear from its target")
	case len(bytes.Join(t.keys, nil)) > maxBatchNames:
		return command.Error("ERR the names of one MIGRATE's keys may take at most 16 MiB")
	}
	keys := slices.CompactFunc(slices.SortedFunc(slices.Values(t.keys), bytes.Compare), bytes.Equal)
	t.batch = &shardlog.Batch{At: s.durable.Position(), Shard: move.Shard, Keys: keys}
	request := s.importCommand(t.batch, t.replace)
	for _, restore := range t.commands {
		request = append(request, restore[1:4]...)
	}
	t.commands = []courier.Command{request}
	s.logChange(shardlog.Change{Freeze: t.batch})
	return nil
}

// importCommand returns a request with no keys, which only asks for the answer, and makes it a no if there is none yet.
func (s *Server) importCommand(batch *shardlog.Batch, replace bool) (request courier.Command) {
	mode := "keep"
	if replace {
		mode = "replace"
	}
	for _, word := range []string{"PICKET", "IMPORT", string(s.durable.Group()), batch.At.String(), string(batch.Shard), slot.Of(batch.Keys[0]).String(), mode} {
		request = append(request, []byte(word))
	}
	return request
}

// advanceHandoff sends a batch once it is committed, or asks about one whose answer was lost.
func (s *Server) advanceHandoff() {
	cl, t := s.cluster, s.transfers.handoff
	if t == nil && (cl.log.Batch == nil || !s.leading()) {
		return
	}
	_, committed := s.termState()
	switch {
	case t == nil && committed && !cl.term.settling && !s.now.Before(cl.term.settleAt):
		s.settle(cl.log.Batch)
	case t == nil, t.sent:
	case committed && cl.log.Batch == t.batch:
		s.startCarrying(t)
	case !s.leading() || cl.log.Batch != t.batch || errors.Is(s.durable.Refusal(s.durable.now), member.ErrStalled):
		t.err = &courier.LinkError{Stage: courier.Writing, Cause: member.ErrStalled}
		s.land(t)
	}
}

func (s *Server) settle(batch *shardlog.Batch) {
	cl := s.cluster
	primary := cl.PrimaryOf(batch.Shard)
	if cl.term.settleAt = s.now.Add(settleRetry); primary == nil {
		return
	}
	cl.term.settling = true
	target, request := courier.Target{Addr: primary.Addr().String(), TLS: s.certificates.Load().ClusterClient()}, s.importCommand(batch, false)
	if login := s.settings.PrimaryLogin; login.Password != "" {
		target.Login = &login
	}
	s.workers.Go(func() {
		replies, err := s.transfers.pool.Exchange(s.lifetime, target, settleWithin, []courier.Command{request})
		s.lock()
		defer s.unlock()
		if _, refused := errors.AsType[courier.Refusal](err); refused {
			s.logger.Warn("a slot's target refuses this node's login, so some keys stay frozen; check masterauth", zap.String("target", target.Addr))
			cl.term.settleAt = s.now.Add(settleWithin)
		}
		if cl.term.settling = false; s.pause.level == notPaused && s.lifetime.Err() == nil && s.endHandoff(batch, replies) {
			s.logger.Info("the outcome of an interrupted MIGRATE is known", zap.Bool("taken", isOK(replies[0])), zap.Int("keys", len(batch.Keys)))
		}
	})
}

// endHandoff acts on the target's answer, and reports whether it was final.
func (s *Server) endHandoff(batch *shardlog.Batch, replies []courier.Reply) bool {
	if len(replies) == 0 || !s.leading() || s.cluster.log.Batch != batch {
		return false
	}
	switch reply := &replies[0]; {
	case isOK(*reply):
		s.deleteMoved(batch.Keys)
	case reply.Kind == courier.Error && strings.HasPrefix(reply.Text, refusedCode):
		reply.Text = reply.Text[len(refusedCode):]
	default:
		return false
	}
	s.logChange(shardlog.Change{Thaw: true})
	s.endUnit()
	return true
}

// importBatch is the target's side.
func (s *Server) importBatch(c *client, call *command.Call) error {
	args := call.Args
	group, groupErr := model.ParseToken[model.GroupID](string(args[2]))
	at, atErr := model.ParsePosition(string(args[3]))
	of, slotErr := slot.Parse(string(args[5]))
	switch cl := s.cluster; {
	case errors.Join(groupErr, atErr, slotErr) != nil || (len(args)-importKeysAt)%3 != 0 || c.kind != normalClient:
		return command.ErrSyntax
	case cl == nil || !s.leading() || cl.log.Owned == nil || string(cl.Myself().Shard) != string(args[4]):
		return command.Error("ERR this node does not lead the shard that the slot is migrating to")
	case cl.log.Batch.In(of):
		return errKeyInDoubt
	}
	receipts := s.cluster.log.Receipts
	receipt, known := receipts[group]
	switch order := at.Compare(receipt.At); {
	case order < 0:
		return command.Error("ERR a later batch of that group has been answered")
	case !known && len(receipts) >= nodetable.MaxNodes:
		return command.Error("ERR this shard has imported from too many groups")
	case order > 0 || !known:
		receipt = shardlog.Receipt{At: at, Refusal: s.importRefusal(call, of)}
		if receipt.Refusal == "" {
			s.restoreBatch(c, call, args[importKeysAt:])
		}
		s.logChange(shardlog.Change{Receipts: map[model.GroupID]shardlog.Receipt{group: receipt}})
	}
	if receipt.Refusal != "" {
		return command.Error(refusedCode + receipt.Refusal)
	}
	return replyOK(call)
}

// importRefusal checks the whole batch first, so that all of it is taken or none.
func (s *Server) importRefusal(call *command.Call, of slot.Slot) string {
	switch log := &s.cluster.log; {
	case len(call.Args) == importKeysAt:
		return "TRYAGAIN The batch was given up before it arrived"
	case !log.Moves[of].Importing && !log.Owned.Has(of):
		return "ERR This shard is not importing slot " + of.String()
	case s.outOfMemory(): // As a final answer, or the source's keys would stay frozen until there is room here.
		return string(errOutOfMemory)
	}
	for rest := call.Args[importKeysAt:]; len(rest) > 0; rest = rest[3:] {
		ttl, ttlErr := command.Int(rest[1])
		_, payloadErr := codec.Restore(rest[2])
		if ttlErr != nil || ttl < 0 || call.Now+ttl < 0 || payloadErr != nil || slot.Of(rest[0]) != of {
			return "ERR Bad data format"
		}
		if _, found := call.Lookup(rest[0]); found && !command.Is(call.Args[importKeysAt-1], "replace") {
			return "BUSYKEY Target key name already exists."
		}
	}
	return ""
}

func (s *Server) restoreBatch(c *client, call *command.Call, keys [][]byte) {
	restore, replied := s.table.Find([]byte("restore")), len(call.Reply.Buf)
	for ; len(keys) > 0; keys = keys[3:] {
		_ = s.run(c, restore, [][]byte{[]byte("RESTORE"), keys[0], keys[1], keys[2], []byte("REPLACE")}) // It has been checked.
	}
	call.Reply.Buf = call.Reply.Buf[:replied]
	call.Settle()
}
