package config

import (
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const clusterLine = "sentinel monitor-cluster shop 127.0.0.1 7000 2\n"

func TestClusterInEachForm(t *testing.T) {
	want := []Group{{Settings: model.Settings{
		Name: "shop", Cluster: "shop", Primary: loopback(7000), Quorum: 2, ParallelSyncs: 1,
		DownAfter: 30 * time.Second, CrashDownAfter: 50 * time.Millisecond, FailoverTimeout: 3 * time.Minute,
	}}}
	const setting = "sentinel crash-down-after-milliseconds shop 50\n"
	for _, s := range []Supervisor{
		mustLoad(t, "s.conf", setting+strings.Replace(clusterLine, "monitor-cluster", "Monitor-Cluster", 1)),
		mustLoad(t, "s.conf", setting, "--sentinel", "monitor-cluster shop 127.0.0.1 7000 2"),
		mustLoad(t, "s.yaml", "groups:\n- {name: shop, cluster: true, host: 127.0.0.1, port: 7000, quorum: 2, crash-down-after-milliseconds: 50}\n"),
		mustRun(t, mustLoad(t, "s.conf", clusterLine), "set shop crash-down-after-milliseconds 50"),
	} {
		same(t, s.Groups, want)
		same(t, s.Seed.Groups[0].Cluster, &model.ClusterState{})
	}
}

func TestWrongClusterLines(t *testing.T) {
	for line, cause := range map[string]string{
		"sentinel monitor-cluster other 127.0.0.1 7000":   `the form is "sentinel monitor-cluster GROUP HOST PORT QUORUM"`,
		"sentinel monitor-cluster other 127.0.0.1 7000 0": "monitor-cluster: quorum",
		"sentinel monitor-clustr other 127.0.0.1 7000 1":  `did you mean "monitor-cluster"`,
		"sentinel monitor shop 127.0.0.1 7000 1":          "already defined at s.conf:1",
		"sentinel known-replica shop 127.0.0.1 7001":      "cannot be given for a cluster",
	} {
		_, err := loadText(t, "s.conf", clusterLine+line)
		wantRefusal(t, err, "s.conf:2", cause)
	}
	_, err := loadText(t, "s.yaml", "groups:\n- name: shop\n  cluster: maybe\n  host: 127.0.0.1\n  port: 7000\n  quorum: 2\n")
	wantRefusal(t, err, "s.yaml:3", "cluster:")
}

func TestGroupInPlaceOfARemovedClusterIsPlain(t *testing.T) {
	changed := mustRun(t, mustLoad(t, "s.conf", clusterLine), "remove shop", "monitor shop 127.0.0.1 6379 1")
	restarted := mustLoad(t, "s.conf", clusterLine).Amend(changed.Amendments)
	same(t, restarted.Groups[0].Cluster, "")
	same(t, restarted.Seed.Groups[0].Cluster, nil)
}

func TestExportLeavesAClusterOut(t *testing.T) {
	s := mustLoad(t, "s.conf", clusterLine+"sentinel failover-timeout shop 5\n")
	text, warnings := s.SentinelConf(s.Seed)
	same(t, strings.Contains(text, "shop"), false)
	same(t, warnings, []string{`the cluster "shop" is left out, as Sentinel cannot supervise one`})
}
