// Package config turns a supervisor's file, environment and flags into one
// checked, plain value.
//
// Every source is first read into directives that remember their place. viper
// then picks, for each setting, the one that counts: defaults < file <
// PICKET_* variables < flags. The table in table.go says what each one does.
//
// A run-time change is an amendment over those sources, read by the same table.
//
// Invariants: no file is written and no name is looked up; an error at load
// names its place and cause, and never a password; a setting that a supervisor
// cannot honour is refused or warned about, never dropped in silence; and a
// Supervisor's methods leave it as it is.
//
// The caller applies the saved amendments with Amend, logs Supervisor.Warnings,
// lets the state file overrule Supervisor.Seed, and saves Supervisor.Amendments
// before it acts on a change. A Rejection may repeat what the client sent, so
// it is for that client alone.
package config
