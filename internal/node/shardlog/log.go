// Package shardlog is what a shard keeps in its replication stream about its
// slots, so that a new primary carries on where the last one stopped. It is pure.
//
// A Change travels as the argument of a PING, which stock replicas ignore. A
// snapshot has the whole Log, as one Change, in an aux field.
package shardlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

const (
	// Name starts the text of every version, and is the name of the aux field.
	Name   = "picket-slots"
	prefix = Name + "-1,"
)

// Log is the result of all changes so far. Its zero value is empty.
type Log struct {
	cluster.Holdings
	// Batch is the keys that another group may or may not have taken. Nothing touches them until that is known.
	Batch *Batch
	// Receipts has the answer to the last batch of each group that has sent one.
	Receipts map[model.GroupID]Receipt
}

// Batch is one MIGRATE between two groups.
type Batch struct {
	// At is where the source's log stood, so a later batch has a higher one.
	At    model.Position    `json:"at"`
	Shard nodetable.ShardID `json:"shard"`
	// Keys are sorted, and in one slot.
	Keys [][]byte `json:"keys"`
}

// Has reports whether a key is in the batch, which may be nil.
func (b *Batch) Has(key []byte) (found bool) {
	if b != nil {
		_, found = slices.BinarySearchFunc(b.Keys, key, bytes.Compare)
	}
	return found
}

// In reports whether the batch, which may be nil, is of a slot.
func (b *Batch) In(s slot.Slot) bool { return b != nil && slot.Of(b.Keys[0]) == s }

// Receipt is a target's final answer to a batch.
type Receipt struct {
	At model.Position `json:"at"`
	// Refusal is empty if it took the keys.
	Refusal string `json:"refusal,omitempty"`
}

// Change is one entry. Its parts apply in the order of the fields.
type Change struct {
	// Reset empties the log, and Durable makes it keep the owned slots.
	Reset    bool                      `json:"reset,omitempty"`
	Durable  bool                      `json:"durable,omitempty"`
	Own      []slot.Range              `json:"own,omitempty"`
	Disown   []slot.Range              `json:"disown,omitempty"`
	Open     map[slot.Slot]move        `json:"open,omitempty"`
	Close    []slot.Slot               `json:"close,omitempty"`
	Freeze   *Batch                    `json:"freeze,omitempty"`
	Thaw     bool                      `json:"thaw,omitempty"`
	Receipts map[model.GroupID]Receipt `json:"receipts,omitempty"`
}

type move struct {
	Importing bool              `json:"importing,omitempty"`
	Peer      nodetable.ID      `json:"peer"`
	Shard     nodetable.ShardID `json:"shard"`
}

// Apply makes a change.
func (l *Log) Apply(c Change) {
	if c.Reset {
		*l = Log{}
	}
	if l.Moves == nil {
		l.Moves, l.Receipts = map[slot.Slot]cluster.Move{}, map[model.GroupID]Receipt{}
	}
	if c.Durable && l.Owned == nil {
		l.Owned = &slot.Set{}
	}
	if l.Owned != nil {
		for _, r := range c.Own {
			l.Owned.AddRange(r)
		}
		for s := range slot.SetOf(c.Disown...).All() {
			l.Owned.Remove(s)
		}
	}
	for s, m := range c.Open {
		l.Moves[s] = cluster.Move(m)
	}
	for _, s := range c.Close {
		delete(l.Moves, s)
	}
	if c.Freeze != nil || c.Thaw {
		l.Batch = c.Freeze
	}
	maps.Copy(l.Receipts, c.Receipts)
}

// ChangeTo returns the change that would give the log some holdings, and whether they differ at all.
func (l *Log) ChangeTo(h cluster.Holdings) (c Change, differs bool) {
	if h.Owned == nil && l.Owned != nil { // The group has ended.
		c, _ = new(Log).ChangeTo(h)
		c.Reset = true
		return c, true
	}
	if h.Owned != nil {
		owned := l.Owned
		if c.Durable = owned == nil; c.Durable {
			owned = &slot.Set{}
		}
		c.Own, c.Disown = difference(h.Owned, owned), difference(owned, h.Owned)
	}
	c.Open = map[slot.Slot]move{}
	for s, m := range h.Moves {
		if l.Moves[s] != m {
			c.Open[s] = move(m)
		}
	}
	for s := range l.Moves {
		if _, open := h.Moves[s]; !open {
			c.Close = append(c.Close, s)
		}
	}
	slices.Sort(c.Close)
	return c, c.Durable || len(c.Own)+len(c.Disown)+len(c.Open)+len(c.Close) > 0
}

func difference(a, b *slot.Set) []slot.Range {
	rest := *a
	for i := range rest {
		rest[i] &^= b[i]
	}
	return rest.Ranges()
}

// Whole returns the change that makes any log equal to this one, and whether this one holds anything.
func (l *Log) Whole() (Change, bool) {
	c, holds := new(Log).ChangeTo(l.Holdings)
	c.Reset, c.Freeze, c.Receipts = true, l.Batch, l.Receipts
	return c, holds
}

func (c Change) String() string {
	text, _ := json.Marshal(c) // It has no type that could fail.
	return prefix + string(text)
}

// Parse reads a change.
func Parse(text string) (c Change, err error) {
	body, known := strings.CutPrefix(text, prefix)
	if !known {
		return c, fmt.Errorf("the record of slots %.32q is of a version that this release does not know", text)
	}
	if err = json.Unmarshal([]byte(body), &c); err == nil {
		err = c.check()
	}
	if err != nil {
		return Change{}, fmt.Errorf("the record of slots is damaged: %w", err)
	}
	return c, nil
}

func (c Change) check() error {
	for _, r := range slices.Concat(c.Own, c.Disown) {
		if r.First > r.Last || r.Last >= slot.Count {
			return fmt.Errorf("%v is no range of slots", r)
		}
	}
	for s, m := range c.Open {
		if _, err := nodetable.ParseID[nodetable.ID](string(m.Peer)); err != nil || s >= slot.Count {
			return fmt.Errorf("slot %d cannot be open to %.64q", s, m.Peer)
		}
	}
	if b := c.Freeze; b != nil && (len(b.Keys) == 0 || !slices.IsSortedFunc(b.Keys, bytes.Compare)) {
		return errors.New("its batch has no sorted keys")
	}
	return nil
}
