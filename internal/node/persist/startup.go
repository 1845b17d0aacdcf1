package persist

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"
)

// source is the AOF that was found.
type source struct {
	// parts is nil for a single file from before Redis 7, and paths is nil if there is no AOF.
	parts manifest
	paths []string
}

func (f folder) find() (source, error) {
	parts, err := readManifest(f.manifestPath())
	if err != nil {
		return source{}, err
	}
	if parts == nil {
		if single := filepath.Join(filepath.Dir(f.path), f.stem); exists(single) {
			return source{paths: []string{single}}, f.checkNoOrphans()
		}
		return source{}, f.checkNoOrphans()
	}
	found := source{parts: parts.live()}
	for _, p := range found.parts {
		found.paths = append(found.paths, f.pathOf(p.name))
	}
	return found, nil
}

// Load reads the data at start-up, and opens the AOF if it is on. It is called
// without the lock, which it takes in short spells.
func (m *Manager) Load(ctx context.Context) (err error) {
	started := time.Now()
	m.host.Lock()
	l, f, rdbPath := loader{m.host, m.host, m.host.Settings()}, m.folder(), m.rdbPath()
	m.host.Unlock()

	var found source
	if l.settings.AppendOnly {
		if found, err = f.find(); err != nil {
			return err
		}
	}
	var loaded extent
	switch {
	case found.paths != nil:
		if loaded, err = l.aof(ctx, found.paths); err != nil {
			return err
		}
		m.logger.Info("loaded the AOF", zap.Strings("files", found.paths), zap.Duration("took", time.Since(started)))
	case exists(rdbPath):
		if err := l.rdb(ctx, rdbPath); err != nil {
			return err
		}
		m.logger.Info("loaded the RDB", zap.String("file", rdbPath), zap.Duration("took", time.Since(started)))
	default:
		l.installEmpty(false)
	}

	for _, temporary := range temporariesOf(rdbPath) {
		m.warnOfLitter(m.disk.Remove(temporary))
	}
	if l.settings.AppendOnly {
		m.warnOfLitter(f.clean(ctx))
		if err := m.openJournal(ctx, f, found, loaded); err != nil {
			return fmt.Errorf("cannot open the AOF in %s: %w", f.path, err)
		}
	}
	m.host.Lock()
	defer m.host.Unlock()
	m.ready, m.saves.changes = true, m.host.Changes()
	m.Reconfigured()
	return nil
}

func (m *Manager) warnOfLitter(err error) {
	if err != nil {
		m.logger.Warn("cannot delete a stale temporary file", zap.Error(err))
	}
}

func (m *Manager) openJournal(ctx context.Context, f folder, found source, loaded extent) error {
	if loaded.whole < loaded.size {
		if err := m.cutTail(loaded); err != nil {
			return err
		}
	}
	if found.parts == nil {
		if found.paths != nil {
			m.logger.Info("converting a single-file AOF, which will no longer be read", zap.String("file", loaded.path))
		}
		return m.writeFirstBase(ctx)
	}
	last, err := m.disk.Open(loaded.path, 0)
	if err != nil {
		return err
	}
	// What a killed process wrote may be only in the kernel's memory.
	if err := errors.Join(last.Sync(), m.disk.SyncDir(f.path)); err != nil {
		return errors.Join(err, last.Close())
	}
	j := newJournal(f, 0)
	j.based, j.current = true, &increment{file: last, part: found.parts[len(found.parts)-1], size: loaded.whole}
	if j.current.part.kind != incrementPart {
		if _, err := j.nextIncrement(0); err != nil {
			return errors.Join(err, last.Close())
		}
	}
	m.host.Lock()
	defer m.host.Unlock()
	m.logging, j.cutAt = true, m.appended
	m.rewrites.sizeOffset, m.rewrites.baseSize = loaded.total, loaded.total
	m.startJournal(j)
	return nil
}

// writeFirstBase runs before any client may write, so that none is answered without an AOF.
func (m *Manager) writeFirstBase(ctx context.Context) error {
	m.host.Lock()
	m.logging = true
	job, err := m.newRewrite()
	m.host.Unlock()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, job.abandon)()
	err = m.writeBase(job, m.host)
	m.host.Lock()
	defer m.host.Unlock()
	m.endRewrite(job, err)
	m.rewrites.count, m.rewrites.took = 0, nil
	if err != nil && m.baseErr != nil {
		return m.baseErr // A journal that broke has abandoned the job, and knows why.
	}
	return err
}

// cutTail keeps a copy of what it cuts, because a damaged length can make the
// rest of a file look like one unfinished command.
func (m *Manager) cutTail(loaded extent) error {
	copied := zap.Skip()
	if path, err := m.copyTail(loaded); err != nil {
		m.logger.Warn("cannot keep a copy of the AOF's torn tail", zap.Error(err))
	} else {
		copied = zap.String("copy", path)
	}
	m.logger.Warn("cutting a torn tail from the AOF", zap.String("file", loaded.path),
		zap.Int64("offset", loaded.whole), zap.Int64("bytes", loaded.size-loaded.whole), copied)
	f, err := m.disk.Open(loaded.path, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Truncate(loaded.whole), f.Close())
}

func (m *Manager) copyTail(loaded extent) (path string, err error) {
	from, err := os.Open(loaded.path)
	if err != nil {
		return "", err
	}
	defer func() { _ = from.Close() }()
	path = fmt.Sprintf("%s.torn-%d", loaded.path, loaded.whole)
	temporary, _, err := writeTemporary(m.disk, path, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(from, loaded.whole, loaded.size-loaded.whole))
		return err
	})
	if err != nil {
		return "", err
	}
	return path, m.disk.Rename(temporary, path)
}
