package persist

import (
	"maps"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/node/settings"
)

func (n *node) awaitRefusal(containing string) {
	n.t.Helper()
	n.await("a refusal", func() bool {
		err := n.Refusal()
		return err != nil && strings.HasPrefix(err.Error(), "MISCONF ") && strings.Contains(err.Error(), containing)
	})
}

func (n *node) restarted(edits ...func(*settings.Settings)) *node {
	n.t.Helper()
	n.stop()
	return newNode(n.t, n.config.Dir, edits...).start()
}

func TestFailedWriteOrSyncRefusesThenRecovers(t *testing.T) {
	for verb, cause := range map[string]syscall.Errno{"write": syscall.ENOSPC, "sync": syscall.EIO} {
		t.Run(verb, func(t *testing.T) {
			n := newNode(t, t.TempDir())
			d := newTestDisk(n)
			n.start().write(0, "APPEND k a")
			repair := d.failing(verb, "", cause)
			var unit Sequence
			n.with(func() { unit = n.apply(0, "APPEND k b") })
			n.awaitRefusal(cause.Error())
			n.with(func() {
				if err := n.Finish(false); err == nil || n.Logged() >= unit || n.Synced() >= unit || !n.LogFailed() {
					t.Errorf("unit %d: logged %d, synced %d, Finish: %v", unit, n.Logged(), n.Synced(), err)
				}
				unit = n.apply(0, "APPEND k c")
			})
			repair()
			n.await("recovery", func() bool { return n.Refusal() == nil && n.Logged() >= unit && n.Synced() >= unit })
			n.write(0, "APPEND k d")
			n = n.restarted()
			n.expect(map[string]string{"0/k": "abcd"})
			if _, kept := readTree(t, n.config.Dir)[firstIncrName]; kept != (verb == "write") {
				t.Errorf("the increment whose %s failed is still in use: %t", verb, kept)
			}
		})
	}
}

func TestFailedRewriteLeavesWritesAlone(t *testing.T) {
	for _, call := range [][2]string{{"open", ""}, {"rename", "manifest"}, {"rename", "base"}} {
		n := newNode(t, t.TempDir())
		d := newTestDisk(n)
		n.start().write(2, "APPEND k a")
		d.failing(call[0], call[1], syscall.EMFILE)
		n.with(func() { _, _ = n.BackgroundRewrite() })
		n.awaitIdle()
		n.write(2, "APPEND k b")
		n.with(func() {
			if status := n.info("aof_last_bgrewrite_status"); status != "err" || n.Refusal() != nil {
				t.Errorf("%v: status %s, refusal %v", call, status, n.Refusal())
			}
		})
		n.restarted().expect(map[string]string{"2/k": "ab"})
	}
}

func TestFirstBaseThatFailsRefusesUntilTheAOFIsOff(t *testing.T) {
	n := newNode(t, t.TempDir(), aofOff)
	d := newTestDisk(n)
	n.start()
	d.failing("rename", "", syscall.EROFS)
	n.with(func() { n.configure(aofOn) })
	n.awaitRefusal("read-only")
	n.with(func() {
		unit := n.apply(0, "SET k v")
		n.configure(aofOff)
		if n.Refusal() != nil || n.Logged() < unit || n.Synced() >= unit {
			t.Errorf("unit %d: logged %d, synced %d, refusal %v", unit, n.Logged(), n.Synced(), n.Refusal())
		}
	})
}

func TestFailedSaveKeepsTheOldFileAndRefusesWrites(t *testing.T) {
	for _, verb := range []string{"open", "write", "sync", "rename"} {
		n := newNode(t, t.TempDir(), aofOff, func(s *settings.Settings) {
			s.SaveRules = []settings.SaveRule{{After: time.Hour, Changes: 100}}
		})
		d := newTestDisk(n)
		n.start().write(0, "SET k old")
		n.with(func() { must(t, n.Save()) })
		before := readTree(t, n.config.Dir)
		repair := d.failing(verb, "dump.rdb", syscall.ENOSPC)
		n.write(0, "SET k new")
		n.with(func() { _, _ = n.BackgroundSave(false) })
		n.awaitRefusal("RDB")
		n.awaitIdle()
		if !maps.Equal(before, readTree(t, n.config.Dir)) {
			t.Errorf("a failed %s changed the directory", verb)
		}
		repair()
		n.await("a retry", func() bool { return n.Refusal() == nil })
		n.restarted(aofOff).expect(map[string]string{"0/k": "new"})
	}
}

// stall blocks the calls with a verb between hold and release.
func stall(t *testing.T, d *testDisk, verb string) (hold, release func(), entered <-chan struct{}) {
	var gate sync.RWMutex
	reached := make(chan struct{}, 1)
	d.gate = func(call string) {
		if strings.HasPrefix(call, verb+" ") {
			if !gate.TryRLock() {
				signal(reached)
				gate.RLock()
			}
			gate.RUnlock()
		}
	}
	release = sync.OnceFunc(gate.Unlock)
	return func() { gate.Lock(); t.Cleanup(release) }, release, reached
}

func TestSlowSyncDoesNotStallWritesUnderEverysec(t *testing.T) {
	n := newNode(t, t.TempDir(), func(s *settings.Settings) { s.AppendFsync = settings.FsyncEverySecond })
	hold, release, entered := stall(t, newTestDisk(n), "sync")
	n.start()
	hold()
	n.write(0, "SET a 1")
	n.await("a sync to start", func() bool { return len(entered) > 0 })
	n.write(0, "SET b 2")
	n.with(func() {
		if n.Synced() != 0 {
			t.Errorf("Synced = %d before any sync ended", n.Synced())
		}
	})
	release()
	n.await("both to be synced", func() bool { return n.Synced() == 2 })
}

func TestBacklogIsBounded(t *testing.T) {
	n := newNode(t, t.TempDir())
	n.maxBacklog = 10_000
	hold, release, _ := stall(t, newTestDisk(n), "write")
	n.start()
	hold()
	value := strings.Repeat("v", 12_000)
	n.with(func() {
		n.apply(0, "SET a "+value)
		if n.Refusal() == nil || n.LogFailed() {
			t.Errorf("past the bound: refusal %v, failing %t", n.Refusal(), n.LogFailed())
		}
		n.apply(0, "SET b "+value)
	})
	n.await("the backlog to be given up", n.LogFailed)
	release()
	n.await("a new base", func() bool { return n.Refusal() == nil && n.Synced() == 2 })
	n.restarted().expect(map[string]string{"0/a": value, "0/b": value})
}

func TestRepliesDoNotWaitForTheFirstBase(t *testing.T) {
	n := newNode(t, t.TempDir(), aofOff)
	hold, release, _ := stall(t, newTestDisk(n), "rename")
	n.start()
	hold()
	n.with(func() { n.configure(aofOn) })
	n.write(0, "SET k v")
	n.with(func() {
		if n.Synced() != 0 {
			t.Errorf("Synced = %d with no base", n.Synced())
		}
	})
	release()
	n.await("the base", func() bool { return n.Synced() == 1 })
}
