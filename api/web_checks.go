package api

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/model"
)

// verdict is the reply to a check that passes. One that fails has status 503.
type verdict struct {
	OK bool `json:"ok"`
}

func (w *web) health(r *http.Request) (verdict, error) {
	ctx, cancel := context.WithTimeout(r.Context(), maxTurnWait)
	defer cancel()
	if w.Turn(ctx) != nil {
		return verdict{}, errors.New("the decision loop does not answer")
	}
	return verdict{true}, nil
}

// readiness asks little of any one group, whose trouble must not take the supervisor from the others' clients.
func (w *web) readiness(r *http.Request) (verdict, error) {
	groups := w.supervisor.Groups()
	if len(groups) > 0 && !slices.ContainsFunc(groups, isInTouch) {
		return verdict{}, errors.New("the supervisor is cut off, or has only just started")
	}
	return w.health(r)
}

// isInTouch reports whether a failover could hardly have happened without this supervisor's hearing of it.
func isInTouch(group *model.GroupStatus) bool {
	answering := 1
	for _, peer := range group.Peers {
		if !peer.Link.Disconnected && peer.Link.DownSince == 0 && peer.HelloAt != 0 {
			answering++
		}
	}
	hasLooked := group.Primary.InfoAt != 0 || group.Primary.Link.DownSince != 0
	return hasLooked && (answering > (len(group.Peers)+1)/2 || slices.ContainsFunc(group.Replicas, isLinked))
}

func isLinked(node model.NodeStatus) bool {
	return node.Link.DownSince == 0 && node.Info.Role == model.RoleReplica && node.Info.LinkUp && !node.Info.Loading
}

func (w *web) checkRole(r *http.Request) (verdict, error) {
	group, err := w.namedGroup(r)
	if err != nil {
		return verdict{}, err
	}
	addr, err := parseNode(checkedNode(r))
	if err != nil {
		return verdict{}, err
	}
	same := func(a, b model.Addr) bool { return a == b || w.Locate(a) == w.Locate(b) }
	primary, fits := group.Primary, false
	switch r.PathValue("role") {
	case "primary":
		fits = same(primary.Addr, addr) && primary.Link.DownSince == 0 && primary.Info.Role == model.RolePrimary && !primary.Info.Loading
	case "replica":
		fits = slices.ContainsFunc(group.Replicas, func(node model.NodeStatus) bool {
			return same(node.Addr, addr) && isLinked(node) && same(node.Info.Upstream, primary.Addr)
		})
	default:
		return verdict{}, failure{http.StatusNotFound, "the roles are primary and replica"}
	}
	switch {
	case !fits:
		return verdict{}, errors.New("the node cannot serve in that role")
	case !isInTouch(group):
		return verdict{}, errors.New("the supervisor reaches neither a majority of voters nor a replica, so it may be out of date")
	}
	return verdict{true}, nil
}

// checkedNode also reads the header of HAProxy's "http-check send-state", so that one check serves a whole backend.
func checkedNode(r *http.Request) string {
	state := map[string]string{}
	for field := range strings.SplitSeq(r.Header.Get("X-Haproxy-Server-State"), ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		state[name] = value
	}
	if query := r.URL.Query(); query.Has("node") || state["address"] == "" {
		return query.Get("node")
	}
	return net.JoinHostPort(state["address"], state["port"])
}
