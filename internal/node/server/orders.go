package server

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/member"
)

const (
	drainLimit = time.Second
	// handoverGrace is how long a silent client keeps its connection after a planned handover.
	handoverGrace = time.Second
	// claimMemory is how long a node with no group remembers that it was asked for one's stream.
	claimMemory = 5 * time.Second

	errMember command.Error = "ERR this node is a member of a group with majority durability, where only an election moves the primary; " +
		"use picket switchover, or SENTINEL FAILOVER on a Picket supervisor"
)

var errHandedOver = errors.New("this node has handed over to another primary")

// parked is the address that a member follows while it follows nobody.
var parked = model.Addr{Host: "0.0.0.0"}

// drain is a primary that has been told of a planned fence, and first finishes what it has started.
type drain struct {
	order    model.Order
	client   *client
	wait     *wait
	deadline time.Time
}

func (s *Server) groupCommands() []command.Command {
	const group, flags = "server", command.Admin | command.NoScript | command.NoMulti | command.Stale | command.Dataless
	entry := func(name string, arity int, summary string, run clientHandler) command.Command {
		return s.entries(group)("picket|"+name, arity, flags, summary, func(s *Server, c *client, call *command.Call) error {
			if s.durable == nil {
				return command.Error("ERR this node has durability async, and the caller expects majority")
			}
			err := run(s, c, call)
			if _, coded := errors.AsType[command.Error](err); err == nil || coded {
				return err
			}
			return command.Error("ERR " + err.Error())
		})
	}
	order := func(name, summary string, obey func(*Server, *client, model.Order) error) command.Command {
		return entry(name, -4, summary, func(s *Server, c *client, call *command.Call) error {
			order, err := model.ParseOrder(namedArgs(call))
			if err == nil {
				err = obey(s, c, order)
			}
			if err == nil && c.waiting == nil {
				call.Reply.Simple("OK")
			}
			return err
		})
	}
	return []command.Command{withHelp(command.Command{
		Name: "picket", Arity: -2, Group: group, Summary: "The protocol of majority durability.",
		Subcommands: []command.Command{
			order("found", "For supervisors: start a group.", (*Server).found),
			order("fence", "For supervisors: promise an epoch, and stop leading or following.", (*Server).fence),
			order("promote", "For supervisors: lead the epoch that was promised.", (*Server).promote),
			order("follow", "For supervisors: follow a primary.", (*Server).redirect),
			entry("greet", -4, "For members: ask a primary for its stream.", (*Server).greet),
			s.entries(group)("picket|import", -importKeysAt, command.Write|command.Admin|command.NoScript|command.NoMulti,
				"For another shard's leader: take a batch of a migrating slot's keys, once.", (*Server).importBatch),
			entry("remove", 3, "Remove a member that has been stopped, by its ID.", func(s *Server, _ *client, call *command.Call) error {
				if err := s.durable.Dismiss(model.NodeID(printable(call.Args[2], maxEcho))); err != nil {
					return err
				}
				return replyOK(call)
			}),
		},
	})}
}

// namedArgs reads a subcommand's names and values. A later release may add names.
func namedArgs(call *command.Call) map[string]string {
	const maxNames = 64
	field := map[string]string{}
	for args := call.Args[2:]; len(args) >= 2 && len(field) < maxNames; args = args[2:] {
		field[string(args[0])] = string(args[1])
	}
	return field
}

func (s *Server) found(_ *client, order model.Order) error {
	d := s.durable
	switch {
	case s.upstream != nil && !s.inGroup():
		return errors.New("a replica cannot found a group")
	case s.handover != nil:
		return errors.New("a FAILOVER is under way")
	case s.now.Sub(d.claimedAt) < claimMemory:
		return errors.New("members of an existing group still take this node for their primary; it may have lost its disk")
	}
	if err := d.Found(d.now, order, randomToken[model.GroupID]()); err != nil {
		return err
	}
	s.branch()
	s.logger.Info("founded a group", zap.String("group", string(d.Group())), zap.Stringer("epoch", order.Promise.Epoch))
	return s.beginTerm()
}

func (s *Server) promote(c *client, order model.Order) error {
	if err := s.durable.Promote(s.durable.now, order); err != nil {
		return err
	}
	if s.upstream != nil {
		s.lead()
		s.dismissOthers(c)
		s.logger.Info("leading the group", zap.Stringer("epoch", order.Promise.Epoch), zap.Bool("data-loss-accepted", len(order.Survivors) > 0))
	}
	return s.beginTerm()
}

