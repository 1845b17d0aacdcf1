package api

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

type supervisorList struct {
	Supervisors []supervisorView `json:"supervisors"`
}

// supervisorView is what one supervisor says that it sees.
type supervisorView struct {
	ID   model.SupervisorID `json:"id"`
	Self bool               `json:"self"`
	Addr string             `json:"addr,omitempty"`
	// Error says why it could not be asked. A Sentinel cannot.
	Error   string      `json:"error,omitempty"`
	Version string      `json:"version,omitempty"`
	Groups  []groupView `json:"groups"`
}

type groupView struct {
	Name    string      `json:"name"`
	Epoch   model.Epoch `json:"epoch"`
	Primary string      `json:"primary"`
	// Down has the addresses of the nodes and supervisors that it finds down.
	Down []string `json:"down"`
}

// peerCache keeps many readers from putting load on the peers.
type peerCache struct {
	mu     sync.Mutex
	readAt time.Time
	views  []supervisorView
}

func (w *web) supervisors(r *http.Request) (supervisorList, error) {
	filter, err := filterOf(r)
	if err != nil {
		return supervisorList{}, err
	}
	own := viewOf(w.describeGroups(w.supervisor.Groups()))
	own.Self = true
	views := append([]supervisorView{own}, w.peerViews(r.Context())...)
	for i := range views {
		views[i].Groups = slices.DeleteFunc(slices.Clone(views[i].Groups), func(g groupView) bool { return !filter.TakesGroup(g.Name) })
	}
	return supervisorList{views}, nil
}

func (w *web) peerViews(ctx context.Context) []supervisorView {
	w.peers.mu.Lock()
	defer w.peers.mu.Unlock()
	if time.Since(w.peers.readAt) < peerViewLife {
		return w.peers.views
	}
	// Other readers will get the result, so it must not end with this one's request.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxPeerViewWait)
	defer cancel()
	peers := w.distinctPeers()
	views := make([]supervisorView, len(peers))
	var asking errgroup.Group
	asking.SetLimit(maxPeerViewsAtOnce)
	for i, peer := range peers {
		asking.Go(func() error {
			views[i] = w.peerView(ctx, peer)
			return nil
		})
	}
	_ = asking.Wait() // Each view holds its own error.
	w.peers.views, w.peers.readAt = views, time.Now()
	return views
}

func (w *web) distinctPeers() (peers []model.PeerStatus) {
	seen := map[model.SupervisorID]bool{}
	for _, group := range w.supervisor.Groups() {
		for _, peer := range group.Peers {
			if !seen[peer.ID] {
				seen[peer.ID], peers = true, append(peers, peer)
			}
		}
	}
	return peers
}

func (w *web) peerView(ctx context.Context, peer model.PeerStatus) supervisorView {
	view := supervisorView{Error: "it is down", Groups: []groupView{}}
	if peer.Link.DownSince == 0 {
		if status, err := w.AskPeer(ctx, peer.Addr); err != nil {
			view.Error = err.Error()
		} else {
			view = viewOf(status)
		}
	}
	view.ID, view.Addr = peer.ID, peer.Addr.String()
	return view
}

func viewOf(status snapshot.Supervisor) supervisorView {
	view := supervisorView{ID: status.ID, Version: status.Version, Groups: []groupView{}}
	for _, group := range status.Groups {
		seen := groupView{Name: group.Name, Epoch: group.Epoch, Primary: group.Primary.Addr, Down: []string{}}
		for _, node := range append([]snapshot.Node{group.Primary}, group.Replicas...) {
			if node.Down {
				seen.Down = append(seen.Down, node.Addr)
			}
		}
		for _, peer := range group.Peers {
			if peer.Down {
				seen.Down = append(seen.Down, peer.Addr)
			}
		}
		view.Groups = append(view.Groups, seen)
	}
	return view
}
