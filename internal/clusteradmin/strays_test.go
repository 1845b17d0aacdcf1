package clusteradmin

import (
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/clusteradmin/plan"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestCountingEverySlotMayOutlastOneRequest(t *testing.T) {
	t.Parallel()
	const requestTimeout = 2 * time.Second
	server := testbed.StartClusterNodes(t, testbed.ClusterSpec{}).SpareOf(testbed.Redis)
	node := &plan.Node{Addr: model.Addr{Host: testbed.Host, Port: uint16(server.Port)}}
	admin := New(Options{Seed: node.Addr, RequestTimeout: requestTimeout})
	t.Cleanup(admin.Close)
	server.Do("CLIENT", "PAUSE", (requestTimeout + time.Second).Milliseconds())
	must(t, admin.countAll(t.Context(), node))
}
