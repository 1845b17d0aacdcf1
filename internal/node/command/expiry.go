package command

import (
	"bytes"
	"math"

	"github.com/picket-ha/picket/internal/node/store"
)

// timeForm is a way to state an expiry time.
type timeForm uint8

const (
	inSeconds timeForm = iota
	inMillis
	atSeconds
	atMillis
)

// scale returns the Unix time that the form counts from and its unit, both in milliseconds.
func (form timeForm) scale(now int64) (origin, unit int64) {
	switch form {
	case inSeconds:
		return now, 1000
	case inMillis:
		return now, 1
	case atSeconds:
		return 0, 1000
	default:
		return 0, 1
	}
}

// parse returns a time in Unix milliseconds. It refuses an argument below least.
func (form timeForm) parse(c *Call, arg []byte, least int64) (int64, error) {
	n, err := Int(arg)
	if err != nil {
		return 0, err
	}
	origin, unit := form.scale(c.Now)
	if n < max(least, math.MinInt64/unit) || n > (math.MaxInt64-origin)/unit {
		return 0, Error("ERR invalid expire time in '" + string(bytes.ToLower(c.Args[0])) + "' command")
	}
	return origin + n*unit, nil
}

// expiryCondition holds the options of EXPIRE.
type expiryCondition struct{ nx, xx, gt, lt bool }

func parseExpiryCondition(args [][]byte) (e expiryCondition, _ error) {
	for _, arg := range args {
		switch {
		case Is(arg, "nx"):
			e.nx = true
		case Is(arg, "xx"):
			e.xx = true
		case Is(arg, "gt"):
			e.gt = true
		case Is(arg, "lt"):
			e.lt = true
		default:
			return e, Error("ERR Unsupported option " + string(arg))
		}
	}
	if e.nx && (e.xx || e.gt || e.lt) {
		return e, Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	}
	if e.gt && e.lt {
		return e, Error("ERR GT and LT options at the same time are not compatible")
	}
	return e, nil
}

// allows counts no expiry as later than any.
func (e expiryCondition) allows(current, next int64) bool {
	if current == store.NoExpiry {
		return !e.xx && !e.gt
	}
	return !e.nx && (!e.gt || next > current) && (!e.lt || next < current)
}

func (form timeForm) expire(c *Call) error {
	condition, err := parseExpiryCondition(c.Args[3:])
	if err != nil {
		return err
	}
	expiresAt, err := form.parse(c, c.Args[2], math.MinInt64)
	if err != nil {
		return err
	}
	entry, found := c.lookupAndTouch(c.Args[1])
	allowed := found && condition.allows(entry.ExpiresAt(), expiresAt)
	if allowed {
		c.changeExpiry(c.Args[1], expiresAt)
	}
	c.Reply.Int(oneIf(allowed))
	return nil
}

// changeExpiry gives an existing key a new time, or deletes it if that has passed.
func (c *Call) changeExpiry(key []byte, expiresAt int64) {
	if c.IsPast(expiresAt) {
		c.deleteExisting(key)
		return
	}
	// A replayed time may be the Unix epoch, which the store would take for no expiry.
	expiresAt = max(expiresAt, store.NoExpiry+1)
	c.DB.SetExpiry(key, expiresAt)
	c.Changed(key, GenericEvent, "expire")
	c.Replicate([]byte("PEXPIREAT"), key, Digits(expiresAt))
}

// deleteExisting is for a command whose whole effect turns out to be a deletion.
func (c *Call) deleteExisting(key []byte) {
	c.DB.Delete(key)
	c.Changed(key, GenericEvent, "del")
	c.Replicate([]byte("DEL"), key)
}

func (c *Call) removeExpiry(key []byte) {
	c.DB.SetExpiry(key, store.NoExpiry)
	c.Changed(key, GenericEvent, "persist")
}

func keyPersist(c *Call) error {
	entry, found := c.lookupAndTouch(c.Args[1])
	expires := found && entry.ExpiresAt() != store.NoExpiry
	if expires {
		c.removeExpiry(c.Args[1])
	}
	c.Reply.Int(oneIf(expires))
	return nil
}

func (form timeForm) readExpiry(c *Call) error {
	const missingKey, noExpiry = -2, -1
	entry, found := c.Peek(c.Args[1])
	switch {
	case !found:
		c.Reply.Int(missingKey)
	case entry.ExpiresAt() == store.NoExpiry:
		c.Reply.Int(noExpiry)
	default:
		origin, unit := form.scale(c.Now)
		millis := max(entry.ExpiresAt(), origin) - origin
		c.Reply.Int(millis/unit + oneIf(2*(millis%unit) >= unit))
	}
	return nil
}
