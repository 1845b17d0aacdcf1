package config

import (
	"io/fs"
	"log/syslog"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
)

// scope says how a directive is written, and what it is about.
type scope uint8

const (
	serverScope     scope = iota // name value
	supervisorScope              // sentinel name value
	groupScope                   // sentinel name GROUP value
	monitorScope                 // part of a monitor line, and a setting of its own at run time
)

// repetition says what a second line with the same name means within one source.
type repetition uint8

const (
	replaces repetition = iota
	adds
	// accumulates is adds across sources too, so that a flag cannot undo a file's restrictions unseen.
	accumulates
	conflicts
)

// setting is one row of the directive table.
type setting struct {
	name string
	// alias is another spelling.
	alias string
	scope scope
	// usage names the values, after any group: "[X]" is optional and "X..." is one or more.
	usage string
	// fallback is the default, as it would be written in a file.
	fallback string
	repeat   repetition
	// secret keeps the values out of Amendment.Base, and the line's group out of errors, in case it is a misplaced password.
	secret bool
	// live settings can change at run time.
	live bool
	// picketOnly settings would keep a Redis Sentinel from starting.
	picketOnly bool
	// exportedApart settings are exported from the saved state or the users, and not from their entries.
	exportedApart bool
	// apply checks the values and stores them. Its errors hold no secret. It
	// does no I/O, because it also runs on a scratch draft for each line that is read.
	apply func(*draft, entry) error
}

// settings returns every directive that concerns a supervisor.
func settings() []setting {
	return slices.Concat(serverSettings(), logSettings(), userSettings(), tlsSettings(), httpSettings(), ignoredSettings(),
		inScope(supervisorScope, supervisorSettings()), inScope(groupScope, groupSettings()), []setting{
			{name: "quorum", scope: monitorScope, usage: "COUNT", live: true, exportedApart: true, apply: store(parseCount, func(d *draft) *int { return &d.group.Quorum })},
		})
}

func inScope(scope scope, rows []setting) []setting {
	for i := range rows {
		rows[i].scope = scope
	}
	return rows
}

func serverSettings() []setting {
	return []setting{
		{name: "port", usage: "PORT", fallback: "26379", apply: store(portFrom(0), func(d *draft) *uint16 { return &d.Port })},
		{name: "bind", usage: "ADDRESS...", fallback: "* -::*", apply: applyBind},
		{name: "protected-mode", usage: "yes|no", fallback: "no", apply: store(parseSwitch, func(d *draft) *bool { return &d.ProtectedMode })},
		{name: "unixsocket", usage: "PATH", apply: store(redisconf.ParsePath, func(d *draft) *string { return &d.UnixSocket })},
		{name: "unixsocketperm", usage: "MODE", apply: store(parsePermissions, func(d *draft) *fs.FileMode { return &d.UnixSocketMode })},
		{name: "maxclients", usage: "COUNT", fallback: "10000", apply: store(parseCount, func(d *draft) *int { return &d.MaxClients })},
		{name: "daemonize", usage: "yes|no", fallback: "no", apply: store(parseSwitch, func(d *draft) *bool { return &d.Daemonize })},
		{name: "dir", usage: "PATH", fallback: ".", apply: store(redisconf.ParsePath, func(d *draft) *string { return &d.Dir })},
		{name: "pidfile", usage: "PATH", apply: store(redisconf.ParsePath, func(d *draft) *string { return &d.PidFile })},
		{name: "state-file", usage: "PATH", picketOnly: true, apply: store(redisconf.ParsePath, func(d *draft) *string { return &d.StateFile })},
		{name: "rename-command", usage: "COMMAND NAME", repeat: accumulates, apply: readLater},
		{name: "gossip-port", usage: "PORT", picketOnly: true, apply: store(portFrom(0), func(d *draft) *uint16 { return &d.Gossip.Port })},
		{name: "gossip-join", usage: "HOST:PORT...", repeat: adds, picketOnly: true, apply: applyGossipJoin},
		{name: "gossip-key", usage: "PASSPHRASE", picketOnly: true, apply: readLater},
	}
}

func logSettings() []setting {
	return []setting{
		{name: "logfile", usage: "PATH", apply: store(redisconf.ParsePath, func(d *draft) *string { return &d.LogFile })},
		{name: "loglevel", usage: "LEVEL", fallback: "notice", live: true, apply: store(logging.ParseLevel, func(d *draft) *logging.Level { return &d.LogLevel })},
		{name: "log-format", usage: "text|json", fallback: "text", picketOnly: true, apply: applyLogFormat},
		{name: "syslog-enabled", usage: "yes|no", fallback: "no", apply: store(parseSwitch, func(d *draft) *bool { return &d.useSyslog })},
		{name: "syslog-ident", usage: "NAME", fallback: "redis", apply: store(parseText, func(d *draft) *string { return &d.syslog.Ident })},
		{name: "syslog-facility", usage: "FACILITY", fallback: "local0", apply: store(parseFacility, func(d *draft) *syslog.Priority { return &d.syslog.Facility })},
	}
}

