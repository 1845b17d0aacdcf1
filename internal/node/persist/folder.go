package persist

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/picket-ha/picket/internal/directive"
)

// errUnsettled marks a new manifest that is in place, but might not survive a power cut.
var errUnsettled = errors.New("the new manifest is not synced")

// folder is the AOF's directory. Its manifest is read anew for each change,
// so that a failure halfway leaves no copy in memory to disagree with it.
type folder struct {
	disk       disk
	publishing *sync.Mutex
	path       string
	// stem is appendfilename, with which the name of each part starts.
	stem string
}

func (m *Manager) folder() folder {
	s := m.host.Settings()
	return folder{m.disk, &m.publishing, filepath.Join(s.Dir, s.AppendDirname), s.AppendFilename}
}

func (f folder) pathOf(name string) string { return filepath.Join(f.path, name) }
func (f folder) manifestPath() string      { return f.pathOf(f.stem + ".manifest") }

func (f folder) create() error {
	if err := f.disk.Mkdir(f.path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return f.disk.SyncDir(filepath.Dir(f.path))
}

// readManifest returns nil if there is none.
func readManifest(path string) (manifest, error) {
	if !exists(path) {
		return nil, nil
	}
	text, err := directive.ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("AOF manifest %s: %w", path, err)
	}
	parts, err := parseManifest(text)
	if err != nil {
		return nil, fmt.Errorf("AOF manifest %s: %w", path, err)
	}
	return parts, nil
}

// nextPart picks a name that is neither listed nor taken.
func (f folder) nextPart(current manifest, kind partKind) (part, error) {
	const maxTries = 10_000
	suffix := "incr.aof"
	if kind == basePart {
		suffix = "base.rdb"
	}
	p := part{kind: kind}
	for _, earlier := range current.only(kind) {
		p.number = earlier.number
	}
	for range maxTries {
		p.number++
		p.name = fmt.Sprintf("%s.%d.%s", f.stem, p.number, suffix)
		if _, err := os.Lstat(f.pathOf(p.name)); errors.Is(err, fs.ErrNotExist) && !current.lists(p.name) {
			return p, nil
		}
	}
	return part{}, fmt.Errorf("no free file name in %s", f.path)
}

// arrival is a temporary file that a new manifest lists under its final name.
type arrival struct{ temporary, name string }

// replaceManifest is called with publishing held. The new manifest is written
// first, so that after a crash it tells which unlisted files are ours to delete.
func (f folder) replaceManifest(next manifest, arrivals ...arrival) error {
	temporary, _, err := writeTemporary(f.disk, f.manifestPath(), func(w io.Writer) error {
		_, err := io.WriteString(w, next.String())
		return err
	})
	if err != nil {
		return err
	}
	if err = f.admit(arrivals); err == nil {
		err = f.disk.Rename(temporary, f.manifestPath())
	}
	if err != nil {
		_ = f.undo(temporary) // What is left is cleaned at the next start.
		return err
	}
	if err := f.disk.SyncDir(f.path); err != nil {
		return fmt.Errorf("%w: %w", errUnsettled, err)
	}
	return nil
}

func (f folder) admit(arrivals []arrival) error {
	if len(arrivals) == 0 {
		return nil
	}
	if err := f.disk.SyncDir(f.path); err != nil {
		return err
	}
	for _, a := range arrivals {
		if err := f.disk.Rename(a.temporary, f.pathOf(a.name)); err != nil {
			return err
		}
	}
	return f.disk.SyncDir(f.path)
}

// undo deletes a manifest that never took effect, after the files that it brought.
func (f folder) undo(temporary string) error {
	current, err := readManifest(f.manifestPath())
	if err != nil {
		return err
	}
	intended, _ := readManifest(temporary) // A torn one has brought nothing yet.
	for _, p := range intended.live() {
		if !current.lists(p.name) {
			if err := f.remove(p.name); err != nil {
				return err
			}
		}
	}
	if err := f.disk.SyncDir(f.path); err != nil {
		return err
	}
	return f.disk.Remove(temporary)
}

