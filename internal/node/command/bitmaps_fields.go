package command

import (
	"bytes"

	"github.com/picket-ha/picket/internal/node/bitmap"
	"github.com/picket-ha/picket/internal/resp"
)

type bitFieldVerb uint8

const (
	bitFieldGet bitFieldVerb = iota
	bitFieldSet
	bitFieldAdd
)

// bitFieldStep is one GET, SET or INCRBY of a BITFIELD.
type bitFieldStep struct {
	verb     bitFieldVerb
	field    bitmap.Field
	operand  int64
	overflow bitmap.Overflow
}

func parseOverflow(arg []byte) (bitmap.Overflow, error) {
	switch {
	case Is(arg, "wrap"):
		return bitmap.Wrap, nil
	case Is(arg, "sat"):
		return bitmap.Saturate, nil
	case Is(arg, "fail"):
		return bitmap.Fail, nil
	default:
		return 0, Error("ERR Invalid OVERFLOW type specified")
	}
}

func (c *Call) parseBitField(kind, offset []byte) (field bitmap.Field, err error) {
	digits, signed := bytes.CutPrefix(kind, []byte("i"))
	unsigned := false
	if !signed {
		digits, unsigned = bytes.CutPrefix(kind, []byte("u"))
	}
	width, isInteger := resp.ParseInt(digits)
	if signed == unsigned || !isInteger || width < 1 || width > 63+oneIf(signed) {
		return field, Error("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
	}
	field = bitmap.Field{Width: int(width), Signed: signed}
	if index, inFields := bytes.CutPrefix(offset, []byte("#")); inFields {
		field.Offset, err = c.bitOffset(index, field.Width)
	} else {
		field.Offset, err = c.bitOffset(offset, 1)
	}
	return field, err
}

// parseBitFieldSteps also returns the length of string that the writes need, which is 0 if there are none.
func (c *Call) parseBitFieldSteps() (steps []bitFieldStep, length int, err error) {
	overflow := bitmap.Wrap
	for args := c.Args[2:]; len(args) > 0; {
		step, words := bitFieldStep{overflow: overflow}, 4
		switch {
		case Is(args[0], "overflow") && len(args) >= 2:
			if overflow, err = parseOverflow(args[1]); err != nil {
				return nil, 0, err
			}
			args = args[2:]
			continue
		case Is(args[0], "get") && len(args) >= 3:
			words = 3
		case Is(args[0], "set") && len(args) >= 4:
			step.verb = bitFieldSet
		case Is(args[0], "incrby") && len(args) >= 4:
			step.verb = bitFieldAdd
		default:
			return nil, 0, ErrSyntax
		}
		if step.field, err = c.parseBitField(args[1], args[2]); err == nil && step.verb != bitFieldGet {
			step.operand, err = Int(args[3])
			length = max(length, step.field.End())
		}
		if err != nil {
			return nil, 0, err
		}
		steps, args = append(steps, step), args[words:]
	}
	return steps, length, nil
}

// run replies to one step, and reports whether it changed the string.
func (step bitFieldStep) run(reply *resp.Writer, value []byte) (changed bool) {
	old := step.field.Get(value)
	next, shown, fits := old, old, true
	switch step.verb {
	case bitFieldGet:
	case bitFieldSet:
		next, fits = step.field.Fit(step.operand, step.overflow)
	case bitFieldAdd:
		next, fits = step.field.Sum(old, step.operand, step.overflow)
		shown = next
	}
	if !fits {
		reply.Null()
		return false
	}
	if reply.Int(shown); next != old {
		step.field.Set(value, next)
	}
	return next != old
}

func bitFieldsReadOnly(c *Call) error {
	steps, length, err := c.parseBitFieldSteps()
	if err != nil {
		return err
	}
	if length > 0 {
		return Error("ERR BITFIELD_RO only supports the GET subcommand")
	}
	return readBitFields(c, steps)
}

func readBitFields(c *Call, steps []bitFieldStep) error {
	s, err := asString(c.Read(c.Args[1]))
	c.Reply.Array(len(steps))
	for _, step := range steps {
		step.run(c.Reply, s.value)
	}
	return err
}

func bitFields(c *Call) error {
	steps, length, err := c.parseBitFieldSteps()
	if err != nil {
		return err
	}
	if length == 0 {
		return readBitFields(c, steps)
	}
	s, err := asString(c.Lookup(c.Args[1]))
	if err != nil {
		return err
	}
	// The string grows even if every write then fails, and replicas must hear of that.
	changed, value := length > len(s.value), s.edit(c, length)
	c.Reply.Array(len(steps))
	for _, step := range steps {
		changed = step.run(c.Reply, value) || changed
	}
	if changed {
		c.Changed(c.Args[1], StringEvent, "setbit")
	}
	return nil
}
