package socket

import (
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/picket-ha/picket/internal/rawio"
)

const (
	// keptBuffer is the largest buffer that an idle connection holds on to.
	keptBuffer = 64 << 10
	// sharedBuffer holds what a long pipeline sends at a time.
	sharedBuffer = 2 * keptBuffer
	// writeChunk keeps Unsent current during a long write.
	writeChunk = 256 << 10
	// pieceSize bounds what is copied when output piles up, which happens under the node's lock.
	pieceSize = 256 << 10
)

// Buffers lends outboxes the room that is too large for each to keep. The zero value is ready to use.
type Buffers struct{ pool sync.Pool }

func (b *Buffers) take() []byte {
	if buffer, ok := b.pool.Get().(*[sharedBuffer]byte); ok {
		return buffer[:0]
	}
	return make([]byte, 0, sharedBuffer)
}

// Outbox queues a connection's output. Whoever flushes it writes what the
// socket takes at once, and leaves the rest to a goroutine that ends when it is done.
type Outbox struct {
	conn Conn
	// secured is conn again if that has TLS.
	secured *secured
	raw     syscall.RawConn
	spawn   func(func())
	shared  *Buffers
	unsent  atomic.Int64

	mu           sync.Mutex
	idle         sync.Cond
	ready, spare []byte
	// earlier holds full pieces that go before ready, which is then not empty.
	earlier [][]byte
	// busy is held by the one goroutine that may write. It owns sending.
	busy     bool
	failed   bool
	sending  []byte
	tryWrite func(fd uintptr) bool
}

// Unsent returns the bytes that the socket has yet to take.
func (o *Outbox) Unsent() int { return int(o.unsent.Load()) }

// Put queues a copy of data.
func (o *Outbox) Put(data []byte) {
	o.mu.Lock()
	if !o.failed {
		if len(o.ready) == 0 && len(data) > max(cap(o.ready), keptBuffer) && len(data) <= sharedBuffer {
			o.ready = o.shared.take()
		}
		if len(o.ready) >= pieceSize/2 && len(data) > cap(o.ready)-len(o.ready) {
			o.earlier, o.ready = append(o.earlier, o.ready), make([]byte, 0, max(pieceSize, len(data)))
		}
		o.ready = append(o.ready, data...)
		o.unsent.Add(int64(len(data)))
	}
	o.mu.Unlock()
}

// Flush sends what is queued.
func (o *Outbox) Flush() {
	o.mu.Lock()
	if o.busy || len(o.ready) == 0 {
		o.mu.Unlock()
		return
	}
	o.write()
}

// write is called with the lock, and releases it.
func (o *Outbox) write() {
	buffer := o.take()
	o.mu.Unlock()
	rest, sent := buffer, true
	if o.secured != nil {
		rest, sent = o.secured.offer(rest)
	} else {
		o.sending = rest
		_ = o.raw.Write(o.tryWrite) // drain meets any error again.
		rest, o.sending = o.sending, nil
	}
	o.unsent.Add(int64(len(rest) - len(buffer)))

	o.mu.Lock()
	defer o.mu.Unlock()
	if len(rest) > 0 || !sent || len(o.ready) > 0 {
		o.spawn(func() { o.drain(rest) })
		return
	}
	o.recycle(buffer)
	o.busy = false
	o.idle.Broadcast()
}

// FlushSoon sends what is queued once the goroutines that are ready have run.
// What they add goes in the same write, which batches a replica's stream with no timer.
func (o *Outbox) FlushSoon() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.busy && len(o.ready) > 0 {
		o.busy = true
		o.spawn(func() {
			runtime.Gosched()
			o.mu.Lock()
			o.write()
		})
	}
}

// Reserve lets the caller write to the connection itself, starting with unsent,
// until Release. What is put meanwhile waits. It fails while a write is under way.
func (o *Outbox) Reserve() (unsent []byte, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.busy {
		return nil, false
	}
	o.unsent.Store(0)
	for unsent = o.take(); len(o.ready) > 0; {
		unsent = append(unsent, o.take()...)
	}
	return unsent, true
}

// Release ends a reservation.
func (o *Outbox) Release() { o.spawn(func() { o.drain(nil) }) }

// Finish sends what is queued, and returns when it is gone or the deadline has passed.
// It must not be called during a reservation.
func (o *Outbox) Finish(deadline time.Time) {
	_ = o.conn.SetWriteDeadline(deadline)
	o.Flush()
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.busy {
		o.idle.Wait()
	}
}

func (o *Outbox) writeOnce(fd uintptr) bool {
	if n, _ := rawio.Write(fd, o.sending); n > 0 {
		o.sending = o.sending[n:]
	}
	return true
}

func (o *Outbox) take() (buffer []byte) {
	if o.busy = true; len(o.earlier) > 0 {
		buffer, o.earlier[0] = o.earlier[0], nil
		o.earlier = o.earlier[1:]
		return buffer
	}
	buffer, o.ready, o.spare = o.ready, o.spare, nil
	return buffer
}

func (o *Outbox) recycle(buffer []byte) {
	switch {
	case cap(buffer) <= keptBuffer:
		o.spare = buffer[:0]
	case cap(buffer) == sharedBuffer:
		o.shared.pool.Put((*[sharedBuffer]byte)(buffer[:sharedBuffer]))
	}
}

func (o *Outbox) drain(rest []byte) {
	var buffer []byte
	for {
		var err error
		if o.secured != nil {
			err = o.secured.wire.flush()
		}
		for len(rest) > 0 && err == nil {
			var n int
			n, err = o.conn.Write(rest[:min(len(rest), writeChunk)])
			rest = rest[n:]
			o.unsent.Add(int64(-n))
		}
		o.mu.Lock()
		if buffer != nil {
			o.recycle(buffer)
		}
		if err != nil {
			o.failed, o.ready, o.earlier = true, nil, nil
			o.unsent.Store(0)
		}
		if len(o.ready) == 0 {
			o.busy = false
			o.idle.Broadcast()
			o.mu.Unlock()
			return
		}
		buffer = o.take()
		rest = buffer
		o.mu.Unlock()
	}
}
