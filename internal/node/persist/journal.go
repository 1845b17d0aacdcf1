package persist

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// maxSpare is the largest buffer that is kept for the next batch.
const maxSpare = 4 << 20

// A journal writes one unbroken run of units, which follows one base. When the
// run breaks, as with a full copy or a failed sync, a new journal takes over.
type journal struct {
	folder folder
	// ctx ends when the journal is retired.
	ctx                 context.Context
	retire              context.CancelFunc
	wakeWrite, wakeSync chan struct{}

	// The host's lock guards these. pending is empty or starts with headerRoom unused bytes.
	pending []byte
	db      int
	cutAt   Sequence
	awake   bool

	// flushing is held by whoever works through the queue.
	flushing    sync.Mutex
	queuedBytes atomic.Int64

	// mu guards the rest, and is never held across a disk call.
	mu      sync.Mutex
	queue   []step
	spare   []byte
	current *increment
	progress
}

// progress is what a journal has achieved.
type progress struct {
	logged, synced Sequence
	// based means that the manifest on disk leads to this journal's units.
	based bool
	// written counts bytes, over all increments.
	written int64
	// writeErr lasts until a retry succeeds, and broken for good.
	writeErr, broken error
}

// step is a batch to write or, if rotated is set, the start of a new increment.
type step struct {
	buffer  []byte
	note    string
	upTo    Sequence
	rotated chan<- rotation
}

type rotation struct {
	increment *increment
	// written is progress.written at the start of the increment.
	written int64
	err     error
}

// increment is an open file that batches are added to.
type increment struct {
	file file
	// It is either listed as part, or began as temporary and waits for its base.
	part      part
	temporary string
	// size is guarded by journal.flushing.
	size int64
	// upTo is the last Sequence in the file, and dirty says that it may be unsynced.
	upTo  atomic.Uint64
	dirty atomic.Bool

	// syncing serialises syncs, because the kernel reports a failure to only one.
	syncing sync.Mutex
	syncErr error
}

func newJournal(f folder, start Sequence) *journal {
	ctx, retire := context.WithCancel(context.Background())
	return &journal{
		folder: f, ctx: ctx, retire: retire, db: -1, cutAt: start,
		wakeWrite: make(chan struct{}, 1), wakeSync: make(chan struct{}, 1),
		progress: progress{logged: start, synced: start},
	}
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (j *journal) backlog() int64 { return int64(len(j.pending)) + j.queuedBytes.Load() }

func (j *journal) status() progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.progress
}

func (j *journal) locked(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
}

func (j *journal) breakWith(err error) {
	j.locked(func() {
		if j.broken == nil {
			j.broken = err
		}
	})
}

// cut queues the pending bytes as a batch. The host's lock is held.
func (j *journal) cut(upTo Sequence, note string) {
	j.queuedBytes.Add(int64(len(j.pending)))
	j.mu.Lock()
	defer j.mu.Unlock()
	j.queue = append(j.queue, step{buffer: j.pending, note: note, upTo: upTo})
	j.pending, j.spare, j.cutAt = j.spare, nil, upTo
}

// rotate sends later units to a new increment. The host's lock is held, and nothing is pending.
func (j *journal) rotate() <-chan rotation {
	rotated := make(chan rotation, 1)
	j.db = -1
	j.locked(func() { j.queue = append(j.queue, step{rotated: rotated, upTo: j.cutAt}) })
	signal(j.wakeWrite)
	return rotated
}

