package logging

import (
	"log/syslog"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Syslog says how to log to the machine's syslog daemon.
type Syslog struct {
	Ident    string
	Facility syslog.Priority
	// Socket is the path of a datagram socket. Empty means the system's own.
	Socket string
}

// newSyslogCore has a queue of its own, so that a stuck daemon does not hold up the ordinary log.
func newSyslogCore(options Syslog, level zapcore.LevelEnabler, ordinary *zap.Logger) (zapcore.Core, func()) {
	destination := &syslogWriter{options: options}
	if err := destination.connect(); err != nil {
		ordinary.Warn("cannot reach syslog; each later line will try again", zap.Error(err))
	}
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		LevelKey: "level", MessageKey: "message", ConsoleSeparator: " ",
		EncodeLevel: zapcore.LowercaseLevelEncoder, EncodeDuration: zapcore.StringDurationEncoder,
	})
	lines := startQueue(destination, encoder.Clone())
	return zapcore.NewCore(encoder, lines, level), lines.close
}

// syslogWriter takes lines that start with their level. Its socket lasts as long as the process.
type syslogWriter struct {
	options Syslog
	daemon  *syslog.Writer
}

func (w *syslogWriter) connect() (err error) {
	if w.daemon != nil {
		return nil
	}
	network := ""
	if w.options.Socket != "" {
		network = "unixgram"
	}
	w.daemon, err = syslog.Dial(network, w.options.Socket, w.options.Facility, w.options.Ident)
	return err
}

func (w *syslogWriter) Write(batch []byte) (written int, err error) {
	if err := w.connect(); err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(batch)) {
		switch level, text, _ := strings.Cut(line, " "); level {
		case zapcore.DebugLevel.String():
			err = w.daemon.Debug(text)
		case zapcore.InfoLevel.String():
			err = w.daemon.Notice(text)
		default:
			err = w.daemon.Warning(text)
		}
		if err != nil {
			return written, err
		}
		written += len(line)
	}
	return written, nil
}
