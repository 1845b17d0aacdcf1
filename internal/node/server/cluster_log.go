package server

import (
	"bytes"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/shardlog"
)

// confirmedFor is how long a commit shows that a leader has not been replaced. An idle one commits twice as often.
const confirmedFor = time.Second

// clusterTerm is a spell as the leader of a shard's group.
type clusterTerm struct {
	// epoch is zero while the node does not lead.
	epoch model.Epoch
	// proof is an offset that was appended after the table last named another primary.
	proof model.Offset
	// logged is an offset past the last change of the shard's log, and unmarked says that there has been one since.
	logged   model.Offset
	unmarked bool

	committed   model.Offset
	committedAt time.Time

	settling bool
	settleAt time.Time
}

// reviewTerm tells the cluster's rules when the node starts or stops leading its group.
func (s *Server) reviewTerm() {
	cl, epoch := s.cluster, model.Epoch(0)
	t := &cl.term
	if s.leading() {
		epoch = s.durable.Position().Epoch
	}
	if epoch != t.epoch {
		if *t = (clusterTerm{epoch: epoch, unmarked: true}); epoch == 0 {
			s.machine().StopLeading()
		} else {
			s.machine().Lead(cl.log.Holdings)
		}
	}
	if epoch != 0 && t.committed != s.durable.Committed() {
		t.committed, t.committedAt = s.durable.Committed(), s.now
	}
}

// termState returns whether a leader has lately shown that it still leads, and whether the shard's log is committed.
func (s *Server) termState() (confirmed, committed bool) {
	t := &s.cluster.term
	if t.epoch == 0 || !s.leading() {
		return false, false
	}
	if t.unmarked && s.effects.count == 0 {
		t.logged, t.unmarked = s.history.Offset(), false
	}
	return t.committed > 0 && t.committed >= t.proof && s.now.Sub(t.committedAt) < confirmedFor, !t.unmarked && t.committed >= t.logged
}

// awaitsElection reports whether the node leads its group, and is not yet its shard's primary.
func (s *Server) awaitsElection() bool {
	return s.cluster.term.epoch != 0 && s.cluster.followed != followed{}
}

// logHoldings puts a primary's slots into its stream. Outside a command it waits for the end of a pause.
func (s *Server) logHoldings() {
	cl := s.cluster
	if s.upstream != nil || s.caller == nil && s.pause.level != notPaused {
		return
	}
	if holdings, changed := cl.Holdings(); changed {
		if change, differs := cl.log.ChangeTo(holdings); differs {
			s.logChange(change)
		}
	}
	if s.caller == nil {
		s.endUnit()
	}
}

// logChange adds a change to the running unit.
func (s *Server) logChange(change shardlog.Change) {
	s.cluster.log.Apply(change)
	s.cluster.term.unmarked = true
	s.effects.add(0, [][]byte{[]byte("PING"), []byte(change.String())})
}

func isSlotsEntry(args [][]byte) bool {
	return len(args) == 2 && bytes.HasPrefix(args[1], []byte(shardlog.Name))
}

// replaySlotsEntry applies a change from the primary or the AOF.
func (s *Server) replaySlotsEntry(call *command.Call) error {
	change, err := shardlog.Parse(string(call.Args[1]))
	if err == nil {
		s.cluster.log.Apply(change)
		call.Host.Replicate(0, call.Args)
	}
	return err
}

// snapshotAux returns a snapshot's aux fields.
func (s *Server) snapshotAux() map[string]string {
	aux := s.place()
	if s.cluster != nil {
		if whole, holds := s.cluster.log.Whole(); holds {
			aux[shardlog.Name] = whole.String()
		}
	}
	return aux
}

// installSlots takes the shard's log from a snapshot. Without it, the data is not that of a member.
func (s *Server) installSlots(aux map[string]string) error {
	if s.cluster == nil {
		return nil
	}
	whole := shardlog.Change{Reset: true}
	if text, found := aux[shardlog.Name]; found {
		var err error
		if whole, err = shardlog.Parse(text); err != nil {
			s.logger.Error("cannot use a snapshot's record of slots", zap.Error(err))
			delete(aux, auxLedger)
			return err
		}
	}
	s.cluster.log.Apply(whole)
	return nil
}
