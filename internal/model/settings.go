package model

import "time"

// Settings are the operator's choices for one group.
type Settings struct {
	Name string
	// Cluster is the name on a monitor-cluster line, in its own settings and in its shards'. Primary is then the seed.
	Cluster string
	// Primary is the address in the config file. The saved state knows better after a failover.
	Primary Addr
	// Quorum is how many supervisors must see the primary down.
	Quorum int
	// DownAfter is how long a node may be silent.
	DownAfter time.Duration
	// CrashDownAfter replaces DownAfter while the primary's host refuses connections.
	CrashDownAfter  time.Duration
	FailoverTimeout time.Duration
	// ParallelSyncs is how many replicas may resynchronise at once.
	ParallelSyncs int
	// FenceIsolated pauses writes on a primary that is cut off together with this supervisor.
	FenceIsolated bool
	// Paused keeps this supervisor from voting, leading and changing nodes. It still watches.
	Paused bool
	// RebootDownAfter, unless zero, is how long a restarted primary may take to load its data.
	RebootDownAfter time.Duration
	// The scripts are paths, or empty. The driver runs them.
	NotificationScript, ReconfigScript string
}

// PingPeriod is how often the primary is probed: a tenth of DownAfter, from 5 ms to a second.
func (s Settings) PingPeriod() time.Duration {
	return min(max(s.DownAfter/10, 5*time.Millisecond), time.Second)
}

// IsolationProbe is how often replicas and peers are probed under FenceIsolated.
const IsolationProbe = 100 * time.Millisecond

// Secret is a password or key. It prints as asterisks, so it cannot reach a log by accident.
type Secret string

func (Secret) String() string { return "******" }

// GoString hides the secret from %#v.
func (s Secret) GoString() string { return s.String() }

// MarshalText hides the secret from structured logs.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Credentials log in to a node or a peer. An empty User is the default user.
type Credentials struct {
	User     string
	Password Secret
}
