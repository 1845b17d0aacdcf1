package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/redisconf"
)

// unsupportedSettings are those that change what Redis Sentinel does, and that
// a supervisor cannot honour.
func unsupportedSettings() []setting {
	const noTLS = "a supervisor does not speak TLS"
	const noScripts = "a supervisor runs no scripts; subscribe to its events"
	return slices.Concat([]setting{
		refuse("syslog-enabled", "no", "use logfile or standard output"),
		refuse("aclfile", "", "use requirepass"),
		refuse("unixsocket", "", "a supervisor listens on TCP only"),
		refuse("bind-source-addr", "", "the system picks the source address"),
		refuse("socket-mark-id", "0", "sockets are not marked"),
		refuse("tls-port", "0", noTLS),
		refuse("tls-replication", "no", noTLS),
		refuse("tls-cert-file", "", noTLS),
		refuse("tls-key-file", "", noTLS),
		refuse("tls-client-cert-file", "", noTLS),
		refuse("tls-client-key-file", "", noTLS),
		refuse("tls-ca-cert-file", "", noTLS),
		refuse("tls-ca-cert-dir", "", noTLS),
		refuseRename(),
		warnAbout("supervised", "no"),
		warnAbout("timeout", "0"),
		warnAbout("tcp-keepalive", "300"),
		warnAbout("tcp-backlog", "511"),
		warnAbout("client-output-buffer-limit", ""),
		warnAbout("client-query-buffer-limit", "1gb"),
		warnAbout("proto-max-bulk-len", "512mb"),
		warnAbout("maxmemory-clients", "0"),
		warnAbout("oom-score-adj", "no"),
		warnAbout("log-timestamp-format", "iso8601"),
	}, inScope(supervisorScope, []setting{
		refuse("announce-hostnames", "no", "a supervisor announces IP addresses"),
	}), inScope(groupScope, []setting{
		refuse("notification-script", "", noScripts),
		refuse("client-reconfig-script", "", noScripts),
		refuse("master-reboot-down-after-period", "0", "only 0 is accepted"),
		refuseRename(),
	}))
}

// refuse accepts only the value that leaves a feature off.
func refuse(name, off, advice string) setting {
	return setting{name: name, usage: "VALUE", apply: func(_ *draft, e entry) error {
		if isOff(e.values[0], off) {
			return nil
		}
		return fmt.Errorf("%w: %s", redisconf.ErrUnsupported, advice)
	}}
}

// refuseRename shows no value: a command's new name serves as a password.
func refuseRename() setting {
	return setting{name: "rename-command", usage: "COMMAND NAME", secret: true, apply: func(*draft, entry) error {
		return fmt.Errorf("%w: commands keep their usual names", redisconf.ErrUnsupported)
	}}
}

// warnAbout is for tuning that a supervisor runs correctly without.
func warnAbout(name, quiet string) setting {
	return setting{name: name, usage: "VALUE...", apply: func(d *draft, e entry) error {
		if !isOff(e.values[0], quiet) {
			d.warn(e, "has no effect on a supervisor")
		}
		return nil
	}}
}

func isOff(value, off string) bool {
	return strings.EqualFold(value, off) || (off == "no" && strings.EqualFold(value, "false"))
}
