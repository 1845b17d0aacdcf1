package socket

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/picket-ha/picket/internal/rawio"
)

const (
	// sealChunk is how much is encrypted ahead of what the socket has taken.
	sealChunk = 32 << 10
	// maxRecords bounds the answers to a peer that keeps asking for new keys, and is sent nothing else.
	maxRecords = 1 << 20
)

var errTooManyRecords = errors.New("too many TLS records are waiting to be sent")

// secured is a TLS connection that can also be written without waiting.
//
// crypto/tls cannot resume a write that stopped halfway, and its reads may
// write too. So it writes to memory, which never blocks, and the records go
// from there to the socket as fast as that takes them.
type secured struct {
	*tls.Conn
	wire *wire
}

// wire is the connection as crypto/tls sees it.
type wire struct {
	Conn
	raw syscall.RawConn
	// established is set before the connection is shared. Until then writes go straight out.
	established bool

	mu      sync.Mutex
	records []byte

	// sending guards unsent, the records that are next for the socket.
	sending sync.Mutex
	unsent  []byte
}

// Secure shakes hands, as the side tls.Server or tls.Client. The caller closes conn if it fails.
func Secure(ctx context.Context, conn Conn, side func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) (Conn, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	w := &wire{Conn: conn, raw: raw}
	s := &secured{side(w, config), w}
	if err := s.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	w.established = true
	return s, nil
}

// IsSecure reports whether a connection has TLS.
func IsSecure(conn Conn) bool {
	_, is := conn.(*secured)
	return is
}

func (s *secured) SyscallConn() (syscall.RawConn, error) { return s.wire.raw, nil }

// Write returns once the socket has taken p, and all that was offered before.
func (s *secured) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, sealChunk) {
		if _, err = s.Conn.Write(chunk); err == nil {
			err = s.wire.flush()
		}
		if err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// offer never waits. It returns what it has not taken, and whether the socket has had all that it has.
func (s *secured) offer(p []byte) (rest []byte, sent bool) {
	n, _ := s.Conn.Write(p[:min(len(p), sealChunk)]) // Write meets any error again.
	return p[n:], s.wire.tryFlush()
}

func (s *secured) CloseWrite() error {
	_ = s.Conn.CloseWrite()
	s.wire.tryFlush()
	return s.wire.CloseWrite()
}

// Close says goodbye only if the socket has room for that.
func (s *secured) Close() error {
	_ = s.Conn.CloseWrite()
	s.wire.tryFlush()
	return s.wire.Close()
}

func (w *wire) Write(p []byte) (int, error) {
	if !w.established {
		return w.Conn.Write(p)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.records) > maxRecords {
		return 0, errTooManyRecords
	}
	w.records = append(w.records, p...)
	return len(p), nil
}

// SetWriteDeadline ignores crypto/tls, which sets one in the past as it says goodbye, before that has been sent.
func (w *wire) SetWriteDeadline(time.Time) error { return nil }

func (s *secured) SetWriteDeadline(t time.Time) error { return s.wire.Conn.SetWriteDeadline(t) }

// collect is called with sending held.
func (w *wire) collect() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.unsent) == 0 {
		w.unsent, w.records = w.records, w.unsent
	} else {
		w.unsent, w.records = append(w.unsent, w.records...), w.records[:0]
	}
}

func (w *wire) flush() error {
	w.sending.Lock()
	defer w.sending.Unlock()
	if w.collect(); len(w.unsent) == 0 {
		return nil
	}
	n, err := w.Conn.Write(w.unsent)
	w.unsent = slices.Delete(w.unsent, 0, n)
	return err
}

// tryFlush reports whether nothing is left.
func (w *wire) tryFlush() bool {
	if !w.sending.TryLock() {
		return false
	}
	defer w.sending.Unlock()
	w.collect()
	_ = w.raw.Write(func(fd uintptr) bool {
		if n, _ := rawio.Write(fd, w.unsent); n > 0 {
			w.unsent = slices.Delete(w.unsent, 0, n)
		}
		return true
	})
	return len(w.unsent) == 0
}
