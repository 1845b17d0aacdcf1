package command

import (
	"bytes"
	"errors"

	"github.com/picket-ha/picket/internal/node/store"
)

const errSameObject Error = "ERR source and destination objects are the same"

func keyCommands() []Command {
	one, two, each := Keys{First: 1, Last: 1, Step: 1}, Keys{First: 1, Last: 2, Step: 1}, Keys{First: 1, Last: -1, Step: 1}
	entry := func(name string, arity int, flags Flags, keys Keys, run func(*Call) error, summary string) Command {
		return Command{Name: name, Arity: arity, Flags: flags, Keys: keys, Group: "generic", Summary: summary, Run: run}
	}
	return append(databaseCommands(),
		entry("del", -2, Write, each, keyDelete, "Deletes keys."),
		entry("unlink", -2, Write|Fast, each, keyDelete, "Deletes keys, as DEL does."),
		entry("exists", -2, ReadOnly|Fast, each, keyExists, "Counts the given keys that exist."),
		entry("touch", -2, ReadOnly|Fast, each, keyTouch, "Resets the idle time of keys."),
		entry("type", 2, ReadOnly|Fast, one, keyType, "Names the type of a key's value."),
		entry("keys", 2, ReadOnly, Keys{}, keysMatching, "Lists all the keys that fit a pattern."),
		entry("scan", -2, ReadOnly, Keys{}, keysScan, "Lists keys a page at a time."),
		entry("randomkey", 1, ReadOnly, Keys{}, keyRandom, "Picks a key at random."),
		entry("rename", 3, Write, two, keyRename, "Renames a key, replacing any of the new name."),
		entry("renamenx", 3, Write|Fast, two, keyRenameIfFree, "Renames a key if the new name is free."),
		entry("copy", -3, Write|DenyOOM, two, keyCopy, "Copies a key's value and expiry to another key."),
		entry("move", 3, Write|Fast, one, keyMove, "Moves a key to another database."),
		entry("expire", -3, Write|Fast, one, inSeconds.expire, "Makes a key expire after some seconds."),
		entry("pexpire", -3, Write|Fast, one, inMillis.expire, "Makes a key expire after some milliseconds."),
		entry("expireat", -3, Write|Fast, one, atSeconds.expire, "Makes a key expire at a Unix time in seconds."),
		entry("pexpireat", -3, Write|Fast, one, atMillis.expire, "Makes a key expire at a Unix time in milliseconds."),
		entry("ttl", 2, ReadOnly|Fast, one, inSeconds.readExpiry, "Tells how many seconds a key has left."),
		entry("pttl", 2, ReadOnly|Fast, one, inMillis.readExpiry, "Tells how many milliseconds a key has left."),
		entry("expiretime", 2, ReadOnly|Fast, one, atSeconds.readExpiry, "Tells when a key expires, in Unix seconds."),
		entry("pexpiretime", 2, ReadOnly|Fast, one, atMillis.readExpiry, "Tells when a key expires, in Unix milliseconds."),
		entry("persist", 2, Write|Fast, one, keyPersist, "Removes a key's expiry."),
		objectCommand(),
	)
}

// lookupAndTouch is Lookup for a write that leaves the value as it is.
func (c *Call) lookupAndTouch(key []byte) (store.Entry, bool) {
	entry, found := c.Lookup(key)
	if found && !c.NoTouch {
		entry.Touch()
	}
	return entry, found
}

func keyDelete(c *Call) error {
	var deleted int64
	for _, key := range c.Args[1:] {
		deleted += oneIf(c.Delete(key))
	}
	c.Reply.Int(deleted)
	return nil
}

func keyExists(c *Call) error {
	var count int64
	for _, key := range c.Args[1:] {
		_, found := c.Peek(key)
		count += oneIf(found)
	}
	c.Reply.Int(count)
	return nil
}

func keyTouch(c *Call) error {
	var count int64
	for _, key := range c.Args[1:] {
		if entry, found := c.Peek(key); found {
			entry.Touch()
			count++
		}
	}
	c.Reply.Int(count)
	return nil
}

func keyType(c *Call) error {
	if entry, found := c.Peek(c.Args[1]); found {
		c.Reply.Simple(entry.Type().String())
	} else {
		c.Reply.Simple("none")
	}
	return nil
}

func keysMatching(c *Call) error {
	const page = 1 << 16
	var options scanOptions
	options.setPattern(c.Args[1])
	start, count := c.Reply.Begin(), 0
	visit := func(entry store.Entry) {
		if options.matches(entry.Key()) && !c.IsExpired(entry) {
			c.Reply.Bulk(entry.Key())
			count++
		}
	}
	for cursor := c.DB.Scan(0, page, visit); cursor != 0; {
		cursor = c.DB.Scan(cursor, page, visit)
	}
	c.Reply.EndArray(start, count)
	return nil
}

