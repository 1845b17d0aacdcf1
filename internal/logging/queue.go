package logging

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	// maxQueuedBytes bounds the lines that wait behind the write in progress.
	maxQueuedBytes = 4 << 20
	// flushTimeout keeps a blocked destination from holding up an exit.
	flushTimeout = 2 * time.Second
)

// queue takes one line per Write, and hands them to the destination from its own goroutine.
type queue struct {
	destination io.Writer
	// encoder formats the report of dropped lines.
	encoder zapcore.Encoder
	wake    chan struct{}
	flush   chan chan struct{}
	stop    chan struct{}
	stopped chan struct{}
	closing sync.Once

	mu      sync.Mutex
	pending []byte
	dropped int
}

func startQueue(destination io.Writer, encoder zapcore.Encoder) *queue {
	q := &queue{
		destination: destination, encoder: encoder,
		wake: make(chan struct{}, 1), flush: make(chan chan struct{}),
		stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	go q.run()
	return q
}

func (q *queue) Write(line []byte) (int, error) {
	q.mu.Lock()
	if grown := appendEscaped(q.pending, line); len(grown) <= maxQueuedBytes {
		q.pending = grown
	} else {
		q.dropped++
	}
	q.mu.Unlock()
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return len(line), nil
}

// Sync waits for the queued lines. zap calls it before a panic or a fatal exit.
func (q *queue) Sync() error {
	requests, written, timeout := q.flush, make(chan struct{}), time.After(flushTimeout)
	for {
		select {
		case requests <- written:
			requests = nil
		case <-written:
			return nil
		case <-q.stopped:
			return nil
		case <-timeout:
			return errors.New("the log destination is blocked")
		}
	}
}

func (q *queue) close() {
	q.closing.Do(func() {
		close(q.stop)
		select {
		case <-q.stopped:
		case <-time.After(flushTimeout):
		}
	})
}

func (q *queue) run() {
	defer close(q.stopped)
	for {
		select {
		case <-q.wake:
			q.drain()
		case written := <-q.flush:
			q.drain()
			close(written)
		case <-q.stop:
			q.drain()
			return
		}
	}
}

func (q *queue) drain() {
	q.mu.Lock()
	lines, dropped := q.pending, q.dropped
	q.pending, q.dropped = nil, 0
	q.mu.Unlock()

	batch := append(lines, q.report(dropped)...)
	if len(batch) == 0 {
		return
	}
	if n, err := q.destination.Write(batch); err != nil {
		q.mu.Lock()
		q.dropped += dropped + bytes.Count(lines[min(n, len(lines)):], []byte("\n"))
		q.mu.Unlock()
	}
}

func (q *queue) report(dropped int) []byte {
	if dropped == 0 {
		return nil
	}
	entry := zapcore.Entry{Level: zapcore.WarnLevel, Time: time.Now(), Message: "log lines were dropped: the destination was slow or failing"}
	line, err := q.encoder.EncodeEntry(entry, []zap.Field{zap.Int("dropped", dropped)})
	if err != nil {
		return nil
	}
	defer line.Free()
	return bytes.Clone(line.Bytes())
}

// appendEscaped spells out whatever could end a line or steer a terminal.
// Where such a character can occur in JSON, the escape is valid JSON too.
func appendEscaped(out, line []byte) []byte {
	line = bytes.TrimSuffix(line, []byte("\n"))
	for len(line) > 0 {
		r, size := utf8.DecodeRune(line)
		switch {
		case r >= ' ' && r <= '~':
			out = append(out, line[0])
		case r == '\n':
			out = append(out, `\n`...)
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\x%02x`, line[0])
		case unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, line[:size]...)
		}
		line = line[size:]
	}
	return append(out, '\n')
}
