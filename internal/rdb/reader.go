package rdb

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
)

// Record is one key of a file. Its slices are valid until the next call of Next.
type Record struct {
	// Offset is where it starts in the file.
	Offset int64
	DB     int
	Key    []byte
	// ExpiresAt is in Unix milliseconds, or 0 for never. A time before 1 is given as 1.
	ExpiresAt int64
	// Idle is the seconds since the last access, or 0 if the file does not say.
	Idle int64
	// Frequency is Redis's logarithmic count of accesses, if HasFrequency.
	Frequency    uint8
	HasFrequency bool
	Kind         Kind
	// Bytes is the value of a String. Stream reads a stream, and Elements the other kinds.
	Bytes []byte
}

// Reader reads a file one key at a time.
type Reader struct {
	decoder
	databases int
	version   int
	aux       map[string]string
	libraries []string
	record    Record
	key       []byte // never nil, so that an empty key differs from none
	done      bool
}

// NewReader reads a file's header. Keys must be in databases below the given number.
func NewReader(source *bufio.Reader, databases int) (*Reader, error) {
	r := &Reader{databases: databases, aux: map[string]string{}, key: []byte{}}
	r.in.source = source
	r.readMagic()
	if err := r.failure(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) readMagic() {
	magic := r.in.take(magicSize)
	digits, isRedis := bytes.CutPrefix(magic, []byte("REDIS"))
	if !isRedis {
		digits, r.valkey = bytes.CutPrefix(magic, []byte("VALKEY"))
	}
	version, err := strconv.ParseUint(string(digits), 10, 16)
	switch r.version = int(version); {
	case err != nil || version == 0 || !isRedis && !r.valkey:
		r.in.fail(fmt.Errorf("not an RDB file: it starts with %q", magic))
	case isRedis && version > newestRedisVersion, r.valkey && version != valkeyVersion:
		r.in.fail(unsupported("format version %s (the newest known are REDIS%04d and VALKEY%03d)",
			magic, newestRedisVersion, valkeyVersion))
	}
}

// Aux returns the auxiliary fields read so far.
func (r *Reader) Aux() map[string]string { return r.aux }

// Libraries returns the sources of the function libraries read so far.
func (r *Reader) Libraries() []string { return r.libraries }

// Next returns the next key. It returns io.EOF once it has checked the file's end.
func (r *Reader) Next() (*Record, error) {
	if r.layout.read != nil {
		r.elements(func(Element) bool { return true })
	}
	if r.in.err == nil {
		r.record = Record{DB: r.record.DB}
	}
	for r.in.err == nil && !r.done {
		r.record.Offset = r.in.offset()
		if code := r.in.byte(); code >= opKeyMetadata {
			r.readOpcode(code)
		} else if r.readKey(code); r.in.err == nil {
			return &r.record, nil
		}
	}
	if err := r.failure(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

// Elements passes each element of the latest key's collection to add, which
// returns false for a duplicate. A file may hold an empty collection.
func (r *Reader) Elements(add func(Element) bool) error {
	r.elements(add)
	return r.failure()
}

// Refuse returns an Error that blames the record.
func (r *Record) Refuse(cause error) error { return errorAt(r.Offset, r.Key, cause) }

func (r *Reader) failure() error {
	switch {
	case r.in.err == nil:
		return nil
	case errors.Is(r.in.err, ErrUnsupported):
		return r.record.Refuse(r.in.err)
	default:
		return errorAt(r.in.offset(), r.record.Key, r.in.err)
	}
}

func (r *Reader) readKey(code byte) {
	if r.key = append(r.key[:0], r.in.string()...); r.in.err != nil {
		return
	}
	r.record.Key = r.key
	if r.record.DB >= r.databases {
		r.in.fail(unsupported("database %d, while \"databases\" is %d", r.record.DB, r.databases))
	}
	r.layout = r.layoutOf(code)
	if r.record.Kind = r.layout.kind; r.record.Kind == String {
		r.record.Bytes = r.in.string()
	}
}

func (r *Reader) readOpcode(code byte) {
	in := &r.in
	switch code {
	case opExpiryMillis:
		if at := in.signed(8); at != -1 { // Redis takes -1 for no expiry.
			r.record.ExpiresAt = max(at, 1)
		}
	case opExpiry:
		r.record.ExpiresAt = max(in.signed(4)*1000, 1)
	case opIdle:
		r.record.Idle = int64(min(in.length(), math.MaxInt32))
	case opFrequency:
		r.record.Frequency, r.record.HasFrequency = in.byte(), true
	case opSelect:
		r.record.DB = int(min(in.length(), math.MaxInt32))
	case opSizeHint:
		_, _ = in.length(), in.length()
	case opSlotInfo:
		_, _, _ = in.length(), in.length(), in.length()
	case opAux:
		name := string(in.string())
		r.aux[name] = string(in.string())
	case opFunction:
		r.libraries = append(r.libraries, string(in.string()))
	case opOldFunction:
		in.fail(unsupported("a function (%.*q)", maxQuoted, in.string()))
	case opModuleAux:
		in.fail(unsupported("data of module %s", moduleName(in.length())))
	case opKeyMetadata:
		r.readForkOpcode()
	case opEnd:
		r.readEnd()
	}
}

func (r *Reader) readForkOpcode() {
	if !r.valkey {
		r.passMetadata()
		r.in.byte()
		r.readKey(opKeyMetadata)
		return
	}
	r.in.string() // A slot import has a name and ranges of slots. Its keys are ordinary records.
	for range r.counted {
		_, _ = r.in.length(), r.in.length()
	}
}

func (r *Reader) readEnd() {
	r.in.settle()
	if computed := r.in.sum; r.version >= firstChecksumVersion {
		// A server with "rdbchecksum no" writes zero.
		if stated := uint64(r.in.signed(checksumSize)); stated != 0 && stated != computed {
			r.in.fail(fmt.Errorf("%w: the file says %016x, its contents give %016x", ErrChecksum, stated, computed))
		}
		r.in.settle()
	}
	r.done = true
}
