package config

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/model"
)

var errOpened = errors.New(`the file no longer asks clients for a password, so it may be half saved; if that is meant, write requirepass ""`)

// followsReload reports whether a running supervisor can take a new value of one of its own settings.
func (s *setting) followsReload() bool {
	return s.live || s.usage == ignoredUsage || slices.Contains([]string{
		"requirepass", "user", "deny-scripts-reconfig", "tls-cert-file", "tls-key-file", "tls-key-file-pass",
		"tls-client-cert-file", "tls-client-key-file", "tls-client-key-file-pass", "tls-ca-cert-file", "tls-ca-cert-dir",
	}, s.name)
}

// Reread loads the sources again, without the run-time changes. The settings that
// take a restart keep the values that they have in s, and pending names those that were edited.
func (s Supervisor) Reread(ctx context.Context) (fresh Supervisor, pending []string, err error) {
	if err := s.source.outline.AwaitRest(ctx); err != nil {
		return s, nil, err
	}
	outline, err := s.source.outline.Next()
	if errors.Is(err, directive.ErrNoFile) {
		d := &draft{Supervisor: s, given: s.source.byGroup[""]}
		d.Warnings = nil
		err = d.readACLFile()
		return d.Supervisor, nil, err
	}
	if err != nil {
		return s, nil, err
	}
	in, err := readInput(s.source.args)
	if err != nil {
		return s, nil, err
	}
	// What a restart would refuse is refused now, while somebody is looking.
	restarted, err := in.settle(nil)
	if err != nil {
		return s, nil, err
	}
	held := make(given)
	for _, row := range in.catalog.of("") {
		if old := s.source.byGroup[""][row.name]; !row.followsReload() {
			if held[row.name] = old; !sameValues(old, restarted.source.byGroup[""][row.name]) {
				pending = append(pending, row.name)
			}
		}
	}
	if fresh, err = in.settle(held); err != nil {
		return s, nil, err
	}
	fresh.source.outline = outline
	return fresh, pending, nil
}

func sameValues(a, b []entry) bool {
	return slices.EqualFunc(a, b, func(a, b entry) bool { return slices.Equal(a.values, b.values) })
}

// Succeed gives the result of Reread the run-time changes of the configuration in force, as a restart would.
func (s Supervisor) Succeed(current Supervisor) (Supervisor, error) {
	if s.source == current.source { // There is no file.
		if current.Warnings = s.Warnings; s.ACLFile != "" {
			current.Users = s.Users
		}
		return current, nil
	}
	// The changes to a group whose lines have gone are set aside with its history, in case the lines come back.
	var kept, aside []model.Amendment
	for _, a := range current.Amendments {
		if a.Group != "" && s.source.byGroup[a.Group] == nil && !current.amendsMonitor(a.Group) {
			aside = append(aside, a)
		} else {
			kept = append(kept, a)
		}
	}
	next := s.Amend(kept)
	next.Amendments = append(next.Amendments, aside...)
	silent := next.ACLFile == "" && len(next.source.byGroup[""]["requirepass"]) == 0 &&
		!slices.ContainsFunc(next.source.byGroup[""]["user"], func(e entry) bool { return e.values[0] == acl.DefaultName })
	if silent && acl.NewUsers(next.Users...).Open() && !acl.NewUsers(current.Users...).Open() {
		return current, errOpened
	}
	return next, nil
}

func (s Supervisor) amendsMonitor(group string) bool {
	return slices.ContainsFunc(s.Amendments, func(a model.Amendment) bool { return a.Group == group && a.Name == "monitor" })
}

// ChangesTo has the text of a +set event for each setting of a group that differs in next.
func (s Supervisor) ChangesTo(next Supervisor, group string) (changes []string) {
	before, after := s.current(group), next.current(group)
	if was, is := s.Groups[s.groupIndex(group)].Quorum, next.Groups[next.groupIndex(group)].Quorum; was != is {
		changes = append(changes, fmt.Sprint("quorum ", is))
	}
	for _, row := range s.source.catalog.of(group) {
		if !row.live || row.exportedApart || sameValues(before[row.name], after[row.name]) {
			continue
		}
		shown := strings.Join(after.last(row.name).values, " ")
		if row.secret {
			shown = model.Secret(shown).String()
		}
		changes = append(changes, row.name+" "+shown)
	}
	return changes
}
