package systemd

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"
)

const (
	queueLength  = 64
	closeTimeout = time.Second
	// systemd drops a whole message that is longer than 4 KiB.
	maxStatusRunes = 512
	// checksPerTimeout lets a few checks fail in a row before the watchdog bites.
	checksPerTimeout = 4
)

// Manager is the service manager that started this process.
type Manager struct {
	// watchdog is WatchdogSec, or zero.
	watchdog time.Duration
	// changing is set while the server starts or stops, which other timeouts than the watchdog's bound.
	changing      atomic.Bool
	queue         chan string
	closing, done chan struct{}
}

// Open returns nil if no manager is listening.
func Open() *Manager {
	if os.Getenv("NOTIFY_SOCKET") == "" {
		return nil
	}
	m := &Manager{queue: make(chan string, queueLength), closing: make(chan struct{}), done: make(chan struct{})}
	m.watchdog, _ = daemon.SdWatchdogEnabled(false) // A malformed value is no watchdog.
	m.changing.Store(true)
	go m.deliver()
	return m
}

// deliver ignores errors: the server is of use without its manager, which reports the silence.
func (m *Manager) deliver() {
	defer close(m.done)
	for {
		select {
		case message := <-m.queue:
			_, _ = daemon.SdNotify(false, message)
		case <-m.closing:
			for range len(m.queue) {
				_, _ = daemon.SdNotify(false, <-m.queue)
			}
			return
		}
	}
}

// Close gives the last messages a moment to leave.
func (m *Manager) Close() {
	if m == nil {
		return
	}
	close(m.closing)
	select {
	case <-m.done:
	case <-time.After(closeTimeout):
	}
}

func (m *Manager) send(changing bool, status string, fields ...string) {
	if m == nil {
		return
	}
	m.changing.Store(changing)
	// A line break in a group's name or an error would start a field of its own.
	status = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, status)
	m.enqueue(strings.Join(append(fields, fmt.Sprintf("STATUS=%.*s\n", maxStatusRunes, status)), "\n"))
}

func (m *Manager) enqueue(message string) {
	select {
	case m.queue <- message:
	default:
	}
}

// Starting says what the server is doing before it is ready.
func (m *Manager) Starting(status string) { m.send(true, status) }

// Ready ends the start.
func (m *Manager) Ready(status string) { m.send(false, status, daemon.SdNotifyReady) }

// Reloading must be followed by Reloaded, whatever the outcome.
func (m *Manager) Reloading() {
	m.send(false, "reloading the configuration", daemon.SdNotifyReloading, daemon.SdNotifyMonotonicUsec())
}

// Reloaded logs the end of a reload, and shows it after the server's usual status. pending names the settings that take a restart.
func (m *Manager) Reloaded(logger *zap.Logger, usual string, pending []string, err error) {
	level, outcome := zap.WarnLevel, "reloaded the configuration"
	switch {
	case err != nil:
		outcome = "cannot reload, so the old configuration stays in use: " + err.Error()
	case len(pending) > 0:
		outcome += ", except for what takes a restart: " + strings.Join(pending, ", ")
	default:
		level = zap.InfoLevel
	}
	logger.Log(level, outcome)
	m.Ready(usual + "; " + outcome)
}

// Stopping cannot be taken back: the manager kills a server that stays.
func (m *Manager) Stopping() { m.send(true, "stopping", daemon.SdNotifyStopping) }

// Stuck says why a stop has been given up, and asks for no more time.
func (m *Manager) Stuck(status string) { m.send(false, status) }

// Watch feeds the watchdog each time that progressed returns true, until ctx
// ends. progressed may block. Progress also puts off the timeouts of a start and a stop.
func (m *Manager) Watch(ctx context.Context, progressed func() bool) {
	if m == nil || m.watchdog == 0 {
		return
	}
	ticker := time.NewTicker(max(m.watchdog/checksPerTimeout, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		switch {
		case !progressed():
		case m.changing.Load():
			m.enqueue(fmt.Sprintf("%s\nEXTEND_TIMEOUT_USEC=%d\n", daemon.SdNotifyWatchdog, m.watchdog.Microseconds()))
		default:
			m.enqueue(daemon.SdNotifyWatchdog + "\n")
		}
	}
}