// flush works through the queue until it is empty or a step fails.
func (j *journal) flush(durable bool) error {
	j.flushing.Lock()
	defer j.flushing.Unlock()
	j.mu.Lock()
	steps, err := j.queue, j.broken
	j.mu.Unlock()
	done := 0
	for ; err == nil && done < len(steps); done++ {
		if err = j.perform(steps[done]); err != nil {
			break
		}
	}
	if err == nil && durable {
		err = j.sync()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, s := range steps[:done] {
		j.queuedBytes.Add(-int64(len(s.buffer)))
		if s.buffer != nil && cap(s.buffer) <= maxSpare {
			j.spare = s.buffer[:0]
		}
	}
	kept := copy(j.queue, j.queue[done:])
	clear(j.queue[kept:])
	j.queue = j.queue[:kept]
	if j.writeErr = err; err == nil && j.current != nil {
		j.logged = Sequence(j.current.upTo.Load())
	}
	return err
}

func (j *journal) perform(s step) error {
	if s.rotated != nil {
		next, err := j.nextIncrement(s.upTo)
		status := j.status()
		s.rotated <- rotation{next, status.written, err}
		// Unless the journal broke, only the rewrite fails, and the old increment goes on.
		return status.broken
	}
	to := j.current
	if data := frame(s.buffer, s.note); len(data) > 0 {
		if _, err := to.file.WriteAt(data, to.size); err != nil {
			_ = to.file.Truncate(to.size) // Failing that, the retry covers the same bytes.
			return err
		}
		to.size += int64(len(data))
		to.dirty.Store(true)
		j.locked(func() { j.written += int64(len(data)) })
	}
	to.upTo.Store(uint64(s.upTo))
	return nil
}

// nextIncrement starts a new file. A journal's first one stays temporary until its base is written.
func (j *journal) nextIncrement(upTo Sequence) (*increment, error) {
	// Only the last increment may be torn.
	if err := j.sync(); err != nil {
		return nil, err
	}
	previous := j.current
	next, err := j.createIncrement(j.status().based)
	if err != nil {
		if previous == nil || errors.Is(err, errUnsettled) {
			j.breakWith(err)
		}
		return nil, err
	}
	next.upTo.Store(uint64(upTo))
	j.locked(func() { j.current = next })
	if previous != nil {
		previous.close()
	}
	return next, nil
}

func (j *journal) createIncrement(listed bool) (*increment, error) {
	if err := j.folder.create(); err != nil {
		return nil, err
	}
	temporary := temporaryFor(j.folder.pathOf(j.folder.stem))
	f, err := j.folder.disk.Open(temporary, createNew)
	if err != nil {
		return nil, err
	}
	next := &increment{file: f}
	if err = f.Sync(); err == nil && listed {
		next.part, err = j.folder.addIncrement(j.ctx, temporary)
	} else {
		next.temporary = temporary
	}
	if err != nil {
		next.close()
		_ = j.folder.disk.Remove(temporary)
		return nil, err
	}
	return next, nil
}

// sync makes all that has been written durable. Writes may go on meanwhile.
func (j *journal) sync() error {
	j.mu.Lock()
	current := j.current
	j.mu.Unlock()
	if current == nil {
		return nil
	}
	current.syncing.Lock()
	defer current.syncing.Unlock()
	// A write sets dirty before upTo, so reading them in the other order misses none.
	upTo := Sequence(current.upTo.Load())
	if current.syncErr == nil && current.dirty.Swap(false) {
		current.syncErr = current.file.Sync()
	}
	if current.syncErr != nil {
		j.breakWith(current.syncErr)
		return current.syncErr
	}
	j.locked(func() { j.synced = max(j.synced, upTo) })
	return nil
}

// close follows a sync, or a failure that has been reported.
func (i *increment) close() {
	i.syncing.Lock()
	defer i.syncing.Unlock()
	_ = i.file.Close()
}

// close makes one last try at the queue of a retired journal.
func (j *journal) close() error {
	err := j.flush(true)
	j.flushing.Lock()
	defer j.flushing.Unlock()
	j.breakWith(errClosed)
	last := j.current
	if last == nil {
		return err
	}
	j.locked(func() { j.current = nil })
	last.close()
	if last.temporary != "" {
		// A rebase that has begun may be about to rename it.
		j.folder.publishing.Lock()
		defer j.folder.publishing.Unlock()
		_ = j.folder.disk.Remove(last.temporary)
	}
	return err
}
