package logging

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Options say where and how to log.
type Options struct {
	// File is appended to. Empty means standard output.
	File string
	// Level is a Level or a *LevelVar. Nil means Notice.
	Level zapcore.LevelEnabler
	// JSON asks for one object per line in place of text.
	JSON bool
	// Syslog, if set, gets each line as well.
	Syslog *Syslog
}

// New returns a logger, and a function that writes out what is still queued
// and stops it. That function gives up on a blocked destination after two seconds.
func New(options Options) (*zap.Logger, func(), error) {
	var destination io.Writer = os.Stdout
	if options.File != "" {
		destination = appendTo(options.File)
		if _, err := destination.Write(nil); err != nil {
			return nil, nil, fmt.Errorf("log file: %w", err)
		}
	}
	logger, stop := newLogger(destination, options)
	return logger, stop, nil
}

func newLogger(destination io.Writer, options Options) (*zap.Logger, func()) {
	encoder := newEncoder(options.JSON)
	lines := startQueue(destination, encoder.Clone())
	level := cmp.Or[zapcore.LevelEnabler](options.Level, Notice)
	logger := zap.New(zapcore.NewCore(encoder, lines, level))
	if options.Syslog == nil {
		return logger, lines.close
	}
	core, closeSyslog := newSyslogCore(*options.Syslog, level, logger)
	return zap.New(zapcore.NewTee(logger.Core(), core)), func() { closeSyslog(); lines.close() }
}

func newEncoder(asJSON bool) zapcore.Encoder {
	layout := zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", NameKey: "logger", MessageKey: "message",
		EncodeTime:       zapcore.TimeEncoderOfLayout("2006-01-02T15:04:05.000Z07:00"),
		EncodeLevel:      zapcore.LowercaseLevelEncoder,
		EncodeDuration:   zapcore.StringDurationEncoder,
		ConsoleSeparator: " ",
	}
	if asJSON {
		return zapcore.NewJSONEncoder(layout)
	}
	layout.EncodeLevel = zapcore.CapitalLevelEncoder
	return zapcore.NewConsoleEncoder(layout)
}

// appendTo opens its file for each write, so log rotation needs no signal.
type appendTo string

func (path appendTo) Write(text []byte) (int, error) {
	file, err := os.OpenFile(string(path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(text)
	return n, errors.Join(err, file.Close())
}
