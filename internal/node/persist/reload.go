package persist

import (
	"context"
	"errors"
	"fmt"
)

// Reload replaces the dataset with the RDB's, after saving that if asked.
// After an error the dataset is unchanged.
func (m *Manager) Reload(save bool) error {
	if !m.ready {
		return errLoading
	}
	m.abandonSave()
	if save {
		if err := m.Save(); err != nil {
			return err
		}
	}
	l := loader{m.host, alreadyHeld{}, m.host.Settings()}
	if err := l.rdb(context.Background(), m.rdbPath()); err != nil {
		return fmt.Errorf("ERR Error trying to load the RDB dump: %w", err)
	}
	if !save && m.logging {
		m.restartJournal()
		m.publish()
	}
	return nil
}

// LoadAOF replaces the dataset with the AOF's. Damaged files leave it
// unchanged, but a command that fails leaves it partly loaded.
func (m *Manager) LoadAOF() error {
	if !m.ready {
		return errLoading
	}
	if err := m.reloadAOF(); err != nil {
		return fmt.Errorf("ERR Error trying to load the AOF: %w", err)
	}
	m.saves.changes = m.host.Changes()
	return nil
}

func (m *Manager) reloadAOF() error {
	if err := m.settleJournal(); err != nil {
		return err
	}
	// An abandoned rewrite may still be deleting files.
	m.publishing.Lock()
	defer m.publishing.Unlock()
	found, err := m.folder().find()
	if err != nil {
		return err
	}
	if found.paths == nil {
		return errors.New("there is none")
	}
	for _, target := range []loadTarget{rehearsal{}, m.host} {
		l := loader{target, alreadyHeld{}, m.host.Settings()}
		if _, err := l.aof(context.Background(), found.paths); err != nil {
			return err
		}
	}
	return nil
}
