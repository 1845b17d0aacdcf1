package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/member"
)

// noJoin is the code with which a node that has a group refuses a greeting.
const noJoin = "NOJOIN "

// admission ties a replica's acknowledgements to a node and an epoch. It is zero for a plain replica.
type admission struct {
	node  model.NodeID
	epoch model.Epoch
}

// greet is the primary's side of the step that precedes a member's PSYNC.
func (s *Server) greet(c *client, call *command.Call) error {
	d := s.durable
	caller, err := model.ParseMembership(namedArgs(call))
	if err != nil {
		return err
	}
	addr := c.replicaAddr()
	if caller.Node == "" || addr.Port == 0 || c.replica.admitted != (admission{}) {
		return errors.New("a greeting comes once, after REPLCONF listening-port, and names a node")
	}
	if caller.Group != "" && d.Group() == "" {
		d.claimedAt = s.now
	}
	rolledBack, err := d.Admit(caller, addr)
	switch u := s.upstream; {
	case err == nil:
	case !s.inGroup():
		return err
	case u != nil && u.joined:
		return command.Error(noJoin + "this node is a replica, and members follow their primary directly: use replicaof " + u.addr.Words())
	default:
		return command.Error(noJoin + err.Error())
	}
	for _, earlier := range slices.Backward(s.stream.replicas) {
		if earlier.replica.admitted.node == caller.Node {
			s.kill(earlier)
		}
	}
	s.appendDue()
	welcome := d.Welcome(rolledBack)
	c.replica.admitted = admission{caller.Node, welcome.Position.Epoch}
	if rolledBack {
		s.logger.Warn("a member holds less than it has acknowledged, as if restored from a backup", zap.Stringer("member", addr))
	}
	call.Reply.Simple(fmt.Sprintf("WELCOME %s %v %t", welcome.Group, welcome.Position, welcome.RolledBack))
	return nil
}

// join is the replica's side. A node with no group yet may follow any server that has none. It runs without the lock.
func (l *link) join(ctx context.Context) error {
	s := l.server
	var greeting []string
	var inGroup bool
	err := l.locked(ctx, func() error {
		if d := s.durable; d != nil {
			greeting, inGroup = []string{"PICKET", "GREET"}, s.inGroup()
			for _, field := range d.Status(d.now).Fields() {
				greeting = append(greeting, field[0], field[1])
			}
		}
		return nil
	})
	if err != nil || greeting == nil {
		return err
	}
	reply, err := l.exchange(greeting)
	if err != nil && !inGroup && l.broken == nil && !strings.Contains(err.Error(), noJoin) {
		return nil
	}
	if err != nil {
		return err
	}
	welcome, err := parseWelcome(reply)
	if err != nil {
		return err
	}
	return l.locked(ctx, func() error {
		if err := s.durable.Join(welcome); err != nil {
			return err
		}
		if l.upstream.joined = true; welcome.RolledBack {
			s.logger.Warn("this node holds less than it has acknowledged, as if restored from a backup; it is catching up")
		}
		return s.saveRecord()
	})
}

func parseWelcome(reply string) (welcome member.Welcome, err error) {
	words := strings.Fields(reply)
	if len(words) < 4 || words[0] != "+WELCOME" {
		return welcome, fmt.Errorf("the primary answered the greeting with %.200q", reply)
	}
	var errs [3]error
	welcome.Group, errs[0] = model.ParseToken[model.GroupID](words[1])
	welcome.Position, errs[1] = model.ParsePosition(words[2])
	welcome.RolledBack, errs[2] = strconv.ParseBool(words[3])
	return welcome, errors.Join(errs[:]...)
}

// mayTake returns why the link may bring no more data.
func (s *Server) mayTake(u *upstream) error {
	if s.inGroup() && (!u.joined || !s.durable.Accepts()) {
		return errors.New("this node has stopped following")
	}
	return nil
}

var errRejoin = errors.New("the primary leads a group, which this node will ask to join")

// readEntry returns the ledger in a PING of the stream, or nil if it is a plain one.
func readEntry(u *upstream, args [][]byte) (entry *model.Ledger, err error) {
	if len(args) != 2 || !strings.HasPrefix(string(args[1]), auxLedger) {
		return entry, nil
	}
	if !u.joined {
		return nil, errRejoin
	}
	ledger, err := model.ParseLedger(string(args[1]))
	if err != nil {
		return nil, err
	}
	return &ledger, nil
}
