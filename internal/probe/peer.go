package probe

import (
	"context"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// A batch with a vote waits for the peer's disk, so short ones would slow a mass failover. The peer's port reads this far ahead.
	maxBatchRequests = 1024
	// longBatch is as much as should take one timeout, and as much as a real Sentinel is sent.
	longBatch = 256
	// maxSentinelVotes bounds a batch for a real Sentinel, where each vote costs an fsync.
	maxSentinelVotes = 8
	// rushedPatience multiplies the timeout of a long batch in a rush. If it failed, all would be asked again.
	rushedPatience = 4
)

// peer is the one connection to another supervisor, shared by all groups.
type peer struct {
	links   *Links
	life    context.Context
	stop    context.CancelFunc
	pending chan struct{}

	mutex sync.Mutex
	queue []model.PeerRequest

	// The rest belongs to run. identity describes the process behind identified, and no other.
	line       line
	identified *session
	identity   model.Identity
}

func newPeer(links *Links, addr model.Addr) *peer {
	p := &peer{links: links, pending: make(chan struct{}, 1)}
	p.life, p.stop = context.WithCancel(links.open)
	p.line = line{life: p.life, endpoint: &endpoint{
		addr: addr, named: addr.IsName(), options: &links.options, access: links.peerAccess.Load, bufferBytes: peerBufferBytes,
	}}
	return p
}

func (p *peer) enqueue(request *model.PeerRequest) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.queue = append(p.queue, *request)
}

func (p *peer) wake() {
	select {
	case p.pending <- struct{}{}:
	default:
	}
}

func (p *peer) takeQueue() []model.PeerRequest {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	taken := p.queue
	p.queue = nil
	return taken
}

func (p *peer) run() {
	defer p.line.hangUp()
	for {
		select {
		case <-p.life.Done():
			return
		case <-p.pending:
			p.drain(p.takeQueue())
		}
	}
}

func (p *peer) drain(requests []model.PeerRequest) {
	for len(requests) > 0 && p.life.Err() == nil {
		replies, err := p.sendBatch(requests)
		if err != nil {
			// What waits behind a failure fails with it, or it would be sent long after it was meant.
			outcome, detail := classify(err)
			for _, request := range append(requests, p.takeQueue()...) {
				p.deliver(&model.PeerReply{Request: request, Outcome: outcome, Detail: detail})
			}
			return
		}
		for i := range replies {
			p.deliver(&replies[i])
		}
		requests = requests[len(replies):]
	}
}

func (p *peer) deliver(reply *model.PeerReply) {
	if p.life.Err() == nil {
		p.links.sink.PeerReplied(*reply)
	}
}

// sendBatch sends as many of the requests as fit one pipeline. All are safe to
// repeat: a vote that is asked for twice is the same vote.
func (p *peer) sendBatch(requests []model.PeerRequest) (replies []model.PeerReply, err error) {
	timeout := model.PeerTimeout
	if p.links.reaches(model.RushedPace) && len(requests) >= longBatch {
		timeout *= rushedPatience
	} else {
		requests = requests[:min(len(requests), longBatch)]
	}
	ctx, cancel := context.WithTimeout(p.life, timeout)
	defer cancel()
	err = p.line.repeatable(ctx, func(s *session) (err error) {
		if p.identified != s {
			if p.identity, err = identify(ctx, s); err != nil {
				s.spoiled = true
				return err
			}
			p.identified = s
		}
		replies, err = exchange(ctx, s, p.identity, requests[:batchLength(requests, p.identity.Kind)])
		return err
	})
	return replies, err
}

func batchLength(requests []model.PeerRequest, kind model.Kind) int {
	if kind != model.KindSentinel {
		return min(len(requests), maxBatchRequests)
	}
	length, votes := min(len(requests), longBatch), 0
	for i := range length {
		if requests[i].Op == model.Ask && requests[i].Question.Candidate != "" {
			if votes++; votes > maxSentinelVotes {
				return i
			}
		}
	}
	return length
}

func exchange(ctx context.Context, s *session, who model.Identity, batch []model.PeerRequest) ([]model.PeerReply, error) {
	cmds := make([]*redis.Cmd, 0, len(batch))
	starts := make([]int, len(batch))
	for i := range batch {
		starts[i] = len(cmds)
		cmds = appendPeerCommands(ctx, cmds, s, who.Kind, &batch[i])
	}
	if err := s.run(ctx, cmds...); err != nil {
		return nil, err
	}
	replies := make([]model.PeerReply, len(batch))
	for i := range batch {
		replies[i] = model.PeerReply{Request: batch[i], Identity: who}
		if err := readPeerReply(&replies[i], cmds[starts[i]:]); err != nil {
			replies[i] = model.PeerReply{Request: batch[i], Outcome: model.Rejected, Detail: describe(err)}
		}
	}
	return replies, nil
}
