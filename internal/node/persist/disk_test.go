package persist

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// testDisk writes real files, fails the calls that a test picks, and tracks
// what a power cut would leave. It starts on an empty directory.
type testDisk struct {
	root string

	mu sync.Mutex
	// fault may refuse a call, such as "sync dump.rdb". observe follows each one. Both run with mu.
	fault   func(call string) error
	observe func()
	// names is each directory entry now, and durable as of its directory's last sync.
	names, durable map[string]*inode
	latest         string
	// gate, if set, runs before a call without mu, so that it may block.
	gate func(call string)
}

type inode struct{ content, synced string }

func newTestDisk(n *node) *testDisk {
	d := &testDisk{root: n.config.Dir, names: map[string]*inode{}, durable: map[string]*inode{}}
	n.disk = d
	return d
}

// failing makes every call that starts with verb and contains name fail, until the returned function runs.
func (d *testDisk) failing(verb, name string, err error) (repair func()) {
	set := func(fault func(string) error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.fault = fault
	}
	set(func(call string) error {
		if strings.HasPrefix(call, verb+" ") && strings.Contains(call, name) {
			return err
		}
		return nil
	})
	return func() { set(nil) }
}

func (d *testDisk) relative(path string) string {
	name, _ := filepath.Rel(d.root, path)
	return name
}

func (d *testDisk) call(verb, path string, do func(name string) error) error {
	call := verb + " " + d.relative(path)
	if d.gate != nil {
		d.gate(call)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fault != nil {
		if err := d.fault(call); err != nil {
			return &os.PathError{Op: verb, Path: path, Err: err}
		}
	}
	err := do(d.relative(path))
	if d.observe != nil {
		d.observe()
	}
	return err
}

func (d *testDisk) Open(path string, flags int) (f file, err error) {
	err = d.call("open", path, func(name string) error {
		opened, err := systemDisk{}.Open(path, flags)
		if err == nil {
			d.names[name], d.latest = &inode{}, name
			f = &testFile{opened, d, path, d.names[name]}
		}
		return err
	})
	return f, err
}

func (d *testDisk) Rename(from, to string) error {
	return d.call("rename", to, func(name string) error {
		err := os.Rename(from, to)
		if err == nil {
			d.names[name], d.latest = d.names[d.relative(from)], name
			delete(d.names, d.relative(from))
		}
		return err
	})
}

func (d *testDisk) Remove(path string) error {
	return d.call("remove", path, func(name string) error {
		delete(d.names, name)
		d.latest = name
		return os.Remove(path)
	})
}

func (d *testDisk) Mkdir(path string) error {
	return d.call("mkdir", path, func(string) error { return systemDisk{}.Mkdir(path) })
}

func (d *testDisk) SyncDir(path string) error {
	return d.call("syncdir", path, func(dir string) error {
		maps.DeleteFunc(d.durable, func(name string, _ *inode) bool { return filepath.Dir(name) == dir })
		for name, i := range d.names {
			if filepath.Dir(name) == dir {
				d.durable[name] = i
			}
		}
		return nil
	})
}

// crashes returns what might be found after a crash now: everything, only what
// was synced, and that with the latest change of a name ahead of earlier ones.
func (d *testDisk) crashes() []tree {
	reordered := maps.Clone(d.durable)
	if delete(reordered, d.latest); d.names[d.latest] != nil {
		reordered[d.latest] = d.names[d.latest]
	}
	killed := tree{}
	for name, i := range d.names {
		killed[name] = i.content
	}
	images := []tree{killed}
	for _, names := range []map[string]*inode{d.names, d.durable, reordered} {
		image := tree{}
		for name, i := range names {
			unsynced, _ := strings.CutPrefix(i.content, i.synced)
			image[name] = i.synced + unsynced[:len(unsynced)/2]
		}
		images = append(images, image)
	}
	return images
}

type testFile struct {
	file
	disk  *testDisk
	path  string
	inode *inode
}

// WriteAt writes in two calls, so that a failure can leave half of the bytes behind.
func (f *testFile) WriteAt(data []byte, offset int64) (n int, err error) {
	for _, half := range [][]byte{data[:len(data)/2], data[len(data)/2:]} {
		err := f.disk.call("write", f.path, func(string) error {
			at := int(offset) + n
			if at > len(f.inode.content) {
				return fmt.Errorf("a write leaves a hole: %w", syscall.EINVAL)
			}
			f.inode.content = f.inode.content[:at] + string(half) + f.inode.content[min(at+len(half), len(f.inode.content)):]
			_, err := f.file.WriteAt(half, int64(at))
			return err
		})
		if err != nil {
			return n, err
		}
		n += len(half)
	}
	return n, nil
}

func (f *testFile) Truncate(size int64) error {
	return f.disk.call("truncate", f.path, func(string) error {
		f.inode.content = f.inode.content[:size]
		return f.file.Truncate(size)
	})
}

func (f *testFile) Sync() error {
	return f.disk.call("sync", f.path, func(string) error {
		f.inode.synced = f.inode.content
		return nil
	})
}
