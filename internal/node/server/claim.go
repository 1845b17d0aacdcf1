package server

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/picket-ha/picket/internal/node/settings"
)

const (
	// A node closes its port a moment before its files, so one that starts in its place tries for a while.
	claimAttempts = 20
	claimPause    = 25 * time.Millisecond
)

// claims holds the locks that keep other nodes from this one's data, by the path of each lock file.
// The data files are replaced at each save, and a lock would stay with the old one.
type claims map[string]*os.File

// wantedClaims gives the path of the data behind each lock. An RDB alone has none: it is replaced
// whole, and people try out a primary and its replica in one folder, as Redis lets them.
func wantedClaims(cfg *settings.Settings) map[string]string {
	wanted := make(map[string]string)
	if cfg.Durability == settings.Majority { // The member file is named after the RDB.
		rdb := filepath.Join(cfg.Dir, cfg.DBFilename)
		wanted[rdb+".lock"] = rdb
	}
	if cfg.AppendOnly {
		folder := filepath.Join(cfg.Dir, cfg.AppendDirname)
		wanted[folder+"."+cfg.AppendFilename+".lock"] = filepath.Join(folder, cfg.AppendFilename)
	}
	return wanted
}

// take adds the locks that cfg needs.
func (c claims) take(cfg *settings.Settings) error {
	for path, data := range wantedClaims(cfg) {
		if c[path] != nil {
			continue
		}
		// Read-only, so that a lock which another user left is still of use.
		file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o644)
		if err != nil {
			continue // Saves fail here too, and say why.
		}
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) || !isAt(file, path) {
			_ = file.Close()
			return fmt.Errorf("%s is in use by another node; give each its own dir", data)
		}
		c[path] = file
	}
	return nil
}

// isAt is false for a lock file that its last holder deleted just after it was opened.
func isAt(file *os.File, path string) bool {
	opened, openedErr := file.Stat()
	named, namedErr := os.Stat(path)
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}

// await is take for a node that is starting. The lock is not held.
func (c claims) await(cfg *settings.Settings) error {
	err := c.take(cfg)
	for attempt := 1; err != nil && attempt < claimAttempts; attempt++ {
		time.Sleep(claimPause)
		err = c.take(cfg)
	}
	return err
}

// keepOnly releases the locks that are not wanted.
func (c claims) keepOnly(wanted map[string]string) {
	maps.DeleteFunc(c, func(path string, file *os.File) bool {
		if wanted[path] == "" {
			_ = os.Remove(path) // One that stays, as after a crash, does no harm.
			_ = file.Close()
		}
		return wanted[path] == ""
	})
}
