package settings

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
)

// trait is a set of facts about a directive.
type trait uint8

const (
	// fixed cannot change at run time.
	fixed trait = 1 << iota
	// protected needs enable-protected-configs to change.
	protected
	// fileOnly is unknown to CONFIG GET and CONFIG SET.
	fileOnly
	// hidden is left out of CONFIG GET's wildcards.
	hidden
	// list takes several words, which a value holds with spaces between.
	list
	// cumulative lines add to the ones before them.
	cumulative
	// neverAdded stays out of a file that lacks it, since Redis might not start from it.
	neverAdded
	// neverWritten is checked too loosely for Rewrite to put it in a file.
	neverWritten
)

// row is one directive.
type row struct {
	// names has Redis's name, then any other spellings, with spaces between.
	names string
	// fallback is the default, as CONFIG SET would take it.
	fallback string
	traits   trait
	value    value
}

// value connects a directive to its place in Settings.
type value struct {
	// set replaces a slice instead of changing it, as older Settings share it.
	// Its errors are Redis's, and hold no secret.
	set func(*Settings, string) error
	get func(*Settings) string
	// lines gives the values of each line that Rewrite writes. If nil, there is one line, made from get.
	lines func(*Settings) []string
}

func (r *row) name() string {
	name, _, _ := strings.Cut(r.names, " ")
	return name
}

func (r *row) is(t trait) bool { return r.traits&t != 0 }

// table is never changed once it is built.
type table struct {
	rows   []*row
	names  []string
	byName map[string]*row
}

// newTable gathers every directive. To support a new one, add a field to
// Settings and a row below, and take it out of refused.go or inert.go.
func newTable() *table {
	t := &table{byName: make(map[string]*row)}
	for _, r := range slices.Concat(processRows(), userRows(), clientRows(), transportRows(),
		replicationRows(), clusterRows(), persistenceRows(), evictionRows(), observationRows(), refusedRows(), inertRows()) {
		t.add(r)
	}
	for _, name := range redisconf.DataDirectives() {
		if t.byName[name] == nil {
			t.add(row{name, "", hidden | list | neverWritten, kept(name, anyText)})
		}
	}
	return t
}

func (t *table) add(r row) {
	t.rows = append(t.rows, &r)
	for name := range strings.FieldsSeq(r.names) {
		t.names = append(t.names, name)
		t.byName[name] = &r
	}
}

func (t *table) find(name string) *row { return t.byName[strings.ToLower(name)] }

func processRows() []row {
	guard := choice[Guard]("no", "yes", "local")
	return []row{
		{"port", "6379", fixed, field(number[uint16](0, math.MaxUint16), func(s *Settings) *uint16 { return &s.Port })},
		{"bind", "* -::*", fixed | list, field(bindList(), func(s *Settings) *[]string { return &s.Bind })},
		{"protected-mode", "yes", 0, field(yesNo(), func(s *Settings) *bool { return &s.ProtectedMode })},
		{"daemonize", "no", fixed, field(yesNo(), func(s *Settings) *bool { return &s.Daemonize })},
		{"supervised", "no", fixed, kept("supervised", parseSupervised)},
		{"dir", ".", protected, field(text(redisconf.ParsePath), func(s *Settings) *string { return &s.Dir })},
		{"pidfile", "", fixed, kept("pidfile", redisconf.ParsePath)},
		{"logfile", "", fixed, kept("logfile", redisconf.ParsePath)},
		{"loglevel", "notice", 0, field(logLevel(), func(s *Settings) *logging.Level { return &s.LogLevel })},
		{"log-format", "legacy", fixed | neverAdded, field(logFormat(), func(s *Settings) *bool { return &s.LogJSON })},
		{"databases", "16", fixed, field(number[int](1, maxDatabases), func(s *Settings) *int { return &s.Databases })},
		{"enable-protected-configs", "no", fixed, field(guard, func(s *Settings) *Guard { return &s.ProtectedConfigs })},
		{"enable-debug-command", "no", fixed, field(guard, func(s *Settings) *Guard { return &s.DebugCommand })},
	}
}

