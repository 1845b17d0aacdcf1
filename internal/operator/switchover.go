package operator

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// Switched is the end of a switchover.
type Switched struct {
	Group    string      `json:"group"`
	Previous string      `json:"previous_primary"`
	Primary  string      `json:"primary"`
	Epoch    model.Epoch `json:"epoch"`
}

// String is for a terminal.
func (s Switched) String() string {
	return line("%s: the primary is now %s, in epoch %v (it was %s)", s.Group, s.Primary, s.Epoch, s.Previous)
}

// Switchover asks one supervisor for a new primary, and waits for the outcome.
func (c Client) Switchover(ctx context.Context, request model.Switchover) (Switched, error) {
	before, err := c.find(ctx, request.Group)
	if err != nil {
		return Switched{}, err
	}
	words := []any{"SENTINEL", "FAILOVER", before.Name}
	if request.To != (model.Addr{}) {
		if !slices.ContainsFunc(newGroup(before).Nodes, func(n Node) bool { return n.Addr == request.To.String() }) {
			return Switched{}, fail(exitRefused, "%v is not a node of %s; picket status lists them", request.To, before.Name)
		}
		words = append(words, "TO", request.To.Host, request.To.PortText())
	}
	if request.AcceptDataLoss {
		words = append(words, "ACCEPT-DATA-LOSS")
	}
	if err := c.supervisor(before.from).order(ctx, words...); err != nil {
		return Switched{}, err
	}
	var after view
	err = c.await(ctx, func(ctx context.Context) error {
		views, err := c.read(ctx, before.from, before.Name)
		if err != nil {
			return err
		}
		if len(views) != 1 {
			return errors.New("the supervisor no longer has the group")
		}
		// With neither a new epoch nor a reason, the supervisor has restarted, and the end is unknown.
		if after = views[0]; after.Switching || after.Epoch <= before.Epoch && after.Problem == "" {
			return errors.New("there is no new primary yet")
		}
		return nil
	})
	if err != nil {
		return Switched{}, err
	}
	return judgeSwitchover(request, before, after)
}

// judgeSwitchover allows for a leader that has fenced the group, and must then promote whichever node is safe.
func judgeSwitchover(request model.Switchover, before, after view) (Switched, error) {
	primary, named := after.Primary.Addr, request.To != (model.Addr{})
	switch {
	case after.Epoch <= before.Epoch:
		return Switched{}, fail(exitRefused, "%s", after.Problem)
	case named && primary != request.To.String():
		return Switched{}, fail(exitRefused, "the primary is now %s, in epoch %v, and not %v: %s",
			primary, after.Epoch, request.To, cmp.Or(after.Problem, "that node could not be promoted safely"))
	case !named && primary == before.Primary.Addr && !before.Primary.Down && !request.AcceptDataLoss:
		return Switched{}, fail(exitRefused, "the primary is still %s, in epoch %v: %s",
			primary, after.Epoch, cmp.Or(after.Problem, "no other node could be promoted safely"))
	}
	return Switched{Group: after.Name, Previous: before.Primary.Addr, Primary: primary, Epoch: after.Epoch}, nil
}
