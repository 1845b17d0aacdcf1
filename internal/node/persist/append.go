package persist

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/resp"
)

// Logging reports whether the AOF is on.
func (m *Manager) Logging() bool { return m.logging }

// Logged is the last unit that has been written, and under appendfsync always
// synced. It does not wait for a base: see Synced.
func (m *Manager) Logged() Sequence { return m.logged }

// Synced is the last unit that would survive a power cut.
func (m *Manager) Synced() Sequence { return m.synced }

// Appended is the last unit that was given to Append.
func (m *Manager) Appended() Sequence { return m.appended }

// Keeps reports whether the AOF would give back a unit, and every change before
// it, after a power cut. Changes that were never appended are in a base or nowhere.
func (m *Manager) Keeps(unit Sequence) bool {
	return m.journal != nil && m.synced >= unit && m.baseErr == nil && m.journal.status().based
}

// Append copies one RESP-encoded atomic unit, which starts in firstDB and ends
// in lastDB. An empty unit forces a batch with a fresh note.
func (m *Manager) Append(unit []byte, firstDB, lastDB int) Sequence {
	m.appended++
	j := m.journal
	if j == nil {
		// The next base will hold the change, if there is to be one.
		if m.baseErr == nil {
			m.logged = m.appended
		}
		return m.appended
	}
	if len(j.pending) == 0 {
		j.pending = append(j.pending, make([]byte, headerRoom)...)
	}
	if len(unit) > 0 {
		if firstDB != j.db {
			w := resp.Writer{Buf: j.pending}
			w.Array(2)
			w.BulkString("SELECT")
			w.BulkString(strconv.Itoa(firstDB))
			j.pending = w.Buf
		}
		j.pending, j.db = append(j.pending, unit...), lastDB
	}
	if !j.awake {
		j.awake = true
		signal(j.wakeWrite)
	}
	return m.appended
}

// cutBatch queues what is pending, and reports whether there was anything.
func (m *Manager) cutBatch() bool {
	if m.journal.cutAt == m.appended {
		return false
	}
	note := m.host.Note()
	if !validNote(note) {
		m.logger.Error("a note for the AOF is too long or not printable, and is left out")
		note = ""
	}
	m.journal.cut(m.appended, note)
	return true
}

func (m *Manager) startJournal(j *journal) {
	m.journal = j
	m.goroutines.Go(func() { m.runWriter(j) })
	m.goroutines.Go(func() { m.runSyncer(j) })
}

func (m *Manager) runWriter(j *journal) {
	for {
		select {
		case <-j.wakeWrite:
			m.commitBatches(j)
		case <-j.ctx.Done():
			if err := j.close(); err != nil {
				m.logger.Warn("closed the AOF without its last writes", zap.Error(err))
			}
			return
		}
	}
}

// commitBatches is group commit: each batch is what arrived while the last was
// written, and one spell of the lock both reports a batch and cuts the next.
func (m *Manager) commitBatches(j *journal) {
	var err error
	var took time.Duration
	for first, always := true, false; ; first = false {
		m.host.Lock()
		if !first {
			m.publish()
			m.host.Flushed(took, always)
		}
		more := m.journal == j && err == nil && (m.cutBatch() || first)
		// After a failure Tick paces the retries, and Append need not wake anyone.
		j.awake = more || err != nil
		always = m.host.Settings().AppendFsync == settings.FsyncAlways
		m.host.Unlock()
		if !more {
			return
		}
		start := time.Now()
		err = j.flush(always)
		took = time.Since(start)
	}
}

func (m *Manager) runSyncer(j *journal) {
	for {
		select {
		case <-j.wakeSync:
			_ = j.sync() // A failure breaks the journal, which publish reports.
			m.host.Lock()
			m.publish()
			m.host.Unlock()
		case <-j.ctx.Done():
			return
		}
	}
}

// publish takes over the journal's progress, and tells the host.
func (m *Manager) publish() {
	status := progress{logged: m.appended}
	if m.journal != nil {
		status = m.journal.status()
	}
	if status.broken != nil {
		m.loseJournal(status.broken)
	} else if status.based {
		m.baseErr, m.synced = nil, max(m.synced, status.synced)
	}
	if m.baseErr == nil {
		m.logged = max(m.logged, status.logged)
	}
	m.setFailure(cmp.Or(m.baseErr, status.writeErr))
	m.host.Logged()
}

func (m *Manager) setFailure(err error) {
	switch {
	case !m.ready:
		return
	case err == nil && m.logFailure != nil:
		m.logger.Info("the AOF no longer refuses writes")
	case err != nil && m.logFailure == nil:
		m.logger.Error("cannot write the AOF; refusing writes until that is repaired", zap.Error(err))
	}
	m.logFailure = nil
	if err != nil {
		// Clients get the cause, and only the log gets the paths.
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errno
		}
		m.logFailure = fmt.Errorf("MISCONF Errors writing to the AOF file: %w", err)
	}
}

func (m *Manager) tickJournal(now time.Time) {
	if j := m.journal; j != nil {
		// A primary's stream cannot be refused. Past this, a base is cheaper than the backlog.
		if j.backlog() > 2*m.maxBacklog {
			j.breakWith(errors.New("the disk is too far behind"))
			m.publish()
			return
		}
		status := j.status()
		if status.writeErr != nil || j.awake { // Finish may have repaired what the writer still waits to retry.
			signal(j.wakeWrite)
		}
		if m.host.Settings().AppendFsync != settings.FsyncNever && status.synced < status.logged &&
			now.Sub(m.lastSync) >= time.Second {
			m.lastSync = now
			signal(j.wakeSync)
		}
	} else if m.logging {
		m.publish()
	}
}

// retireJournal leaves the journal to write what it has and close by itself.
func (m *Manager) retireJournal() {
	m.abandonRewrite()
	if m.journal != nil {
		m.cutBatch()
		m.journal.retire()
		m.journal = nil
	}
}

// loseJournal refuses writes until a new base is in place.
func (m *Manager) loseJournal(cause error) {
	if m.rewrites.running != nil {
		m.rewrites.fail()
	}
	m.retireJournal()
	m.baseErr = cause
}

// restartJournal starts a new base, or leaves that to Tick if no snapshot is free.
func (m *Manager) restartJournal() {
	m.retireJournal()
	m.rewrites.failures = 0
	m.startRewrite()
}

// settleJournal keeps the lock until the files hold every unit durably.
func (m *Manager) settleJournal() error {
	m.abandonRewrite()
	if !m.logging {
		return nil
	}
	defer m.publish()
	if j := m.journal; j != nil && j.status().based {
		m.cutBatch()
		if err := j.flush(true); j.status().broken == nil {
			return err
		}
	}
	m.retireJournal()
	job, err := m.newRewrite()
	if err != nil {
		return err
	}
	_ = job.journal.flush(false) // This opens the increment, and the job hears how that went.
	err = m.writeBase(job, alreadyHeld{})
	m.endRewrite(job, err)
	return err
}
