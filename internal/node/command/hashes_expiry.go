package command

import (
	"bytes"
	"slices"

	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/node/store"
)

// What the commands on expiry times reply for each field.
const (
	fieldMissing   = -2
	fieldPermanent = -1
	fieldSkipped   = 0
	fieldChanged   = 1
	fieldDeleted   = 2
)

func hashExpiryCommands() []Command {
	const writes, reads = Write | Fast, ReadOnly | Fast
	return []Command{
		hashCommand("hexpire", -6, writes, inSeconds.expireFields, "Lets fields expire after some seconds."),
		hashCommand("hpexpire", -6, writes, inMillis.expireFields, "Lets fields expire after some milliseconds."),
		hashCommand("hexpireat", -6, writes, atSeconds.expireFields, "Lets fields expire at a Unix time in seconds."),
		hashCommand("hpexpireat", -6, writes, atMillis.expireFields, "Lets fields expire at a Unix time in milliseconds."),
		hashCommand("httl", -5, reads, inSeconds.readFieldExpiry, "Returns the seconds that fields have left."),
		hashCommand("hpttl", -5, reads, inMillis.readFieldExpiry, "Returns the milliseconds that fields have left."),
		hashCommand("hexpiretime", -5, reads, atSeconds.readFieldExpiry, "Returns when fields expire, as Unix times in seconds."),
		hashCommand("hpexpiretime", -5, reads, atMillis.readFieldExpiry, "Returns when fields expire, as Unix times in milliseconds."),
		hashCommand("hpersist", -5, writes, hPersist, "Removes the expiry times of fields."),
	}
}

// parseFieldTime returns a time in Unix milliseconds, which is never store.NoExpiry.
func (form timeForm) parseFieldTime(c *Call, arg []byte) (int64, error) {
	if n, err := Int(arg); err == nil && n < 0 {
		return 0, Error("ERR invalid expire time, must be >= 0")
	}
	at, err := form.parse(c, arg, 0)
	if at > hash.MaxExpiry && c.Expiry != Ignore { // Valkey takes later times, and a replica must follow it.
		err = Error("ERR invalid expire time in '" + string(bytes.ToLower(c.Args[0])) + "' command")
	}
	return min(max(at, store.NoExpiry+1), hash.MaxExpiry), err
}

// parseFieldExpiry reads what follows the time of HEXPIRE.
func parseFieldExpiry(args [][]byte) (fields [][]byte, condition expiryCondition, err error) {
	conflicting := false
	for len(args) > 0 && err == nil {
		given, unknown := parseExpiryCondition(args[:1])
		switch {
		case Is(args[0], "fields") && fields != nil:
			err = errFieldsRepeated
		case Is(args[0], "fields"):
			fields, args, err = cutFields(args[1:], 1, "ERR Parameter `numFields` should be greater than 0")
		case unknown != nil:
			shown, _, _ := bytes.Cut(args[0], []byte{0})
			err = Error("ERR unknown argument: " + string(shown))
		default:
			conflicting = conflicting || condition != expiryCondition{} && condition != given
			condition, args = given, args[1:]
		}
	}
	switch {
	case err != nil:
	case fields == nil:
		err = errFieldsMissing
	case conflicting:
		err = Error("ERR Multiple condition flags specified")
	}
	return fields, condition, err
}

func (form timeForm) expireFields(c *Call) error {
	h, err := inspectObject[*hash.Hash](c, c.Args[1])
	if err != nil {
		return err
	}
	at, err := form.parseFieldTime(c, c.Args[2])
	if err != nil {
		return err
	}
	fields, condition, err := parseFieldExpiry(c.Args[3:])
	if err != nil {
		return err
	}
	h = c.expireNamed(h, fields, 1)
	var changed [][]byte
	c.Reply.Array(len(fields))
	for _, field := range fields {
		if _, found := c.hashValue(h, field); !found {
			c.Reply.Int(fieldMissing)
			continue
		}
		if !condition.allows(h.ExpiresAt(field), at) {
			c.Reply.Int(fieldSkipped)
			continue
		}
		if changed = append(changed, field); len(changed) == 1 {
			h = editOrCreate(c, c.Args[1], h, hash.New)
		}
		c.Reply.Int(c.changeFieldExpiry(h, field, at))
	}
	c.reportFieldExpiry(h, changed, at)
	return nil
}

