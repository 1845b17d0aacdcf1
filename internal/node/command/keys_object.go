package command

import (
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/resp"
)

const (
	policyNote = "Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust."

	errNoFrequency Error = "ERR An LFU maxmemory policy is not selected, access frequency not tracked. " + policyNote
	errNoIdleTime  Error = "ERR An LFU maxmemory policy is selected, idle time not tracked. " + policyNote
)

func objectCommand() Command {
	entry := func(name string, describe func(*Call, store.Entry) error, summary string) Command {
		return Command{
			Name: "object|" + name, Arity: 3, Flags: ReadOnly, Keys: Keys{First: 2, Last: 2, Step: 1},
			Group: "generic", Summary: summary, Run: func(c *Call) error { return describeKey(c, describe) },
		}
	}
	return Command{Name: "object", Arity: -2, Group: "generic", Summary: "Describes how a key is stored.", Subcommands: []Command{
		entry("encoding", objectEncoding, "Names the form of a key's value."),
		entry("freq", objectFrequency, "Tells how often a key is used, under an LFU policy."),
		entry("idletime", objectIdleTime, "Tells how many seconds ago a key was last used."),
		entry("refcount", objectReferences, "Replies 1, since keys share no values."),
		{Name: "object|help", Arity: 2, Flags: Loading | Stale | Dataless, Group: "generic", Summary: "Lists the subcommands.", Run: objectHelp},
	}}
}

// describeKey neither touches the key nor announces a miss.
func describeKey(c *Call, describe func(*Call, store.Entry) error) error {
	key := c.Args[2]
	entry, found := c.DB.Find(key)
	if found && !c.IsExpired(entry) {
		c.Stats.Hits++
		return describe(c, entry)
	}
	if found && c.Expiry == Reap {
		c.Expire(c.DB, key)
	}
	c.Stats.Misses++
	c.Reply.Null()
	return nil
}

// objectEncoding gives a string the name that Redis 7.2 gives it after a SET.
func objectEncoding(c *Call, entry store.Entry) error {
	const maxEmbedded = 44
	if entry.Type() != store.String {
		c.Reply.BulkString(entry.Object().Encoding())
	} else if _, isInteger := resp.ParseInt(entry.Bytes()); isInteger {
		c.Reply.BulkString("int")
	} else if len(entry.Bytes()) <= maxEmbedded {
		c.Reply.BulkString("embstr")
	} else {
		c.Reply.BulkString("raw")
	}
	return nil
}

func (c *Call) countsFrequency() bool { return c.Keyspace.Policy().Order == store.LeastFrequentlyUsed }

func objectFrequency(c *Call, entry store.Entry) error {
	if !c.countsFrequency() {
		return errNoFrequency
	}
	c.Reply.Int(int64(entry.Frequency()))
	return nil
}

func objectIdleTime(c *Call, entry store.Entry) error {
	if c.countsFrequency() {
		return errNoIdleTime
	}
	c.Reply.Int(entry.Idle())
	return nil
}

func objectReferences(c *Call, _ store.Entry) error {
	c.Reply.Int(1)
	return nil
}

func objectHelp(c *Call) error {
	lines := []string{
		"OBJECT <subcommand> [<key>]. Subcommands are:",
		"ENCODING <key>", "    The form of the key's value.",
		"FREQ <key>", "    The logarithmic count of the key's uses, under an LFU policy.",
		"IDLETIME <key>", "    The seconds since the key was last used.",
		"REFCOUNT <key>", "    Always 1, since keys share no values.",
		"HELP", "    This list.",
	}
	c.Reply.Array(len(lines))
	for _, line := range lines {
		c.Reply.Simple(line)
	}
	return nil
}
