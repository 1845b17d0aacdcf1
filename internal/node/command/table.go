package command

import (
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/resp"
)

// Flags say how dispatch treats a command, and what COMMAND reports.
type Flags uint32

// The flags. Most have the name that Redis gives them.
const (
	Write Flags = 1 << iota
	ReadOnly
	DenyOOM
	Admin
	PubSub
	NoScript
	Blocking
	// Loading: it runs while the dataset is loading.
	Loading
	// Stale: it runs on a replica that refuses to serve stale data.
	Stale
	Fast
	NoAuth
	NoMulti
	// MayReplicate: it is no write, but can add to the replication stream, so a write pause holds it.
	MayReplicate
	// Subscribed: a RESP2 client may send it while it has subscriptions.
	Subscribed
	// Immediate: it runs at once inside MULTI, and is not queued.
	Immediate
	// Dataless: its reply reveals nothing of the dataset, so it never waits for a commit.
	Dataless
	// Asking: it runs on a slot that is being imported, as if ASKING had come before it.
	Asking
	// Script: it runs a script, whose own flags add to these.
	Script
	// WhileBusy: it runs while a long script holds everything else up.
	WhileBusy
)

// Keys says which arguments are keys.
type Keys struct {
	// First is 0 if no key has a fixed place. A negative Last counts from the end, where -1 is the last argument.
	First, Last, Step int
	// CountAt, if not 0, is the place of a number of keys, which follow it, Step apart if that is set.
	CountAt int
	// MayBeNone lets that number be 0.
	MayBeNone bool
	// OptionsAt, if not 0, is where MIGRATE's options start. If KEYS is among them,
	// the keys follow it, and the argument at First must be empty.
	OptionsAt int
	// StreamsAt, if not 0, is the usual first place of the word STREAMS. The keys are the first half of what follows it.
	StreamsAt int
	// StoreFrom, if not 0, is where options start among which STORE or STOREDIST may name one more key.
	StoreFrom int
}

// Command is one entry of the table.
type Command struct {
	// Name is in lower case. A subcommand's is "parent|child".
	Name string
	// Arity counts the name too. A negative one is a minimum.
	Arity int
	Flags Flags
	Keys  Keys
	// Group and Summary are for COMMAND DOCS and the manual.
	Group   string
	Summary string
	// Run may be nil if there are Subcommands.
	Run         func(*Call) error
	Subcommands []Command

	// ID numbers the table's commands and subcommands from 0. NewTable sets it.
	ID int
}

// Accepts reports whether the command takes this many words.
func (c *Command) Accepts(words int) bool {
	return words == c.Arity || c.Arity < 0 && words >= -c.Arity
}

// KeyPlaces appends the places of the keys in args, which must have a valid
// arity. ok is false if a count or a list of keys is wrong.
func (c *Command) KeyPlaces(places []int, args [][]byte) (_ []int, ok bool) {
	keys := c.Keys
	if keys.StreamsAt > 0 {
		if keys.First, keys.Last, ok = streamKeys(args); !ok {
			return places, false
		}
		keys.Step = 1
	}
	if keys.OptionsAt > 0 {
		if first, listed := keyListStart(args, keys.OptionsAt); listed {
			if len(args[keys.First]) > 0 {
				return places, false
			}
			keys.First, keys.Last = first, -1
		}
	}
	if keys.First > 0 {
		last := keys.Last
		if last < 0 {
			last += len(args)
		}
		for i := keys.First; i <= last && i < len(args); i += keys.Step {
			places = append(places, i)
		}
	}
	if keys.StoreFrom > 0 {
		if place, found := storeKeyPlace(args, keys.StoreFrom); found {
			places = append(places, place)
		}
	}
	if keys.CountAt > 0 {
		count, isNumber := resp.ParseInt(args[keys.CountAt])
		step := max(keys.Step, 1)
		if !isNumber || count < 0 || count == 0 && !keys.MayBeNone || count > int64((len(args)-keys.CountAt-1)/step) {
			return places, false
		}
		for i := range int(count) {
			places = append(places, keys.CountAt+1+i*step)
		}
	}
	return places, true
}

// keyListStart finds the place after the option KEYS. A user or a password may be spelt the same.
func keyListStart(args [][]byte, from int) (first int, listed bool) {
	for i := from; i < len(args); i++ {
		switch {
		case Is(args[i], "auth"):
			i++
		case Is(args[i], "auth2"):
			i += 2
		case Is(args[i], "keys"):
			return i + 1, i+1 < len(args)
		}
	}
	return 0, false
}

// streamKeys finds the first and last key of XREAD and XREADGROUP. A group or a consumer may be called STREAMS.
func streamKeys(args [][]byte) (first, last int, ok bool) {
	for i := 1; i < len(args); i++ {
		switch {
		case Is(args[i], "count"), Is(args[i], "block"):
			i++
		case Is(args[i], "group"):
			i += 2
		case Is(args[i], "streams"):
			rest := len(args) - i - 1
			return i + 1, i + rest/2, rest > 0 && rest%2 == 0
		case !Is(args[i], "noack"):
			return 0, 0, false
		}
	}
	return 0, 0, false
}

// Subcommand returns the subcommand with this name, in any letter case, or nil.
func (c *Command) Subcommand(name []byte) *Command {
	for i := range c.Subcommands {
		if sub := &c.Subcommands[i]; Is(name, sub.Name[len(c.Name)+1:]) {
			return sub
		}
	}
	return nil
}

// Table finds commands by name. It never changes, so it needs no lock.
type Table struct {
	commands []Command
	all      []*Command
	byName   map[string]*Command
}

const maxNameLength = 32

// NewTable returns a table of the commands on keys and the server's own.
func NewTable(serverCommands ...[]Command) *Table {
	families := append(keyFamilies(), serverCommands...)
	t := &Table{commands: slices.Concat(families...), byName: map[string]*Command{}}
	slices.SortFunc(t.commands, func(a, b Command) int { return strings.Compare(a.Name, b.Name) })
	for i := range t.commands {
		c := &t.commands[i]
		c.Subcommands = slices.Clone(c.Subcommands)
		t.byName[c.Name], t.byName[strings.ToUpper(c.Name)], t.all = c, c, append(t.all, c)
		for j := range c.Subcommands {
			t.all = append(t.all, &c.Subcommands[j])
		}
	}
	for id, c := range t.all {
		c.ID = id
	}
	return t
}

// Commands returns the commands, sorted by name. Callers must not change them.
func (t *Table) Commands() []Command { return t.commands }

// All returns every command and subcommand, in the order of their IDs.
func (t *Table) All() []*Command { return t.all }

// Find returns the command with this name, in any letter case, or nil.
func (t *Table) Find(name []byte) *Command {
	if c := t.byName[string(name)]; c != nil || len(name) > maxNameLength {
		return c
	}
	var lower [maxNameLength]byte
	for i, b := range name {
		lower[i] = toLower(b)
	}
	return t.byName[string(lower[:len(name)])]
}
