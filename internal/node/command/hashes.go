package command

import (
	"errors"
	"strconv"

	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/resp"
)

func hashCommands() []Command {
	entry := func(name string, arity int, flags Flags, run func(*Call) error, summary string) Command {
		return Command{
			Name: name, Arity: arity, Flags: flags, Keys: Keys{First: 1, Last: 1, Step: 1},
			Group: "hash", Summary: summary, Run: run,
		}
	}
	const grows = Write | DenyOOM | Fast
	return []Command{
		entry("hset", -4, grows, hSet, "Sets fields, and counts the new ones."),
		entry("hmset", -4, grows, hMSet, "Sets fields."),
		entry("hsetnx", 4, grows, hSetNX, "Sets a field unless it exists."),
		entry("hsetex", -6, grows, hSetEx, "Sets fields, if all or none of them exist when so asked. Takes no expiry."),
		entry("hincrby", 4, grows, hIncrBy, "Adds to the integer in a field."),
		entry("hincrbyfloat", 4, grows, hIncrByFloat, "Adds to the number in a field."),
		entry("hdel", -3, Write|Fast, hDel, "Removes fields."),
		entry("hgetdel", -5, Write|Fast, hGetDel, "Removes fields, and returns their values."),
		entry("hget", 3, ReadOnly|Fast, hGet, "Returns one field's value."),
		entry("hmget", -3, ReadOnly|Fast, hMGet, "Returns several fields' values."),
		entry("hexists", 3, ReadOnly|Fast, hExists, "Tells whether a field exists."),
		entry("hlen", 2, ReadOnly|Fast, hLen, "Counts the fields."),
		entry("hstrlen", 3, ReadOnly|Fast, hStrLen, "Counts the bytes in a field's value."),
		entry("hkeys", 2, ReadOnly, hKeys, "Lists the fields."),
		entry("hvals", 2, ReadOnly, hVals, "Lists the values."),
		entry("hgetall", 2, ReadOnly, hGetAll, "Lists the fields with their values."),
		entry("hrandfield", -2, ReadOnly, hRandField, "Picks fields at random."),
		entry("hscan", -3, ReadOnly, hScan, "Lists the fields with their values, a few at a time."),
	}
}

// hashPut stores pairs of field and value in the command's key, which holds h or, if that is nil, nothing.
func hashPut(c *Call, h *hash.Hash, event string, pairs ...[]byte) (added int64) {
	key := c.Args[1]
	h = editOrCreate(c, key, h, hash.New)
	for i := 0; i < len(pairs); i += 2 {
		added += oneIf(h.Set(pairs[i], pairs[i+1]))
	}
	c.Dirtied(len(pairs)/2 - 1)
	c.Changed(key, HashEvent, event)
	return added
}

func hashPutArgs(c *Call, name string) (added int64, err error) {
	if len(c.Args)%2 != 0 {
		return 0, ArityError(name)
	}
	h, err := inspectObject[*hash.Hash](c, c.Args[1])
	if err != nil {
		return 0, err
	}
	return hashPut(c, h, "hset", c.Args[2:]...), nil
}

func hSet(c *Call) error {
	added, err := hashPutArgs(c, "hset")
	if err != nil {
		return err
	}
	c.Reply.Int(added)
	return nil
}

func hMSet(c *Call) error {
	if _, err := hashPutArgs(c, "hmset"); err != nil {
		return err
	}
	c.Reply.Simple("OK")
	return nil
}

func hSetNX(c *Call) error {
	h, err := inspectObject[*hash.Hash](c, c.Args[1])
	if err != nil {
		return err
	}
	_, exists := hashValue(h, c.Args[2])
	if !exists {
		hashPut(c, h, "hset", c.Args[2:]...)
	}
	c.Reply.Int(oneIf(!exists))
	return nil
}

func hIncrBy(c *Call) error {
	step, err := Int(c.Args[3])
	if err != nil {
		return err
	}
	h, err := inspectObject[*hash.Hash](c, c.Args[1])
	if err != nil {
		return err
	}
	text, exists := hashValue(h, c.Args[2])
	if !exists {
		text = []byte("0")
	}
	old, isInteger := resp.ParseInt(text)
	if !isInteger {
		return Error("ERR hash value is not an integer")
	}
	sum := old + step
	if (sum < old) != (step < 0) {
		return Error("ERR increment or decrement would overflow")
	}
	var digits [20]byte
	hashPut(c, h, "hincrby", c.Args[2], strconv.AppendInt(digits[:0], sum, 10))
	c.Reply.Int(sum)
	return nil
}

func hIncrByFloat(c *Call) error {
	key, field := c.Args[1], c.Args[2]
	step, err := parseLongDouble(c.Args[3])
	if err != nil {
		return err
	}
	if step.IsInf() {
		return Error("ERR value is NaN or Infinity")
	}
	h, err := inspectObject[*hash.Hash](c, key)
	if err != nil {
		return err
	}
	old, exists := hashValue(h, field)
	if !exists {
		old = []byte("0")
	}
	sum, err := addLongDouble(old, c.Args[3])
	if errors.Is(err, ErrNotFloat) {
		return Error("ERR hash value is not a float")
	}
	if err != nil {
		return err
	}
	hashPut(c, h, "hincrbyfloat", field, sum)
	c.Replicate([]byte("HSET"), key, field, sum) // A replica might round otherwise.
	c.Reply.Bulk(sum)
	return nil
}

func hDel(c *Call) error {
	h, err := inspectObject[*hash.Hash](c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Int(int64(hashRemove(c, h, c.Args[2:], func([]byte, bool) {})))
	return nil
}

// hashRemove removes fields from the command's key, which holds h. It shows each value to visit first.
func hashRemove(c *Call, h *hash.Hash, fields [][]byte, visit func(value []byte, found bool)) (removed int) {
	key := c.Args[1]
	for _, field := range fields {
		value, found := hashValue(h, field)
		visit(value, found)
		if !found {
			continue
		}
		if removed == 0 {
			h = editOrCreate(c, key, h, hash.New)
		}
		h.Delete(field)
		removed++
	}
	if removed > 0 {
		c.Dirtied(removed - 1)
		c.Changed(key, HashEvent, "hdel")
		c.deleteIfEmpty(key, h)
	}
	return removed
}