func supervisorSettings() []setting {
	return []setting{
		{name: "announce-ip", usage: "HOST", live: true, apply: store(redisconf.ParseOptionalHost, func(d *draft) *string { return &d.AnnounceHost })},
		{name: "announce-port", usage: "PORT", live: true, apply: store(portFrom(0), func(d *draft) *uint16 { return &d.AnnouncePort })},
		{name: "sentinel-user", usage: "USER", live: true, apply: store(parseText, func(d *draft) *string { return &d.PeerLogin.User })},
		{name: "sentinel-pass", usage: "PASSWORD", secret: true, live: true, apply: store(parseSecret, func(d *draft) *model.Secret { return &d.PeerLogin.Password })},
		{name: "resolve-hostnames", usage: "yes|no", fallback: "no", live: true, apply: store(parseSwitch, func(d *draft) *bool { return &d.ResolveNames })},
		{name: "announce-hostnames", usage: "yes|no", fallback: "no", live: true, apply: store(parseSwitch, func(d *draft) *bool { return &d.AnnounceNames })},
		{name: "deny-scripts-reconfig", usage: "yes|no", fallback: "yes", apply: store(parseSwitch, func(d *draft) *bool { return &d.DenyScriptsReconfig })},
		{name: "myid", usage: "ID", exportedApart: true, apply: store(model.ParseSupervisorID, func(d *draft) *model.SupervisorID { return &d.Seed.ID })},
		{name: "current-epoch", usage: "EPOCH", exportedApart: true, apply: store(model.ParseEpoch, func(d *draft) *model.Epoch { return &d.Seed.CurrentEpoch })},
	}
}

func groupSettings() []setting {
	return []setting{
		{name: "monitor", usage: "HOST PORT QUORUM", repeat: conflicts, live: true, exportedApart: true, apply: applyMonitor},
		{name: "down-after-milliseconds", usage: "MILLISECONDS", fallback: "30000", live: true, apply: store(millisecondsFrom(1), func(d *draft) *time.Duration { return &d.group.DownAfter })},
		{name: "crash-down-after-milliseconds", usage: "MILLISECONDS", live: true, picketOnly: true, apply: store(millisecondsFrom(1), func(d *draft) *time.Duration { return &d.group.CrashDownAfter })},
		{name: "failover-timeout", usage: "MILLISECONDS", fallback: "180000", live: true, apply: store(millisecondsFrom(1), func(d *draft) *time.Duration { return &d.group.FailoverTimeout })},
		{name: "parallel-syncs", usage: "COUNT", fallback: "1", live: true, apply: applyParallelSyncs},
		{name: "fence-isolated-master", usage: "yes|no", fallback: "no", live: true, picketOnly: true, apply: store(parseSwitch, func(d *draft) *bool { return &d.group.FenceIsolated })},
		{name: "paused", usage: "yes|no", fallback: "no", live: true, picketOnly: true, apply: store(parseSwitch, func(d *draft) *bool { return &d.group.Paused })},
		{name: "auth-user", usage: "USER", live: true, apply: store(parseText, func(d *draft) *string { return &d.group.Login.User })},
		{name: "auth-pass", usage: "PASSWORD", secret: true, live: true, apply: store(parseSecret, func(d *draft) *model.Secret { return &d.group.Login.Password })},
		{name: "master-reboot-down-after-period", alias: "primary-reboot-down-after-period", usage: "MILLISECONDS", live: true, apply: store(millisecondsFrom(0), func(d *draft) *time.Duration { return &d.group.RebootDownAfter })},
		{name: "notification-script", usage: "PATH", live: true, apply: store(redisconf.ParsePath, func(d *draft) *string { return &d.group.NotificationScript })},
		{name: "client-reconfig-script", usage: "PATH", live: true, apply: store(redisconf.ParsePath, func(d *draft) *string { return &d.group.ReconfigScript })},
		{name: "rename-command", usage: "COMMAND NAME", repeat: accumulates, secret: true, live: true, apply: applyGroupRename},
		{name: "config-epoch", usage: "EPOCH", exportedApart: true, apply: store(model.ParseEpoch, func(d *draft) *model.Epoch { return &d.group.seed.ConfigEpoch })},
		{name: "leader-epoch", usage: "EPOCH", exportedApart: true, apply: store(model.ParseEpoch, func(d *draft) *model.Epoch { return &d.group.seed.Vote.Epoch })},
		{name: "known-replica", alias: "known-slave", usage: "HOST PORT", repeat: adds, exportedApart: true, apply: applyKnownReplica},
		{name: "known-sentinel", usage: "HOST PORT [ID]", repeat: adds, exportedApart: true, apply: applyKnownVoter},
	}
}

// store makes the apply function of a setting that has one value and one field.
func store[T any](parse func(string) (T, error), field func(*draft) *T) func(*draft, entry) error {
	return func(d *draft, e entry) (err error) {
		*field(d), err = parse(e.values[0])
		return err
	}
}
