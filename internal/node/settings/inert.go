package settings

import (
	"math"
	"slices"
	"strings"
)

// inertRows tune parts of Redis that a node does not have. They are kept, with
// Redis 7.2's defaults, only to be read back. newTable adds the rest of
// Redis's and Valkey's names, which take any value.
func inertRows() []row {
	rows := slices.Concat(inertSwitches(), inertNumbers(), []row{
		inertChoice("repl-diskless-load", "disabled", "disabled on-empty-db swapdb flush-before-load flushdb", neverWritten),
		inertChoice("sanitize-dump-payload", "no", "no yes clients", 0),
		inertChoice("enable-module-command", "no", "no yes local", fixed),
		// Redis takes yes only if it was built with its own allocator.
		inertChoice("activedefrag", "no", "yes no", neverWritten),
	})
	for _, r := range [][2]string{
		{"proc-title-template", "{title} {listen-addr} {server-mode}"}, {"oom-score-adj-values", "0 200 800"},
		{"syslog-ident", "redis"}, {"syslog-facility", "local0"},
		{"locale-collate", ""}, {"ignore-warnings", ""},
		{"server_cpulist server-cpulist", ""}, {"bio_cpulist bio-cpulist", ""},
		{"aof_rewrite_cpulist aof-rewrite-cpulist", ""}, {"bgsave_cpulist bgsave-cpulist", ""},
	} {
		rows = append(rows, row{r[0], r[1], list | neverWritten, kept(r[0], anyText)})
	}
	return rows
}

func inertChoice(name, fallback, words string, traits trait) row {
	return row{name, fallback, traits, kept(name, choice[uint8](strings.Fields(words)...).tidy)}
}

// inert makes a row for each of entries: "name=default", or "name,alias=default".
func inert(tidy func(string) (string, error), entries string) (rows []row) {
	for entry := range strings.FieldsSeq(entries) {
		names, fallback, _ := strings.Cut(entry, "=")
		rows = append(rows, row{strings.ReplaceAll(names, ",", " "), fallback, 0, kept(names, tidy)})
	}
	return rows
}

func inertSwitches() []row {
	return inert(yesNo().tidy, `
		activerehashing=yes always-show-logo=no aof-rewrite-incremental-fsync=yes aof-use-rdb-preamble=yes
		crash-log-enabled=yes crash-memcheck-enabled=yes disable-thp=yes dynamic-hz=yes io-threads-do-reads=no
		jemalloc-bg-thread=yes lazyfree-lazy-eviction=no lazyfree-lazy-expire=no
		lazyfree-lazy-server-del=no lazyfree-lazy-user-del=no lazyfree-lazy-user-flush=no
		no-appendfsync-on-rewrite=no rdb-del-sync-files=no rdb-save-incremental-fsync=yes rdbchecksum=yes
		rdbcompression=yes repl-disable-tcp-nodelay=no repl-diskless-sync=yes replica-ignore-disk-write-errors=no
		replica-lazy-flush,slave-lazy-flush=no set-proc-title=yes`)
}

// inertNumbers have Redis's ranges, so that Redis starts from what Rewrite writes.
func inertNumbers() []row {
	between := func(lowest, highest int64, entries string) []row {
		return inert(number[int64](lowest, highest).tidy, entries)
	}
	return slices.Concat(
		between(0, math.MaxInt32, `hz=10 tcp-backlog=511 list-compress-depth=0
			repl-diskless-sync-delay=5 repl-diskless-sync-max-replicas=0`),
		between(0, math.MaxInt64, `
			hash-max-listpack-entries,hash-max-ziplist-entries=512 zset-max-listpack-entries,zset-max-ziplist-entries=128
			set-max-intset-entries=512 set-max-listpack-entries=128 set-max-listpack-value=64 repl-backlog-ttl=3600`),
		between(math.MinInt32, math.MaxInt32, "list-max-listpack-size,list-max-ziplist-size=-2 rdb-key-save-delay=0 key-load-delay=0"),
		between(1, math.MaxInt64, "active-defrag-max-scan-fields=1000"),
		between(1, 99, "active-defrag-cycle-min=1 active-defrag-cycle-max=25"),
		between(0, 1000, "active-defrag-threshold-lower=10 active-defrag-threshold-upper=100"),
		between(1, 10, "active-expire-effort=1"),
		between(1, 128, "io-threads=1"),
		between(0, 100, "maxmemory-eviction-tenacity=10"),
		between(1024, math.MaxInt32, "loading-process-events-interval-bytes=2097152"),
		inert(memory[int64](1).tidy, "active-defrag-ignore-bytes=100mb"),
		inert(memory[int64](0).tidy, `hash-max-listpack-value,hash-max-ziplist-value=64
			zset-max-listpack-value,zset-max-ziplist-value=64`),
	)
}
