package statefile

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/picket-ha/picket/internal/model"
)

func TestStartsOnABadDiskAndSavesOnceItRecovers(t *testing.T) {
	remount := func(flags uintptr, options string) func(string) error {
		return func(dir string) error { return unix.Mount("tmpfs", dir, "tmpfs", unix.MS_REMOUNT|flags, options) }
	}
	for cause, spoil := range map[string]func(dir string) error{
		"read-only file system": remount(unix.MS_RDONLY, ""),
		"no space left":         remount(0, "size=1"),
	} {
		t.Run(cause, func(t *testing.T) {
			dir := t.TempDir()
			if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"); err != nil {
				t.Skipf("cannot mount a small file system: %v", err)
			}
			t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
			path := filepath.Join(dir, "s")
			must(t, os.WriteFile(path, versionOne(t), 0o600))
			must(t, spoil(dir))

			f, first := openFile(t, path), openFile(t, path+"-new")
			wantState(t, f, sample())
			if _, found, err := first.Load(); found || err != nil {
				t.Fatalf("a first start gave %v, %v", found, err)
			}
			wantError(t, f.Save(model.State{ID: peerID}), cause)
			wantError(t, first.Save(sample()), cause)
			wantState(t, f, sample())

			must(t, remount(0, "size=1m")(dir))
			must(t, f.Save(model.State{ID: peerID}))
			must(t, first.Save(sample()))
			wantState(t, f, model.State{ID: peerID})
		})
	}
}
