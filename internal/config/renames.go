package config

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// maxRenames is well above the number of commands that a supervisor sends.
const maxRenames = 256

// applyGroupRename takes a command that the group's nodes know by another name.
func applyGroupRename(d *draft, e entry) error {
	command := strings.ToUpper(e.values[0])
	if _, taken := d.group.Renames[command]; taken {
		return errors.New("an earlier line renames the same command")
	}
	if len(d.group.Renames) == maxRenames {
		return errors.New("the group has too many")
	}
	if d.group.Renames == nil {
		d.group.Renames = make(map[string]string)
	}
	d.group.Renames[command] = e.values[1]
	return nil
}

// withRename returns a group's renames, as pairs, after one more. A command's own name ends its renaming.
func withRename(renames map[string]string, command, name string) (pairs []string) {
	for _, other := range slices.Sorted(maps.Keys(renames)) {
		if other != strings.ToUpper(command) {
			pairs = append(pairs, other, renames[other])
		}
	}
	if !strings.EqualFold(command, name) {
		pairs = append(pairs, strings.ToUpper(command), name)
	}
	return pairs
}

// settleRenames follows the top-level lines in order, since one may use the name that another gave or freed.
func (d *draft) settleRenames() error {
	commands := make(map[string]string) // By current name.
	for command := range strings.FieldsSeq("acl auth client command hello info ping psubscribe publish punsubscribe role sentinel shutdown subscribe unsubscribe") {
		commands[command] = command
	}
	for _, e := range d.given["rename-command"] {
		from, to := strings.ToLower(e.values[0]), strings.ToLower(e.values[1])
		command, exists := commands[from]
		if !exists {
			return e.wrap(errors.New(`a supervisor has no such command; for a command of the nodes, the form is "sentinel rename-command GROUP COMMAND NAME"`))
		}
		delete(commands, from)
		if _, taken := commands[to]; taken {
			return e.wrap(errors.New("another command has the new name"))
		}
		if to != "" {
			commands[to] = command
		}
		if d.Renames == nil {
			d.Renames = make(map[string]string)
		}
		d.Renames[command] = to
	}
	return nil
}
