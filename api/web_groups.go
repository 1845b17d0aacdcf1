package api

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

// filterOf takes a leading space in an event's name for the + that a URL has made of it.
func filterOf(r *http.Request) (journal.Filter, error) {
	query := r.URL.Query()
	filter := journal.Filter{Groups: query["group"], Names: query["event"]}
	patterns := slices.Concat(filter.Groups, filter.Names)
	if len(patterns) > maxPatterns || slices.ContainsFunc(patterns, func(p string) bool { return len(p) > maxPatternLength }) {
		return filter, badRequest("a request may have %d patterns, of %d bytes each", maxPatterns, maxPatternLength)
	}
	for i, name := range filter.Names {
		filter.Names[i] = strings.ReplaceAll(name, " ", "+")
	}
	return filter, nil
}

func (w *web) groups(r *http.Request) (snapshot.Supervisor, error) {
	filter, err := filterOf(r)
	if err != nil {
		return snapshot.Supervisor{}, err
	}
	return w.describeGroups(slices.DeleteFunc(slices.Clone(w.supervisor.Groups()), func(g *model.GroupStatus) bool {
		return !filter.TakesGroup(g.Settings.Name)
	})), nil
}

func (w *web) namedGroup(r *http.Request) (*model.GroupStatus, error) {
	status, _ := w.supervisor.Group(r.PathValue("group"))
	if status == nil {
		return nil, failure{http.StatusNotFound, fmt.Sprintf("there is no group named %.128q", r.PathValue("group"))}
	}
	return status, nil
}

func (w *web) group(r *http.Request) (snapshot.Group, error) {
	status, err := w.namedGroup(r)
	if err != nil {
		return snapshot.Group{}, err
	}
	return snapshot.OfGroup(status, w.supervisor.Now()), nil
}

type groupNode struct {
	Group string `json:"group"`
	// Primary is the supervisor's word, and Role the node's.
	Primary bool `json:"primary"`
	snapshot.Node
}

type nodeList struct {
	Nodes []groupNode `json:"nodes"`
}

func (w *web) nodes(r *http.Request) (nodeList, error) {
	own, err := w.groups(r)
	list := nodeList{Nodes: []groupNode{}}
	for _, group := range own.Groups {
		list.Nodes = append(list.Nodes, groupNode{group.Name, true, group.Primary})
		for _, replica := range group.Replicas {
			list.Nodes = append(list.Nodes, groupNode{group.Name, false, replica})
		}
	}
	return list, err
}

func parseNode(text string) (model.Addr, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return model.Addr{}, badRequest("the node %.64q is not HOST:PORT", text)
	}
	addr, err := model.ParseAddr(host, port)
	if err != nil {
		return addr, badRequest("the node: %v", err)
	}
	return addr, nil
}
