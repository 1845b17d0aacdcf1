package replicationtest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// replicationReport returns INFO replication, with the values that differ from run to run masked.
func (n *node) replicationReport() (lines []string) {
	// Newer than Redis 7.2, or Picket's own.
	skipped := regexp.MustCompile(`^(#|replica_full_sync_|master_(current|total)_sync_attempts|master_link_(up_since|error)|` +
		`durability|master_client_|total_disconnect_time)`)
	ids, varying := regexp.MustCompile(`[0-9a-f]{40}`), regexp.MustCompile(`(port[:=]|lag=|offset=|seconds_ago:|since_seconds:)\d+`)
	for line := range strings.Lines(n.Client().Info(n.t.Context(), "replication").Val()) {
		if line = strings.TrimSpace(line); line != "" && !skipped.MatchString(line) {
			line, _, _ = strings.Cut(line, ",io-thread=")
			lines = append(lines, varying.ReplaceAllString(ids.ReplaceAllString(line, "ID"), "${1}N"))
		}
	}
	return lines
}

func TestInfoMatchesRedis(t *testing.T) {
	t.Parallel()
	story := func(kind testbed.Kind) [][]string {
		primary := start(t, kind, quiet)
		replica := primary.startReplica(kind, quiet)
		reports := [][]string{primary.replicationReport(), replica.replicationReport()}
		primary.Kill()
		replica.await("master_link_status", "down")
		reports = append(reports, replica.replicationReport())
		replica.promote()
		return append(reports, replica.replicationReport())
	}
	got, want := story(picket), story(testbed.Redis)
	for i, state := range []string{"a primary", "a replica", "a replica without its primary", "a promoted replica"} {
		if len(want[i]) == 0 || !slices.Equal(got[i], want[i]) {
			t.Errorf("%s reports\n%q, and in Redis\n%q", state, got[i], want[i])
		}
	}
}
