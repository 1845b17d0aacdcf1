package persist

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/picket-ha/picket/internal/node/codec"
)

// disk has every call that changes a file.
type disk interface {
	// Open opens a file for writing, with further flags of os.OpenFile.
	Open(path string, flags int) (file, error)
	Rename(from, to string) error
	Remove(path string) error
	Mkdir(path string) error
	SyncDir(path string) error
}

type file interface {
	io.WriterAt
	io.Closer
	Truncate(size int64) error
	Sync() error
}

const createNew = os.O_CREATE | os.O_EXCL

type systemDisk struct{}

func (systemDisk) Open(path string, flags int) (file, error) {
	return os.OpenFile(path, os.O_WRONLY|flags, 0o644)
}
func (systemDisk) Rename(from, to string) error { return os.Rename(from, to) }
func (systemDisk) Remove(path string) error     { return os.Remove(path) }
func (systemDisk) Mkdir(path string) error      { return os.Mkdir(path, 0o755) }

func (systemDisk) SyncDir(path string) error {
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

// exists is true of a link to a volume that is not mounted, and of a path that
// cannot be examined: neither is a first start.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

const temporaryPrefix = "picket-temp-"

// temporaryFor names a new temporary file beside path.
func temporaryFor(path string) string {
	return filepath.Join(filepath.Dir(path), temporaryPrefix+rand.Text()+"-"+filepath.Base(path))
}

// temporariesOf lists what temporaryFor(path) has left behind. Other nodes may
// share the directory under other names.
func temporariesOf(path string) (found []string) {
	entries, _ := os.ReadDir(filepath.Dir(path)) // Without a listing there is nothing to clean.
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), temporaryPrefix)
		if _, name, _ := strings.Cut(rest, "-"); ours && name == filepath.Base(path) {
			found = append(found, filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
	return found
}

// syncEvery keeps a snapshot's dirty pages from holding up the AOF's own syncs.
const syncEvery = 32 << 20

type pacedWriter struct {
	file         file
	size, synced int64
}

func (w *pacedWriter) Write(data []byte) (int, error) {
	n, err := w.file.WriteAt(data, w.size)
	w.size += int64(n)
	if err == nil && w.size-w.synced >= syncEvery {
		w.synced = w.size
		err = w.file.Sync()
	}
	return n, err
}

// writeTemporary fills and syncs a temporary file beside path. It leaves none after an error.
func writeTemporary(d disk, path string, fill func(io.Writer) error) (temporary string, size int64, err error) {
	temporary = temporaryFor(path)
	f, err := d.Open(temporary, createNew)
	if err != nil {
		return "", 0, err
	}
	w := &pacedWriter{file: f}
	if err = fill(w); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = d.Remove(temporary)
		return "", 0, err
	}
	return temporary, w.size, nil
}

// write puts the snapshot in a temporary file beside path, and closes it whatever happens.
func (j snapshotJob) write(d disk, path string, lock sync.Locker) (temporary string, size int64, err error) {
	closed := false
	temporary, size, err = writeTemporary(d, path, func(w io.Writer) error {
		closed = true
		return codec.WriteRDB(j.ctx, w, j.snapshot, lock, j.aux)
	})
	if !closed {
		j.discard(lock)
	}
	return temporary, size, err
}
