package probe

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
)

// commandIdleTime is how long an unused command connection stays open.
const commandIdleTime = 5 * time.Second

var errNeverSent = errors.New("timed out behind an earlier request, and was not sent")

// node holds the connections to one data node. While idle, its only goroutine is the subscriber.
type node struct {
	links    *Links
	key      model.NodeKey
	endpoint endpoint
	life     context.Context
	stop     context.CancelFunc
	watched  bool

	probe, announce, command lane
	rewriteOwed              atomic.Bool
	// ponged gets a token when the node replies to a PING, even with an error.
	ponged chan struct{}
}

// lane gives requests their turns on a line, in order. Each request has a
// goroutine of its own, so one that is stuck cannot make another miss its timeout.
type lane struct {
	// last is closed when the latest request has left the line. Only the caller of Links touches it.
	last chan struct{}
	// mutex keeps the idle timer off a line that is in use.
	mutex     sync.Mutex
	line      line
	idle      *time.Timer
	singleUse bool
}

func newNode(links *Links, key model.NodeKey) *node {
	n := &node{links: links, key: key, ponged: make(chan struct{}, 1), endpoint: endpoint{
		addr: key.Addr, named: key.Addr.IsName(), group: key.Group, options: &links.options, bufferBytes: nodeBufferBytes,
		access: func() *access { return links.accessTo(key.Group) },
	}}
	n.life, n.stop = context.WithCancel(links.open)
	for _, lane := range n.lanes() {
		lane.line = line{endpoint: &n.endpoint, life: n.life}
	}
	return n
}

func (n *node) lanes() []*lane { return []*lane{&n.probe, &n.announce, &n.command} }

func (n *node) close() {
	n.stop()
	for _, lane := range n.lanes() {
		if last := lane.last; last != nil {
			n.links.running.Go(func() {
				<-last
				lane.mutex.Lock()
				defer lane.mutex.Unlock()
				if lane.idle != nil {
					lane.idle.Stop()
				}
				lane.line.hangUp()
			})
		}
	}
}

func (n *node) laneFor(op model.NodeOp) *lane {
	switch op {
	case model.Ping, model.Inspect:
		return &n.probe
	case model.Announce:
		return &n.announce
	case model.Redial, model.Vet, model.KillScript:
		return &lane{line: line{endpoint: &n.endpoint, life: n.life}, singleUse: true}
	default:
		return &n.command
	}
}

func (n *node) send(request model.NodeRequest) {
	deadline := time.Now().Add(request.Timeout)
	lane := n.laneFor(request.Op)
	previous, done := lane.last, make(chan struct{})
	lane.last = done
	n.links.crew.start(func() {
		ctx := &lazyDeadline{Context: n.life, at: deadline}
		defer ctx.release()
		reply := model.NodeReply{Request: request}
		if !awaitTurn(ctx, previous) {
			reply.Outcome, reply.Detail = classify(errNeverSent)
			n.deliver(&reply)
			<-previous
			close(done)
			return
		}
		n.takeTurn(ctx, lane, &reply)
		// Delivering first keeps the replies in order: an older INFO never overtakes a newer one.
		n.deliver(&reply)
		close(done)
	})
}

