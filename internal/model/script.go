package model

import "time"

// ScriptRun is a call of a script hook that has not yet succeeded or been given up.
type ScriptRun struct {
	// Argv starts with the script's path.
	Argv []string
	// PID is zero unless it is running.
	PID int
	// Elapsed is how long it has been running, and Delay how long until it may start.
	Elapsed, Delay time.Duration
	// Tries counts the runs that have started.
	Tries int
}