func (f folder) remove(name string) error {
	if err := f.disk.Remove(f.pathOf(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// change runs edit on the current manifest, unless ctx has ended: abandoned
// work must not touch the manifest of the work that followed it.
func (f folder) change(ctx context.Context, edit func(current manifest) error) error {
	f.publishing.Lock()
	defer f.publishing.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	current, err := readManifest(f.manifestPath())
	if err != nil {
		return err
	}
	return edit(current)
}

// addIncrement lists an empty temporary file as the last increment.
func (f folder) addIncrement(ctx context.Context, temporary string) (added part, err error) {
	err = f.change(ctx, func(current manifest) error {
		if current == nil {
			return fmt.Errorf("%w: %s is gone", errUnsettled, f.manifestPath())
		}
		if added, err = f.nextPart(current, incrementPart); err != nil {
			return err
		}
		return f.replaceManifest(append(current, added), arrival{temporary, added.name})
	})
	return added, err
}

// rebase makes a temporary file the base, and turns all but the increment that
// follows it into history. That increment may be nil, or still temporary.
func (f folder) rebase(ctx context.Context, temporary string, following *increment) error {
	return f.change(ctx, func(current manifest) error {
		base, err := f.nextPart(current, basePart)
		if err != nil {
			return err
		}
		next, arrivals := manifest{base}, []arrival{{temporary, base.name}}
		switch {
		case following == nil:
		case following.temporary == "":
			next = append(next, following.part)
		default:
			p, err := f.nextPart(current, incrementPart)
			if err != nil {
				return err
			}
			next, arrivals = append(next, p), append(arrivals, arrival{following.temporary, p.name})
		}
		for _, p := range current {
			if !next.lists(p.name) {
				next = append(next, part{p.name, p.number, historyPart})
			}
		}
		return f.replaceManifest(next, arrivals...)
	})
}

// dropHistory deletes the parts that a synced manifest has made history.
func (f folder) dropHistory(ctx context.Context) error {
	return f.change(ctx, func(current manifest) error {
		history := current.only(historyPart)
		if len(history) == 0 {
			return nil
		}
		if err := f.disk.SyncDir(f.path); err != nil {
			return err
		}
		for _, p := range history {
			if err := f.remove(p.name); err != nil {
				return err
			}
		}
		// A file that came back after a power cut must still be listed.
		if err := f.disk.SyncDir(f.path); err != nil {
			return err
		}
		return f.replaceManifest(current.live())
	})
}

// clean deletes what a crash left behind. Nothing else may be using the folder.
func (f folder) clean(ctx context.Context) (err error) {
	for _, temporary := range temporariesOf(f.manifestPath()) {
		err = errors.Join(err, f.undo(temporary))
	}
	for _, temporary := range temporariesOf(f.pathOf(f.stem)) {
		err = errors.Join(err, f.disk.Remove(temporary))
	}
	return errors.Join(err, f.dropHistory(ctx))
}

// checkNoOrphans refuses parts whose manifest is lost, since starting without
// them would look like an empty or older dataset.
func (f folder) checkNoOrphans() error {
	if !exists(f.path) {
		return nil
	}
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	var intended manifest
	for _, temporary := range temporariesOf(f.manifestPath()) {
		parts, _ := readManifest(temporary) // A torn one has brought nothing yet.
		// Only the very first manifest has none before it.
		if !slices.ContainsFunc(parts, func(p part) bool { return p.number != 1 }) {
			intended = append(intended, parts...)
		}
	}
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), f.stem+".")
		_, suffix, _ := strings.Cut(rest, ".")
		if ours && (suffix == "base.rdb" || suffix == "base.aof" || suffix == "incr.aof") && !intended.lists(entry.Name()) {
			return fmt.Errorf("AOF manifest %s is missing, but %s is there; restore the manifest, "+
				"or move the directory away to start without it", f.manifestPath(), entry.Name())
		}
	}
	return nil
}
