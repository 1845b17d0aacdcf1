package api

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/model"
)

// peerCache holds the peers' answers to one question, so that many readers put no load on them.
type peerCache[Answer any] struct {
	mu      sync.Mutex
	readAt  time.Time
	answers []Answer
}

// ask returns an answer for each peer, and asks them again once the last ones are stale. Callers must not change the result.
func (c *peerCache[Answer]) ask(ctx context.Context, supervisor Supervisor, askOne func(context.Context, model.PeerStatus) Answer) []Answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) < peerViewLife {
		return c.answers
	}
	// Other readers will get the result, so it must not end with this one's request.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxPeerViewWait)
	defer cancel()
	peers := distinctPeers(supervisor)
	answers := make([]Answer, len(peers))
	var asking errgroup.Group
	asking.SetLimit(maxPeerViewsAtOnce)
	for i, peer := range peers {
		asking.Go(func() error {
			answers[i] = askOne(ctx, peer)
			return nil
		})
	}
	_ = asking.Wait() // A failure is part of its answer.
	c.answers, c.readAt = answers, time.Now()
	return answers
}

func distinctPeers(supervisor Supervisor) (peers []model.PeerStatus) {
	seen := map[model.SupervisorID]bool{}
	for _, group := range supervisor.Groups() {
		for _, peer := range group.Peers {
			if !seen[peer.ID] {
				seen[peer.ID], peers = true, append(peers, peer)
			}
		}
	}
	return peers
}
