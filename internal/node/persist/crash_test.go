package persist

import (
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/node/store"
)

// story takes a node through its life. Each change adds a letter to one key,
// so that every state it was ever in is a prefix of the last.
type story struct {
	*node
	// synced is how many letters the node has called durable.
	synced  atomic.Int64
	letters string
}

// add is called with the lock.
func (s *story) add() Sequence {
	letter := string(rune('a' + len(s.letters)))
	s.letters += letter
	s.note = "after " + letter
	return s.apply(1, "APPEND story "+letter)
}

// then adds a letter on either side of an event in one spell of the lock, and one after its end.
func (s *story) then(event func()) {
	var unit Sequence
	s.with(func() { s.add(); event(); unit = s.add() })
	for range 2 {
		s.await("the letter to be synced", func() bool { return s.Synced() >= unit && s.Refusal() == nil })
		s.synced.Store(int64(len(s.letters)))
		s.awaitIdle()
		s.with(func() { unit = s.add() })
	}
}

func (s *story) tell() {
	s.then(func() { _, _ = s.BackgroundRewrite() })
	s.then(func() {
		s.letters += "!"
		next := store.New(4)
		next.DB(1).SetString([]byte("story"), []byte(s.letters), store.NoExpiry)
		nodeHost{s.node}.Install(next, nil, false)
		s.Replaced()
	})
	s.then(func() { s.configure(aofOff); s.add(); s.configure(aofOn) })
	s.then(func() { _, _ = s.BackgroundRewrite(); _ = s.Finish(true) })
	s.await("a clean finish", func() bool { return s.Finish(false) == nil })
	s.synced.Store(int64(len(s.letters)))
}

// crashLog has each state of the disk, with the most that was promised while it was possible.
type crashLog map[string]crash

type crash struct {
	files  tree
	synced int
}

func (log crashLog) record(d *testDisk, s *story) {
	for _, files := range d.crashes() {
		log[fmt.Sprint(files)] = crash{files, int(s.synced.Load())}
	}
}

func (c crash) check(t *testing.T, letters string) error {
	n := newNode(t, c.files.writeTo(t, t.TempDir()))
	n.disk = unsyncedDisk{}
	defer n.stop()
	if err := n.Load(t.Context()); err != nil {
		return err
	}
	if got := n.data()["1/story"]; !strings.HasPrefix(letters, got) || len(got) < c.synced {
		return fmt.Errorf("loaded %q, want at least %d letters of %q", got, c.synced, letters)
	}
	parts, err := readManifest(n.folder().manifestPath())
	for name := range readTree(t, n.folder().path) {
		if !parts.lists(name) && name != "appendonly.aof.manifest" && !strings.Contains(name, ".torn-") {
			return fmt.Errorf("%s is left over", name)
		}
	}
	return err
}

// unsyncedDisk makes hundreds of loads quick.
type unsyncedDisk struct{ systemDisk }

type unsyncedFile struct{ file }

func (unsyncedDisk) SyncDir(string) error { return nil }
func (unsyncedFile) Sync() error          { return nil }

func (d unsyncedDisk) Open(path string, flags int) (file, error) {
	f, err := d.systemDisk.Open(path, flags)
	return unsyncedFile{f}, err
}

func TestCrashAtAnyInstantLoadsWhatWasSynced(t *testing.T) {
	for _, mode := range []settings.Fsync{settings.FsyncAlways, settings.FsyncEverySecond} {
		s := &story{node: newNode(t, t.TempDir(), func(s *settings.Settings) { s.AppendFsync = mode })}
		d, log := newTestDisk(s.node), crashLog{}
		d.observe = func() { log.record(d, s) }
		s.start()
		s.tell()
		s.stop()
		log.record(d, s)
		for c := range maps.Values(log) {
			if err := c.check(t, s.letters); err != nil {
				t.Fatalf("appendfsync %d: %v\n%q", mode, err, c.files)
			}
		}
		t.Logf("appendfsync %d: checked %d states of the disk", mode, len(log))
	}
}

func TestCrashCheckCatchesADiskThatIgnoresSyncs(t *testing.T) {
	s := &story{node: newNode(t, t.TempDir())}
	d, log := newTestDisk(s.node), crashLog{}
	d.observe = func() { clear(d.durable) }
	s.start()
	s.tell()
	s.stop()
	log.record(d, s)
	for _, c := range log {
		if c.check(t, s.letters) != nil {
			return
		}
	}
	t.Fatal("no loss was noticed")
}

func TestAnyOneFailedCallIsSurvived(t *testing.T) {
	for failAt, reached := 0, true; reached; failAt++ {
		s := &story{node: newNode(t, t.TempDir())}
		d, log := newTestDisk(s.node), crashLog{}
		s.start()
		calls, failed := 0, ""
		d.mu.Lock()
		d.fault = func(call string) error {
			if calls++; calls-1 != failAt {
				return nil
			}
			failed = call
			return syscall.EIO
		}
		d.mu.Unlock()
		s.tell()
		s.stop()
		log.record(d, s)
		for _, c := range log {
			if err := c.check(t, s.letters); err != nil {
				t.Fatalf("after %q failed: %v\n%q", failed, err, c.files)
			}
		}
		reached = failed != ""
	}
}
