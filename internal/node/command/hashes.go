package command

import (
	"errors"
	"strconv"

	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/resp"
)

func hashCommand(name string, arity int, flags Flags, run func(*Call) error, summary string) Command {
	return Command{
		Name: name, Arity: arity, Flags: flags, Keys: Keys{First: 1, Last: 1, Step: 1},
		Group: "hash", Summary: summary, Run: run,
	}
}

func hashCommands() []Command {
	const grows = Write | DenyOOM | Fast
	return []Command{
		hashCommand("hset", -4, grows, hSet, "Sets fields, and counts the new ones."),
		hashCommand("hmset", -4, grows, hMSet, "Sets fields."),
		hashCommand("hsetnx", 4, grows, hSetNX, "Sets a field unless it exists."),
		hashCommand("hsetex", -6, grows, hSetEx, "Sets fields, with an optional condition and expiry."),
		hashCommand("hincrby", 4, grows, hIncrBy, "Adds to the integer in a field."),
		hashCommand("hincrbyfloat", 4, grows, hIncrByFloat, "Adds to the number in a field."),
		hashCommand("hdel", -3, Write|Fast, hDel, "Removes fields."),
		hashCommand("hgetdel", -5, Write|Fast, hGetDel, "Removes fields, and returns their values."),
		hashCommand("hget", 3, ReadOnly|Fast, hGet, "Returns one field's value."),
		hashCommand("hmget", -3, ReadOnly|Fast, hMGet, "Returns several fields' values."),
		hashCommand("hexists", 3, ReadOnly|Fast, hExists, "Tells whether a field exists."),
		hashCommand("hlen", 2, ReadOnly|Fast, hLen, "Counts the fields."),
		hashCommand("hstrlen", 3, ReadOnly|Fast, hStrLen, "Counts the bytes in a field's value."),
		hashCommand("hkeys", 2, ReadOnly, hKeys, "Lists the fields."),
		hashCommand("hvals", 2, ReadOnly, hVals, "Lists the values."),
		hashCommand("hgetall", 2, ReadOnly, hGetAll, "Lists the fields with their values."),
		hashCommand("hrandfield", -2, ReadOnly, hRandField, "Picks fields at random."),
		hashCommand("hscan", -3, ReadOnly, hScan, "Lists the fields with their values, a few at a time."),
	}
}

// hashPut stores pairs of field and value in the command's key, which holds h or, if that is nil, nothing.
// It keeps their expiry times, and returns the hash that the key then holds.
func hashPut(c *Call, h *hash.Hash, event string, pairs ...[]byte) (_ *hash.Hash, added int64) {
	key := c.Args[1]
	h = editOrCreate(c, key, h, hash.New)
	for i := 0; i < len(pairs); i += 2 {
		added += oneIf(h.Set(pairs[i], pairs[i+1]))
	}
	c.Dirtied(len(pairs)/2 - 1)
	c.Changed(key, HashEvent, event)
	return h, added
}

// hashForgetTimes removes the expiry times of fields that are about to be replaced, and returns the hash for hashPut.
func hashForgetTimes(c *Call, h *hash.Hash, pairs [][]byte) *hash.Hash {
	if h.IsTimed() {
		h = editOrCreate(c, c.Args[1], h, hash.New)
		for i := 0; i < len(pairs); i += 2 {
			h.Persist(pairs[i])
		}
		c.DB.Reschedule(c.Args[1], h)
	}
	return h
}

func hashPutArgs(c *Call, name string) (added int64, err error) {
	if len(c.Args)%2 != 0 {
		return 0, ArityError(name)
	}
	h, err := inspectHash(c, c.Args[2:], 2)
	if err != nil {
		return 0, err
	}
	_, added = hashPut(c, hashForgetTimes(c, h, c.Args[2:]), "hset", c.Args[2:]...)
	return added, nil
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
	h, err := inspectHash(c, c.Args[2:3], 1)
	if err != nil {
		return err
	}
	_, exists := c.hashValue(h, c.Args[2])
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
	h, err := inspectHash(c, c.Args[2:3], 1)
	if err != nil {
		return err
	}
	text, exists := c.hashValue(h, c.Args[2])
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
	field := c.Args[2]
	step, err := parseLongDouble(c.Args[3])
	if err != nil {
		return err
	}
	if step.IsInf() {
		return Error("ERR value is NaN or Infinity")
	}
	h, err := inspectHash(c, c.Args[2:3], 1)
	if err != nil {
		return err
	}
	old, exists := c.hashValue(h, field)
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
	h, _ = hashPut(c, h, "hincrbyfloat", field, sum)
	c.replicateKeepingTimes(h, field, sum) // A replica might round otherwise.
	c.Reply.Bulk(sum)
	return nil
}

func hDel(c *Call) error {
	h, err := inspectHash(c, c.Args[2:], 1)
	if err != nil {
		return err
	}
	c.Reply.Int(int64(hashRemove(c, h, c.Args[2:], func([]byte, bool) {})))
	return nil
}

// hashRemove removes fields from the command's key, which holds h. It shows each value to visit first.
func hashRemove(c *Call, h *hash.Hash, fields [][]byte, visit func(value []byte, found bool)) (removed int) {
	key, wasTimed := c.Args[1], h.IsTimed()
	for _, field := range fields {
		value, found := c.hashValue(h, field)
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
	if removed > 0 && wasTimed {
		c.DB.Reschedule(key, h)
	}
	if removed > 0 {
		c.Dirtied(removed - 1)
		c.Changed(key, HashEvent, "hdel")
		c.deleteIfEmpty(key, h)
	}
	return removed
}
