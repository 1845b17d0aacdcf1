package persist

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/picket-ha/picket/internal/testbed"
)

const smallDisk = 1 << 20

func TestFullDisk(t *testing.T) {
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", smallDisk)); err != nil {
		t.Skipf("cannot mount a small file system, so TestFileSizeLimit stands in: %v", err)
	}
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	s := serverIn(t, dir, testbed.PicketNode, "appendonly yes", "appendfsync always")
	keys := fillUntilRefused(t, s, 0)
	s.Kill()
	expectKeys(t, startLoaded(t, s), keys)
	keys = fillUntilRefused(t, s, keys)
	must(t, unix.Mount("tmpfs", dir, "tmpfs", unix.MS_REMOUNT, fmt.Sprint("size=", 8*smallDisk)))
	expectRecovery(t, s, keys)
}

func TestFileSizeLimit(t *testing.T) {
	s := serverIn(t, t.TempDir(), testbed.PicketNode, "appendonly yes", "appendfsync always")
	var original unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &original))
	must(t, unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: smallDisk, Max: original.Max}, nil))
	keys := fillUntilRefused(t, s, 0)
	must(t, unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, &original, nil))
	expectRecovery(t, s, keys)
}

func bigValue(key int) string { return strings.Repeat(fmt.Sprintf("%05d", key), 10_000) }

// fillUntilRefused returns how many keys have been acknowledged.
func fillUntilRefused(t *testing.T, s *testbed.Server, keys int) int {
	t.Helper()
	for s.Client().Set(t.Context(), fmt.Sprint(keys), bigValue(keys), 0).Err() == nil {
		if keys++; keys*len(bigValue(0)) > smallDisk {
			t.Fatal("more was acknowledged than the disk holds")
		}
	}
	awaitInfo(t, s, "aof_last_write_status", "err")
	if err := s.Client().Set(t.Context(), "refused", 1, 0).Err(); err == nil || !strings.HasPrefix(err.Error(), "MISCONF ") {
		t.Fatalf("a write on a full disk: %v", err)
	}
	expectKeys(t, s, keys)
	return keys
}

func expectKeys(t *testing.T, s *testbed.Server, keys int) {
	t.Helper()
	if keys == 0 || s.Do("EXISTS", "refused").Val() != int64(0) {
		t.Fatal("nothing was acknowledged, or a refused write took effect")
	}
	for key := range keys {
		if s.Do("GET", key).Val() != bigValue(key) {
			t.Fatalf("key %d has changed", key)
		}
	}
}

func expectRecovery(t *testing.T, s *testbed.Server, keys int) {
	t.Helper()
	testbed.Retry(t, func() error { return s.Client().Set(t.Context(), fmt.Sprint(keys), bigValue(keys), 0).Err() })
	s.Kill()
	expectKeys(t, startLoaded(t, s), keys+1)
}
