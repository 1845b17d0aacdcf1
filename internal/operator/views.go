package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

// view is one supervisor's belief about one group.
type view struct {
	snapshot.Group
	from string
	id   model.SupervisorID
}

// read asks one supervisor about a group or a cluster, or about all if the name is empty.
func (c Client) read(ctx context.Context, addr, group string) ([]view, error) {
	words := []any{"SENTINEL", "PICKET-STATUS"}
	if group != "" {
		words = append(words, group)
	}
	text, err := c.supervisor(addr).ask(ctx, words...)
	switch {
	case redis.HasErrorPrefix(err, "No such master") && group != "":
		views, err := c.read(ctx, addr, "")
		return slices.DeleteFunc(views, func(v view) bool { return v.Cluster != group }), err
	case err != nil:
		return nil, c.explain(err)
	}
	var document snapshot.Supervisor
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		return nil, fmt.Errorf("its status is malformed: %w", err)
	}
	var views []view
	for _, g := range document.Groups {
		views = append(views, view{Group: g, from: addr, id: document.ID})
	}
	return views, nil
}

// Asked is a supervisor that was asked, with the reason if it gave no answer.
type Asked struct {
	Addr  string `json:"addr"`
	Error string `json:"error,omitempty"`
}

// canvass asks every supervisor. For each group it returns their views, the best informed first.
func (c Client) canvass(ctx context.Context, group string) (groups [][]view, asked []Asked, err error) {
	answers, asked := make([][]view, len(c.Supervisors)), make([]Asked, len(c.Supervisors))
	var running sync.WaitGroup
	for i, addr := range c.Supervisors {
		running.Go(func() {
			var err error
			asked[i].Addr = addr.String()
			if answers[i], err = c.read(ctx, addr.String(), group); err != nil {
				asked[i].Error = err.Error()
			}
		})
	}
	running.Wait()
	var silent []string
	for _, a := range asked {
		if a.Error != "" {
			silent = append(silent, a.Addr+": "+a.Error)
		}
	}
	if len(silent) == len(asked) {
		return nil, nil, noneAnswered(silent)
	}
	return byGroup(slices.Concat(answers...)), asked, nil
}

// survey is canvass for a command that needs a group.
func (c Client) survey(ctx context.Context, group string) (groups [][]view, asked []Asked, err error) {
	switch groups, asked, err = c.canvass(ctx, group); {
	case err != nil:
		return nil, nil, err
	case len(groups) == 0 && group != "":
		return nil, nil, fail(exitError, "no supervisor that answered has a group named %q", group)
	case len(groups) == 0:
		return nil, nil, fail(exitError, "no supervisor that answered has any group")
	}
	return groups, asked, nil
}

func byGroup(views []view) (groups [][]view) {
	index := map[string]int{}
	for _, v := range views {
		if _, known := index[v.Name]; !known {
			index[v.Name], groups = len(groups), append(groups, nil)
		}
		groups[index[v.Name]] = append(groups[index[v.Name]], v)
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b view) int {
			return cmp.Or(cmp.Compare(b.Epoch, a.Epoch), cmp.Compare(b.peersUp(), a.peersUp()))
		})
	}
	return groups
}

func (v view) voters() []snapshot.Peer {
	return append([]snapshot.Peer{{ID: v.id, Addr: v.from}}, v.Peers...)
}

func (v view) peersUp() (count int) {
	for _, peer := range v.Peers {
		if !peer.Down {
			count++
		}
	}
	return count
}

// find returns the best view of the named group, or of the only one.
func (c Client) find(ctx context.Context, group string) (view, error) {
	groups, _, err := c.survey(ctx, group)
	if err != nil {
		return view{}, err
	}
	if len(groups) > 1 {
		return view{}, fail(exitError, "there are %d groups; name one, such as %q", len(groups), groups[0][0].Name)
	}
	best := groups[0][0]
	if best.Cluster != group {
		best.Name = cmp.Or(group, best.Name) // JSON cannot hold a name that is not UTF-8.
	}
	return best, nil
}
