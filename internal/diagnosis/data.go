package diagnosis

import (
	"fmt"
	"math"
	"time"

	"github.com/picket-ha/picket/internal/operator/snapshot"
)

// backlogMargin is how long, beyond down-after, a replica should be able to stay away without needing a full copy.
const backlogMargin = 10 * time.Second

func (g *group) checkData() {
	g.checkLag()
	g.checkBacklog()
	if forgetful := g.configured(func(r Reading) bool { return !r.Config.Snapshots && !r.Config.AppendOnly }); forgetful != nil {
		risk := "A primary that restarts before it is replaced comes back empty, and its replicas may copy that"
		if g.durable() {
			risk = "Any restart empties a node, and the data is gone if they all restart"
		}
		g.find(Warning, NoPersistence, "nothing is saved to disk on "+list(forgetful)+". "+risk, onNodes("appendonly yes"))
	}
	// Picket's replicas wait by themselves before they copy a primary that has lost its history.
	stock := g.nodesWhere(func(node snapshot.Node) bool { return g.facts.Nodes[node.Addr].Stock })
	if hasty := g.configured(func(r Reading) bool { return r.Stock && !r.Config.DelaysCopy }); hasty != nil && len(stock) > 1 && !g.durable() {
		g.find(Warning, NoSyncDelay, "a full copy is served without delay by "+list(hasty)+
			". A primary that restarts with less data can overwrite its replicas before the supervisors stop it",
			onNodes("repl-diskless-sync yes repl-diskless-sync-delay 5"))
	}
	if evicting := g.configured(func(r Reading) bool { return r.Config.Evicts }); evicting != nil && g.durable() {
		g.find(Warning, Eviction, "acknowledged writes can be evicted on "+list(evicting)+", despite majority durability", onNodes("maxmemory-policy noeviction"))
	}
}

// behind is how many bytes of the primary's stream a replica lacks.
func (g *group) behind(node snapshot.Node) (bytes int64, known bool) {
	primary, primaryRead := g.reading(g.Primary)
	replica, replicaRead := g.reading(node)
	known = primaryRead && replicaRead && replica.After.History == primary.After.History && replica.After.History == primary.Before.History
	return int64(max(primary.After.Offset-replica.After.Offset, 0)), known
}

// checkLag does not compare offsets of one moment, which always differ under load.
func (g *group) checkLag() {
	primary, _ := g.reading(g.Primary)
	for _, node := range g.Replicas {
		replica, _ := g.reading(node)
		if bytes, known := g.behind(node); known && replica.After.LinkUp && replica.After.Offset < primary.Before.Offset {
			g.find(Warning, Lag, fmt.Sprintf("%s is %s behind the primary, and lacks writes from before the sample began", node.Addr, byteSize(bytes)),
				"Look for slow commands, a pause, a busy disk or too little bandwidth on that replica")
		}
	}
}

func (g *group) checkBacklog() {
	primary, _ := g.reading(g.Primary)
	away := time.Duration(g.tuning.DownAfterMS)*time.Millisecond + backlogMargin
	wanted := float64(primary.writeRate()) * away.Seconds()
	smallest := int64(math.MaxInt64)
	var small []string
	for _, node := range g.nodes() {
		if reading, read := g.reading(node); read && float64(reading.BacklogBytes) < wanted {
			small, smallest = append(small, node.Addr), min(smallest, reading.BacklogBytes)
		}
	}
	if small == nil {
		return
	}
	lasts := time.Duration(float64(smallest) / float64(primary.writeRate()) * float64(time.Second)).Round(time.Millisecond)
	g.find(Warning, SmallBacklog, fmt.Sprintf("at %s of writes a second, the backlog of %s lasts %v, where it should last %v. A replica that is away for longer needs a full copy",
		byteSize(primary.writeRate()), list(small), lasts, away), onNodes(fmt.Sprintf("repl-backlog-size %.0fmb", math.Ceil(2*wanted/(1<<20)))))
}
