package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/atomicfile"
	"github.com/picket-ha/picket/internal/model"
)

const (
	format = "picket-events-1"
	// writeDelay keeps the writes out of the way of a failover's own.
	writeDelay = 50 * time.Millisecond
	retryDelay = 10 * time.Second
)

// header is the file's first line. Each later line is an event.
type header struct {
	Format    string     `json:"format"`
	Failovers []Failover `json:"failovers"`
	// Through is the last event that Failovers include.
	Through ID `json:"through"`
}

// File keeps a journal across restarts.
type File struct {
	*Journal
	path   string
	logger *zap.Logger
	// out is nil after a failure. appended counts the lines since the file was written whole.
	out      *os.File
	written  ID
	appended int
}

// Open reads a journal, or starts one. A file that it cannot read is set aside, not overwritten.
func Open(path string, logger *zap.Logger) *File {
	f := &File{Journal: newEmpty(), path: path, logger: logger}
	text, err := os.ReadFile(path)
	if err == nil {
		err = f.restore(text)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		aside := path + ".unread"
		logger.Warn("cannot read all the earlier events", zap.String("file", path), zap.String("kept-as", aside), zap.Error(errors.Join(err, os.Rename(path, aside))))
		f.Append(model.Event{Name: Gap, Reason: "the supervisor could not read all its earlier events"}, 0)
	case len(f.events) > 0 && f.events[len(f.events)-1].Name != Stop:
		f.Append(model.Event{Name: Gap, Reason: "the supervisor did not stop cleanly, so its last events may be lost"}, 0)
	}
	f.Append(model.Event{Name: Start}, 0)
	// The old Stop must not stay last, or a crash would pass for a clean end.
	f.report(f.rewrite())
	return f
}

// restore ignores a last line that was cut short.
func (j *Journal) restore(text []byte) error {
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	var h header
	if err := json.Unmarshal(first, &h); err != nil {
		return fmt.Errorf("line 1: %w", err)
	}
	if h.Format != format {
		return fmt.Errorf("line 1: the format is %.64q, and this version reads %q", h.Format, format)
	}
	for _, failover := range h.Failovers[max(len(h.Failovers)-maxFailovers, 0):] {
		failover.Steps = failover.Steps[:min(len(failover.Steps), maxSteps)]
		if j.history.all = append(j.history.all, &failover); failover.Outcome == Running {
			j.history.resume(&failover)
		}
	}
	number := 1
	for line := range bytes.Lines(rest[:bytes.LastIndexByte(rest, '\n')+1]) {
		var e Event
		err := json.Unmarshal(line, &e)
		if number++; err == nil && (e.ID.sequence == 0 || len(j.events) > 0 && e.ID.sequence != j.last().sequence+1) {
			err = errors.New("the event is out of order")
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if j.add(e); e.ID.sequence > h.Through.sequence {
			j.history.note(e)
		}
	}
	return nil
}

// resume reopens a failover that was saved halfway.
func (h *history) resume(saved *Failover) {
	replayed := Failover{Outcome: Running, Started: saved.Started, lastPhaseEnd: saved.Started}
	for _, step := range saved.Steps {
		replayed.take(step)
	}
	saved.lastPhaseEnd, saved.down, saved.standing = replayed.lastPhaseEnd, replayed.down, replayed.standing
	h.open[saved.Group] = saved
}

// Keep writes the events until ctx ends. Close follows it.
func (f *File) Keep(ctx context.Context) {
	for {
		_, grown := f.After(f.written)
		delay := writeDelay
		if f.out == nil {
			delay = retryDelay
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
		wasWorking := f.out != nil
		if err := f.write(); wasWorking {
			f.report(err)
		}
	}
}

// Close marks a clean end. Nothing may be appended after it.
func (f *File) Close() {
	f.Append(model.Event{Name: Stop}, 0)
	err := f.write()
	if err == nil {
		err = errors.Join(f.out.Sync(), f.out.Close())
	}
	f.report(err)
}

func (f *File) report(err error) {
	if err != nil {
		f.logger.Warn("cannot save the events, so a restart may lose them", zap.String("file", f.path), zap.Error(err))
	}
}

func (f *File) write() error {
	f.mu.Lock()
	place, known := f.placeAfter(f.written)
	events := slices.Clip(f.events[place:])
	f.mu.Unlock()
	if f.out == nil || !known || f.appended+len(events) > keptEvents {
		return f.rewrite()
	}
	if _, err := f.out.Write(encode(nil, events)); err != nil {
		f.release()
		return err
	}
	if f.appended += len(events); len(events) > 0 {
		f.written = events[len(events)-1].ID
	}
	return nil
}

func (f *File) release() {
	if f.out != nil {
		_ = f.out.Close() // The file is about to be replaced.
		f.out = nil
	}
}

func (f *File) rewrite() (err error) {
	f.mu.Lock()
	h, events := header{Format: format, Failovers: f.history.list(), Through: f.last()}, slices.Clip(f.events)
	f.mu.Unlock()
	f.release()
	if err := atomicfile.Replace(f.path, encode(encode(nil, []header{h}), events), 0o600); err != nil {
		return err
	}
	f.written, f.appended = h.Through, 0
	f.out, err = os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

func encode[T header | Event](text []byte, lines []T) []byte {
	buffer := bytes.NewBuffer(text)
	for _, line := range lines {
		_ = json.NewEncoder(buffer).Encode(line) // These types always encode.
	}
	return buffer.Bytes()
}
