package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/picket-ha/picket/api"
	"github.com/picket-ha/picket/internal/model"
)

// maxRenames is well above the number of commands that a supervisor sends.
const maxRenames = 256

var errTooManyRenames = fmt.Errorf("at most %d commands can be renamed", maxRenames)

// applyGroupRename takes a command that the group's nodes know by another name.
func applyGroupRename(d *draft, e entry) error {
	command := strings.ToUpper(e.values[0])
	if _, taken := d.group.Renames[command]; taken {
		return errors.New("an earlier line renames the same command")
	}
	if len(d.group.Renames) == maxRenames {
		return errTooManyRenames
	}
	if d.group.Renames == nil {
		d.group.Renames = make(map[string]model.Secret)
	}
	d.group.Renames[command] = model.Secret(e.values[1])
	return nil
}

// withRename returns a group's renames, as pairs, after one more. A command's own name ends its renaming.
func withRename(renames map[string]model.Secret, command, name string) (pairs []string) {
	for _, other := range slices.Sorted(maps.Keys(renames)) {
		if other != strings.ToUpper(command) {
			pairs = append(pairs, other, string(renames[other]))
		}
	}
	if !strings.EqualFold(command, name) {
		pairs = append(pairs, strings.ToUpper(command), name)
	}
	return pairs
}

// settleRenames checks the top-level lines in order, since one may use the name that another gave or freed.
func (d *draft) settleRenames() error {
	for _, e := range d.given["rename-command"] {
		if len(d.Renames) == maxRenames {
			return e.wrap(errTooManyRenames)
		}
		d.Renames = append(d.Renames, api.Rename{From: e.values[0], To: e.values[1]})
		if err := api.CheckRenames(d.Renames); err != nil {
			return e.wrap(err)
		}
	}
	return nil
}