func clientRows() []row {
	return []row{
		{"maxclients", "10000", 0, field(number[int](1, math.MaxUint32), func(s *Settings) *int { return &s.MaxClients })},
		{"timeout", "0", 0, field(seconds(0), func(s *Settings) *time.Duration { return &s.IdleTimeout })},
		{"tcp-keepalive", "300", 0, field(seconds(0), func(s *Settings) *time.Duration { return &s.KeepAlive })},
		{"proto-max-bulk-len", "512mb", 0, field(memory[int](1<<20), func(s *Settings) *int { return &s.MaxBulk })},
		{"stream-node-max-entries", "100", 0, field(number[int](0, math.MaxInt), func(s *Settings) *int { return &s.StreamBlockEntries })},
		{"stream-node-max-bytes", "4096", 0, field(memory[int](0), func(s *Settings) *int { return &s.StreamBlockBytes })},
		{"client-query-buffer-limit", "1gb", 0, field(memory[int](1<<20), func(s *Settings) *int { return &s.MaxQueryBuffer })},
		{"client-output-buffer-limit", "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60", list, outputLimits()},
		{"hll-sparse-max-bytes", "3000", 0, field(memory[int](0), func(s *Settings) *int { return &s.MaxSparseSketch })},
		{"busy-reply-threshold lua-time-limit", "5000", 0, millis("busy-reply-threshold", func(s *Settings) *time.Duration { return &s.BusyThreshold })},
		{"lua-memory-limit", "512mb", 0, field(memory[int](1<<20), func(s *Settings) *int { return &s.ScriptMemory })},
		{"notify-keyspace-events", "", 0, notifications()},
	}
}

func replicationRows() []row {
	count := number[int](0, math.MaxInt32)
	return []row{
		{"replicaof slaveof", "", fixed | list, replicaOf()},
		{"masteruser primaryuser", "", 0, field(text(anyText), func(s *Settings) *string { return &s.PrimaryLogin.User })},
		{"masterauth primaryauth", "", 0, field(secret(), func(s *Settings) *model.Secret { return &s.PrimaryLogin.Password })},
		{"replica-read-only slave-read-only", "yes", 0, field(yesNo(), func(s *Settings) *bool { return &s.ReplicaReadOnly })},
		{"replica-serve-stale-data slave-serve-stale-data", "yes", 0, field(yesNo(), func(s *Settings) *bool { return &s.ServeStale })},
		{"replica-priority slave-priority", "100", 0, field(count, func(s *Settings) *int { return &s.ReplicaPriority })},
		{"replica-announced", "yes", 0, field(yesNo(), func(s *Settings) *bool { return &s.ReplicaAnnounced })},
		{"replica-announce-ip slave-announce-ip", "", 0, field(text(redisconf.ParseOptionalHost), func(s *Settings) *string { return &s.AnnounceHost })},
		{"replica-announce-port slave-announce-port", "0", 0, field(number[uint16](0, math.MaxUint16), func(s *Settings) *uint16 { return &s.AnnouncePort })},
		{"repl-backlog-size", "1mb", 0, field(backlogSize(), func(s *Settings) *int { return &s.BacklogSize })},
		{"repl-timeout", "60", 0, field(seconds(1), func(s *Settings) *time.Duration { return &s.ReplTimeout })},
		{"repl-ping-replica-period repl-ping-slave-period", "10", 0, field(seconds(1), func(s *Settings) *time.Duration { return &s.ReplPingPeriod })},
		{"min-replicas-to-write min-slaves-to-write", "0", 0, field(count, func(s *Settings) *int { return &s.MinReplicas })},
		{"min-replicas-max-lag min-slaves-max-lag", "10", 0, field(seconds(0), func(s *Settings) *time.Duration { return &s.MinReplicasMaxLag })},
		{"durability", "async", 0, field(choice[Durability]("async", "majority"), func(s *Settings) *Durability { return &s.Durability })},
		{"durability-group-size", "3", 0, field(number[int](1, model.MaxMembers), func(s *Settings) *int { return &s.GroupSize })},
		{"shutdown-timeout", "10", 0, field(seconds(0), func(s *Settings) *time.Duration { return &s.ShutdownTimeout })},
	}
}

func persistenceRows() []row {
	return []row{
		{"save", "3600 1 300 100 60 10000", list | cumulative, saveRules()},
		{"dbfilename", "dump.rdb", protected, field(baseName("dbfilename", "filename"), func(s *Settings) *string { return &s.DBFilename })},
		{"stop-writes-on-bgsave-error", "yes", 0, field(yesNo(), func(s *Settings) *bool { return &s.StopWritesOnSaveError })},
		{"appendonly", "no", 0, field(yesNo(), func(s *Settings) *bool { return &s.AppendOnly })},
		{"appendfsync", "everysec", 0, field(choice[Fsync]("everysec", "always", "no"), func(s *Settings) *Fsync { return &s.AppendFsync })},
		{"appenddirname", "appendonlydir", fixed, field(baseName("appenddirname", "dirname"), func(s *Settings) *string { return &s.AppendDirname })},
		{"appendfilename", "appendonly.aof", fixed, field(baseName("appendfilename", "filename"), func(s *Settings) *string { return &s.AppendFilename })},
		{"aof-load-truncated", "yes", 0, field(yesNo(), func(s *Settings) *bool { return &s.AOFLoadTruncated })},
		{"auto-aof-rewrite-percentage", "100", 0, field(number[int](0, math.MaxInt32), func(s *Settings) *int { return &s.RewritePercentage })},
		{"auto-aof-rewrite-min-size", "64mb", 0, field(memory[int64](0), func(s *Settings) *int64 { return &s.RewriteMinSize })},
	}
}
