// Package config turns a supervisor's file, environment and flags into one
// checked, plain value.
//
// Every source is first read into directives that remember their place. viper
// then picks, for each setting, the one that counts: defaults < file <
// PICKET_* variables < flags. The table in table.go says what each one does.
//
// Invariants: no file is written; an error names its place and cause, and
// never a password; a setting that a supervisor cannot honour is refused or
// warned about, never dropped in silence.
//
// The caller logs Supervisor.Warnings, and lets the state file overrule
// Supervisor.Seed.
package config
