package api

import (
	"context"

	"github.com/picket-ha/picket/internal/model"
)

// Controls changes a running supervisor. A method that takes a context blocks
// until its change is on disk and shows in the snapshots, or ctx ends. It
// refuses with a model.Rejection. Words are passed as the client sent them.
type Controls interface {
	Monitor(ctx context.Context, group, host, port, quorum string) error
	Remove(ctx context.Context, group string) error
	// Set takes options and their values. Those before a bad one stay applied.
	Set(ctx context.Context, group string, words []string) error
	Reset(ctx context.Context, groups []string) error
	// Forget returns once the removal has begun. The group's status says how it goes.
	Forget(ctx context.Context, group string, voter model.SupervisorID) error

	// Config lists the names and values of SENTINEL CONFIG GET. SetConfig applies all or nothing.
	Config() [][2]string
	SetConfig(ctx context.Context, words []string) error
	// Flush saves the state, whether or not it has changed.
	Flush(ctx context.Context) error
	// Examine has the groups' nodes checked afresh, without waiting for them, and tries a save.
	// It returns why that failed, or "".
	Examine(ctx context.Context, groups []string) (unsaved string, err error)

	// SaveUsers keeps what ACL SETUSER or DELUSER is about to do, where there is no aclfile. Each
	// line holds the values of a user directive, and replaces that user. A name alone deletes it.
	SaveUsers(ctx context.Context, lines [][]string) error

	// Debug lists the names and values of SENTINEL DEBUG, which are never saved.
	Debug() [][2]string
	SetDebug(ctx context.Context, words []string) error
	CrashPoints() model.CrashPoints
	SetCrashPoints(points model.CrashPoints)

	// Scripts lists the script runs that are under way or waiting, oldest first.
	Scripts() []model.ScriptRun
	// Shutdown asks the supervisor to stop, and does not wait for it.
	Shutdown()
}
