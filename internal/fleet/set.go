package fleet

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/model"
)

// The registers that are not options.
const (
	address   = "monitor"
	tombstone = "removed"
)

// Bounds keep a set from growing with its history. The oldest entries go first.
type Bounds struct{ Tombstones, Authors int }

// DefaultBounds are the same for every supervisor.
func DefaultBounds() Bounds { return Bounds{Tombstones: 1024, Authors: 1024} }

// Set is one supervisor's copy.
type Set struct {
	model.Shared
	Bounds Bounds
}

// Option is one setting of a group. An empty value stands for the default.
type Option struct {
	Name  string
	Value model.Secret
}

// Command is what an operator says about a group: that it is added, if Primary is set, or removed, or else only has options.
type Command struct {
	Group   string
	Primary model.Addr
	Remove  bool
	Options []Option
}

// Say returns the set with a command in it. now is in milliseconds since 1970.
func (s Set) Say(now int64, author model.Author, command Command) (Set, model.Stamp) {
	stamp := model.Stamp{At: max(now, latest(s.Shared)+1), By: author}
	values := map[string]model.Secret{}
	switch was := s.definition(command.Group); {
	case command.Remove:
		values[tombstone] = ""
	case command.Primary != model.Addr{}:
		values[address] = model.Secret(command.Primary.String())
		if was.isRemoved() {
			// These were set by a supervisor that had not heard of the removal.
			for _, option := range was.options {
				values[option.Name] = ""
			}
		}
	}
	for _, option := range command.Options {
		values[option.Name] = option.Value
	}
	changes := slices.Clone(s.Changes)
	for name, value := range values {
		changes = append(changes, model.Change{Group: command.Group, Name: name, Value: value, Stamp: stamp})
	}
	return s.settle(changes, []model.Stamp{stamp}), stamp
}

// Update is what one supervisor has, and another lacks.
type Update struct {
	// Base is what the receiver said that it had seen. Changes leaves that out, unless Whole is set.
	Base  []model.Stamp
	Whole bool
	model.Shared
	// Primaries says where the sender now finds the primaries of the added groups that have failed over.
	Primaries map[string]model.Addr
}

// Answer works out the update for a supervisor whose digest differs, if there is anything to tell it.
func (s Set) Answer(seen []model.Stamp, digest Digest, running Lookup) (update Update, needed bool) {
	switch {
	case digest == s.Digest():
		return update, false
	case slices.Equal(seen, s.Seen):
		// One of the two holds a change that the other erased for a tombstone that it has since dropped.
		update.Whole, update.Shared = true, s.Shared
	default:
		update.Base, update.Seen = seen, s.Seen
		for _, change := range s.Changes {
			if !Covers(seen, change.Stamp) {
				update.Changes = append(update.Changes, change)
			}
		}
	}
	for _, change := range update.Changes {
		if change.Name != address {
			continue
		}
		if group, added := running(change.Group), addressOf(change); group.Primary != added && slices.Contains(group.Nodes, added) {
			if update.Primaries == nil {
				update.Primaries = map[string]model.Addr{}
			}
			update.Primaries[change.Group] = group.Primary
		}
	}
	return update, update.Whole || len(update.Changes) > 0 || !coversAll(seen, s.Seen)
}

// Merge returns the set with an update in it.
func (s Set) Merge(update Update) Set {
	if !coversAll(s.Seen, update.Base) {
		return s // It answers an earlier run, whose state has been lost, and would leave a gap.
	}
	changes := make([]model.Change, 0, len(s.Changes)+len(update.Changes))
	for _, change := range s.Changes {
		if erased := update.Whole && Covers(update.Seen, change.Stamp) && !holds(update.Changes, change); !erased {
			changes = append(changes, change)
		}
	}
	for _, change := range update.Changes {
		if !Covers(s.Seen, change.Stamp) {
			changes = append(changes, change)
		}
	}
	return s.settle(changes, update.Seen)
}

