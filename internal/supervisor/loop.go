package supervisor

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/decide"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/probe"
)

const (
	inboxSize = 4096
	// maxBatch bounds the inputs taken before their effects are performed.
	maxBatch = 256
)

// input is something that has happened, waiting to be told to the decision code.
type input func(now model.Time)

// loop runs the decision code and performs its effects.
type loop struct {
	*board
	core    *decide.Supervisor
	inbox   chan input
	stopped <-chan struct{}
	// saves has room for the one save that the decision code allows at a time.
	saves chan model.State

	links   *probe.Links
	publish func(channel, payload string)
	spread  func(model.Hello)
	logger  *zap.Logger

	lastTicket model.Ticket
	askers     map[model.Ticket]chan<- model.Answer
	// afterPost runs once the snapshots show the inputs so far.
	afterPost []func()
}

// run returns when the supervisor stops.
func (l *loop) run(deadline model.Time) {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for {
		timer.Reset(deadline.Sub(l.Now()))
		select {
		case <-l.stopped:
			return
		case <-timer.C:
		case first := <-l.inbox:
			first(l.Now())
		}
		// Replies that have already arrived go first, or a deadline could find a node silent that is not.
		for range min(len(l.inbox), maxBatch) {
			(<-l.inbox)(l.Now())
		}
		deadline = l.flush()
	}
}

func (l *loop) flush() (deadline model.Time) {
	out := l.core.Flush(l.Now())
	if out.Save != nil {
		l.saves <- *out.Save
	}
	l.post(out.Statuses)
	for _, reply := range l.afterPost {
		reply()
	}
	l.afterPost = nil
	for _, key := range out.UnwatchNodes {
		l.links.UnwatchNode(key)
	}
	for _, addr := range out.UnwatchPeers {
		l.links.UnwatchPeer(addr)
	}
	for _, key := range out.WatchNodes {
		l.links.WatchNode(key)
	}
	for _, answer := range out.Answers {
		l.askers[answer.Ticket] <- answer.Answer
		delete(l.askers, answer.Ticket)
	}
	l.links.SendToPeers(out.ToPeers)
	for _, request := range out.ToNodes {
		l.links.SendToNode(request)
	}
	for _, hello := range out.Gossip {
		l.spread(hello)
	}
	l.report(out.Effects)
	return out.Deadline
}

func (l *loop) report(out *model.Effects) {
	for _, event := range out.Events {
		l.publish(event.Name, event.Payload)
		var fields []zap.Field
		if event.Reason != "" {
			fields = append(fields, zap.String("reason", event.Reason))
		}
		l.logger.Info(event.Name+" "+event.Payload, fields...)
	}
	for _, notice := range out.Notices {
		level, fields := zap.InfoLevel, []zap.Field(nil)
		if notice.Warning {
			level = zap.WarnLevel
		}
		if notice.Group != "" {
			fields = append(fields, zap.String("group", notice.Group))
		}
		l.logger.Log(level, notice.Text, fields...)
	}
}

// runSaves writes each state that the loop hands over, until the supervisor stops.
func (l *loop) runSaves(save func(model.State) error) {
	for {
		select {
		case <-l.stopped:
			return
		case state := <-l.saves:
			err := save(state)
			l.submit(nil, func(now model.Time) { l.core.Saved(now, err) })
		}
	}
}

// submit waits for room in the inbox, unless the supervisor stops or the caller gives up.
func (l *loop) submit(cancelled <-chan struct{}, in input) {
	select {
	case l.inbox <- in:
	case <-cancelled:
	case <-l.stopped:
	}
}

// NodeReplied implements probe.Sink.
func (l *loop) NodeReplied(reply model.NodeReply) {
	l.submit(nil, func(now model.Time) { l.core.NodeReplied(now, reply) })
}

// PeerReplied implements probe.Sink.
func (l *loop) PeerReplied(reply model.PeerReply) {
	l.submit(nil, func(now model.Time) { l.core.PeerReplied(now, reply) })
}

// ChannelChanged implements probe.Sink.
func (l *loop) ChannelChanged(node model.NodeKey, subscribed bool) {
	l.submit(nil, func(now model.Time) { l.core.ChannelChanged(now, node, subscribed) })
}

// Heard implements probe.Sink and gossip.Sink.
func (l *loop) Heard(hello model.Hello) { l.Hear(context.Background(), hello) }

// LivenessChanged implements gossip.Sink.
func (l *loop) LivenessChanged(id model.SupervisorID) {
	l.submit(nil, func(now model.Time) { l.core.LivenessChanged(now, id) })
}

// Hear implements api.Supervisor.
func (l *loop) Hear(ctx context.Context, hello model.Hello) {
	l.submit(ctx.Done(), func(now model.Time) { l.core.Heard(now, hello) })
}

// Ask implements api.Supervisor.
func (l *loop) Ask(ctx context.Context, question model.Question) <-chan model.Answer {
	answer := make(chan model.Answer, 1)
	l.submit(ctx.Done(), func(now model.Time) {
		l.lastTicket++
		l.askers[l.lastTicket] = answer
		l.core.Asked(now, l.lastTicket, question)
	})
	return answer
}

// Switchover implements api.Supervisor.
func (l *loop) Switchover(ctx context.Context, request model.Switchover) error {
	verdict := make(chan error, 1)
	l.submit(ctx.Done(), func(now model.Time) {
		err := l.core.Switchover(now, request)
		l.afterPost = append(l.afterPost, func() { verdict <- err })
	})
	select {
	case err := <-verdict:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
