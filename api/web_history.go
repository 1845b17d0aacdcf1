package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/model"
)

type failoverList struct {
	Failovers []journal.Failover `json:"failovers"`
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
	theirs := w.histories.ask(r.Context(), w.supervisor, w.peerHistory)
	all := journal.Merge(append([][]journal.Failover{w.options.Journal.Failovers(filter)}, theirs...))
	slices.Reverse(all)
	return failoverList{slices.DeleteFunc(all, func(f journal.Failover) bool { return !filter.TakesGroup(f.Group) })}, nil
}

func (w *web) peerHistory(ctx context.Context, peer model.PeerStatus) []journal.Failover {
	if peer.Link.DownSince != 0 {
		return nil
	}
	account, _ := w.AskHistory(ctx, peer.Addr) // A peer that does not answer is left out. /v1/supervisors says why.
	for i := range account {
		account[i].Witness = peer.Addr.String()
	}
	return account
}
