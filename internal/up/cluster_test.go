package up

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestACluster(t *testing.T) {
	s := newSite(t)
	var ports ClusterPorts
	for i := range ports {
		ports[i] = uint16(testbed.Port(t))
	}
	remembered := append(s.argv()[:4:4], "--cluster")
	p := s.start(append(remembered, "--node-ports", listPorts(ports[:]), "--supervisor-ports", s.supervisors.String())...)
	picket := func(status int, says string, args ...string) {
		t.Helper()
		run := testbed.Run(t, append([]string{testbed.Picket(t)}, args...)...)
		s.require(run.Wait() == status && strings.Contains(run.Log(), says), fmt.Sprint(args, " did not say ", says))
	}
	defer func() {
		for i := 0; t.Failed() && i < len(ports); i++ {
			log, _ := os.ReadFile(filepath.Join(s.dir, nodeName(i)+".log"))
			table, _ := os.ReadFile(filepath.Join(s.dir, nodeName(i), "nodes.conf"))
			t.Logf("%s has\n%s\nand logged\n%s", nodeName(i), table, log)
		}
	}()
	keys := []string{testbed.KeyIn(0), testbed.KeyIn(5460), testbed.KeyIn(8000), testbed.KeyIn(16383)}
	// swap requires the value that the last call left.
	swap := func(last, next string) {
		t.Helper()
		client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{address(ports[8]).String()}, ReadTimeout: testbed.Patience})
		defer func() { _ = client.Close() }()
		for _, key := range keys {
			var found string
			testbed.Retry(t, func() (err error) {
				if found, err = client.Get(t.Context(), key).Result(); err == nil || last == "" {
					err = client.Set(t.Context(), key, next, 0).Err()
				}
				return err
			})
			s.require(found == last || found == next, fmt.Sprintf("%s holds %q, not %q", key, found, last))
		}
	}
	swap("", "first")
	status := []string{"status", clusterName, "--supervisor", address(s.supervisors[0]).String()}
	picket(0, "3 of the 3 shards shown are working, with 16384 slots", status...)
	picket(0, "shard of mycluster, slots 5461-10921", status...)
	s.requireNothingToFix()

	s.signal(p, regexp.MustCompile(`(node-\d) .* slots 0-`).FindStringSubmatch(p.Log())[1], syscall.SIGKILL)
	s.awaitOutput(p, "The primary of mycluster-", 1)
	swap("first", "second")
	s.awaitOutput(p, "started again", 1)
	weights := fmt.Sprintf("%s=98,%s=101,%s=101", address(ports[0]), address(ports[1]), address(ports[2]))
	picket(0, "and 1 keys", "cluster", "rebalance", address(ports[8]).String(), "--weight", weights)
	swap("second", "third")

	p.Freeze() // It must neither stop a child cleanly nor start one again.
	for i := range ports {
		s.signal(p, nodeName(i), syscall.SIGKILL)
	}
	p.Kill()
	s.awaitNothingRunning()
	picket(1, "holds a cluster", remembered[1:4]...)
	picket(1, "keeps its ports", slices.Concat(remembered[1:], []string{"--node-ports", "7"})...)
	p = s.start(remembered...)
	swap("third", "fourth")
	s.require(p.Terminate() == 0, "SIGTERM is not a failure")
	for _, port := range ports {
		s.require(checkPortAndBus(port) == nil, fmt.Sprintf("port %d or its bus is still open", port))
	}
}
