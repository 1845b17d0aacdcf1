package resp

import "io"

const (
	initialBuffer = 16 << 10
	// maxKeptBuffer bounds the buffer that a large command leaves behind.
	maxKeptBuffer = 256 << 10
	// minSpace is the least room that is offered for a read.
	minSpace = 4 << 10
)

// Reader is a Parser with a buffer of its own. Take commands with Next until it
// needs more, then supply that with Fill, or with Space and Filled.
type Reader struct {
	parser     Parser
	buffer     []byte
	start, end int // The bytes that Next has yet to return.
}

// NewReader returns a Reader that holds nothing.
func NewReader(limits Limits) *Reader { return &Reader{parser: Parser{Limits: limits}} }

// SetLimits applies from the next command on.
func (r *Reader) SetLimits(limits Limits) { r.parser.Limits = limits }

// Next takes one command from the buffer, with the results of Parser.Parse.
// The arguments of every command stay valid until the next Space or Fill.
func (r *Reader) Next(args [][]byte) (_ [][]byte, size int, err error) {
	args, size, err = r.parser.Parse(args, r.buffer[r.start:r.end])
	r.start += size
	return args, size, err
}

// Buffered returns the bytes that Next has yet to take. They stay valid as arguments do.
func (r *Reader) Buffered() []byte { return r.buffer[r.start:r.end:r.end] }

// Space returns room for more input, never empty. Report what was put there with Filled.
func (r *Reader) Space() []byte {
	held := r.end - r.start
	switch {
	case len(r.buffer) == 0, len(r.buffer) > maxKeptBuffer && held <= initialBuffer/2:
		r.moveTo(make([]byte, initialBuffer))
	case held == 0:
		r.start, r.end = 0, 0
	case len(r.buffer)-r.end >= minSpace:
	case held <= len(r.buffer)/2:
		r.moveTo(r.buffer)
	default:
		r.moveTo(make([]byte, 2*len(r.buffer)))
	}
	return r.buffer[r.end:]
}

func (r *Reader) moveTo(buffer []byte) {
	r.buffer, r.start, r.end = buffer, 0, copy(buffer, r.Buffered())
}

// Filled adds the first n bytes of the latest Space to the input.
func (r *Reader) Filled(n int) { r.end += n }

// Full reports whether the latest input took all the room, so that more may be waiting.
func (r *Reader) Full() bool { return r.end > 0 && r.end == len(r.buffer) }

// Fill reads from source once. It returns an error only if no byte came; a
// source that fails with its last bytes will fail again on the next call.
func (r *Reader) Fill(source io.Reader) error {
	n, err := source.Read(r.Space())
	r.Filled(n)
	if n > 0 {
		return nil
	}
	return err
}
