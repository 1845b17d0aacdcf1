// Package rawio reads and writes sockets without telling Go's scheduler. On a quiet process
// that bookkeeping wakes a thread for each call, and costs more than the call.
//
// The caller passes only sockets that never block, as all of package net's are.
package rawio

import (
	"cmp"
	"errors"
	"io"
	"net"
	"syscall"
)

// Socket is a connection with a file descriptor.
type Socket interface {
	net.Conn
	syscall.Conn
}

// Conn is a Socket for one reader and one writer at a time.
type Conn struct {
	Socket
	raw           syscall.RawConn
	reads, writes attempt
}

// attempt holds a call's arguments and results, which a closure would allocate each time.
type attempt struct {
	p   []byte
	n   int
	err error
	try func(fd uintptr) (done bool)
}

func (a *attempt) use(call func(uintptr, []byte) (int, error)) {
	a.try = func(fd uintptr) bool {
		a.n, a.err = call(fd, a.p)
		return !errors.Is(a.err, syscall.EAGAIN)
	}
}

func (a *attempt) run(await func(func(uintptr) bool) error, p []byte) (int, error) {
	a.p, a.n, a.err = p, 0, nil
	err := await(a.try)
	a.p = nil
	return max(a.n, 0), cmp.Or(err, a.err)
}

// Wrap fails only for a socket that was never opened.
func Wrap(socket Socket) (*Conn, error) {
	raw, err := socket.SyscallConn()
	c := &Conn{Socket: socket, raw: raw}
	c.reads.use(Read)
	c.writes.use(Write)
	return c, err
}

func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.reads.run(c.raw.Read, p)
	if err == nil && n == 0 && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (c *Conn) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = c.writes.run(c.raw.Write, p[written:])
	}
	return written, err
}
