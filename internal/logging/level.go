package logging

import (
	"errors"
	"strings"
	"sync/atomic"

	"go.uber.org/zap/zapcore"
)

// Level is one of Redis's log levels. The zero value is Notice.
type Level int8

// The levels, from the most talkative. Debug and Verbose log the same lines.
const (
	Debug Level = iota - 2
	Verbose
	Notice
	Warning
	Nothing
)

// ParseLevel reads a level's name, in any letter case.
func ParseLevel(name string) (Level, error) {
	for level := Debug; level <= Nothing; level++ {
		if strings.EqualFold(name, level.String()) {
			return level, nil
		}
	}
	return Notice, errors.New("must be debug, verbose, notice, warning or nothing")
}

func (l Level) String() string {
	return [...]string{"debug", "verbose", "notice", "warning", "nothing"}[l-Debug]
}

func (l Level) threshold() zapcore.Level {
	switch l {
	case Debug, Verbose:
		return zapcore.DebugLevel
	case Warning:
		return zapcore.WarnLevel
	case Nothing:
		return zapcore.InvalidLevel
	default:
		return zapcore.InfoLevel
	}
}

// Enabled reports whether an entry is logged at this level.
func (l Level) Enabled(entry zapcore.Level) bool { return l.threshold().Enabled(entry) }

// LevelVar is a Level that can change while it is in use. It starts as Notice.
type LevelVar struct{ level atomic.Int32 }

// Set applies to the entries from now on.
func (v *LevelVar) Set(level Level) { v.level.Store(int32(level)) }

// Enabled reports whether an entry is logged at the current level.
func (v *LevelVar) Enabled(entry zapcore.Level) bool { return Level(v.level.Load()).Enabled(entry) }
