package settings

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestClusterDirectivesReachTheirFields(t *testing.T) {
	dir := t.TempDir()
	s := load(t, write(t, `cluster-enabled yes
port 60000
cluster-port 1
cluster-config-file n.conf
cluster-node-timeout 250
cluster-announce-ip ::1
cluster-announce-hostname a.example
cluster-announce-human-nodename first_one
cluster-announce-port 2
cluster-announce-tls-port 3
cluster-announce-bus-port 4
cluster-preferred-endpoint-type HOSTNAME
cluster-slave-validity-factor 5
cluster-migration-barrier 6
cluster-allow-replica-migration no
cluster-slave-no-failover yes
cluster-allow-pubsubshard-when-down no
cluster-link-sendbuf-limit 1kb
cluster-databases 16
cluster-blacklist-ttl 5`), "--dir", dir)
	same(t, s.Cluster, Cluster{
		Enabled: true, ConfigFile: filepath.Join(dir, "n.conf"), NodeTimeout: 250 * time.Millisecond, Port: 1,
		AnnounceIP: "::1", AnnounceHostname: "a.example", AnnounceName: "first_one", AnnouncePort: 2, AnnounceTLSPort: 3, AnnounceBusPort: 4,
		PreferredEndpoint: EndpointHostname, ValidityFactor: 5, MigrationBarrier: 6, RequireFullCoverage: true, NoFailover: true, LinkSendLimit: 1024,
	})
	same(t, s.Get("databases", "cluster-databases"), [][2]string{{"databases", "1"}, {"cluster-databases", "1"}})
	same(t, len(s.Warnings), 1)
	same(t, load(t, "--cluster-node-timeout", "9223372036854775807").Cluster.NodeTimeout, longestWait)
}

func TestWhatClusterModeRefuses(t *testing.T) {
	for line, want := range map[string]string{
		"slaveof h 1":                  "replicaof: not allowed in cluster mode",
		"port 55536":                   "at most 55535",
		"cluster-port 6379":            "must differ from port",
		"cluster-config-file dump.rdb": "already in use as dbfilename",
		`cluster-config-file ""`:       "can't be empty",
	} {
		_, err := Load([]string{write(t, "cluster-enabled yes\n"+line)})
		if text := fmt.Sprint(err); !strings.Contains(text, "node.conf:2: ") || !strings.Contains(text, want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
	same(t, load(t, "--cluster-enabled", "yes", "--port", "55535").Port, 55535)
}

func TestRewriteLeavesOutWhatClusterModeDecides(t *testing.T) {
	const text = "dir /\ncluster-enabled yes\ndatabases 4\n"
	s := load(t, write(t, text)).WithReplicaOf(model.Addr{Host: "h", Port: 1})
	same(t, rewrite(s), nil)
	same(t, rewritten(t, load(t, s.File)), text)
}

func TestAnnouncedNamesAreCheckedAsInRedis(t *testing.T) {
	server, s := testbed.Start(t, testbed.Redis), Default()
	names := []string{"fe80::1", "é", strings.Repeat("a", 45), strings.Repeat("a", 46), strings.Repeat("a", 255), strings.Repeat("a", 256)}
	for char := rune(1); char < 128; char++ {
		names = append(names, "a"+string(char)+"b")
	}
	for _, directive := range []string{"cluster-announce-ip", "cluster-announce-hostname", "cluster-announce-human-nodename"} {
		for _, name := range names {
			_, err := s.Set([][2]string{{directive, name}}, false)
			if want := server.Client().ConfigSet(t.Context(), directive, name).Err(); fmt.Sprint(err) != fmt.Sprint(want) {
				t.Errorf("%s %q: got %v, and Redis %v", directive, name, err, want)
			}
		}
	}
}
