package lua

import (
	"context"
	"runtime"
	"runtime/metrics"
	"time"
)

const (
	// stepsPerLook is how many instructions run between looks at the clock. Most scripts end before the first.
	stepsPerLook = 128
	bytesPerStep = 64
	checkEvery   = 2 * time.Millisecond
	// largeAllocation is checked against the limit before it is made.
	largeAllocation = 1 << 20

	errMemory Error = "ERR not enough memory: the script has passed lua-memory-limit"
)

// stop is the panic that ends a run. No pcall catches it.
type stop struct{ error }

// meter stops a script that is killed or takes too much memory.
//
// gopher-lua has no hook, but asks its context before every instruction
// whether it is done. So the meter is that context.
type meter struct {
	context.Context
	steps              int
	startedAt, checked time.Time
	proceed            func(running time.Duration) error
	stopped            error

	// Go cannot say whose memory is whose, but little else allocates while a script holds the server's lock.
	memoryLimit, heapAtStart int
	heap                     [1]metrics.Sample
}

func (m *meter) init() {
	m.Context, m.heap[0].Name = context.Background(), "/memory/classes/heap/objects:bytes"
}

func (m *meter) start(memoryLimit int, proceed func(time.Duration) error) {
	m.steps, m.startedAt, m.stopped, m.heapAtStart = stepsPerLook, time.Time{}, nil, 0
	m.memoryLimit, m.proceed = memoryLimit, proceed
}

// Done counts an instruction.
func (m *meter) Done() <-chan struct{} {
	m.spend(1)
	return nil
}

func (m *meter) spend(steps int) {
	if m.steps -= steps; m.steps <= 0 {
		m.look()
	}
}

// scan pays for reading some bytes.
func (m *meter) scan(bytes int) { m.spend(1 + bytes/bytesPerStep) }

// allocate comes before a builtin takes memory.
func (m *meter) allocate(bytes int) {
	if bytes >= largeAllocation {
		m.checkMemory(bytes)
	}
	m.scan(bytes)
}

// grow makes room in a buffer.
func (m *meter) grow(buf []byte, more int) []byte {
	if m.scan(more); more <= cap(buf)-len(buf) {
		return buf
	}
	size := max(len(buf)+more, cap(buf)+cap(buf)/2, 64)
	m.allocate(size)
	return append(make([]byte, 0, size), buf...)
}

func (m *meter) append(buf []byte, text string) []byte {
	return append(m.grow(buf, len(text)), text...)
}

func (m *meter) look() {
	if m.stopped != nil {
		m.halt(m.stopped) // A coroutine has swallowed the first panic.
	}
	m.steps = stepsPerLook
	now := time.Now()
	if m.startedAt.IsZero() {
		m.startedAt, m.checked = now, now
	}
	if now.Sub(m.checked) < checkEvery {
		return
	}
	m.checkMemory(0)
	if err := m.proceed(now.Sub(m.startedAt)); err != nil {
		m.halt(err)
	}
	m.checked = time.Now()
}

func (m *meter) checkMemory(wanted int) {
	if wanted > m.memoryLimit {
		m.halt(errMemory)
	}
	if m.heapGrowth()+wanted-m.memoryLimit <= m.memoryLimit/4 {
		return
	}
	// Much of it may be garbage. The margin above keeps these collections apart.
	runtime.GC()
	if m.heapGrowth()+wanted > m.memoryLimit {
		m.halt(errMemory)
	}
}

func (m *meter) heapGrowth() int {
	metrics.Read(m.heap[:])
	heap := int(m.heap[0].Value.Uint64())
	if m.heapAtStart == 0 || heap < m.heapAtStart {
		m.heapAtStart = heap
	}
	return heap - m.heapAtStart
}

func (m *meter) halt(why error) {
	m.stopped, m.steps = why, 0
	panic(stop{why})
}