// settle keeps the changes that still count. It takes the slice over.
func (s Set) settle(changes []model.Change, alsoSeen []model.Stamp) Set {
	slices.SortFunc(changes, func(a, b model.Change) int { return cmp.Or(byRegister(a, b), b.Stamp.Compare(a.Stamp)) })
	changes = slices.CompactFunc(changes, func(a, b model.Change) bool { return byRegister(a, b) == 0 })
	removals := map[string]model.Stamp{}
	var stamps []model.Stamp
	for _, change := range changes {
		if change.Name == tombstone {
			removals[change.Group], stamps = change.Stamp, append(stamps, change.Stamp)
		}
	}
	expired := lastToGo(stamps, s.Bounds.Tombstones)
	changes = slices.DeleteFunc(changes, func(change model.Change) bool {
		if change.Name == tombstone {
			return !change.Stamp.After(expired)
		}
		return !change.Stamp.After(removals[change.Group])
	})

	seen := slices.Concat(s.Seen, alsoSeen)
	slices.SortFunc(seen, func(a, b model.Stamp) int { return cmp.Or(byAuthor(a, b), b.Compare(a)) })
	seen = slices.CompactFunc(seen, func(a, b model.Stamp) bool { return a.By == b.By })
	retired := lastToGo(seen, s.Bounds.Authors)
	s.Changes, s.Seen = changes, slices.DeleteFunc(seen, func(stamp model.Stamp) bool { return !stamp.After(retired) })
	return s
}

// lastToGo returns the latest stamp for which there is no room, or zero.
func lastToGo(stamps []model.Stamp, room int) model.Stamp {
	if len(stamps) <= room {
		return model.Stamp{}
	}
	return slices.SortedFunc(slices.Values(stamps), model.Stamp.Compare)[len(stamps)-room-1]
}

func byRegister(a, b model.Change) int {
	return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Name, b.Name))
}

func byAuthor(a, b model.Stamp) int { return cmp.Compare(a.By, b.By) }

func holds(changes []model.Change, change model.Change) bool {
	i, found := slices.BinarySearchFunc(changes, change, byRegister)
	return found && changes[i].Stamp == change.Stamp
}

// Covers reports whether a supervisor with this Seen has had the command of that stamp.
func Covers(seen []model.Stamp, stamp model.Stamp) bool {
	i, found := slices.BinarySearchFunc(seen, stamp, byAuthor)
	return found && seen[i].At >= stamp.At
}

func coversAll(seen, stamps []model.Stamp) bool {
	return !slices.ContainsFunc(stamps, func(stamp model.Stamp) bool { return !Covers(seen, stamp) })
}

func latest(shared model.Shared) (at int64) {
	for _, stamp := range shared.Seen {
		at = max(at, stamp.At)
	}
	for _, change := range shared.Changes {
		at = max(at, change.Stamp.At)
	}
	return at
}

// maxLead is over a century. It allows any wrong clock, and no stamp so high that none could follow it.
const maxLead = 1 << 42

// Plausible reports whether an update may be merged, now.
func (u Update) Plausible(now int64) bool { return latest(u.Shared) <= now+maxLead }

// Digest tells sets apart. It leaves out the values, so it says nothing about a password.
type Digest uint64

// Digest reads the whole set.
func (s Set) Digest() Digest {
	data := appendStamps(nil, s.Seen)
	for _, change := range s.Changes {
		data = appendStamp(appendText(appendText(data, change.Group), change.Name), change.Stamp)
	}
	hash := fnv.New64a()
	_, _ = hash.Write(data) // It never fails.
	return Digest(hash.Sum64())
}

// changeFraming exceeds the bytes of a change's stamp and lengths.
const changeFraming = 32

// Size is at least the bytes that the changes take in a message.
func (s Set) Size() (size int) {
	for _, change := range s.Changes {
		size += len(change.Group) + len(change.Name) + len(change.Value) + changeFraming
	}
	return size
}
