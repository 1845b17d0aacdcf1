package server

import (
	"cmp"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/session"
)

// handover is FAILOVER: with writes paused, the primary waits for a replica to
// catch up, follows it, and tells it to take over in the same PSYNC.
type handover struct {
	// target is zero if any replica will do, and deadline zero if there is no limit.
	target   model.Addr
	deadline time.Time
	force    bool
	// demoted is set once this node follows the target.
	demoted bool
}

func (s *Server) failover(_ *client, call *command.Call) error {
	if s.cluster != nil {
		return command.Error("ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.")
	}
	if s.inGroup() {
		return errMember
	}
	if len(call.Args) == 2 && command.Is(call.Args[1], "abort") {
		if s.handover == nil {
			return command.Error("ERR No failover in progress.")
		}
		s.abortHandover("FAILOVER ABORT")
		return replyOK(call)
	}
	plan, err := s.parseHandover(call.Args[1:])
	targeted := plan.target != model.Addr{}
	index := slices.IndexFunc(s.stream.replicas, func(c *client) bool { return c.replica.addr == plan.target })
	switch {
	case err != nil:
		return err
	case s.handover != nil:
		return command.Error("ERR FAILOVER already in progress.")
	case s.upstream != nil:
		return command.Error("ERR FAILOVER is not valid when server is a replica.")
	case len(s.stream.replicas) == 0:
		return command.Error("ERR FAILOVER requires connected replicas.")
	case plan.force && (!targeted || plan.deadline.IsZero()):
		return command.Error("ERR FAILOVER with force option requires both a timeout and target HOST and IP.")
	case targeted && index < 0:
		return command.Error("ERR FAILOVER target HOST and PORT is not a replica.")
	case targeted && s.stream.replicas[index].replica.state != online:
		return command.Error("ERR FAILOVER target replica is not online.")
	}
	s.handover = &plan
	s.reviewPause()
	s.askLaggards()
	s.after(0, s.advanceHandover)
	return replyOK(call)
}

func (s *Server) parseHandover(args [][]byte) (plan handover, err error) {
	for len(args) > 0 {
		switch {
		case command.Is(args[0], "timeout") && len(args) > 1 && plan.deadline.IsZero():
			if millis, err := command.Int(args[1]); err != nil || millis <= 0 {
				return plan, cmp.Or(err, error(command.Error("ERR FAILOVER timeout must be greater than 0")))
			}
			timeout, err := session.ParseMillis(args[1])
			if err != nil {
				return plan, err
			}
			plan.deadline, args = s.now.Add(timeout), args[2:]
		case command.Is(args[0], "to") && len(args) > 2 && plan.target == model.Addr{}:
			if _, err := command.Int(args[2]); err != nil {
				return plan, err
			}
			if plan.target, err = model.ParseAddr(string(args[1]), string(args[2])); err != nil {
				return plan, command.Error("ERR FAILOVER target HOST and PORT is not a replica.")
			}
			args = args[3:]
		case command.Is(args[0], "force") && !plan.force:
			plan.force, args = true, args[1:]
		default:
			return plan, command.ErrSyntax
		}
	}
	return plan, nil
}

func (s *Server) advanceHandover() {
	plan := s.handover
	if plan == nil || plan.demoted {
		return
	}
	index := slices.IndexFunc(s.stream.replicas, func(c *client) bool {
		r := &c.replica
		listens := r.addr.Port != 0 && !r.silent // A tool that only reads the stream cannot take over.
		return listens && r.state == online && r.offset >= s.stream.settled && (plan.target == model.Addr{} || r.addr == plan.target)
	})
	switch overdue := !plan.deadline.IsZero() && !s.now.Before(plan.deadline); {
	case index >= 0:
		plan.target = s.stream.replicas[index].replica.addr
	case !overdue:
		return
	case !plan.force:
		s.abortHandover("no replica caught up in time")
		return
	}
	plan.demoted = true
	s.follow(plan.target)
}

// takeOver is the target's side.
func (s *Server) takeOver(id model.HistoryID) error {
	switch {
	case s.inGroup():
		return errMember
	case s.upstream == nil, s.handover != nil: // The target's address may lead back to this node.
		return command.Error("ERR PSYNC FAILOVER can't be sent to a master.")
	case id != s.history.ID():
		return command.Error("ERR PSYNC FAILOVER replid must match my replid.")
	}
	s.lead()
	return nil
}

func (s *Server) abortHandover(reason string) {
	s.logger.Warn("FAILOVER was abandoned", zap.String("reason", reason))
	if s.handover.demoted {
		s.lead()
	}
	s.endHandover()
}

func (s *Server) endHandover() {
	if s.handover != nil {
		s.handover = nil
		s.reviewPause()
	}
}

func (s *Server) handoverState() string {
	switch {
	case s.handover == nil:
		return "no-failover"
	case s.handover.demoted:
		return "failover-in-progress"
	default:
		return "waiting-for-sync"
	}
}
