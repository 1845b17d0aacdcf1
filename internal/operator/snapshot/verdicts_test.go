package snapshot

import (
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

func TestLagComparesOnlyLiveOffsetsOfOneHistory(t *testing.T) {
	const unknown = -1
	for name, c := range map[string]struct {
		change func(*model.NodeStatus)
		lag    int64
		linked bool
	}{
		"behind":               {func(*model.NodeStatus) {}, 30, true},
		"read later":           {func(n *model.NodeStatus) { n.Info.Offset = 120 }, 0, true},
		"by another address":   {func(n *model.NodeStatus) { n.Info.Upstream.Host = "alias" }, 30, true},
		"with its link down":   {func(n *model.NodeStatus) { n.Info.LinkUp = false }, 30, false},
		"not answering":        {func(n *model.NodeStatus) { n.Link.Disconnected = true }, unknown, false},
		"down":                 {func(n *model.NodeStatus) { n.Link.DownSince = 1 }, unknown, false},
		"a primary":            {func(n *model.NodeStatus) { n.Info.Role = model.RolePrimary }, unknown, false},
		"following a stranger": {func(n *model.NodeStatus) { n.Info.History, n.Info.Upstream.Port = "other", 9 }, unknown, false},
	} {
		primary := model.NodeStatus{Addr: model.Addr{Host: "primary", Port: 1}, Info: model.NodeInfo{Role: model.RolePrimary, History: "ours", Offset: 100}}
		replica := model.NodeStatus{Info: model.NodeInfo{Role: model.RoleReplica, History: "ours", Offset: 70, Upstream: primary.Addr, LinkUp: true}}
		c.change(&replica)
		node, lag := OfGroup(&model.GroupStatus{Primary: primary, Replicas: []model.NodeStatus{replica}}, 0).Replicas[0], int64(unknown)
		if node.LagBytes != nil {
			lag = *node.LagBytes
		}
		if lag != c.lag || node.Linked != c.linked {
			t.Errorf("a replica that is %s has lag %d and linked %t, want %d and %t", name, lag, node.Linked, c.lag, c.linked)
		}
	}
}

func TestQuorumMargin(t *testing.T) {
	for _, c := range []struct{ quorum, voters, down, margin int }{{1, 1, 0, 0}, {2, 3, 0, 1}, {1, 3, 2, -1}, {3, 3, 0, 0}, {2, 4, 0, 1}, {2, 5, 1, 1}, {2, 1, 0, -1}} {
		status := model.GroupStatus{Settings: model.Settings{Quorum: c.quorum}, Peers: make([]model.PeerStatus, c.voters-1)}
		for i := range c.down {
			status.Peers[i].Link.DownSince = 1
		}
		if got := OfGroup(&status, 0).QuorumMargin; got != c.margin {
			t.Errorf("%+v: the margin is %d", c, got)
		}
	}
}
