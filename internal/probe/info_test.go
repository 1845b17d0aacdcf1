package probe

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const replicaInfo = "# Server\r\nrun_id:" + string(ownID) + "\r\nloading:0\r\nasync_loading:1\r\nrole:slave\r\n" +
	"master_host:::ffff:10.0.0.1\r\nmaster_port:6379\r\nmaster_link_status:down\r\nslave_repl_offset:90\r\n" +
	"master_link_down_since_seconds:3\r\nslave_priority:0\r\nslave_read_only:1\r\nreplica_announced:0\r\n" +
	"slave0:ip=::1,port=7000,state=online\r\nslave1:ip=a b,port=7001\r\nslave2:ip=::1,port=0\r\nslave3:ip=::1,port=7000\r\n" +
	"master_replid:" + string(otherID) + "\r\nmaster_replid2:" + string(ownID) + "\r\nmaster_repl_offset:95\r\n" +
	"second_repl_offset:41\r\ndb0:keys=2,expires=1\r\ndb0_distrib_strings_sizes:2=1\r\ndb11:keys=3\r\n"

func TestParseInfo(t *testing.T) {
	want := model.NodeInfo{
		RunID: model.RunID(ownID), Role: model.RoleReplica, Loading: true, Keys: 5,
		History: model.HistoryID(otherID), Offset: 95, Parent: model.HistoryID(ownID), Fork: 40,
		Replicas: []model.Addr{{Host: "::1", Port: 7000}}, Upstream: model.Addr{Host: "10.0.0.1", Port: 6379},
		LinkDownFor: 3 * time.Second, Hidden: true,
	}
	if got, err := ParseInfo(replicaInfo); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestDamagedInfoIsRejected(t *testing.T) {
	for good, bad := range map[string]string{
		"run_id:": "x:", "run_id:a": "run_id:", "role:": "x:", "role:slave": "role:boss", "offset:90": "offset:9x",
		"priority:0": "priority:-1", "master_port:6379": "master_port:70000", "keys=2": "keys=many", "replid:b": "replid:?",
	} {
		if info, err := ParseInfo(strings.Replace(replicaInfo, good, bad, 1)); !isNonsense(err) {
			t.Errorf("%q as %q: %+v, %v", good, bad, info, err)
		}
	}
}

func TestReplicaCountIsBounded(t *testing.T) {
	text := replicaInfo
	for i := range 2 * maxReplicas {
		text += fmt.Sprintf("slave%d:ip=10.0.0.2,port=%d\r\n", i, i+1)
	}
	if info, err := ParseInfo(text); err != nil || len(info.Replicas) != maxReplicas {
		t.Fatalf("%d replicas, %v", len(info.Replicas), err)
	}
}

func FuzzParseInfo(f *testing.F) {
	f.Add(replicaInfo)
	f.Add(memberInfo())
	f.Fuzz(func(t *testing.T, text string) {
		info, err := ParseInfo(text)
		if err != nil {
			return
		}
		if len(info.RunID) != model.IDLength || info.Role == model.RoleUnknown || info.Offset < 0 || info.Fork < 0 || info.Keys < 0 || info.Priority < 0 {
			t.Fatalf("accepted %+v", info)
		}
		for _, addr := range info.Replicas {
			if again, err := model.ParseAddr(addr.Host, addr.PortText()); err != nil || again != addr {
				t.Fatalf("accepted replica %v", addr)
			}
		}
	})
}
