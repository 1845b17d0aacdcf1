package config

import (
	"slices"
	"strings"
)

const ignoredUsage = "[VALUE]..."

// ignoredSettings tune Redis Sentinel in ways that a supervisor runs correctly without.
func ignoredSettings() []setting {
	outputLimits := warnAbout("client-output-buffer-limit")
	outputLimits.repeat = adds // There is a line for each class of client, and an export keeps them all.
	return []setting{
		// Readiness is reported whenever systemd asks for it.
		warnAbout("supervised", "no", "systemd", "auto"),
		warnAbout("timeout", "0"),
		warnAbout("tcp-keepalive", "300"),
		warnAbout("tcp-backlog", "511"),
		warnAbout("bind-source-addr"),
		warnAbout("socket-mark-id", "0"),
		outputLimits,
		warnAbout("client-query-buffer-limit", "1gb"),
		warnAbout("proto-max-bulk-len", "512mb"),
		warnAbout("maxmemory-clients", "0"),
		warnAbout("oom-score-adj", "no"),
		warnAbout("log-timestamp-format", "iso8601"),
	}
}

// warnAbout makes a row that warns unless its value is a quiet one.
func warnAbout(name string, quiet ...string) setting {
	return setting{name: name, usage: ignoredUsage, apply: func(d *draft, e entry) error {
		if value := strings.Join(e.values, " "); value != "" && !slices.Contains(quiet, strictSwitch(strings.ToLower(value))) {
			d.warn(e, "has no effect on a supervisor")
		}
		return nil
	}}
}
