package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/model"
)

// Running is a group or a cluster as one supervisor has it. It is zero if that supervisor has none of the name.
type Running struct {
	Primary model.Addr
	// Nodes include the primary, and the address from which the group was started.
	Nodes []model.Addr
	// Rooted groups have failed over or are clusters. An add does not move them.
	Rooted bool
}

// Lookup finds a running group by name.
type Lookup func(group string) Running

func (r Running) exists() bool { return r.Primary != model.Addr{} }

// Action brings one group in line with a new set. Its parts apply in order.
type Action struct {
	Group string
	// Stop erases the running group and its history.
	Stop bool
	// Start, if set, is the address from which to monitor it.
	Start   model.Addr
	Options []Option
	// Conflict, if set, is an added address that has nothing to do with the running group, which stays as it is.
	Conflict model.Addr
}

// definition is the registers of one group. Those that are missing are zero.
type definition struct {
	added, removed model.Change
	options        []model.Change
}

func (s Set) definition(group string) (d definition) {
	first, _ := slices.BinarySearchFunc(s.Changes, model.Change{Group: group}, byRegister)
	for _, change := range s.Changes[first:] {
		switch {
		case change.Group != group:
			return d
		case change.Name == address:
			d.added = change
		case change.Name == tombstone:
			d.removed = change
		default:
			d.options = append(d.options, change)
		}
	}
	return d
}

func (d definition) isAdded() bool { return d.added.Name != "" }

func (d definition) isRemoved() bool { return d.removed.Name != "" && !d.isAdded() }

// Added reports whether a group has been added, and not removed since.
func (s Set) Added(group string) bool { return s.definition(group).isAdded() }

// Removed reports whether a group has been removed, and not added since.
func (s Set) Removed(group string) bool { return s.definition(group).isRemoved() }

// addressOf returns zero for a value that is no address.
func addressOf(change model.Change) model.Addr {
	addr, _ := parseAddr(string(change.Value))
	return addr
}

func parseAddr(text string) (model.Addr, error) {
	colon := strings.LastIndexByte(text, ':')
	return model.ParseAddr(strings.Trim(text[:max(colon, 0)], "[]"), text[colon+1:])
}

// Plan says what a supervisor must do when its set goes from before to after. Each
// change acts once, as it arrives, so what is done to one supervisor afterwards stands.
func Plan(before, after Set, primaries map[string]model.Addr, running Lookup) (actions []Action) {
	for _, group := range Differing(before, after) {
		action := plan(before.definition(group), after.definition(group), primaries[group], running(group))
		if action.Group = group; action.Stop || len(action.Options) > 0 || cmp.Or(action.Start, action.Conflict) != (model.Addr{}) {
			actions = append(actions, action)
		}
	}
	return actions
}

// Differing lists, in order, the groups whose definitions are not the same in two sets.
func Differing(a, b Set) (groups []string) {
	left, right := a.Changes, b.Changes
	for len(left) > 0 || len(right) > 0 {
		switch {
		case len(left) > 0 && len(right) > 0 && left[0] == right[0]:
			left, right = left[1:], right[1:]
		case len(right) == 0 || len(left) > 0 && byRegister(left[0], right[0]) <= 0:
			groups, left = append(groups, left[0].Group), left[1:]
		default:
			groups, right = append(groups, right[0].Group), right[1:]
		}
	}
	return slices.Compact(groups)
}

func plan(was, is definition, failedOverTo model.Addr, group Running) (action Action) {
	action.Stop = group.exists() && ended(was, is)
	stays := group.exists() && !action.Stop
	if is.isAdded() && is.added != was.added {
		added := addressOf(is.added)
		// The added address may have been replaced long ago, and must not be named to clients again.
		start := cmp.Or(failedOverTo, added)
		switch {
		case !stays:
			action.Start = start
		case is.added.Value == was.added.Value && group.Rooted || slices.Contains(group.Nodes, added) || slices.Contains(group.Nodes, start):
		case group.Rooted:
			return Action{Conflict: added}
		default:
			action.Stop, action.Start = true, start
		}
	}
	switch {
	case action.Start != model.Addr{}:
		action.Options = changedOptions(nil, is.options)
	case stays:
		action.Options = changedOptions(was.options, is.options)
	}
	return action
}

// ended reports whether the group that was running has been removed, even if it has been added again.
func ended(was, is definition) bool {
	switch {
	case is.removed.Stamp.After(was.removed.Stamp) && is.removed.Stamp.After(was.added.Stamp):
		return true
	case was.isAdded():
		return !is.isAdded() // The tombstone has been dropped already.
	default:
		return false
	}
}

func changedOptions(was, is []model.Change) (options []Option) {
	for _, old := range was {
		if _, kept := slices.BinarySearchFunc(is, old, byRegister); !kept {
			options = append(options, Option{Name: old.Name})
		}
	}
	for _, change := range is {
		if !holds(was, change) {
			options = append(options, Option{Name: change.Name, Value: change.Value})
		}
	}
	return options
}
