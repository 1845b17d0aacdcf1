package statefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/picket-ha/picket/internal/model"
)

const maxFileBytes = 64 << 20

var errLocked = errors.New("another supervisor is using it; give each one its own state-file")

// File is an open state file.
type File struct {
	path string
	// lock is nil for as long as the lock file cannot be created.
	lock *os.File
	// loadedUnlocked is what Load read while lock was nil.
	loadedUnlocked []byte
	closed         bool
	encoder        encoder
}

// Open locks the state file at path, which need not exist. It fails only if
// another supervisor holds the lock. Where the lock file cannot be created,
// as in an unwritable directory, each Save tries again and reports the cause.
func Open(path string) (*File, error) {
	// A rename would replace a link itself, and two links would get two locks.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	f := &File{path: path}
	if err := f.takeLock(); errors.Is(err, errLocked) {
		return nil, fmt.Errorf("state file %s: %w", path, err)
	}
	return f, nil
}

func (f *File) takeLock() error {
	lock, err := open(f.path+".lock", unix.O_RDWR|unix.O_CREAT)
	if err != nil {
		return err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = lock.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return errLocked
		}
		return fmt.Errorf("lock: %w", err)
	}
	f.lock = lock
	_ = os.Remove(f.tempPath()) // There is one only after a crash in Save.
	return nil
}

// tempPath is fixed, which the lock makes safe, so crashes cannot pile up files.
func (f *File) tempPath() string { return f.path + ".tmp" }

// Read is Load without the lock, for a file that a supervisor may be using.
func Read(path string) (state model.State, found bool, err error) { return (&File{path: path}).Load() }

// Load reads the state. found is false only if there is no file at all.
func (f *File) Load() (state model.State, found bool, err error) {
	content, found, err := f.read()
	if err != nil {
		return model.State{}, false, fmt.Errorf("state file %s cannot be read: %w; repair the path or its permissions", f.path, err)
	}
	if !found {
		return model.State{}, false, nil
	}
	state, err = decode(content)
	if errors.Is(err, errNewerFormat) {
		return model.State{}, false, fmt.Errorf("state file %s: %w; run the release that wrote it, or a later one", f.path, err)
	}
	if err != nil {
		return model.State{}, false, fmt.Errorf("state file %s is damaged: %w; to start as a new supervisor that has "+
			"forgotten its votes, move the file away while no failover is under way", f.path, err)
	}
	if f.lock == nil {
		f.loadedUnlocked = content
	}
	return state, true, nil
}

func (f *File) read() (content []byte, found bool, err error) {
	// Lstat, because a link to a volume that is not mounted is no first start.
	if _, err := os.Lstat(f.path); errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	file, err := os.Open(f.path)
	if err != nil {
		return nil, false, err
	}
	content, err = io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	return content, true, errors.Join(err, file.Close())
}

// Save replaces the state, and returns once it is on disk.
// The caller must not change the state afterwards. After an error the file holds either the old state or the new.
func (f *File) Save(state model.State) error {
	if err := f.save(state); err != nil {
		return fmt.Errorf("save state file %s: %w", f.path, err)
	}
	return nil
}

func (f *File) save(state model.State) error {
	if f.closed {
		return fs.ErrClosed
	}
	content, err := f.encoder.encode(state)
	if err != nil {
		return err
	}
	if f.lock == nil {
		if err := f.lockLate(); err != nil {
			return err
		}
	}
	if err := f.replace(content); err != nil {
		_ = os.Remove(f.tempPath())
		return err
	}
	directory, err := open(filepath.Dir(f.path), unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

// lockLate takes the lock that Open could not. Votes may have appeared in the
// meantime, from another supervisor or a late mount, and must not be overwritten.
func (f *File) lockLate() error {
	if err := f.takeLock(); err != nil {
		return err
	}
	content, _, err := f.read()
	if err == nil && !bytes.Equal(content, f.loadedUnlocked) {
		err = errors.New("it has changed since start-up; restart the supervisor to load it")
	}
	if err != nil {
		_ = f.lock.Close()
		f.lock = nil
	}
	return err
}

func (f *File) replace(content []byte) error {
	temp, err := open(f.tempPath(), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	if _, err = temp.Write(content); err == nil {
		err = temp.Sync()
	}
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.NewSyscallError("rename", unix.Rename(f.tempPath(), f.path))
}

// open spares the system calls with which os.OpenFile offers a file to the poller.
func open(path string, flags int) (*os.File, error) {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// Close releases the lock. The lock file stays: removing it would let two
// supervisors lock different files of the same name.
func (f *File) Close() error {
	lock := f.lock
	f.lock, f.closed = nil, true
	if lock == nil {
		return nil
	}
	return lock.Close()
}