func (s *Server) beginTerm() error {
	s.output.safe.offset = s.durable.Committed()
	err := s.saveRecord()
	if s.appendDue(); s.cluster != nil {
		s.reviewTerm()
	}
	return err
}

func (s *Server) fence(c *client, order model.Order) error {
	d := s.durable
	if err := d.CanFence(order); err != nil {
		return err
	}
	s.endDrain()
	w := &wait{}
	s.startWait(c, w, 0)
	if order.Node == "" || !s.leading() {
		s.raiseFence(c, w, order)
		return nil
	}
	d.drain = &drain{order: order, client: c, wait: w, deadline: s.now.Add(drainLimit)}
	d.Quiesce(true)
	s.reviewPause()
	return nil
}

func (s *Server) advanceDrain() {
	d := s.durable
	switch plan := d.drain; {
	case plan.client.waiting == plan.wait && d.Drained(plan.order.Node) && len(s.output.holders) == 0:
		d.drain, d.graceUntil = nil, s.now.Add(handoverGrace)
		s.raiseFence(plan.client, plan.wait, plan.order)
		s.reviewPause()
	case plan.client.waiting != plan.wait || !s.now.Before(plan.deadline):
		s.endDrain()
	}
}

// endDrain gives a drain up, and the primary carries on.
func (s *Server) endDrain() {
	if plan := s.durable.drain; plan != nil {
		s.durable.drain = nil
		s.durable.Quiesce(false)
		s.reviewPause()
		s.answer(plan.client, plan.wait, errors.New("the successor did not catch up in time"))
	}
}

func (s *Server) raiseFence(c *client, w *wait, order model.Order) {
	d := s.durable
	var answerAt model.Time
	err := s.standDown(c, parked, func() (err error) {
		answerAt, err = d.Fence(order)
		return err
	})
	if err != nil {
		s.answer(c, w, err)
		return
	}
	s.logger.Info("fenced", zap.Stringer("epoch", order.Promise.Epoch), zap.Stringer("position", d.Position()))
	_ = s.saveRecord() // Fenced reports a failure.
	// Go's timers stop during a suspension, which only makes the wait longer.
	w.timer = s.after(answerAt.Sub(bootClock()), func() { s.answer(c, w, d.Fenced(order)) })
}

func (s *Server) answer(c *client, w *wait, err error) {
	if c.waiting != w {
		return
	}
	if err != nil {
		c.reply.Error("ERR " + err.Error())
	} else {
		c.reply.Simple("OK")
	}
	s.resume(c)
}

func (s *Server) redirect(c *client, order model.Order) error {
	d := s.durable
	if order.Addr == (model.Addr{}) {
		return errors.New("the order names no primary")
	}
	if s.upstream != nil && s.upstream.addr == order.Addr && d.State() != member.Idle && d.Group() == order.Group {
		return nil
	}
	if err := s.standDown(c, order.Addr, func() error { return d.Redirect(order) }); err != nil {
		return err
	}
	s.endDrain()
	s.dismissOthers(c)
	return nil
}

// standDown makes the node follow addr, if the rules accept the change.
func (s *Server) standDown(caller *client, addr model.Addr, change func() error) error {
	wasLeading := s.leading()
	if wasLeading {
		// Replies that are not yet held would otherwise leave as a replica's do, without waiting.
		s.send(caller)
		for _, c := range s.output.pending {
			s.send(c)
		}
		s.release()
	}
	if err := change(); err != nil {
		return err
	}
	if wasLeading {
		s.abandonHeld("this node no longer leads its group")
	}
	s.follow(addr)
	if wasLeading {
		s.dropReplicas()
		s.dismissOthers(caller) // They take this node for the primary.
	}
	return nil
}

// dismissOthers makes clients look for the primary again. Supervisors' subscriptions stay.
//
// Closing a connection leaves a command that is on its way in doubt. So after a
// planned handover a client first gets a refusal, which says that it did not run.
func (s *Server) dismissOthers(caller *client) {
	for _, c := range s.clients {
		_, hearsHellos := c.subscriptions[byChannel][model.HelloChannel]
		switch subscriptions := c.subscriptions.count(); {
		case c == caller, c.kind != normalClient, hearsHellos && subscriptions == 1:
		case subscriptions == 0 && !s.durable.graceUntil.IsZero():
			c.misled = true
		default:
			s.dismiss(c)
		}
	}
}

func (s *Server) endGrace() {
	d := s.durable
	if d.graceUntil.IsZero() || s.now.Before(d.graceUntil) {
		return
	}
	d.graceUntil = time.Time{}
	for _, c := range s.clients {
		if c.misled && c.kind == normalClient {
			s.dismiss(c)
		}
	}
}
