package socket

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/picket-ha/picket/internal/rawio"
	"github.com/picket-ha/picket/internal/resp"
)

// recheckAfter bounds how long a hang-up that came with the last data can go unseen.
const recheckAfter = time.Second

// Next says what Pump does after its handler has run.
type Next uint8

// The handler's choices.
const (
	// Park waits for more input.
	Park Next = iota
	// Probe first reads once more, to learn at once if the client has hung up.
	Probe
	Stop
)

// Inbox reads a connection.
type Inbox struct {
	conn        Conn
	raw         syscall.RawConn
	interrupted atomic.Bool
}

// New returns the two directions of a connection. spawn runs a function on a goroutine that the caller owns.
func New(conn Conn, shared *Buffers, spawn func(func())) (*Inbox, *Outbox, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, nil, err
	}
	out := &Outbox{conn: conn, raw: raw, shared: shared, spawn: spawn}
	out.secured, _ = conn.(*secured)
	out.idle.L, out.tryWrite = &out.mu, out.writeOnce
	return &Inbox{conn: conn, raw: raw}, out, nil
}

// Interrupt makes Pump run its handler soon, even if no input comes.
func (in *Inbox) Interrupt() {
	in.interrupted.Store(true)
	_ = in.conn.SetReadDeadline(time.Unix(1, 0))
}

// Pump fills reader and calls handle with the number of new bytes, until it says Stop or the connection ends.
//
// A short read means that the socket is empty, so Pump waits without the second
// read that net.Conn would spend on learning that. The cost is that a hang-up
// which arrives together with data wakes nobody. So a connection that has been
// active is read again after a second; an idle one has no timer.
func (in *Inbox) Pump(reader *resp.Reader, handle func(received int) Next) {
	if IsSecure(in.conn) {
		in.pumpSecured(reader, handle)
		return
	}
	var active, timed, stopped bool
	onReadable := func(fd uintptr) (leave bool) {
		for {
			n, err := rawio.Read(fd, reader.Space())
			switch {
			case n > 0:
			case errors.Is(err, syscall.EINTR):
				continue
			default:
				stopped = !errors.Is(err, syscall.EAGAIN)
				return stopped
			}
			reader.Filled(n)
			full, next := reader.Full(), handle(n)
			active, stopped = true, next == Stop
			if stopped || !timed || in.interrupted.Load() {
				return true
			}
			if next == Park && !full {
				return false
			}
		}
	}
	for !stopped {
		var deadline time.Time
		if timed, active = active, false; timed {
			deadline = time.Now().Add(recheckAfter)
		}
		// The flag is read after the deadline is set, or this could undo an Interrupt.
		_ = in.conn.SetReadDeadline(deadline)
		if in.interrupted.Swap(false) {
			stopped = handle(0) == Stop
		} else if err := in.raw.Read(onReadable); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
	}
}

// pumpSecured always reads again, as crypto/tls may hold input of which the socket shows nothing.
func (in *Inbox) pumpSecured(reader *resp.Reader, handle func(received int) Next) {
	for {
		_ = in.conn.SetReadDeadline(time.Time{})
		if in.interrupted.Swap(false) && handle(0) == Stop {
			return
		}
		var err error
		for err == nil && !in.interrupted.Load() {
			var n int
			if n, err = in.conn.Read(reader.Space()); n == 0 {
				continue
			}
			if reader.Filled(n); handle(n) == Stop {
				return
			}
		}
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
	}
}

// Reader returns a cheap way to read a connection that no Inbox reads.
func Reader(conn Conn) (io.Reader, error) {
	if IsSecure(conn) {
		return conn, nil
	}
	return rawio.Wrap(conn)
}

// Descriptor returns the socket's file descriptor, or -1 once it is closed.
func (in *Inbox) Descriptor() int {
	descriptor := -1
	_ = in.raw.Control(func(fd uintptr) { descriptor = int(fd) })
	return descriptor
}
