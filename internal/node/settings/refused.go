package settings

import (
	"fmt"
	"strings"

	"github.com/picket-ha/picket/internal/redisconf"
)

// refusedRows promise behaviour that a node lacks.
func refusedRows() []row {
	const oneStop = "use SHUTDOWN with options"
	return []row{
		refuse("maxmemory-clients", "0", "use client-output-buffer-limit and client-query-buffer-limit"),
		refuse("rdma-port", "0", "a node has no RDMA"),
		refuse("bind-source-addr", "", "the system picks the source address"),
		refuse("socket-mark-id", "0", "sockets are not marked"),
		refuse("syslog-enabled", "no", "use logfile or standard output"),
		refuse("oom-score-adj", "no", "set the score from the init system"),
		refuse("shutdown-on-sigint", "default", oneStop),
		refuse("shutdown-on-sigterm", "default", oneStop),
		refuse("aof-timestamp-enabled", "no", "the AOF holds no timestamps"),
		refuse("aof-load-corrupt-tail-max-size", "0", "a damaged AOF is never cut"),
		refuse("propagation-error-behavior", "ignore", "a replica does not stop on an error"),
		refuse("import-mode", "no", "a primary always expires keys"),
		refuse("log-timestamp-format", "legacy", "the log has one format of time"),
		refuseAlways("loadmodule", "a node loads no modules"),
		refuseAlways("rename-command", "commands keep their usual names"),
	}
}

// refuse accepts only the value that leaves a feature off.
func refuse(name, off, advice string) row {
	return row{name, off, list | neverAdded, value{
		set: func(_ *Settings, given string) error {
			// A size such as 0mb is as good as 0.
			if size, err := memory[int64](0).tidy(given); strings.EqualFold(given, off) || (err == nil && size == off) {
				return nil
			}
			return fmt.Errorf("%w: %s", redisconf.ErrUnsupported, advice)
		},
		get: func(*Settings) string { return off },
	}}
}

// refuseAlways is for a directive that no later line can take back.
func refuseAlways(name, advice string) row {
	return row{name, "", fileOnly | list | neverWritten, value{set: func(_ *Settings, given string) error {
		if given == "" {
			return nil
		}
		return fmt.Errorf("not supported: %s", advice)
	}}}
}
