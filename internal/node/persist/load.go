package persist

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/picket-ha/picket/internal/node/codec"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/node/store"
)

const readBuffer = 256 << 10

// loadTarget is the part of Host that takes loaded data.
type loadTarget interface {
	replayTarget
	Install(ks *store.Keyspace, aux map[string]string, aofBase bool)
}

// loader reads files into a target. It changes none.
type loader struct {
	target   loadTarget
	lock     sync.Locker
	settings *settings.Settings
}

// extent is how much of an AOF was loaded.
type extent struct {
	total int64
	// The last file is at path. Its bytes from whole to size are a torn tail.
	path        string
	whole, size int64
}

func (l loader) install(ks *store.Keyspace, aux map[string]string, aofBase bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.target.Install(ks, aux, aofBase)
}

func (l loader) installEmpty(aofBase bool) {
	l.install(NewKeyspace(l.settings), map[string]string{}, aofBase)
}

// snapshot installs the RDB at the start of f, and returns its size.
func (l loader) snapshot(ctx context.Context, f *os.File, aofBase bool) (size int64, err error) {
	reader := bufio.NewReaderSize(f, readBuffer)
	ks := NewKeyspace(l.settings)
	aux, err := codec.ReadRDB(ctx, reader, ks)
	if err == nil {
		size, err = f.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		ks.Release()
		return 0, err
	}
	l.install(ks, aux, aofBase)
	return size - int64(reader.Buffered()), nil
}

func (l loader) rdb(ctx context.Context, path string) error {
	f, err := os.Open(path)
	if err == nil {
		_, err = l.snapshot(ctx, f, false)
		_ = f.Close()
	}
	if err != nil {
		return fmt.Errorf("cannot load RDB file %s: %w", path, err)
	}
	return nil
}

func (l loader) aof(ctx context.Context, paths []string) (loaded extent, err error) {
	for i, path := range paths {
		last := i == len(paths)-1
		loaded.path = path
		loaded.whole, loaded.size, err = l.aofFile(ctx, path, i == 0)
		if err == nil && loaded.whole < loaded.size && (!last || !l.settings.AOFLoadTruncated) {
			err = &damage{loaded.whole, errIncomplete}
			if last {
				err = fmt.Errorf("%w; set aof-load-truncated yes to cut it there", err)
			}
		}
		if err != nil {
			return extent{}, fmt.Errorf("cannot load AOF file %s: %w", path, err)
		}
		loaded.total += loaded.whole
	}
	return loaded, nil
}

func (l loader) aofFile(ctx context.Context, path string, first bool) (whole, size int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return 0, 0, err
	}
	var start int64
	switch {
	case first && startsWithSnapshot(f):
		if start, err = l.snapshot(ctx, f, true); err != nil || start == info.Size() {
			return start, start, err
		}
	case first:
		l.installEmpty(true)
	}
	end, err := withoutZeros(f, start, info.Size())
	if err != nil {
		return 0, 0, err
	}
	r := replayer{target: l.target, lock: l.lock}
	err = r.run(ctx, io.NewSectionReader(f, start, end-start), start)
	if torn, ok := errors.AsType[*damage](err); ok && errors.Is(err, errIncomplete) {
		return torn.offset, info.Size(), nil
	}
	return end, info.Size(), err
}

func startsWithSnapshot(f io.ReaderAt) bool {
	magic := make([]byte, len("VALKEY"))
	_, _ = f.ReadAt(magic, 0) // Reading the commands meets the same error.
	return bytes.HasPrefix(magic, []byte("REDIS")) || string(magic) == "VALKEY"
}

// withoutZeros returns where the commands end. A power cut can leave a file
// with its new length, and zeros in the place of its new bytes.
func withoutZeros(f io.ReaderAt, start, end int64) (int64, error) {
	block := make([]byte, 4096)
	for end > start {
		block = block[:min(int64(len(block)), end-start)]
		end -= int64(len(block))
		if _, err := f.ReadAt(block, end); err != nil {
			return 0, err
		}
		if rest := bytes.TrimRight(block, "\x00"); len(rest) > 0 {
			return end + int64(len(rest)), nil
		}
	}
	return start, nil
}

// rehearsal takes data and keeps none, to check files before they replace a dataset.
type rehearsal struct{}

func (rehearsal) Install(ks *store.Keyspace, _ map[string]string, _ bool) { ks.Release() }
func (rehearsal) Replay([][]byte) error                                   { return nil }
func (rehearsal) Replayed(string)                                         {}

// NewKeyspace returns an empty dataset of the shape that the settings ask for.
func NewKeyspace(cfg *settings.Settings) *store.Keyspace {
	keyspace := store.New(cfg.Databases)
	if cfg.Cluster.Enabled {
		keyspace.IndexSlots()
	}
	return keyspace
}
