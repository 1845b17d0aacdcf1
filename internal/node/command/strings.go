package command

import (
	"math"
	"strconv"

	"github.com/picket-ha/picket/internal/node/store"
)

const errStringTooLong Error = "ERR string exceeds maximum allowed size (proto-max-bulk-len)"

func stringCommands() []Command {
	one, each, pairs := Keys{First: 1, Last: 1, Step: 1}, Keys{First: 1, Last: -1, Step: 1}, Keys{First: 1, Last: -1, Step: 2}
	const grows = Write | DenyOOM
	entry := func(name string, arity int, flags Flags, keys Keys, run func(*Call) error, summary string) Command {
		return Command{Name: name, Arity: arity, Flags: flags, Keys: keys, Group: "string", Summary: summary, Run: run}
	}
	return []Command{
		entry("get", 2, ReadOnly|Fast, one, stringGet, "Reads a string."),
		entry("mget", -2, ReadOnly|Fast, each, stringGetMany, "Reads several strings."),
		entry("getdel", 2, Write|Fast, one, stringGetAndDelete, "Reads a string and deletes it."),
		entry("getex", -2, Write|Fast, one, stringGetAndExpire, "Reads a string and sets or removes its expiry."),
		entry("getset", 3, grows|Fast, one, stringGetAndSet, "Stores a string and replies with the old one."),
		entry("set", -3, grows, one, stringSet, "Stores a string, with an optional condition and expiry."),
		entry("setnx", 3, grows|Fast, one, stringSetIfMissing, "Stores a string if the key is missing."),
		entry("setex", 4, grows, one, inSeconds.setString, "Stores a string for some seconds."),
		entry("psetex", 4, grows, one, inMillis.setString, "Stores a string for some milliseconds."),
		entry("mset", -3, grows, pairs, stringSetMany, "Stores several strings."),
		entry("msetnx", -3, grows, pairs, stringSetManyIfMissing, "Stores several strings if all the keys are missing."),
		entry("msetex", -4, grows, Keys{CountAt: 1, Step: 2}, stringSetManyExpiring, "Stores several strings with one expiry."),
		entry("strlen", 2, ReadOnly|Fast, one, stringLength, "Counts the bytes of a string."),
		entry("getrange", 4, ReadOnly, one, stringGetRange, "Reads a part of a string."),
		entry("substr", 4, ReadOnly, one, stringGetRange, "An old name of GETRANGE."),
		entry("setrange", 4, grows, one, stringSetRange, "Overwrites a part of a string, padding it with zeros."),
		entry("append", 3, grows|Fast, one, stringAppend, "Adds to the end of a string."),
		entry("incr", 2, grows|Fast, one, func(c *Call) error { return stringAdd(c, 1) }, "Adds one to an integer."),
		entry("decr", 2, grows|Fast, one, func(c *Call) error { return stringAdd(c, -1) }, "Subtracts one from an integer."),
		entry("incrby", 3, grows|Fast, one, stringIncrement, "Adds to an integer."),
		entry("decrby", 3, grows|Fast, one, stringDecrement, "Subtracts from an integer."),
		entry("incrbyfloat", 3, grows|Fast, one, stringAddFloat, "Adds to a floating-point number."),
		entry("lcs", -3, ReadOnly, Keys{First: 1, Last: 2, Step: 1}, stringLCS, "Finds the longest common subsequence of two strings."),
	}
}

// storedString is what a key holds. It is valid until the store is next changed, and zero if the key is missing.
type storedString struct {
	value     []byte
	expiresAt int64
	found     bool
}

func asString(entry store.Entry, found bool) (storedString, error) {
	if !found {
		return storedString{}, nil
	}
	if entry.Type() != store.String {
		return storedString{}, ErrWrongType
	}
	return storedString{entry.Bytes(), entry.ExpiresAt(), true}, nil
}

func (s storedString) reply(c *Call) {
	if s.found {
		c.Reply.Bulk(s.value)
	} else {
		c.Reply.Null()
	}
}

func stringGet(c *Call) error {
	s, err := asString(c.Read(c.Args[1]))
	if err == nil {
		s.reply(c)
	}
	return err
}

func stringGetMany(c *Call) error {
	c.Reply.Array(len(c.Args) - 1)
	for _, key := range c.Args[1:] {
		s, _ := asString(c.Read(key)) // Another type counts as missing.
		s.reply(c)
	}
	return nil
}

func stringGetAndDelete(c *Call) error {
	s, err := asString(c.Read(c.Args[1]))
	if err != nil {
		return err
	}
	s.reply(c)
	if s.found {
		c.deleteExisting(c.Args[1])
	}
	return nil
}

