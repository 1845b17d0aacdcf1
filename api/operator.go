package api

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
	"github.com/picket-ha/picket/internal/session"
)

func (c *client) switchover(ctx context.Context, args [][]byte) error {
	request := model.Switchover{Group: string(args[0])}
	if group, _ := c.server.supervisor.Group(request.Group); group == nil {
		return errNoSuchGroup
	}
	for options := args[1:]; len(options) > 0; options = options[1:] {
		switch option := session.Keyword(options[0]); {
		case option == "coordinated": // Every switchover is.
		case option == "accept-data-loss":
			request.AcceptDataLoss = true
		case option == "to" && len(options) >= 3 && request.To == model.Addr{}:
			var err error
			if request.To, err = model.ParseAddr(string(options[1]), string(options[2])); err != nil {
				return err
			}
			options = options[2:]
		default:
			return refusal("ERR Unknown failover option specified")
		}
	}
	return c.acknowledge(c.server.supervisor.Switchover(ctx, request))
}

// forget looks at the snapshots until the removal has ended, as nothing signals that.
func (c *client) forget(ctx context.Context, args [][]byte) error {
	name := string(args[0])
	voter, err := model.ParseSupervisorID(string(args[1]))
	if err != nil {
		return err
	}
	if err := c.server.options.Controls.Forget(ctx, name, voter); err != nil {
		return err
	}
	c.post()
	ctx, cancel := context.WithTimeout(ctx, c.server.patience.forget)
	defer cancel()
	for {
		switch group, _ := c.server.supervisor.Group(name); {
		case group == nil:
			return errNoSuchGroup
		case group.Forgetting == voter:
		case slices.ContainsFunc(group.Peers, func(peer model.PeerStatus) bool { return peer.ID == voter }):
			return refusal("ERR " + cmp.Or(group.ForgetFailure, "the supervisor is still a voter"))
		default:
			return c.acknowledge(nil)
		}
		select {
		case <-time.After(snapshotPoll):
		case <-ctx.Done():
			return refusal("ERR the removal has not ended yet, and may still succeed")
		}
	}
}

func (c *client) status(_ context.Context, args [][]byte) error {
	supervisor := c.server.supervisor
	var groups []*model.GroupStatus
	switch len(args) {
	case 0:
		groups = supervisor.Groups()
	case 1:
		group, _ := supervisor.Group(string(args[0]))
		if group == nil {
			return errNoSuchGroup
		}
		groups = append(groups, group)
	default:
		return wrongArity("sentinel|picket-status")
	}
	return replyJSON(c, c.server.describeGroups(groups))
}

func (s *Server) describeGroups(groups []*model.GroupStatus) snapshot.Supervisor {
	document := snapshot.Supervisor{ID: s.supervisor.Identity().ID, Version: s.options.Version, Groups: []snapshot.Group{}}
	for _, group := range groups {
		document.Groups = append(document.Groups, snapshot.OfGroup(group, s.supervisor.Now()))
	}
	return document
}
