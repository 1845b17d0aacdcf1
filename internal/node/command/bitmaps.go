package command

import (
	"math"
	"strings"

	"github.com/picket-ha/picket/internal/node/bitmap"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/resp"
)

const errBitOffset Error = "ERR bit offset is not an integer or out of range"

func bitmapCommands() []Command {
	one := Keys{First: 1, Last: 1, Step: 1}
	entry := func(name string, arity int, flags Flags, keys Keys, run func(*Call) error, summary string) Command {
		return Command{Name: name, Arity: arity, Flags: flags, Keys: keys, Group: "bitmap", Summary: summary, Run: run}
	}
	return []Command{
		entry("setbit", 4, Write|DenyOOM, one, bitSet, "Sets one bit of a string, and replies with the old one."),
		entry("getbit", 3, ReadOnly|Fast, one, bitGet, "Reads one bit of a string."),
		entry("bitcount", -2, ReadOnly, one, bitCount, "Counts the ones in a string, or in a part of it."),
		entry("bitpos", -3, ReadOnly, one, bitFind, "Finds the first one or zero in a string, or in a part of it."),
		entry("bitop", -4, Write|DenyOOM, Keys{First: 2, Last: -1, Step: 1}, bitCombine, "Combines strings bit by bit, and stores the result."),
		entry("bitfield", -2, Write|DenyOOM, one, bitFields, "Reads, sets and adds to integers of any width within a string."),
		entry("bitfield_ro", -2, ReadOnly|Fast, one, bitFieldsReadOnly, "BITFIELD that only reads."),
	}
}

// bitOffset reads a number of units of some bits each, and returns it in bits.
func (c *Call) bitOffset(arg []byte, unit int) (int64, error) {
	n, isInteger := resp.ParseInt(arg)
	if !isInteger || n < 0 || n > math.MaxInt64/int64(unit) || n*int64(unit)/8 >= c.stringLimit() {
		return 0, errBitOffset
	}
	return n * int64(unit), nil
}

func bitSet(c *Call) error {
	offset, err := c.bitOffset(c.Args[2], 1)
	if err != nil {
		return err
	}
	bit, isInteger := resp.ParseInt(c.Args[3])
	if !isInteger || bit&^1 != 0 {
		return Error("ERR bit is not an integer or out of range")
	}
	s, err := asString(c.lookupAndTouch(c.Args[1]))
	if err != nil {
		return err
	}
	field := bitmap.Field{Offset: offset, Width: 1}
	old := field.Get(s.value)
	if old != bit || field.End() > len(s.value) {
		field.Set(s.edit(c, field.End()), bit)
		c.Changed(c.Args[1], StringEvent, "setbit")
	}
	c.Reply.Int(old)
	return nil
}

func bitGet(c *Call) error {
	offset, err := c.bitOffset(c.Args[2], 1)
	if err != nil {
		return err
	}
	s, err := asString(c.Read(c.Args[1]))
	if err == nil {
		c.Reply.Int(bitmap.Field{Offset: offset, Width: 1}.Get(s.value))
	}
	return err
}

// bitIndexes are the ends of a part of a string. A negative one counts from its end.
type bitIndexes struct {
	first, last int64
	// unit is in bits.
	unit int64
}

func wholeString() bitIndexes { return bitIndexes{first: 0, last: -1, unit: 8} }

func parseBitUnit(arg []byte) (int64, error) {
	switch {
	case Is(arg, "byte"):
		return 8, nil
	case Is(arg, "bit"):
		return 1, nil
	default:
		return 0, ErrSyntax
	}
}

// in takes an end that lies before the string for its first unit, as GETRANGE does.
func (x bitIndexes) in(value []byte) (r bitmap.Range, nonEmpty bool) {
	length := int64(len(value)) * 8 / x.unit
	first, last := stringPlace(x.first, length), min(stringPlace(x.last, length), length-1)
	return bitmap.Range{First: first * x.unit, Last: (last+1)*x.unit - 1}, first <= last
}

