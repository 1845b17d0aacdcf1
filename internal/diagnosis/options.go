package diagnosis

import (
	"fmt"
	"time"

	"github.com/picket-ha/picket/internal/operator/snapshot"
)

const suggestedCrashDownAfterMS = 100

// checkOptions recommends the stronger options, each only where it can work.
func (g *group) checkOptions() {
	tuning, allPickets := g.tuning, g.sentinels() == nil
	if tuning.CrashDownAfterMS >= tuning.DownAfterMS && tuning.DownAfterMS > suggestedCrashDownAfterMS {
		g.find(Advice, CrashDetectionOff, fmt.Sprintf("a primary whose process is known to be gone is still waited for, for %d ms", tuning.CrashDownAfterMS),
			"Run "+g.setCommand("crash-down-after-milliseconds", suggestedCrashDownAfterMS))
	}
	if reading, _ := g.reading(g.Primary); g.Cluster != "" && reading.Config != nil && !g.durable() {
		if timeout := reading.Config.NodeTimeout; time.Duration(tuning.DownAfterMS)*time.Millisecond >= timeout {
			g.find(Advice, SlowDetection, fmt.Sprintf("down-after-milliseconds is not below cluster-node-timeout, %d, so the supervisors do not hasten the replacement of a primary that hangs", timeout.Milliseconds()),
				"Run "+g.setCommand("down-after-milliseconds", max(timeout.Milliseconds()/3, 1)))
		}
	}
	if g.durable() {
		lax := g.configured(func(r Reading) bool {
			return r.After.Membership.Node != "" && (r.Config.AppendOnly || r.Config.Snapshots) && (!r.Config.AppendOnly || !r.Config.SyncsAlways)
		})
		if lax != nil {
			g.find(Advice, FsyncOff, "writes are acknowledged before they are on the disk of "+list(lax)+", so the group needs an operator after most of its nodes crash at once",
				"Put appendonly yes and appendfsync always in their config files, and restart them one at a time")
		}
		return
	}
	if !tuning.FenceIsolated && allPickets {
		g.find(Advice, FenceOff, "a primary that is cut off goes on acknowledging writes, which are then lost", "Run "+g.setCommand("fence-isolated-master", "yes"))
	}
	others := g.nodesWhere(func(node snapshot.Node) bool {
		reading, read := g.reading(node)
		return !read || reading.Stock
	})
	if len(others) == 0 && allPickets {
		g.find(Advice, MajorityOff, "the nodes are Picket's, and acknowledge a write before any replica has it",
			"With three nodes or more, run CONFIG SET durability majority on each replica and then on the primary, and CONFIG REWRITE on all")
	}
}
