package probe

import (
	"reflect"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/slot"
)

const clusterInfo = "cluster_state:ok\r\ncluster_current_epoch:9\r\ncluster_stats_messages_auth-req_sent:5\r\n"

func clusterNodes() string {
	id := func(digit string) string { return strings.Repeat(digit, model.IDLength) }
	return id("a") + " 10.0.0.1:7000@17000 master,fail - 17 0 3 disconnected 9 0-5\n" +
		id("b") + " :7000@17000 myself,slave,nofailover " + id("a") + " 0 0 3 connected\n" +
		id("c") + " 10.0.0.3:7000@17000 handshake - 0 0 0 connected\n" +
		id("d") + " 10.0.0.4:7000@17000 master,noaddr - 0 0 4 connected\n"
}

func TestClusterViewStartsWithTheNodeItself(t *testing.T) {
	id := func(digit string) model.ClusterNodeID {
		return model.ClusterNodeID(strings.Repeat(digit, model.IDLength))
	}
	want := &model.ClusterView{CurrentEpoch: 9, VotesAsked: 5, NodeTimeout: defaultNodeTimeout, Entries: []model.ClusterEntry{
		{ID: id("b"), Follows: id("a"), Epoch: 3, NoFailover: true, Linked: true},
		{
			ID: id("a"), Addr: model.Addr{Host: "10.0.0.1", Port: 7000}, Primary: true, Epoch: 3, Failed: true, PingSent: 17,
			Slots: []slot.Range{{First: 0, Last: 5}, {First: 9, Last: 9}},
		},
		{ID: id("d"), Primary: true, Epoch: 4, Linked: true},
	}}
	if got, err := ParseClusterView(clusterNodes(), clusterInfo); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestDamagedClusterViewIsRefused(t *testing.T) {
	for cause, replies := range map[string][2]string{
		"myself":       {strings.Replace(clusterNodes(), "myself,", "", 1), clusterInfo},
		"line 5":       {clusterNodes() + "junk\n", clusterInfo},
		"CLUSTER INFO": {clusterNodes(), "cluster_state:ok\r\n"},
	} {
		if _, err := ParseClusterView(replies[0], replies[1]); !isNonsense(err) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got the error %v, want one with %q", err, cause)
		}
	}
}

func FuzzParseClusterView(f *testing.F) {
	f.Add(clusterNodes(), clusterInfo)
	f.Fuzz(func(t *testing.T, nodes, info string) {
		if view, err := ParseClusterView(nodes, info); err == nil && len(view.Self().ID) != model.IDLength {
			t.Errorf("the node's own ID is %q", view.Self().ID)
		}
	})
}
