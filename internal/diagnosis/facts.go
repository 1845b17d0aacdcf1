package diagnosis

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

// Facts are what the supervisors and the nodes have said.
type Facts struct {
	Supervisors []Supervisor
	// Silent says, by address, why a supervisor gave no answer.
	Silent map[string]string
	// Nodes are by address. A node that is down has no entry.
	Nodes map[string]Reading
}

// Supervisor is one that has answered.
type Supervisor struct {
	Addr string
	snapshot.Checkup
}

// Reading is what a node said when it was asked directly.
type Reading struct {
	// Unread says why there is nothing else.
	Unread string
	// Every node's Before was read a while ahead of any node's After.
	Before, After model.NodeInfo
	Interval      time.Duration
	// Stock is set for Redis and Valkey.
	Stock        bool
	BacklogBytes int64
	// Config is nil if CONFIG GET failed, and Withheld then says why.
	Config   *Config
	Withheld string
}

// Config is the part of a node's configuration that bears on a failover.
type Config struct {
	Snapshots, AppendOnly, SyncsAlways bool
	// DelaysCopy says that the node waits before it serves a full copy.
	DelaysCopy bool
	Evicts     bool
	// NeverStands is cluster-replica-no-failover.
	NeverStands bool
	NodeTimeout time.Duration
}

// writeRate is in bytes of the replication stream a second.
func (r Reading) writeRate() int64 {
	if r.Interval <= 0 || r.Before.History != r.After.History {
		return 0
	}
	return int64(float64(max(r.After.Offset-r.Before.Offset, 0)) / r.Interval.Seconds())
}