// changeFieldExpiry gives an existing field a new time, or deletes it if that has passed. reportFieldExpiry must follow.
func (c *Call) changeFieldExpiry(h *hash.Hash, field []byte, at int64) (outcome int64) {
	if c.IsPast(at) {
		h.Delete(field)
		return fieldDeleted
	}
	h.SetExpiry(field, at)
	return fieldChanged
}

func (c *Call) reportFieldExpiry(h *hash.Hash, fields [][]byte, at int64) {
	if len(fields) == 0 {
		return
	}
	key := c.Args[1]
	c.DB.Reschedule(key, h)
	c.Dirtied(len(fields) - 1)
	if c.IsPast(at) {
		c.Changed(key, HashEvent, "hdel")
		c.deleteIfEmpty(key, h)
		c.Replicate(slices.Concat([][]byte{[]byte("HDEL"), key}, fields)...)
	} else {
		c.Changed(key, HashEvent, "hexpire")
		c.replicateFieldExpiry(at, fields...)
	}
}

func (c *Call) replicateFieldExpiry(at int64, fields ...[]byte) {
	start := [][]byte{[]byte("HPEXPIREAT"), c.Args[1], Digits(at), []byte("FIELDS"), Digits(int64(len(fields)))}
	c.Replicate(append(start, fields...)...)
}

// replicateKeepingTimes sends pairs of field and value as an HSET, which would
// clear their expiry times, and then the times. Redis 7.4 has no one command for that.
func (c *Call) replicateKeepingTimes(h *hash.Hash, pairs ...[]byte) {
	c.Replicate(slices.Concat([][]byte{[]byte("HSET"), c.Args[1]}, pairs)...)
	for i := 0; i < len(pairs) && h.IsTimed(); i += 2 {
		if at := h.ExpiresAt(pairs[i]); at != store.NoExpiry {
			c.replicateFieldExpiry(at, pairs[i])
		}
	}
}

func (form timeForm) readFieldExpiry(c *Call) error {
	h, err := readObject[*hash.Hash](c, c.Args[1])
	if err != nil {
		return err
	}
	fields, err := listedFields(c.Args[2:])
	if err != nil {
		return err
	}
	origin, unit := form.scale(c.Now)
	c.Reply.Array(len(fields))
	for _, field := range fields {
		if _, found := c.hashValue(h, field); !found {
			c.Reply.Int(fieldMissing)
		} else if at := h.ExpiresAt(field); at == store.NoExpiry {
			c.Reply.Int(fieldPermanent)
		} else {
			c.Reply.Int((at - origin + unit - 1) / unit)
		}
	}
	return nil
}

func hPersist(c *Call) error {
	h, fields, err := inspectListedFields(c)
	if err != nil {
		return err
	}
	key, changes := c.Args[1], 0
	c.Reply.Array(len(fields))
	for _, field := range fields {
		switch _, found := c.hashValue(h, field); {
		case !found:
			c.Reply.Int(fieldMissing)
		case h.ExpiresAt(field) == store.NoExpiry:
			c.Reply.Int(fieldPermanent)
		default:
			if changes++; changes == 1 {
				h = editOrCreate(c, key, h, hash.New)
			}
			h.Persist(field)
			c.Reply.Int(fieldChanged)
		}
	}
	if changes > 0 {
		c.DB.Reschedule(key, h)
		c.Dirtied(changes - 1)
		c.Changed(key, HashEvent, "hpersist")
	}
	return nil
}
