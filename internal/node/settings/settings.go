package settings

import (
	"io/fs"
	"time"

	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/tlsconf"
)

// Settings are a node's configuration. A value is never changed once it is in
// use: CONFIG SET makes a new one, so any goroutine may keep reading the old.
type Settings struct {
	// File is the absolute path of the config file, or empty.
	File          string
	Port          uint16
	Bind          []string
	ProtectedMode bool
	// HTTPPort is 0 when it is off.
	HTTPPort uint16
	HTTPBind []string
	// UnixSocket is absolute, or empty. A mode of 0 leaves it to the umask.
	UnixSocket     string
	UnixSocketMode fs.FileMode
	// TLS has its paths as they were given.
	TLS tlsconf.Settings
	// Dir is absolute, and so are LogFile and PidFile unless they are empty.
	Dir       string
	PidFile   string
	LogFile   string
	LogLevel  logging.Level
	LogJSON   bool
	Daemonize bool
	Databases int

	Access Access
	// The enable-* guards.
	ProtectedConfigs, DebugCommand Guard

	MaxClients int
	// IdleTimeout (timeout) and KeepAlive (tcp-keepalive) are 0 when off.
	IdleTimeout, KeepAlive time.Duration
	// MaxBulk is proto-max-bulk-len and MaxQueryBuffer client-query-buffer-limit, in bytes.
	MaxBulk, MaxQueryBuffer int
	// StreamBlockEntries is stream-node-max-entries and StreamBlockBytes stream-node-max-bytes. 0 is no limit.
	StreamBlockEntries, StreamBlockBytes int
	// The three classes of client-output-buffer-limit.
	NormalOutput, ReplicaOutput, PubSubOutput OutputLimit
	Notifications                             Notifications
	// MaxSparseSketch is hll-sparse-max-bytes.
	MaxSparseSketch int

	Observation Observation
	// MaxTrackedKeys is tracking-table-max-keys, where 0 is no limit.
	MaxTrackedKeys int

	// ReplicaOf is zero on a primary. Its port may be 0, which parks a replica.
	ReplicaOf model.Addr
	// PrimaryLogin is masteruser and masterauth.
	PrimaryLogin     model.Credentials
	ReplicaReadOnly  bool
	ServeStale       bool
	ReplicaPriority  int
	ReplicaAnnounced bool
	AnnounceHost     string
	AnnouncePort     uint16
	BacklogSize      int
	// ReplTimeout is repl-timeout and ReplPingPeriod repl-ping-replica-period.
	ReplTimeout, ReplPingPeriod time.Duration
	MinReplicas                 int
	MinReplicasMaxLag           time.Duration
	// BusyThreshold is how long a script runs before other clients are told so, or 0 for no limit.
	BusyThreshold time.Duration
	// ScriptMemory is how many bytes one run of a script may take.
	ScriptMemory int
	// ShutdownTimeout is how long a primary that is stopping waits for its replicas.
	ShutdownTimeout time.Duration

	Cluster  Cluster
	Eviction Eviction

	Durability Durability
	// GroupSize is how many members a new group needs before it serves.
	GroupSize int

	SaveRules             []SaveRule
	DBFilename            string
	StopWritesOnSaveError bool
	AppendOnly            bool
	AppendFsync           Fsync
	AppendDirname         string
	AppendFilename        string
	// AOFLoadTruncated allows a torn tail to be cut.
	AOFLoadTruncated bool
	// RewritePercentage (0 is off) and RewriteMinSize start an AOF rewrite by themselves.
	RewritePercentage int
	RewriteMinSize    int64

	// Warnings are for the log at start-up.
	Warnings []string

	table *table
	// texts holds, by directive, the values that no field above keeps as they were given.
	texts map[string]string
	// standaloneDatabases is what the databases directive said, where cluster mode overrides it.
	standaloneDatabases int
}

// Guard says who may use a dangerous feature.
type Guard uint8

// The values of an enable-* directive.
const (
	GuardNo Guard = iota
	GuardYes
	// GuardLocal allows clients on loopback.
	GuardLocal
)

// OutputLimit drops a client whose unsent output passes Hard, or stays above Soft for SoftFor. Zero is no limit.
type OutputLimit struct {
	Hard, Soft int
	SoftFor    time.Duration
}

// Notifications is notify-keyspace-events.
type Notifications struct {
	Keyspace, Keyevent bool
	// Classes has one bit for each of the letters g$lshzxetdmn, from the lowest up.
	Classes uint16
}

// SaveRule asks for a save once After has passed since the last, and there have been as many Changes.
type SaveRule struct {
	After   time.Duration
	Changes int64
}

// Fsync is appendfsync.
type Fsync uint8

// The values of appendfsync.
const (
	FsyncEverySecond Fsync = iota
	FsyncAlways
	FsyncNever
)

// Durability says when a primary acknowledges a write.
type Durability uint8

// The values of durability.
const (
	Async Durability = iota
	Majority
)