func awaitTurn(ctx context.Context, previous <-chan struct{}) bool {
	if previous == nil {
		return true
	}
	select {
	case <-previous:
		return true
	default:
	}
	select {
	case <-previous:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func (n *node) deliver(reply *model.NodeReply) {
	if n.life.Err() == nil {
		n.links.sink.NodeReplied(*reply)
	}
}

func (n *node) takeTurn(ctx context.Context, lane *lane, reply *model.NodeReply) {
	lane.mutex.Lock()
	defer lane.mutex.Unlock()
	if err := n.perform(ctx, &lane.line, reply); err != nil {
		reply.Outcome, reply.Detail = classify(err)
		if serverSaid(err, "NOAUTH", "WRONGPASS", "NOPERM") {
			reply.Outcome = model.Denied
			if s := lane.line.session; s != nil && s.loginRefusal != "" {
				reply.Detail = "the login is refused (" + s.loginRefusal + "): " + reply.Detail
			}
		}
	}
	switch {
	case lane.singleUse:
		lane.line.hangUp()
	case lane != &n.command:
	case lane.idle == nil:
		lane.idle = time.AfterFunc(commandIdleTime, lane.closeIfIdle)
	default:
		lane.idle.Reset(commandIdleTime)
	}
}

// closeIfIdle leaves a busy lane alone: its request sets the timer again.
func (l *lane) closeIfIdle() {
	if l.mutex.TryLock() {
		defer l.mutex.Unlock()
		l.line.hangUp()
	}
}

func (n *node) perform(ctx context.Context, line *line, reply *model.NodeReply) error {
	if reply.Request.Order != nil {
		return n.giveOrder(ctx, line, reply)
	}
	switch request := &reply.Request; request.Op {
	case model.Ping, model.Redial:
		before := line.session
		return line.ask(ctx, func(cmd *redis.Cmd) error {
			reply.Reconnected = request.Op == model.Ping && line.session != before
			reply.Info.Loading, reply.Busy = serverSaid(cmd.Err(), "LOADING"), serverSaid(cmd.Err(), "BUSY")
			select {
			case n.ponged <- struct{}{}:
			default:
			}
			return checkPong(cmd)
		}, "PING")
	case model.Vet:
		return line.repeatable(ctx, func(s *session) error {
			refusals, err := vet(ctx, s, request.InCluster)
			reply.Detail, reply.Barred = describeRefusals(refusals)
			return err
		})
	case model.KillScript:
		return line.ask(ctx, checkOK, "SCRIPT", "KILL")
	case model.Inspect:
		return line.repeatable(ctx, func(s *session) error { return inspect(ctx, s, reply) })
	case model.Survey:
		return line.ask(ctx, func(cmd *redis.Cmd) (err error) {
			reply.Info, err = readInfo(cmd)
			return err
		}, "INFO")
	case model.Announce:
		return line.repeatable(ctx, func(s *session) error {
			publish := s.publishCommand(ctx, request.Hello)
			if err := s.run(ctx, publish); err != nil {
				return err
			}
			_, err := replyAs[int64](publish)
			return err
		})
	case model.Promote:
		return n.changeRole(ctx, line, reply, "NO", "ONE")
	case model.Follow:
		return n.changeRole(ctx, line, reply, request.Primary.Host, request.Primary.PortText())
	case model.Pause:
		return n.commandThenInfo(ctx, line, reply, "CLIENT", "PAUSE", request.PauseFor.Milliseconds(), "WRITE")
	case model.Unpause:
		return n.commandThenInfo(ctx, line, reply, "CLIENT", "UNPAUSE")
	case model.Consult:
		return line.repeatable(ctx, func(s *session) error { return consult(ctx, s, reply) })
	case model.Stand:
		return n.stand(ctx, line, reply)
	case model.Park:
		return n.park(ctx, line, reply)
	default:
		return nonsense(fmt.Sprintf("unknown operation %d", request.Op))
	}
}

// inspect also tries a refused login again, and reports it, on a node that serves us without one.
func inspect(ctx context.Context, s *session, reply *model.NodeReply) (err error) {
	if s.loginRefusal != "" {
		s.introduced = false
	}
	info := redis.NewCmd(ctx, "INFO")
	if err := s.run(ctx, info); err != nil {
		return err
	}
	if s.loginRefusal != "" {
		reply.Detail = "the login is refused (" + s.loginRefusal + "), so commands are sent without it"
	}
	reply.Info, err = readInfo(info)
	return err
}

func readInfo(cmd *redis.Cmd) (model.NodeInfo, error) {
	text, err := replyAs[string](cmd)
	if err != nil {
		return model.NodeInfo{}, err
	}
	info, err := ParseInfo(text)
	if err == nil {
		info.Text = text
	}
	return info, err
}