func keysScan(c *Call) error {
	options, err := parseScan(c.Args[1], c.Args[2:], true)
	if err != nil {
		return err
	}
	var live, expired [][]byte
	next := c.DB.Scan(options.cursor, options.count, func(entry store.Entry) {
		switch {
		case !options.matches(entry.Key()):
		case c.IsExpired(entry):
			expired = append(expired, bytes.Clone(entry.Key()))
		case !options.hasType || Is(options.typeName, entry.Type().String()):
			live = append(live, entry.Key())
		}
	})
	replyScan(c, next, live)
	if c.Expiry == Reap {
		for _, key := range expired {
			c.Expire(c.DB, key)
		}
	}
	return nil
}

func keyRandom(c *Call) error {
	// Where expired keys cannot be deleted, there may be no other kind to find.
	const maxHiddenTries = 100
	for hidden := 0; ; {
		entry, found := c.DB.Random()
		switch {
		case !found:
			c.Reply.Null()
			return nil
		case !c.IsExpired(entry) || hidden == maxHiddenTries:
			c.Reply.Bulk(entry.Key())
			return nil
		case c.Expiry == Reap:
			c.Expire(c.DB, bytes.Clone(entry.Key()))
		default:
			hidden++
		}
	}
}

func keyRename(c *Call) error {
	_, err := c.rename(true)
	if err == nil {
		c.Reply.Simple("OK")
	}
	return err
}

func keyRenameIfFree(c *Call) error {
	renamed, err := c.rename(false)
	if err == nil {
		c.Reply.Int(oneIf(renamed))
	}
	return err
}

func (c *Call) rename(replace bool) (renamed bool, _ error) {
	from, to := c.Args[1], c.Args[2]
	if _, found := c.lookupAndTouch(from); !found {
		return false, ErrNoSuchKey
	}
	if _, taken := c.Lookup(to); taken && !replace || bytes.Equal(from, to) {
		return false, nil
	}
	c.DB.Move(from, c.DB, to)
	c.Host.Notify(NewKeyEvent, "new", c.DB.Index(), to)
	c.Changed(from, GenericEvent, "rename_from")
	c.Changed(to, GenericEvent, "rename_to")
	return true, nil
}

func keyMove(c *Call) error {
	if c.Clustered {
		return Error("ERR MOVE is not allowed in cluster mode")
	}
	key := c.Args[1]
	target, err := c.database(c.Args[2])
	if err != nil {
		return err
	}
	if target == c.DB {
		return errSameObject
	}
	_, moved := c.lookupAndTouch(key)
	if moved {
		_, taken := c.LookupIn(target, key)
		moved = !taken
	}
	if moved {
		c.DB.Move(key, target, key)
		c.Host.Notify(NewKeyEvent, "new", target.Index(), key)
		c.Changed(key, GenericEvent, "move_from")
		c.ChangedIn(target, key, GenericEvent, "move_to")
	}
	c.Reply.Int(oneIf(moved))
	return nil
}

func parseCopyOptions(c *Call) (target *store.DB, replace bool, err error) {
	target = c.DB
	for i := 3; i < len(c.Args) && err == nil; i++ {
		switch {
		case Is(c.Args[i], "replace"):
			replace = true
		case Is(c.Args[i], "db") && i+1 < len(c.Args):
			i++
			target, err = c.database(c.Args[i])
		default:
			err = ErrSyntax
		}
	}
	return target, replace, err
}

func keyCopy(c *Call) error {
	from, to := c.Args[1], c.Args[2]
	target, replace, err := parseCopyOptions(c)
	if c.Clustered && errors.Is(err, ErrDBIndex) {
		return Error("ERR Copying to another database is not allowed in cluster mode")
	}
	if err != nil {
		return err
	}
	if target == c.DB && bytes.Equal(from, to) {
		return errSameObject
	}
	_, copied := c.Read(from)
	if copied {
		_, taken := c.LookupIn(target, to)
		copied = replace || !taken
	}
	if copied {
		// Clearing an expired target away may have moved the source.
		if source, _ := c.DB.Find(from); source.Type() == store.String {
			target.SetString(to, source.Bytes(), source.ExpiresAt())
		} else {
			target.SetObject(to, source.Object().Clone(), source.ExpiresAt())
		}
		c.Host.Notify(NewKeyEvent, "new", target.Index(), to)
		c.ChangedIn(target, to, GenericEvent, "copy_to")
	}
	c.Reply.Int(oneIf(copied))
	return nil
}