func bitCount(c *Call) (err error) {
	x, args := wholeString(), c.Args[2:]
	if len(args) == 1 || len(args) > 3 {
		return ErrSyntax
	}
	if len(args) > 0 {
		if x.first, err = Int(args[0]); err == nil {
			x.last, err = Int(args[1])
		}
	}
	if len(args) == 3 && err == nil {
		x.unit, err = parseBitUnit(args[2])
	}
	if err != nil {
		return err
	}
	s, err := asString(c.Read(c.Args[1]))
	if r, nonEmpty := x.in(s.value); nonEmpty && (x.first >= 0 || x.first <= x.last) {
		c.Reply.Int(bitmap.Count(s.value, r))
	} else {
		c.Reply.Int(0)
	}
	return err
}

func parseBitSearch(args [][]byte) (x bitIndexes, err error) {
	if x = wholeString(); len(args) > 3 {
		return x, ErrSyntax
	}
	if len(args) > 0 {
		x.first, err = Int(args[0])
	}
	if len(args) > 2 && err == nil {
		x.unit, err = parseBitUnit(args[2])
	}
	if len(args) > 1 && err == nil {
		x.last, err = Int(args[1])
	}
	return x, err
}

func bitFind(c *Call) error {
	bit, err := Int(c.Args[2])
	if err != nil {
		return err
	}
	if bit&^1 != 0 {
		return Error("ERR The bit argument must be 1 or 0.")
	}
	x, err := parseBitSearch(c.Args[3:])
	if err != nil {
		return err
	}
	s, err := asString(c.Read(c.Args[1]))
	r, nonEmpty := x.in(s.value)
	place, hasEnd := int64(-1), len(c.Args) > 4
	if !s.found && bit == 0 {
		place = 0
	} else if nonEmpty {
		if first, found := bitmap.Find(s.value, r, bit == 1); found {
			place = first
		} else if bit == 0 && !hasEnd {
			place = r.Last + 1 // Zeros follow the string.
		}
	}
	c.Reply.Int(place)
	return err
}

// parseBitOperation also knows the operations of Redis 8.2, which a primary may send.
func parseBitOperation(name []byte, sources int) (bitmap.Operation, error) {
	for _, known := range []struct {
		name         string
		operation    bitmap.Operation
		leastSources int
	}{
		{"and", bitmap.And, 1}, {"or", bitmap.Or, 1}, {"xor", bitmap.Xor, 1}, {"not", bitmap.Not, 1}, {"one", bitmap.ExactlyOne, 1},
		{"diff", bitmap.OnlyFirst, 2}, {"diff1", bitmap.OnlyOthers, 2}, {"andor", bitmap.FirstAndOther, 2},
	} {
		switch {
		case !Is(name, known.name):
		case known.operation == bitmap.Not && sources > 1:
			return 0, Error("ERR BITOP NOT must be called with a single source key.")
		case sources < known.leastSources:
			return 0, Error("ERR BITOP " + strings.ToUpper(known.name) + " must be called with at least two source keys.")
		default:
			return known.operation, nil
		}
	}
	return 0, ErrSyntax
}

func bitCombine(c *Call) error {
	target, keys := c.Args[2], c.Args[3:]
	operation, err := parseBitOperation(c.Args[1], len(keys))
	if err != nil {
		return err
	}
	for _, key := range keys {
		if _, err := asString(c.Read(key)); err != nil {
			return err
		}
	}
	// Only now do the strings stay in place: a read may delete an expired key.
	sources := make([][]byte, len(keys))
	for i, key := range keys {
		if entry, found := c.DB.Find(key); found && !c.IsExpired(entry) {
			sources[i] = entry.Bytes()
		}
	}
	result := operation.Combine(sources)
	if len(result) > 0 {
		c.Lookup(target) // An expired key gets its own event first.
		c.SetString(target, result, store.NoExpiry)
		c.Changed(target, StringEvent, "set")
	} else if c.DB.Delete(target) {
		c.Changed(target, GenericEvent, "del")
	}
	c.Reply.Int(int64(len(result)))
	return nil
}
