package config

import "strings"

// ignoredSettings tune Redis Sentinel in ways that a supervisor runs correctly without.
func ignoredSettings() []setting {
	return []setting{
		warnAbout("supervised", "no"),
		warnAbout("timeout", "0"),
		warnAbout("tcp-keepalive", "300"),
		warnAbout("tcp-backlog", "511"),
		warnAbout("bind-source-addr", ""),
		warnAbout("socket-mark-id", "0"),
		warnAbout("client-output-buffer-limit", ""),
		warnAbout("client-query-buffer-limit", "1gb"),
		warnAbout("proto-max-bulk-len", "512mb"),
		warnAbout("maxmemory-clients", "0"),
		warnAbout("oom-score-adj", "no"),
		warnAbout("log-timestamp-format", "iso8601"),
	}
}

// warnAbout makes a row that warns unless its value is the quiet one.
func warnAbout(name, quiet string) setting {
	return setting{name: name, usage: "[VALUE]...", apply: func(d *draft, e entry) error {
		if value := strings.Join(e.values, " "); value != "" && !strings.EqualFold(value, quiet) && (quiet != "no" || !strings.EqualFold(value, "false")) {
			d.warn(e, "has no effect on a supervisor")
		}
		return nil
	}}
}
