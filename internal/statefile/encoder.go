package statefile

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/picket-ha/picket/internal/model"
)

const (
	indent      = "  "
	groupIndent = indent + indent + indent
)

// encoder keeps the text of each group for the next save, which in a fleet changes few of them.
type encoder struct {
	groups map[string]*encodedGroup
	saves  uint64
	// Their room is reused.
	body, content []byte
}

type encodedGroup struct {
	state model.GroupState
	text  []byte
	// save is the last that held the group.
	save uint64
}

// encode refuses a state that could not be loaded again. It keeps parts of the state, which must not change.
// The result is valid until the next call.
func (e *encoder) encode(state model.State) ([]byte, error) {
	record := recordAllButGroups(state)
	if _, err := record.parse(); err != nil {
		return nil, fmt.Errorf("the state could not be loaded again: %w", err)
	}
	rest, err := json.MarshalIndent(record, indent, indent)
	if err != nil {
		return nil, err
	}
	// The groups go after the ID and the epoch, neither of which holds a comma or a line break.
	at := bytes.Index(rest, []byte(`"current_epoch"`))
	at += bytes.IndexAny(rest[at:], ",\n")
	e.body = append(e.body[:0], rest[:at]...)
	if err := e.appendGroups(state.Groups); err != nil {
		return nil, fmt.Errorf("the state could not be loaded again: %w", err)
	}
	e.body = append(e.body, rest[at:]...)
	e.content = seal(e.content[:0], lowestVersion(state), e.body)
	if len(e.content) > maxFileBytes {
		return nil, fmt.Errorf("the state is larger than %d MiB", maxFileBytes>>20)
	}
	return e.content, nil
}

func (e *encoder) appendGroups(groups []model.GroupState) error {
	if e.saves++; len(e.groups) > 2*len(groups) || e.groups == nil {
		e.groups = map[string]*encodedGroup{} // Removed groups must not pile up.
	}
	separator := ",\n" + indent + indent + `"groups": [`
	for i := range groups {
		text, err := e.group(&groups[i])
		if err != nil {
			return fmt.Errorf("group %.64q: %w", groups[i].Name, err)
		}
		e.body = append(append(append(e.body, separator...), "\n"+groupIndent...), text...)
		separator = ","
	}
	if len(groups) > 0 {
		e.body = append(e.body, "\n"+indent+indent+"]"...)
	}
	return nil
}

func (e *encoder) group(state *model.GroupState) ([]byte, error) {
	known := e.groups[state.Name]
	if known != nil && known.save == e.saves {
		return nil, errListedTwice
	}
	if known == nil || !known.state.Equal(state) {
		var p parser
		record := recordGroup(*state)
		if p.group(record); p.err != nil {
			return nil, p.err
		}
		text, err := json.MarshalIndent(record, groupIndent, indent)
		if err != nil {
			return nil, err
		}
		known = &encodedGroup{state: *state, text: text}
		e.groups[state.Name] = known
	}
	known.save = e.saves
	return known.text, nil
}
