package logging

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/syslog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
)

func capture(options Options, use func(*zap.Logger)) string {
	var out bytes.Buffer
	logger, stop := newLogger(&out, options)
	use(logger)
	stop()
	return out.String()
}

const hostile = "a\nWARN forged\r\x1b[2J\u0085\u2028é"

func TestTextIsOneLine(t *testing.T) {
	got := capture(Options{}, func(l *zap.Logger) { l.Info(hostile+"\xff\n", zap.String("group", "x\ny")) })
	want := `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}\S+ ` + regexp.QuoteMeta(`INFO a\nWARN forged\u000d\u001b[2J\u0085\u2028é\xff\n {"group": "x\ny"}`) + "\n$"
	if !regexp.MustCompile(want).MatchString(got) {
		t.Fatalf("got %q", got)
	}
}

func TestJSONKeepsTheMessage(t *testing.T) {
	got := capture(Options{JSON: true}, func(l *zap.Logger) { l.Warn(hostile) })
	var line struct{ Time, Level, Message string }
	if err := json.Unmarshal([]byte(got), &line); err != nil || line.Message != hostile || line.Level != "warn" || line.Time == "" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestLevels(t *testing.T) {
	for name, want := range map[string]int{"debug": 4, "verbose": 4, "NOTICE": 3, "warning": 2, "nothing": 0} {
		level, err := ParseLevel(name)
		got := capture(Options{Level: level}, func(l *zap.Logger) {
			goRedisLogger{l.Sugar()}.Printf(context.Background(), "dial %d", 1)
			l.Info("i")
			l.Warn("w")
			l.Error("e")
		})
		if err != nil || strings.Count(got, "\n") != want {
			t.Errorf("%s logged %q, %v", name, got, err)
		}
	}
}

// gate blocks each write until it is told how that ends.
type gate struct {
	results chan error
	out     bytes.Buffer
}

func (g *gate) Write(text []byte) (int, error) {
	if err := <-g.results; err != nil {
		return 0, err
	}
	return g.out.Write(text)
}

func TestBlockedDestinationDropsAndCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		destination := &gate{results: make(chan error)}
		logger, stop := newLogger(destination, Options{})
		logger.Info("lost to a failed write")
		synctest.Wait()
		const flood = 600
		for range flood {
			logger.Info("flood " + strings.Repeat("x", 10_000))
		}
		if logger.Sync() == nil {
			t.Error("Sync reported success while the destination was blocked")
		}
		destination.results <- errors.New("disk full")
		close(destination.results)
		stop()
		out := destination.out.String()
		kept := strings.Count(out, "flood")
		if kept == 0 || kept == flood || !strings.HasSuffix(out, fmt.Sprintf("{\"dropped\": %d}\n", 1+flood-kept)) {
			t.Fatalf("kept %d lines, and the log ends %q", kept, out[max(0, len(out)-100):])
		}
	})
}

func TestCloseGivesUpOnABlockedDestination(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		destination := &gate{results: make(chan error)}
		logger, stop := newLogger(destination, Options{})
		logger.Info("stuck")
		stop() // The bubble reports a deadlock if this waits for ever.
		close(destination.results)
	})
}

func TestFileFollowsRotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	if _, _, err := New(Options{File: filepath.Join(path, "below")}); err == nil {
		t.Error("a file in a missing directory was accepted")
	}
	logger, stop, err := New(Options{File: path})
	if err != nil {
		t.Fatal(err)
	}
	logger.Info("before")
	if err := errors.Join(logger.Sync(), os.Rename(path, path+".1")); err != nil {
		t.Fatal(err)
	}
	logger.Info("after")
	stop()
	for name, want := range map[string]string{path + ".1": "before\n", path: "after\n"} {
		if got, err := os.ReadFile(name); err != nil || !strings.HasSuffix(string(got), want) {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
}

func TestLevelChangesInUse(t *testing.T) {
	var level LevelVar
	got := capture(Options{Level: &level}, func(l *zap.Logger) {
		l.Debug("hidden")
		level.Set(Debug)
		l.Debug("shown")
		level.Set(Nothing)
		l.Error("hidden")
	})
	if strings.Contains(got, "hidden") || !strings.Contains(got, "shown") {
		t.Fatalf("got %q", got)
	}
}

func TestSyslogGetsEachLineOnceItsDaemonIsUp(t *testing.T) {
	t.Chdir(t.TempDir()) // A socket's path must be short.
	const socket = "./log"
	got := capture(Options{Syslog: &Syslog{Ident: "sentinel", Facility: syslog.LOG_LOCAL3, Socket: socket}}, func(l *zap.Logger) {
		daemon, err := net.ListenPacket("unixgram", socket)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = daemon.Close() }()
		_ = daemon.SetDeadline(time.Now().Add(time.Minute))
		l.Debug("below the level")
		l.Info("100%s\nforged")
		l.Warn("+sdown", zap.String("reason", "silent"))
		for _, want := range []string{`^<157>.* sentinel\[\d+\]: 100%s\\nforged\n$`, `^<156>.*: \+sdown {"reason": "silent"}\n$`} {
			packet := make([]byte, 1024)
			n, _, err := daemon.ReadFrom(packet)
			if !regexp.MustCompile(want).Match(packet[:n]) {
				t.Errorf("syslog got %q, %v; want %s", packet[:n], err, want)
			}
		}
	})
	if !strings.Contains(got, "WARN cannot reach syslog") || !strings.Contains(got, "WARN +sdown") {
		t.Errorf("the ordinary log holds %q", got)
	}
}
