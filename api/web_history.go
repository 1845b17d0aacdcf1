package api

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/journal"
)

type failoverList struct {
	Failovers []journal.Failover `json:"failovers"`
}

// historyCache keeps many readers from putting load on the peers.
type historyCache struct {
	mu       sync.Mutex
	readAt   time.Time
	accounts [][]journal.Failover
}

// history asks the peers too on request, since only a failover's leader knows why it chose as it did.
func (w *web) history(r *http.Request) (failoverList, error) {
	filter, err := filterOf(r)
	with := r.URL.Query().Get("with")
	switch {
	case err != nil:
		return failoverList{}, err
	case with == "":
		return failoverList{w.options.Journal.Failovers(filter)}, nil
	case with != "peers":
		return failoverList{}, badRequest("with takes only peers, not %.64q", with)
	}
	theirs := w.peerHistories(r.Context())
	all := journal.Merge(append([][]journal.Failover{w.options.Journal.Failovers(filter)}, theirs...))
	slices.Reverse(all)
	return failoverList{slices.DeleteFunc(all, func(f journal.Failover) bool { return !filter.TakesGroup(f.Group) })}, nil
}

func (w *web) peerHistories(ctx context.Context) [][]journal.Failover {
	w.histories.mu.Lock()
	defer w.histories.mu.Unlock()
	if time.Since(w.histories.readAt) < peerViewLife {
		return w.histories.accounts
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxPeerViewWait)
	defer cancel()
	peers := w.distinctPeers()
	accounts := make([][]journal.Failover, len(peers))
	var asking errgroup.Group
	asking.SetLimit(maxPeerViewsAtOnce)
	for i, peer := range peers {
		if peer.Link.DownSince == 0 {
			asking.Go(func() (err error) {
				accounts[i], err = w.AskHistory(ctx, peer.Addr)
				for j := range accounts[i] {
					accounts[i][j].Witness = peer.Addr.String()
				}
				return err
			})
		}
	}
	_ = asking.Wait() // A peer that does not answer is left out. /v1/supervisors says why.
	w.histories.accounts, w.histories.readAt = accounts, time.Now()
	return accounts
}
