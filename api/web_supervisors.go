package api

import (
	"context"
	"net/http"
	"slices"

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

func (w *web) supervisors(r *http.Request) (supervisorList, error) {
	filter, err := filterOf(r)
	if err != nil {
		return supervisorList{}, err
	}
	own := viewOf(w.describeGroups(w.supervisor.Groups()))
	own.Self = true
	views := append([]supervisorView{own}, w.views.ask(r.Context(), w.supervisor, w.peerView)...)
	for i := range views {
		views[i].Groups = slices.DeleteFunc(slices.Clone(views[i].Groups), func(g groupView) bool { return !filter.TakesGroup(g.Name) })
	}
	return supervisorList{views}, nil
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
