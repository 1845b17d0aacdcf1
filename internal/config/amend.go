package config

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/model"
)

const staleWarning = "is dropped: the configuration's own value has changed since"

// Amend applies saved run-time changes to a configuration that has just been
// loaded. It drops, with a warning, each one whose setting has since been edited.
func (s Supervisor) Amend(saved []model.Amendment) Supervisor {
	ed := s.edit()
	for _, a := range saved {
		if warning := ed.restore(a); warning != "" {
			ed.Warnings = append(ed.Warnings, fmt.Sprintf("the run-time change to %s %s", subject(a), warning))
		}
	}
	if len(ed.Groups) > 0 {
		ed.Warnings = slices.DeleteFunc(ed.Warnings, func(warning string) bool { return warning == noGroupWarning })
	}
	for _, g := range ed.Groups {
		if err := checkScripts(g, ed.current(g.Name)); err != nil {
			ed.Warnings = append(ed.Warnings, err.Error())
		}
	}
	return ed.Supervisor
}

func subject(a model.Amendment) string {
	switch {
	case a.Group != "":
		return fmt.Sprintf("%s of the group %.64q", a.Name, a.Group)
	case a.Name == userAmendment && len(a.Values) > 0:
		return fmt.Sprintf("the user %.64q", string(a.Values[0]))
	}
	return a.Name
}

// editor is a copy of a Supervisor that shares nothing which it writes to.
type editor struct{ Supervisor }

func (s Supervisor) edit() *editor {
	s.Groups, s.Seed.Groups = slices.Clone(s.Groups), slices.Clone(s.Seed.Groups)
	s.Users, s.Amendments, s.Warnings = slices.Clone(s.Users), slices.Clone(s.Amendments), slices.Clone(s.Warnings)
	return &editor{s}
}

func (s Supervisor) groupIndex(name string) int {
	return slices.IndexFunc(s.Groups, func(g Group) bool { return g.Name == name })
}

func (ed *editor) restore(a model.Amendment) (warning string) {
	if a.Name == userAmendment {
		return ed.restoreUser(a)
	}
	row, values := ed.source.catalog.amendable(a.Group, a.Name), plain(a.Values)
	if row == nil {
		return "is dropped: this release does not know the setting"
	}
	inFile := ed.source.byGroup[a.Group].last(a.Name)
	if ed.source.base(a.Group, row) != a.Base {
		if slices.Equal(inFile.values, values) {
			return "" // The file has caught up, as after an export.
		}
		return staleWarning
	}
	if err := ed.amend(a.Group, row, values); err != nil {
		return "is dropped: " + err.Error()
	}
	if a.Base != "" && !slices.Equal(inFile.values, values) {
		return "overrides " + inFile.place.String()
	}
	return ""
}

// amend gives a setting new values, or with none takes it back to its default.
// For monitor, that removes the group. After an error nothing has changed.
func (ed *editor) amend(group string, row *setting, values []string) error {
	if err := row.checkAmended(group, values); err != nil {
		return err
	}
	switch {
	case row.name == "monitor":
		ed.dropGroup(group)
	case group != "" && ed.groupIndex(group) < 0:
		return errors.New("the group is not monitored")
	}
	a := model.Amendment{Group: group, Name: row.name, Values: secrets(values), Base: ed.source.base(group, row)}
	ed.Amendments = slices.DeleteFunc(ed.Amendments, func(old model.Amendment) bool { return old.Group == group && old.Name == a.Name })
	if len(values) > 0 || a.Base != "" {
		ed.Amendments = append(ed.Amendments, a)
	}
	if row.name != "monitor" || len(values) > 0 {
		ed.rebuild(group)
	}
	return nil
}

func (ed *editor) dropGroup(group string) {
	if i := ed.groupIndex(group); i >= 0 {
		ed.Groups, ed.Seed.Groups = slices.Delete(ed.Groups, i, i+1), slices.Delete(ed.Seed.Groups, i, i+1)
	}
	ed.Amendments = slices.DeleteFunc(ed.Amendments, func(a model.Amendment) bool { return a.Group == group })
}

// rebuild works out a group's settings again, or with no name the supervisor's own.
func (ed *editor) rebuild(group string) {
	d, entries := &draft{Supervisor: ed.Supervisor}, ed.current(group)
	d.PeerLogin, d.Warnings = model.Credentials{}, nil
	for _, row := range ed.source.catalog.of(group) {
		if row.live {
			_ = d.apply(entries[row.name]) // Every entry has been checked.
		}
	}
	if group == "" {
		d.settlePeerLogin(entries)
		d.Warnings = ed.Warnings
		ed.Supervisor = d.Supervisor
		return
	}
	d.settleOptions(entries)
	if i := ed.groupIndex(group); i >= 0 {
		ed.Groups[i] = d.group.Group
	} else {
		ed.Groups, ed.Seed.Groups = append(ed.Groups, d.group.Group), append(ed.Seed.Groups, d.group.seed)
	}
}

// current returns the entries of a group, or with no name the supervisor's own, with the amendments in place.
func (s Supervisor) current(group string) given {
	entries := make(given)
	for _, row := range s.source.catalog.of(group) {
		if entries[row.name] = s.source.byGroup[group][row.name]; entries[row.name] == nil {
			entries[row.name] = row.defaults()
		}
	}
	for _, a := range s.Amendments {
		if a.Group == group && a.Name != userAmendment {
			entries[a.Name] = s.source.catalog.amendable(group, a.Name).amended(group, plain(a.Values))
		}
	}
	return entries
}

// amended turns an amendment's values into entries. Those of a repeated setting are run together.
func (s *setting) amended(group string, values []string) (entries []entry) {
	if len(values) == 0 {
		return s.defaults()
	}
	for line := range slices.Chunk(values, s.valueCount()) {
		entries = append(entries, entry{setting: s, place: directive.Place{Source: "run-time change"}, layer: runTimeLayer, group: group, values: line})
	}
	return entries
}

// checkAmended is stricter than a file is: what would be a warning there is an error.
func (s *setting) checkAmended(group string, values []string) error {
	if count := s.valueCount(); len(values)%count != 0 || (len(values) > count && !s.isRepeated()) {
		return errors.New("wrong number of values")
	}
	var scratch draft
	if err := scratch.apply(s.amended(group, values)); err != nil {
		return err
	}
	if len(scratch.Warnings) > 0 {
		return errors.New(scratch.Warnings[0])
	}
	return nil
}

// base identifies a setting's value in the source. It is empty if the source leaves the default.
func (s *source) base(group string, row *setting) string {
	var words []string
	for _, e := range s.byGroup[group][row.name] {
		if e.layer != defaultLayer {
			words = append(words, e.values...)
		}
	}
	if len(words) == 0 {
		return ""
	}
	if row.name == "monitor" {
		words = words[:2] // The quorum is a setting of its own, so editing it does not move a group.
	}
	if !row.secret {
		return directive.Join(words)
	}
	return conceal(directive.Join(words), row.name+" "+group)
}

// conceal makes a digest that is slow to guess from.
func conceal(text, salt string) string {
	const iterations, hashBytes = 4096, 16
	// It fails only on a length that is out of range.
	hash, _ := pbkdf2.Key(sha256.New, text, []byte("picket amendment "+salt), iterations, hashBytes)
	return hex.EncodeToString(hash)
}

func secrets(values []string) (hidden []model.Secret) {
	for _, value := range values {
		hidden = append(hidden, model.Secret(value))
	}
	return hidden
}

func plain(hidden []model.Secret) (values []string) {
	for _, secret := range hidden {
		values = append(values, string(secret))
	}
	return values
}