func stringGetAndExpire(c *Call) error {
	key := c.Args[1]
	options, err := parseStringOptions(c.Args[2:], optionPersist)
	if err != nil {
		return err
	}
	s, err := asString(c.Read(key))
	if err != nil {
		return err
	}
	if !s.found {
		c.Reply.Null()
		return nil
	}
	expiresAt, err := options.expiresAt(c)
	if err != nil {
		return err
	}
	s.reply(c)
	if expiresAt != store.NoExpiry {
		c.changeExpiry(key, expiresAt)
	} else if options.has(optionPersist) && s.expiresAt != store.NoExpiry {
		c.removeExpiry(key)
		c.Replicate([]byte("PERSIST"), key)
	}
	return nil
}

func stringLength(c *Call) error {
	s, err := asString(c.Read(c.Args[1]))
	if err == nil {
		c.Reply.Int(int64(len(s.value)))
	}
	return err
}

func stringGetRange(c *Call) error {
	first, err := Int(c.Args[2])
	if err != nil {
		return err
	}
	last, err := Int(c.Args[3])
	if err != nil {
		return err
	}
	s, err := asString(c.Read(c.Args[1]))
	if err != nil {
		return err
	}
	// Unlike a list's, an end that lies before the string means its first byte.
	length := int64(len(s.value))
	start, end := stringPlace(first, length), min(stringPlace(last, length), length-1)
	if start > end || last < first && first < 0 {
		c.Reply.Bulk(nil)
	} else {
		c.Reply.Bulk(s.value[start : end+1])
	}
	return nil
}

// stringPlace counts a negative index from the end.
func stringPlace(index, length int64) int64 {
	if index < 0 {
		return max(index+length, 0)
	}
	return index
}

func stringSetRange(c *Call) error {
	offset, err := Int(c.Args[2])
	if err != nil {
		return err
	}
	if offset < 0 {
		return Error("ERR offset is out of range")
	}
	s, err := asString(c.Lookup(c.Args[1]))
	if err != nil {
		return err
	}
	if len(c.Args[3]) == 0 {
		c.Reply.Int(int64(len(s.value)))
		return nil
	}
	return s.writeAt(c, offset, c.Args[3], "setrange")
}

func stringAppend(c *Call) error {
	s, err := asString(c.Lookup(c.Args[1]))
	if err != nil {
		return err
	}
	return s.writeAt(c, int64(len(s.value)), c.Args[2], "append")
}

// stringLimit returns the length that a string may grow to. A replica must follow its primary, whose limit may be higher.
func (c *Call) stringLimit() int64 {
	if c.Expiry == Ignore {
		return max(int64(c.MaxString), math.MaxUint32)
	}
	return int64(c.MaxString)
}

// edit returns the command's string for writing in place, created or grown to a length. Changed must follow.
func (s storedString) edit(c *Call, length int) []byte {
	if !s.found {
		c.SetString(c.Args[1], nil, store.NoExpiry)
	}
	return c.DB.EditString(c.Args[1], length)
}

func (s storedString) writeAt(c *Call, offset int64, part []byte, event string) error {
	if offset > c.stringLimit()-int64(len(part)) {
		return errStringTooLong
	}
	key, value := c.Args[1], s.edit(c, int(offset)+len(part))
	copy(value[offset:], part)
	c.Reply.Int(int64(len(value)))
	c.Changed(key, StringEvent, event)
	return nil
}

func stringIncrement(c *Call) error {
	amount, err := Int(c.Args[2])
	if err != nil {
		return err
	}
	return stringAdd(c, amount)
}

func stringDecrement(c *Call) error {
	amount, err := Int(c.Args[2])
	if err != nil {
		return err
	}
	if amount == math.MinInt64 {
		return Error("ERR decrement would overflow")
	}
	return stringAdd(c, -amount)
}

func stringAdd(c *Call, amount int64) error {
	key := c.Args[1]
	s, err := asString(c.Lookup(key))
	var current int64
	if s.found {
		current, err = Int(s.value)
	}
	if err != nil {
		return err
	}
	sum := current + amount
	if (sum < current) != (amount < 0) {
		return Error("ERR increment or decrement would overflow")
	}
	c.SetString(key, strconv.AppendInt(c.scratch.text[:0], sum, 10), s.expiresAt)
	c.Changed(key, StringEvent, "incrby")
	c.Reply.Int(sum)
	return nil
}

func stringAddFloat(c *Call) error {
	key := c.Args[1]
	s, err := asString(c.Lookup(key))
	if err != nil {
		return err
	}
	if !s.found {
		s.value = []byte("0")
	}
	sum, err := addLongDouble(s.value, c.Args[2])
	if err != nil {
		return err
	}
	c.SetString(key, sum, s.expiresAt)
	c.Changed(key, StringEvent, "incrbyfloat")
	// A replica on another processor could round differently.
	c.Replicate([]byte("SET"), key, sum, []byte("KEEPTTL"))
	c.Reply.Bulk(sum)
	return nil
}
