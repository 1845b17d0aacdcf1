package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/fleet"
	"github.com/picket-ha/picket/internal/model"
)

// sharedOptions may be set from afar. Scripts never are, whatever deny-scripts-reconfig says: a path is a program on one host.
func sharedOptions() []string {
	return []string{
		"quorum", "down-after-milliseconds", "crash-down-after-milliseconds", "failover-timeout", "parallel-syncs",
		"fence-isolated-master", "master-reboot-down-after-period", "auth-user", "auth-pass", "paused",
	}
}

// HoldsPassword reports whether changes may travel only encrypted.
func HoldsPassword(changes []model.Change) bool {
	return slices.ContainsFunc(changes, func(change model.Change) bool { return change.Name == "auth-pass" && change.Value != "" })
}

// SharedOptions reads options and their values for all supervisors. An error repeats no password.
func (s Supervisor) SharedOptions(group string, words []string) (options []fleet.Option, err error) {
	if err := checkGroupName(group); err != nil {
		return nil, reject("Invalid master name: %v", err)
	}
	for pair := range slices.Chunk(words, 2) {
		if len(pair) == 1 {
			return nil, reject("The last option has no value")
		}
		row, err := s.sharedRow(group, pair[0], pair[1])
		if err != nil {
			return nil, reject("%v", err)
		}
		if slices.ContainsFunc(options, func(option fleet.Option) bool { return option.Name == row.name }) {
			return nil, reject("%s is given twice", row.name)
		}
		options = append(options, fleet.Option{Name: row.name, Value: model.Secret(pair[1])})
	}
	return options, nil
}

// sharedRow finds an option, and checks its value.
func (s Supervisor) sharedRow(group, name, value string) (*setting, error) {
	row := s.source.catalog.amendable(group, name)
	switch {
	case row == nil || row.name == "monitor":
		return nil, fmt.Errorf("unknown option %.64q; the options are %s", name, strings.Join(sharedOptions(), ", "))
	case !slices.Contains(sharedOptions(), row.name):
		return nil, fmt.Errorf("%s is never shared; put it in each supervisor's config file", row.name)
	case len(value) > maxValueBytes:
		return nil, fmt.Errorf("%s is longer than %d bytes", row.name, maxValueBytes)
	case value == "" && row.name != "quorum":
	case !row.isSpeltStrictly(value) || row.checkAmended(group, []string{value}) != nil:
		return nil, fmt.Errorf("%s cannot be %.64q; it takes %s", row.name, value, row.usage) // Any text is a good password.
	}
	return row, nil
}

// Outcome is the part of an action that a configuration has taken.
type Outcome struct {
	Name             string
	Stopped, Started bool
	// Group is the result, and Changes has the text of its +set events. Neither is set for a group that has gone.
	Group   Group
	Changes []string
	// Refusal says what was left out.
	Refusal error
}

// Follow turns actions into run-time changes. It takes what it can of each.
func (s Supervisor) Follow(actions []fleet.Action) (Supervisor, []Outcome) {
	ed, outcomes := s.edit(), make([]Outcome, len(actions))
	for i, action := range actions {
		outcomes[i] = ed.follow(action)
	}
	return ed.Supervisor, outcomes
}

func (ed *editor) follow(action fleet.Action) Outcome {
	group := action.Group
	outcome := Outcome{Name: group}
	if action.Stop {
		outcome.Stopped = ed.groupIndex(group) >= 0 && ed.amend(group, ed.source.catalog.amendable(group, "monitor"), nil) == nil
	}
	if start := action.Start; start != (model.Addr{}) {
		outcome.Refusal = ed.start(action)
		outcome.Started = outcome.Refusal == nil
	}
	if ed.groupIndex(group) < 0 {
		return outcome
	}
	for _, option := range action.Options {
		value, shown := string(option.Value), string(option.Value)
		row, err := ed.sharedRow(group, option.Name, value)
		if err == nil {
			err = ed.amend(group, row, slices.DeleteFunc([]string{value}, func(word string) bool { return word == "" }))
		}
		switch {
		case err != nil:
			outcome.Refusal = errors.Join(outcome.Refusal, err)
			continue
		case value == "":
			shown = "(default)"
		case row.secret:
			shown = option.Value.String()
		}
		outcome.Changes = append(outcome.Changes, row.name+" "+shown)
	}
	outcome.Group = ed.Groups[ed.groupIndex(group)]
	return outcome
}

func (ed *editor) start(action fleet.Action) error {
	i := slices.IndexFunc(action.Options, func(option fleet.Option) bool { return option.Name == "quorum" })
	if i < 0 {
		return errors.New("a new group needs a quorum")
	}
	if err := ed.checkHost(action.Start); err != nil {
		return err
	}
	return ed.monitor(action.Group, action.Start.Host, action.Start.PortText(), string(action.Options[i].Value))
}
