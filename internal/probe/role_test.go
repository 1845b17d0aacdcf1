package probe

import (
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestParkDropsReplicas(t *testing.T) {
	eachKind(t, func(t *testing.T, kind testbed.Kind) {
		primary := testbed.Start(t, kind)
		replica := testbed.Start(t, kind, primary.ReplicaOf())
		testbed.Eventually(t, "the link", func() bool { return replica.Info("master_link_status") == "up" })
		own := primary.Do("CLIENT", "ID").Val()
		park := request(primary.Port, model.Park)
		park.DropReplicas = true
		reply := newRig(t, model.Credentials{}).wantNode(park, model.Answered)
		if reply.Info.Upstream != local(0) || len(reply.Info.Replicas) > 0 || reply.Detail != "" {
			t.Fatalf("parked: %+v", reply)
		}
		testbed.Eventually(t, "the link to end", func() bool { return replica.Info("master_link_status") == "down" })
		if primary.Do("CLIENT", "ID").Val() != own {
			t.Fatal("an ordinary client was disconnected")
		}
	}, testbed.Redis, testbed.Valkey, testbed.PicketNode)
}

func TestFullPrimaryIsDemoted(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		server := testbed.Start(t, kind, "maxmemory-policy noeviction")
		r := newRig(t, model.Credentials{})
		r.WatchNode(nodeAt(server.Port))
		r.wantChannel(true)
		server.Do("CONFIG", "SET", "maxmemory", "1")
		r.wantFindings(server.Port)
		if reply := r.wantNode(follow(server.Port, 0), model.Answered); reply.Info.Role != model.RoleReplica || reply.Detail != "" {
			t.Fatalf("demoted: %+v", reply)
		}
		r.wantChannel(false)
	})
}

func TestPauseOutlastsAnAbortedTransaction(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		server := testbed.Start(t, kind, "user picket on >secret +@all -client|kill")
		r := newRig(t, model.Credentials{User: "picket", Password: "secret"})
		pause, demote := request(server.Port, model.Pause), follow(server.Port, 0)
		pause.PauseFor, demote.Unpause = time.Hour, true
		r.wantNode(pause, model.Answered)
		written, client := make(chan error, 1), server.Client()
		go func() { written <- client.Set(t.Context(), "k", "v", 0).Err() }()
		testbed.Eventually(t, "the write to wait", func() bool { return server.Info("blocked_clients") == "1" })
		r.wantNode(demote, model.Answered)
		if err := next(t, written); err == nil || !strings.HasPrefix(err.Error(), "READONLY") {
			t.Fatalf("the paused write ended with %v", err)
		}
	})
}
