package server

import (
	"fmt"

	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/shardlog"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

func slotArg(arg []byte) (slot.Slot, error) {
	n, err := command.Int(arg)
	if err != nil || n < 0 || n >= slot.Count {
		return 0, command.Error("ERR Invalid or out of range slot")
	}
	return slot.Slot(n), nil
}

// headless returns an error on a group's member that the table calls the primary, and that does not lead. It may lack the latest.
func (s *Server) headless() error {
	if s.inGroup() && !s.leading() && s.cluster.Myself().Is(nodetable.Primary) {
		return errShardHeadless
	}
	return nil
}

// changeSlots runs a change, and puts it in the shard's stream before the reply.
func (s *Server) changeSlots(call *command.Call, change func(*cluster.Machine) error) error {
	err := s.headless()
	if err == nil && s.awaitsElection() {
		err = errShardHeadless
	}
	if err == nil {
		err = change(s.machine())
	}
	if err == nil {
		s.logHoldings()
	}
	return s.changeRole(call, err)
}

// slotList is one of the four commands that add or delete slots.
type slotList struct{ ranges, deletes bool }

func (l slotList) change(s *Server, _ *client, call *command.Call) error {
	ranges, err := l.parse(call)
	if err != nil {
		return err
	}
	return s.changeSlots(call, func(m *cluster.Machine) error {
		check, apply := m.CanAdd, m.AddSlots
		if l.deletes {
			check, apply = m.CanDelete, m.DeleteSlots
		}
		var slots slot.Set
		for _, r := range ranges {
			for each := r.First; each <= r.Last; each++ {
				if err := check(each); err != nil {
					return err
				}
				if slots.Has(each) {
					return command.Error(fmt.Sprintf("ERR Slot %d specified multiple times", each))
				}
				slots.Add(each)
			}
		}
		apply(&slots)
		return nil
	})
}

func (l slotList) parse(call *command.Call) (ranges []slot.Range, err error) {
	args, step := call.Args[2:], 1
	if l.ranges {
		step = 2
	}
	if len(args)%step != 0 && l.deletes {
		return nil, command.ArityError("cluster|delslotsrange")
	} else if len(args)%step != 0 {
		return nil, command.ArityError("cluster|addslotsrange")
	}
	for ; len(args) > 0; args = args[step:] {
		var r slot.Range
		if r.First, err = slotArg(args[0]); err == nil {
			r.Last, err = slotArg(args[step-1])
		}
		if err != nil {
			return nil, err
		}
		if r.First > r.Last {
			return nil, command.Error(fmt.Sprintf("ERR start slot number %d is greater than end slot number %d", r.First, r.Last))
		}
		ranges = append(ranges, r)
	}
	return ranges, nil
}

func (s *Server) flushSlots(_ *client, call *command.Call) error {
	if s.keyCount() > 0 {
		return command.Error("ERR DB must be empty to perform CLUSTER FLUSHSLOTS.")
	}
	return s.changeSlots(call, func(m *cluster.Machine) error {
		m.DeleteSlots(m.Myself().Slots())
		return nil
	})
}

func (s *Server) setSlot(c *client, call *command.Call) error {
	if c.kind != normalClient {
		return nil // Valkey passes it on to its replicas, which learn the same from the bus.
	}
	action, named := call.Args[3], len(call.Args) == 5
	of, err := slotArg(call.Args[2])
	return s.changeSlots(call, func(m *cluster.Machine) error {
		switch {
		case err == nil && named && command.Is(action, "node"):
			return m.Assign(of, nodeArg(call.Args[4]), s.keyspace.DB(0).CountInSlot(of) > 0 || s.cluster.log.Batch.In(of))
		case !m.Myself().Is(nodetable.Primary):
			return cluster.ErrNotPrimary
		case err != nil:
			return err
		case named && (command.Is(action, "migrating") || command.Is(action, "importing")):
			return m.Open(of, command.Is(action, "importing"), nodeArg(call.Args[4]))
		case len(call.Args) == 4 && command.Is(action, "stable"):
			if m.Stabilise(of); s.cluster.log.Batch.In(of) {
				s.logChange(shardlog.Change{Thaw: true}) // The operator overrules a target that may never answer.
			}
			return nil
		default:
			return command.Error("ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP")
		}
	})
}

func (*Server) keySlot(_ *client, call *command.Call) error {
	call.Reply.Int(int64(slot.Of(call.Args[2])))
	return nil
}

// mayListKeys keeps a tool from taking a member's old data for proof that a slot is empty.
// Nor is it empty while a batch is unanswered, whose keys may have expired here and still arrive there.
func (s *Server) mayListKeys(of slot.Slot) error {
	switch {
	case s.inGroup() && !s.leading():
		return errShardHeadless
	case s.cluster.log.Batch.In(of) && s.keyspace.DB(0).CountInSlot(of) == 0:
		return errKeyInDoubt
	}
	return nil
}

func (s *Server) countKeysInSlot(_ *client, call *command.Call) error {
	n, err := command.Int(call.Args[2])
	if err != nil {
		return err
	}
	if n < 0 || n >= slot.Count {
		return command.Error("ERR Invalid slot")
	}
	if err := s.mayListKeys(slot.Slot(n)); err != nil {
		return err
	}
	call.Reply.Int(int64(call.DB.CountInSlot(slot.Slot(n))))
	return nil
}

func (s *Server) getKeysInSlot(_ *client, call *command.Call) error {
	n, err := command.Int(call.Args[2])
	limit, limitErr := command.Int(call.Args[3])
	switch {
	case err != nil || limitErr != nil:
		return command.ErrNotInteger
	case n < 0 || n >= slot.Count || limit < 0:
		return command.Error("ERR Invalid slot or number of keys")
	}
	if err := s.mayListKeys(slot.Slot(n)); err != nil {
		return err
	}
	keys := call.DB.KeysInSlot(slot.Slot(n), int(limit))
	call.Reply.Array(len(keys))
	for _, key := range keys {
		call.Reply.Bulk(key)
	}
	return nil
}
