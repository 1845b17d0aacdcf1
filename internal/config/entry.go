package config

import (
	"fmt"
	"strings"

	"github.com/picket-ha/picket/internal/directive"
)

// layer is a source of settings. A higher one overrides a lower.
type layer uint8

const (
	defaultLayer layer = iota
	fileLayer
	environmentLayer
	flagLayer
	runTimeLayer
)

// entry is one use of a setting.
type entry struct {
	setting *setting
	place   directive.Place
	layer   layer
	group   string
	values  []string
	// cluster marks a monitor entry that was written monitor-cluster.
	cluster bool
}

// wrap puts the entry's place and name in front of an error.
func (e entry) wrap(err error) error { return e.place.Errorf("%s: %w", e.name(), err) }

func (e entry) name() string {
	if e.cluster {
		return monitorCluster
	}
	return e.setting.name
}

// check finds what is wrong with the entry in itself, even if another overrides it.
func (e entry) check() error {
	most := e.setting.valueCount()
	required := most - strings.Count(e.setting.usage, "[")
	if len(e.values) < required || (len(e.values) > most && !e.setting.takesList()) {
		return e.usageError()
	}
	if err := e.setting.apply(new(draft), e); err != nil {
		return e.wrap(err)
	}
	return nil
}

func (e entry) usageError() error {
	hint := ""
	if slip := directive.Slip(e.values); slip != "" {
		hint = "; " + slip
	}
	return e.wrap(fmt.Errorf("wrong number of values: the form is %q%s", strings.Replace(e.setting.form(), e.setting.name, e.name(), 1), hint))
}

func (s *setting) valueCount() int { return strings.Count(s.usage, " ") + 1 }

func (s *setting) isRepeated() bool { return s.repeat == adds || s.repeat == accumulates }

func (s *setting) takesList() bool { return strings.HasSuffix(s.usage, "...") }

func (s *setting) takesOneValue() bool { return !s.takesList() && !strings.Contains(s.usage, " ") }

func (s *setting) form() string {
	switch s.scope {
	case supervisorScope:
		return "sentinel " + s.name + " " + s.usage
	case groupScope:
		return "sentinel " + s.name + " GROUP " + s.usage
	default:
		return s.name + " " + s.usage
	}
}

// newEntry opens up a list that came as one word, as in --bind "127.0.0.1 ::1".
func newEntry(s *setting, place directive.Place, group string, values []string) (entry, error) {
	return entry{setting: s, place: place, group: group, values: values}.opened()
}

func (e entry) opened() (entry, error) {
	if len(e.values) == 1 && !e.setting.takesOneValue() {
		var err error
		if e.values, err = directive.Split(e.values[0]); err != nil {
			return entry{}, e.wrap(err)
		}
	}
	return e, e.check()
}
