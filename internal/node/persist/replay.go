package persist

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/picket-ha/picket/internal/resp"
)

// replayWindow is how much is replayed in one spell of the lock, unless one unit is larger.
const replayWindow = 128 << 10

// errIncomplete means that the input ends inside a unit.
var errIncomplete = errors.New("the file ends in the middle of a command, a transaction or a batch")

// replayTarget is the part of Host that takes commands.
type replayTarget interface {
	Replay(args [][]byte) error
	Replayed(note string)
}

// damage is a fault at an offset.
type damage struct {
	offset int64
	cause  error
}

func (d *damage) Error() string { return fmt.Sprintf("offset %d: %v", d.offset, d.cause) }
func (d *damage) Unwrap() error { return d.cause }

// replayer reads AOF commands. It is stricter than a client's parser, because
// here a stray byte means damage.
type replayer struct {
	target replayTarget
	lock   sync.Locker
	args   [][]byte
	// unnoted means that commands outside any batch have yet to be reported.
	unnoted bool
}

// run replays source, which starts at offset in its file. After errIncomplete
// every unit before the damage's offset has been replayed, and nothing after it.
func (r *replayer) run(ctx context.Context, source io.Reader, offset int64) error {
	r.lock.Lock()
	err := r.target.Replay([][]byte{[]byte("SELECT"), []byte("0")})
	r.lock.Unlock()
	if err != nil {
		return &damage{offset, err}
	}
	var buffer []byte
	for atEnd := false; !atEnd; {
		if err := ctx.Err(); err != nil {
			return err
		}
		// Doubling keeps the repeated scans of one large unit linear.
		kept, wanted := len(buffer), max(len(buffer), replayWindow)
		buffer = slices.Grow(buffer, wanted)
		n, err := io.ReadFull(source, buffer[kept:kept+wanted])
		buffer = buffer[:kept+n]
		if atEnd = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !atEnd {
			return &damage{offset + int64(len(buffer)), err}
		}
		r.lock.Lock()
		used, err := r.units(buffer, false)
		if atEnd {
			r.reportUnnoted()
		}
		r.lock.Unlock()
		offset += int64(used)
		if err != nil && (atEnd || !errors.Is(err, errIncomplete)) {
			return &damage{offset, err}
		}
		buffer = buffer[:copy(buffer, buffer[used:])]
	}
	return nil
}

func (r *replayer) reportUnnoted() {
	if r.unnoted {
		r.unnoted = false
		r.target.Replayed("")
	}
}

// units replays whole units. With an error, used is where that lies, as it is
// for the methods below.
func (r *replayer) units(input []byte, inBatch bool) (used int, err error) {
	for used < len(input) && err == nil {
		var size int
		if input[used] == '#' && !inBatch {
			size, err = r.annotated(input[used:])
		} else {
			size, err = r.unit(input[used:])
		}
		used += size
	}
	return used, err
}

// annotated skips an annotation, or replays the batch that it announces.
func (r *replayer) annotated(input []byte) (used int, err error) {
	line, err := annotation(input)
	if err != nil || !bytes.HasPrefix(line, []byte(headerFamily)) {
		return len(line), err
	}
	h, err := parseHeader(line)
	if err != nil {
		return 0, err
	}
	if int64(len(input)-len(line)) < h.length {
		return 0, errIncomplete
	}
	body := input[len(line):][:h.length]
	if crc32.ChecksumIEEE(body) != h.crc {
		return 0, errors.New("the batch that starts here does not match its checksum")
	}
	r.reportUnnoted()
	used, err = r.units(body, true)
	if errors.Is(err, errIncomplete) {
		err = errors.New("a batch ends in the middle of a command or a transaction")
	}
	if err == nil {
		r.unnoted = false
		r.target.Replayed(h.note)
	}
	return len(line) + used, err
}

func annotation(input []byte) (line []byte, err error) {
	end := bytes.IndexByte(input[:min(len(input), headerRoom)], '\n')
	switch {
	case end >= 0:
		return input[:end+1], nil
	case len(input) < headerRoom:
		return nil, errIncomplete
	}
	return nil, fmt.Errorf("an annotation is longer than %d bytes", headerRoom)
}

// unit replays a command, or a transaction once its EXEC has been seen.
func (r *replayer) unit(input []byte) (used int, err error) {
	if used, err = r.parse(input); err != nil {
		return 0, err
	}
	switch {
	case r.is("EXEC"):
		return 0, errors.New("EXEC without MULTI")
	case !r.is("MULTI"):
		if err := r.replay(); err != nil {
			return 0, err
		}
		return used, nil
	}
	end, err := r.untilExec(input, used, func() error { return nil })
	if errors.Is(err, errIncomplete) {
		return 0, err
	}
	if err != nil {
		return end, err
	}
	return r.untilExec(input, used, r.replay)
}

func (r *replayer) untilExec(input []byte, used int, visit func() error) (int, error) {
	for {
		if rest := input[used:]; len(rest) > 0 && rest[0] == '#' && !bytes.HasPrefix(rest, []byte(headerFamily)) {
			line, err := annotation(rest)
			if err != nil {
				return used, err
			}
			used += len(line)
			continue
		}
		size, err := r.parse(input[used:])
		switch {
		case err != nil:
		case r.is("EXEC"):
			return used + size, nil
		case r.is("MULTI"):
			err = errors.New("MULTI inside MULTI")
		default:
			err = visit()
		}
		if err != nil {
			return used, err
		}
		used += size
	}
}

func (r *replayer) is(name string) bool {
	return len(r.args[0]) == len(name) && bytes.EqualFold(r.args[0], []byte(name))
}

func (r *replayer) replay() error {
	r.unnoted = true
	if err := r.target.Replay(r.args); err != nil {
		return fmt.Errorf("command %.40q: %w", r.args[0], err)
	}
	return nil
}

// parse reads one command into r.args, which point into input.
func (r *replayer) parse(input []byte) (used int, err error) {
	count, used, err := parseLength(input, '*')
	if err != nil {
		return 0, err
	}
	if count == 0 {
		return 0, errors.New("an empty command")
	}
	r.args = r.args[:0]
	for range count {
		length, size, err := parseLength(input[used:], '$')
		if err != nil {
			return 0, err
		}
		used += size
		if int64(len(input)-used-2) < length {
			return 0, errIncomplete
		}
		end := used + int(length)
		if input[end] != '\r' || input[end+1] != '\n' {
			return 0, errors.New("an argument does not end where its length says")
		}
		r.args, used = append(r.args, input[used:end:end]), end+2
	}
	return used, nil
}

// parseLength reads a line such as "$5\r\n".
func parseLength(input []byte, marker byte) (length int64, used int, err error) {
	const maxDigits = 10
	if len(input) == 0 {
		return 0, 0, errIncomplete
	}
	if input[0] != marker {
		return 0, 0, fmt.Errorf("expected %q, found byte %#02x", marker, input[0])
	}
	end := 1
	for end < len(input) && end <= maxDigits && input[end]-'0' <= 9 {
		end++
	}
	rest := input[end:]
	if len(rest) == 0 || len(rest) == 1 && rest[0] == '\r' {
		return 0, 0, errIncomplete
	}
	length, ok := resp.ParseInt(input[1:end])
	if !ok || rest[0] != '\r' || rest[1] != '\n' {
		return 0, 0, fmt.Errorf("a bad length after %q", marker)
	}
	return length, end + 2, nil
}
