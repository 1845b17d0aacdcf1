package command

import (
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/stream"
	"github.com/picket-ha/picket/internal/resp"
)

// Class is a kind of keyspace notification, as notify-keyspace-events selects them.
type Class uint16

// The classes.
const (
	GenericEvent Class = 1 << iota
	StringEvent
	ListEvent
	SetEvent
	HashEvent
	SortedSetEvent
	ExpiredEvent
	EvictedEvent
	StreamEvent
	ModuleEvent
	KeyMissEvent
	NewKeyEvent
)

// Host is the server, as commands see it.
type Host interface {
	// Modified tells watchers and blocked clients that a key has changed.
	Modified(db int, key []byte)
	// Wake has a key's blocked clients look at it again, after a change that watchers are not to see.
	Wake(db int, key []byte)
	// Replacing precedes a change to all the keys of a database. with is the
	// database whose keys it will have, or nil if it will be empty.
	Replacing(db, with *store.DB)
	// Notify publishes a keyspace notification.
	Notify(class Class, event string, db int, key []byte)
	// Replicate adds a command to the replication stream and the AOF. It must not keep args.
	Replicate(db int, args [][]byte)
}

// Expiry says what happens to a key whose time has passed.
type Expiry uint8

// The ways to treat an expired key.
const (
	// Reap deletes it and tells the replicas. Only a primary decides that.
	Reap Expiry = iota
	// Hide leaves it, and reads do not see it: on a replica, or during a write pause.
	Hide
	// Ignore treats it as live. A replayed command must find what it found the first time.
	Ignore
)

// Stats are the counters that commands keep for INFO.
type Stats struct {
	Hits, Misses, Expired, Evicted int64
	// ExpiredFields counts fields of hashes.
	ExpiredFields int64
	// Changes only grows. The save rules count it.
	Changes int64
}

// Block is what a blocking command waits for.
type Block struct {
	Keys [][]byte
	// Type is what one of the keys must come to hold.
	Type store.Type
	// Deadline is in Unix milliseconds, or 0 for none. At the deadline the reply is a null array.
	Deadline int64
	// Args, if set, are the words to run again, in place of the command's own.
	Args [][]byte
	// EndsWithKey has the command run again too when a key is deleted, or takes another type.
	EndsWithKey bool
}

// Call is one run of a command. The server reuses it.
type Call struct {
	Args  [][]byte
	Reply *resp.Writer
	DB    *store.DB
	// Now is in Unix milliseconds. It stands still for the whole command or transaction.
	Now    int64
	Expiry Expiry
	// CanBlock is false inside a transaction, where a blocking command answers at once.
	CanBlock bool
	// Unreplicated keeps a command's own effects from replicas and the AOF, as a script may ask.
	Unreplicated bool
	// NoTouch keeps the command from counting as an access.
	NoTouch bool
	// Clustered says that there is only database 0, because the node is in a cluster.
	Clustered bool

	Keyspace *store.Keyspace
	Host     Host
	Stats    Stats
	// MaxString bounds the length of a string value.
	MaxString int
	// MaxSparseSketch is the size in bytes past which a HyperLogLog turns dense.
	MaxSparseSketch int
	// SomeKeysHidden says that the user may not read every key, so a command must not reach keys that it does not name.
	SomeKeysHidden bool
	// StreamBlocks says when a block of a stream is full.
	StreamBlocks stream.Limits

	// Dropping is set while Host hears of an expiry or an eviction, which the command did not ask for.
	Dropping bool

	// Blocked is set by a handler, in place of a reply, to be run again when one of its keys is ready.
	Blocked *Block

	changed, rewritten bool
	// scratch lets the busiest handlers build a number or a command without allocating.
	scratch struct {
		words  [5][]byte
		text   [32]byte
		stream streamScratch
	}
}

// Run runs a handler and sends its error, if any. A command that changed
// something is replicated as it came, unless it said otherwise.
func (c *Call) Run(command *Command) (failed error) {
	c.changed, c.rewritten, c.Blocked = false, false, nil
	c.Keyspace.BeginCommand(!c.NoTouch)
	db, start := c.DB.Index(), len(c.Reply.Buf)
	if failed = command.Run(c); failed != nil {
		c.Reply.Buf = c.Reply.Buf[:min(start, len(c.Reply.Buf))] // Earlier replies may have been sent meanwhile.
		c.Reply.Error(failed.Error())
	}
	if c.changed && !c.rewritten && !c.Unreplicated {
		c.Host.Replicate(db, c.Args)
	}
	return failed
}

// Changed reports a change to a key of the current database, and publishes its event.
func (c *Call) Changed(key []byte, class Class, event string) { c.ChangedIn(c.DB, key, class, event) }

// ChangedIn is Changed for any database.
func (c *Call) ChangedIn(db *store.DB, key []byte, class Class, event string) {
	c.Dirtied(1)
	c.Host.Modified(db.Index(), key)
	c.Host.Notify(class, event, db.Index(), key)
}

// Dirtied counts changes that Changed does not report, as when a database is
// flushed. Even with a count of 0, the command is replicated.
func (c *Call) Dirtied(changes int) {
	c.changed = true
	c.Stats.Changes += int64(changes)
}

// Replicate sends these words to replicas and the AOF in place of the command's own. It may be repeated.
func (c *Call) Replicate(args ...[]byte) {
	if c.rewritten = true; !c.Unreplicated {
		c.Host.Replicate(c.DB.Index(), args)
	}
}

// Settle is for a handler that has run other commands on this Call. Each has replicated itself.
func (c *Call) Settle() { c.changed, c.Blocked = false, nil }
