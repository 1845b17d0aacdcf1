package command

import (
	"errors"
	"math"
	"slices"

	"github.com/picket-ha/picket/internal/node/codec"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/rdb"
)

func dumpCommands() []Command {
	key := Keys{First: 1, Last: 1, Step: 1}
	return []Command{
		{
			Name: "dump", Arity: 2, Flags: ReadOnly, Keys: key, Run: dumpKey,
			Group: "generic", Summary: "Serializes a key's value, for RESTORE.",
		},
		{
			Name: "restore", Arity: -4, Flags: Write | DenyOOM, Keys: key, Run: restoreKey,
			Group: "generic", Summary: "Creates a key from what DUMP returned.",
		},
		{
			Name: "restore-asking", Arity: -4, Flags: Write | DenyOOM | Asking, Keys: key, Run: restoreKey,
			Group: "server", Summary: "RESTORE into a slot that is being imported. MIGRATE sends it.",
		},
	}
}

func dumpKey(c *Call) error {
	if entry, found := c.Read(c.Args[1]); found {
		c.Reply.Bulk(codec.Dump(entry))
	} else {
		c.Reply.Null()
	}
	return nil
}

type restoreOptions struct {
	replace, absolute bool
	idle, frequency   int64
	hasFrequency      bool
}

func parseRestoreOptions(args [][]byte) (options restoreOptions, err error) {
	var hasIdle bool
	for ; len(args) > 0; args = args[1:] {
		switch {
		case Is(args[0], "replace"):
			options.replace = true
		case Is(args[0], "absttl"):
			options.absolute = true
		case Is(args[0], "idletime") && len(args) > 1 && !options.hasFrequency:
			hasIdle, args = true, args[1:]
			options.idle, err = restoreNumber(args[0], math.MaxInt64, "ERR Invalid IDLETIME value, must be >= 0")
		case Is(args[0], "freq") && len(args) > 1 && !hasIdle:
			options.hasFrequency, args = true, args[1:]
			options.frequency, err = restoreNumber(args[0], math.MaxUint8, "ERR Invalid FREQ value, must be >= 0 and <= 255")
		default:
			err = ErrSyntax
		}
		if err != nil {
			break
		}
	}
	return options, err
}

func restoreNumber(arg []byte, highest int64, outOfRange Error) (int64, error) {
	n, err := Int(arg)
	if n < 0 || n > highest {
		return 0, outOfRange
	}
	return n, err
}

func restoreValue(payload []byte) (codec.Value, error) {
	value, err := codec.Restore(payload)
	switch {
	case err == nil:
		return value, nil
	case errors.Is(err, rdb.ErrFooter):
		return value, Error("ERR DUMP payload version or checksum are wrong")
	case errors.Is(err, rdb.ErrUnsupported):
		return value, Error("ERR Bad data format: " + errors.Unwrap(err).Error())
	default:
		return value, Error("ERR Bad data format")
	}
}

func restoreKey(c *Call) error {
	key := c.Args[1]
	options, err := parseRestoreOptions(c.Args[4:])
	if err != nil {
		return err
	}
	_, exists := c.Lookup(key)
	if exists && !options.replace {
		return Error("BUSYKEY Target key name already exists.")
	}
	expiresAt, err := restoreNumber(c.Args[2], math.MaxInt64, "ERR Invalid TTL value, must be >= 0")
	if err != nil {
		return err
	}
	value, err := restoreValue(c.Args[3])
	if err != nil {
		return err
	}
	relative := expiresAt != store.NoExpiry && !options.absolute
	if relative {
		if expiresAt > math.MaxInt64-c.Now {
			return Error("ERR invalid expire time in 'restore' command")
		}
		expiresAt += c.Now
	}
	c.Reply.Simple("OK")
	if expiresAt != store.NoExpiry && c.IsPast(expiresAt) {
		if c.Delete(key) {
			c.Replicate([]byte("DEL"), key)
		}
		return nil
	}
	restoreEntry(c, key, value, expiresAt, options)
	if relative {
		args := append(slices.Clone(c.Args), []byte("ABSTTL"))
		args[2] = Digits(expiresAt)
		c.Replicate(args...)
	}
	return nil
}

func restoreEntry(c *Call, key []byte, value codec.Value, expiresAt int64, options restoreOptions) {
	c.DB.Delete(key) // The new key inherits no record of use.
	if value.Object == nil {
		c.DB.SetString(key, value.Bytes, expiresAt)
	} else {
		c.DB.SetObject(key, value.Object, expiresAt)
	}
	switch entry, _ := c.DB.Find(key); {
	case c.countsFrequency() && options.hasFrequency:
		entry.SetFrequency(uint8(options.frequency))
	case !c.countsFrequency() && options.idle > 0:
		entry.SetIdle(options.idle)
	}
	c.Host.Notify(NewKeyEvent, "new", c.DB.Index(), key) // A key that was replaced counts as new too.
	c.Changed(key, GenericEvent, "restore")
}
