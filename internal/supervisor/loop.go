package supervisor

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/decide"
	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/metrics"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/probe"
	"github.com/picket-ha/picket/internal/script"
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

	// config is the configuration in force. Only the loop replaces it.
	config      atomic.Pointer[config.Supervisor]
	crashPoints atomic.Uint32

	journal  *journal.Journal
	metrics  *metrics.Supervisor
	links    *probe.Links
	scripts  *script.Runner
	resolver *resolver
	lookups  sync.WaitGroup
	publish  func(channel, payload string)
	spread   func(model.Hello)
	logger   *zap.Logger
	pace     model.Pace
	paced    func(model.Pace)

	// shards gives the cluster of each group that is a shard.
	shards map[string]string

	lastTicket model.Ticket
	askers     map[model.Ticket]chan<- model.Answer
	// afterFlush runs once the snapshots show the inputs so far, and their effects are under way.
	afterFlush []func()
	// recorded is the revision that a run-time change is waiting for, and afterRecord its next step, or nil.
	recorded    model.Revision
	afterRecord func(now model.Time, saved bool)
}

// run returns when the supervisor stops.
func (l *loop) run(ctx context.Context, deadline model.Time) (err error) {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for err == nil {
		timer.Reset(deadline.Sub(l.Now()))
		select {
		case <-l.stopped:
			return nil
		case <-timer.C:
		case first := <-l.inbox:
			first(l.Now())
		}
		// Replies that have already arrived go first, or a deadline could find a node silent that is not.
		for range min(len(l.inbox), maxBatch) {
			(<-l.inbox)(l.Now())
		}
		deadline, err = l.flush(ctx)
	}
	return err
}

func (l *loop) flush(ctx context.Context) (deadline model.Time, err error) {
	out := l.core.Flush(l.Now())
	if last := slices.IndexFunc(out.Events, l.crashesAt); last >= 0 {
		for _, event := range out.Events[:last+1] {
			l.emit(event)
		}
		return 0, ErrSimulatedFailure
	}
	if out.Save != nil {
		l.saves <- *out.Save
	}
	l.setPace(out.Pace)
	l.changeShards(out.Shards)
	l.post(out.Statuses)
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
	for _, name := range out.Resolve {
		l.lookups.Go(func() { l.lookUp(ctx, name) })
	}
	l.report(out.Effects)
	for _, next := range l.afterFlush {
		next()
	}
	l.afterFlush = nil
	return out.Deadline, nil
}

func (l *loop) setPace(pace model.Pace) {
	if pace != l.pace && l.paced != nil {
		l.paced(pace)
	}
	l.pace = pace
	l.links.SetPace(pace)
}

func (l *loop) changeShards(changes []model.ShardChange) {
	for _, change := range changes {
		name := change.Group
		if change.Gone {
			delete(l.shards, name)
			// The board names the script that is to hear of -monitor. It goes before any reply.
			l.afterFlush = slices.Insert(l.afterFlush, 0, func() {
				if l.shards[name] == "" {
					l.forget(name)
				}
			})
			continue
		}
		l.shards[name] = change.Cluster
		l.add(name)
		cfg := l.config.Load()
		if index := slices.IndexFunc(cfg.Groups, func(group config.Group) bool { return group.Name == change.Cluster }); index >= 0 {
			l.links.SetNodeAccess(name, cfg.Groups[index].Login, cfg.Groups[index].Renames)
		}
	}
}

func (l *loop) forget(group string) {
	l.remove(group)
	l.links.SetNodeAccess(group, model.Credentials{}, nil)
}

func (l *loop) lookUp(ctx context.Context, name string) {
	host := l.resolver.resolve(ctx, name)
	l.submit(nil, func(now model.Time) { l.core.Resolved(now, host) })
}

// emit publishes and logs an event. Any goroutine may call it.
func (l *loop) emit(event model.Event) {
	l.publish(event.Name, event.Payload)
	var epoch model.Epoch
	if status, _ := l.Group(event.Group); status != nil {
		epoch = status.ConfigEpoch
	}
	l.metrics.Note(event, l.journal.Append(event, epoch))
	level, fields := zap.InfoLevel, []zap.Field(nil)
	if script.Notable(event.Name) || strings.HasPrefix(event.Name, "-script-") {
		level = zap.WarnLevel // As in Sentinel, "loglevel warning" still shows a failover.
	}
	if event.Reason != "" {
		fields = append(fields, zap.String("reason", event.Reason))
	}
	l.logger.Log(level, event.Name+" "+event.Payload, fields...)
}

func (l *loop) report(out *model.Effects) {
	for _, event := range out.Events {
		l.emit(event)
		l.scripts.Notify(l.settings(event.Group).NotificationScript, event)
	}
	for _, change := range out.Switches {
		l.scripts.Reconfigure(l.settings(change.Group).ReconfigScript, change)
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
			l.submit(nil, func(now model.Time) { l.saved(now, err) })
		}
	}
}

// record has the amendments saved, with the rest of the state, and then says how that went.
func (l *loop) record(now model.Time, amendments []model.Amendment, then func(now model.Time, saved bool)) {
	l.recorded, l.afterRecord = l.core.Record(now, amendments), then
}

func (l *loop) saved(now model.Time, err error) {
	l.core.Saved(now, err)
	if then, fate := l.afterRecord, l.core.Fate(l.recorded); then != nil && fate != model.Saving {
		if l.afterRecord = nil; err != nil {
			l.logger.Warn("cannot save a run-time change", zap.Error(err))
		}
		then(now, fate == model.Saved)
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

// Heard implements probe.Sink.
func (l *loop) Heard(hello model.Hello) { l.Hear(context.Background(), hello) }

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
	return l.call(ctx, func(now model.Time) error { return l.core.Switchover(now, request) })
}

// call runs a request on the loop, and returns once the snapshots show it.
func (l *loop) call(ctx context.Context, request func(now model.Time) error) error {
	verdict := make(chan error, 1)
	l.submit(ctx.Done(), func(now model.Time) {
		err := request(now)
		l.afterFlush = append(l.afterFlush, func() { verdict <- err })
	})
	return await(ctx, verdict)
}

// turns waits until the loop has been round once more.
func (l *loop) turns(ctx context.Context) bool {
	return l.call(ctx, func(model.Time) error { return nil }) == nil
}

func await(ctx context.Context, verdict <-chan error) error {
	select {
	case err := <-verdict:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
