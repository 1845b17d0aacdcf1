package persist

import (
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
)

const errAlreadyRewriting replyError = "ERR Background append only file rewriting already in progress"

// The delay after a failed rewrite doubles up to a bound. Each try adds an
// increment, so the bound is long unless writes are refused meanwhile.
const (
	firstRewriteDelay = 250 * time.Millisecond
	maxRewriteDelay   = time.Hour
	maxFirstBaseDelay = 5 * time.Second
)

type rewriteState struct {
	running   *rewriteJob
	scheduled bool
	failures  int
	failedAt  time.Time
	count     int64
	took      *time.Duration
	// The AOF's size is sizeOffset plus what the journal has written. It was
	// baseSize after the last rewrite or load.
	sizeOffset, baseSize int64
}

func (r *rewriteState) fail() { r.failures, r.failedAt = r.failures+1, time.Now() }

func (r *rewriteState) mayRetry(now time.Time, maxDelay time.Duration) bool {
	const maxDoublings = 20
	return r.failures == 0 || now.Sub(r.failedAt) >= min(firstRewriteDelay<<min(r.failures-1, maxDoublings), maxDelay)
}

type rewriteJob struct {
	snapshotJob
	folder folder
	// journal and rotated are nil if the AOF is off.
	journal *journal
	rotated <-chan rotation
	// sizeOffset is the result for rewriteState.
	sizeOffset int64
}

// BackgroundRewrite starts or schedules a new base for the AOF, even if that is off.
func (m *Manager) BackgroundRewrite() (status string, err error) {
	switch {
	case !m.ready:
		return "", errLoading
	case m.rewrites.running != nil:
		return "", errAlreadyRewriting
	case m.saves.running == nil && m.startRewrite():
		return "Background append only file rewriting started", nil
	}
	m.rewrites.scheduled = true
	return "Background append only file rewriting scheduled", nil
}

func (m *Manager) aofSize() int64 {
	if m.journal == nil {
		return 0
	}
	return m.rewrites.sizeOffset + m.journal.status().written
}

func (m *Manager) tickRewrite(now time.Time) {
	r := &m.rewrites
	switch {
	case r.running != nil:
	case m.logging && m.journal == nil:
		if r.mayRetry(now, maxFirstBaseDelay) {
			m.startRewrite()
		}
	case m.saves.running != nil:
	case r.scheduled || m.outgrown() && m.logFailure == nil && r.mayRetry(now, maxRewriteDelay):
		m.startRewrite()
	}
}

func (m *Manager) outgrown() bool {
	s, size, base := m.host.Settings(), m.aofSize(), max(m.rewrites.baseSize, 1)
	return s.RewritePercentage > 0 && size > s.RewriteMinSize && (size-base)*100/base >= int64(s.RewritePercentage)
}

// newRewrite takes a snapshot and, at the same instant, starts the increment that follows it.
func (m *Manager) newRewrite() (*rewriteJob, error) {
	snapshot, err := m.takeSnapshot("1")
	if err != nil {
		return nil, err
	}
	job := &rewriteJob{snapshotJob: snapshot, folder: m.folder()}
	if m.logging {
		if m.journal == nil {
			m.startJournal(newJournal(job.folder, m.appended))
			m.rewrites.sizeOffset, m.rewrites.baseSize = 0, 0
		}
		m.cutBatch()
		job.journal, job.folder, job.rotated = m.journal, m.journal.folder, m.journal.rotate()
	}
	m.rewrites.running, m.rewrites.scheduled = job, false
	m.rewrites.count++
	return job, nil
}

// startRewrite reports whether a snapshot was free.
func (m *Manager) startRewrite() bool {
	job, err := m.newRewrite()
	if err != nil {
		return false
	}
	m.goroutines.Go(func() {
		err := m.writeBase(job, m.host)
		m.host.Lock()
		defer m.host.Unlock()
		m.endRewrite(job, err)
	})
	return true
}

func (job *rewriteJob) awaitIncrement() rotation {
	if job.journal == nil {
		return rotation{err: job.folder.create()}
	}
	select {
	case r := <-job.rotated:
		return r
	case <-job.ctx.Done():
		return rotation{err: job.ctx.Err()}
	}
}

func (m *Manager) writeBase(job *rewriteJob, lock sync.Locker) error {
	r := job.awaitIncrement()
	if r.err != nil {
		job.discard(lock)
		return r.err
	}
	f := job.folder
	temporary, size, err := job.write(f.disk, f.pathOf(f.stem), lock)
	if err != nil {
		return err
	}
	if err := f.rebase(job.ctx, temporary, r.increment); err != nil {
		_ = f.disk.Remove(temporary)
		return fmt.Errorf("put the new base in place: %w", err)
	}
	job.sizeOffset = size - r.written
	if j := job.journal; j != nil {
		j.locked(func() { j.based = true })
	}
	if err := f.dropHistory(job.ctx); err != nil && job.ctx.Err() == nil {
		m.logger.Warn("cannot delete the old AOF files", zap.Error(err))
	}
	return nil
}

func (m *Manager) endRewrite(job *rewriteJob, err error) {
	r := &m.rewrites
	if r.running != job {
		return
	}
	job.abandon()
	r.running, r.took = nil, new(time.Since(job.started))
	if err == nil {
		r.failures, r.sizeOffset = 0, job.sizeOffset
		r.baseSize = m.aofSize()
		m.logger.Info("wrote a new AOF base", zap.String("directory", job.folder.path), zap.Duration("took", *r.took))
	} else {
		r.fail()
		m.logger.Error("cannot write a new AOF base", zap.String("directory", job.folder.path), zap.Error(err))
		if job.journal != nil && !job.journal.status().based {
			m.loseJournal(err)
		}
	}
	m.publish()
}

func (m *Manager) abandonRewrite() {
	if job := m.rewrites.running; job != nil {
		job.abandon()
		m.rewrites.running = nil
	}
}
