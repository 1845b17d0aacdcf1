package up

import (
	"context"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"

	"github.com/picket-ha/picket/internal/sleep"
)

const (
	// tetherVariable marks a child whose standard input is a tether.
	tetherVariable     = "_PICKET_TETHERED"
	parentPollInterval = 100 * time.Millisecond
)

// Tether does nothing, except in a child of Run. There it has the process stop
// once Run's process is gone, even after kill -9.
func Tether() {
	if os.Getenv(tetherVariable) == "" {
		return
	}
	// A read of standard input cannot be interrupted, so this ends with the process.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		terminate(func(s syscall.Signal) { _ = syscall.Kill(os.Getpid(), s) }, nil)
	}()
}

// terminate asks a process to stop until exited closes, and reports whether it had to kill it.
func terminate(send func(syscall.Signal), exited <-chan struct{}) (killed bool) {
	// One that is just starting may miss the first signal, and a node that cannot save stays up.
	for range stopPatience / signalInterval {
		send(syscall.SIGTERM)
		select {
		case <-exited:
			return false
		case <-time.After(signalInterval):
		}
	}
	send(syscall.SIGKILL)
	return true
}

// tether is a pipe that carries nothing. Its readers see its end once every
// process that holds the other side has gone.
type tether struct{ watched, held *os.File }

func newTether() (t tether, err error) {
	t.watched, t.held, err = os.Pipe()
	return t, err
}

func (t tether) close() { _, _ = t.watched.Close(), t.held.Close() }

// untilAbandoned returns a context that also ends when the terminal closes or
// "go run", which passes on no signal, is killed.
func untilAbandoned(ctx context.Context, executable string) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	release := func() {}
	if !signal.Ignored(syscall.SIGHUP) { // It is under nohup.
		ctx, release = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	var watcher sync.WaitGroup
	// Any other parent, such as a script, may leave us running on purpose.
	if parent := os.Getppid(); builtByGoRun(executable) {
		watcher.Go(func() {
			for os.Getppid() == parent && sleep.For(ctx, parentPollInterval) {
			}
			cancel()
		})
	}
	return ctx, func() { cancel(); watcher.Wait(); release() }
}

// builtByGoRun knows the go command's temporary folder, and its cache.
func builtByGoRun(executable string) bool {
	return regexp.MustCompile(`/(go-build\d+/b\d+/exe|[0-9a-f]{64}-d)$`).MatchString(filepath.Dir(executable))
}
