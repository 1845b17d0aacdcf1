package persist

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/settings"
)

const (
	errSaving    replyError = "ERR Background save already in progress"
	errRewriting replyError = "ERR Another child process is active (AOF?): can't BGSAVE right now. " +
		"Use BGSAVE SCHEDULE in order to schedule a BGSAVE whenever possible."
)

const saveRetryDelay = 5 * time.Second

type saveState struct {
	running   *saveJob
	scheduled bool
	// stale means that the file holds a dataset which has since been replaced.
	stale bool
	// failed is about the last background save. A client sees the failure of its own SAVE.
	failed             bool
	succeeded, retryAt time.Time
	// changes is Host.Changes as the file has it.
	changes int64
	count   int64
	took    *time.Duration
}

type saveJob struct {
	snapshotJob
	path    string
	changes int64
}

func (m *Manager) rdbPath() string {
	s := m.host.Settings()
	return filepath.Join(s.Dir, s.DBFilename)
}

// LastSave is when the RDB was last saved, or else when the node started.
func (m *Manager) LastSave() time.Time { return m.saves.succeeded }

// Save writes the RDB and waits for it.
func (m *Manager) Save() error {
	switch {
	case !m.ready:
		return errLoading
	case m.saves.running != nil:
		return errSaving
	}
	if err := m.saveNow(); err != nil {
		return fmt.Errorf("ERR %w", err)
	}
	return nil
}

// BackgroundSave starts to write the RDB. With schedule it waits its turn behind a rewrite.
func (m *Manager) BackgroundSave(schedule bool) (status string, err error) {
	switch {
	case !m.ready:
		return "", errLoading
	case m.saves.running != nil:
		return "", errSaving
	case m.rewrites.running == nil && m.startSave():
		return "Background saving started", nil
	case schedule:
		m.saves.scheduled = true
		return "Background saving scheduled", nil
	}
	return "", errRewriting
}

func (m *Manager) tickSave(now time.Time) {
	s := &m.saves
	if s.running != nil || m.rewrites.running != nil {
		return
	}
	changes := m.host.Changes() - s.changes
	due := slices.ContainsFunc(m.host.Settings().SaveRules, func(rule settings.SaveRule) bool {
		// After a failure writes may be refused, so no rule would ever be met.
		return s.stale || s.failed || changes >= rule.Changes && now.Sub(s.succeeded) >= rule.After
	})
	if s.scheduled || due && !now.Before(s.retryAt) {
		m.startSave()
	}
}

func (m *Manager) newSave() (*saveJob, error) {
	snapshot, err := m.takeSnapshot("0")
	if err != nil {
		return nil, err
	}
	m.saves.count++
	return &saveJob{snapshotJob: snapshot, path: m.rdbPath(), changes: m.host.Changes()}, nil
}

// startSave reports whether a snapshot was free.
func (m *Manager) startSave() bool {
	job, err := m.newSave()
	if err != nil {
		return false
	}
	m.saves.running, m.saves.scheduled = job, false
	m.goroutines.Go(func() {
		err := m.writeSave(job, m.host)
		m.host.Lock()
		defer m.host.Unlock()
		if m.saves.running != job {
			return
		}
		m.saves.running, m.saves.took = nil, new(time.Since(job.started))
		if err != nil {
			m.saves.failed, m.saves.retryAt = true, time.Now().Add(saveRetryDelay)
		}
		m.endSave(job, err)
	})
	return true
}

func (m *Manager) saveNow() error {
	job, err := m.newSave()
	if err == nil {
		err = m.writeSave(job, alreadyHeld{})
		m.endSave(job, err)
	}
	if err != nil {
		return fmt.Errorf("save the RDB: %w", err)
	}
	return nil
}

func (m *Manager) writeSave(job *saveJob, lock sync.Locker) error {
	temporary, _, err := job.write(m.disk, job.path, lock)
	if err != nil {
		return err
	}
	m.publishing.Lock()
	// An abandoned save must not replace a later one.
	if err = job.ctx.Err(); err == nil {
		err = m.disk.Rename(temporary, job.path)
	}
	m.publishing.Unlock()
	if err != nil {
		_ = m.disk.Remove(temporary)
		return err
	}
	return m.disk.SyncDir(filepath.Dir(job.path))
}

func (m *Manager) endSave(job *saveJob, err error) {
	job.abandon()
	if err != nil {
		m.logger.Error("cannot save the RDB", zap.String("file", job.path), zap.Error(err))
	} else {
		s := &m.saves
		s.failed, s.stale, s.succeeded, s.retryAt, s.changes = false, false, time.Now(), time.Time{}, job.changes
		m.logger.Info("saved the RDB", zap.String("file", job.path), zap.Duration("took", time.Since(job.started)))
	}
	m.host.Logged()
}

func (m *Manager) abandonSave() {
	if job := m.saves.running; job != nil {
		job.abandon()
		m.saves.running = nil
	}
}
