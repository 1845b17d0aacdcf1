package journal

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/glob"
	"github.com/picket-ha/picket/internal/model"
)

// The journal's own events. All others have Sentinel's names.
const (
	Start = "start"
	Stop  = "stop"
	// Gap stands where events may be missing.
	Gap = "gap"
)

// maxText bounds an event's payload and its reason.
const maxText = 2 << 10

// ID names an event. The zero ID comes before all that are kept.
type ID struct {
	// run is drawn at each start.
	run      string
	sequence uint64
}

// ParseID reads what String returns.
func ParseID(text string) (ID, error) {
	run, digits, _ := strings.Cut(text, "-")
	sequence, err := strconv.ParseUint(digits, 10, 64)
	switch {
	case text == "0":
		return ID{}, nil
	case err != nil || run == "":
		return ID{}, fmt.Errorf("%.64q is not the ID of an event, or 0 for the oldest", text)
	}
	return ID{run, sequence}, nil
}

func (id ID) String() string {
	if id == (ID{}) {
		return "0"
	}
	return id.run + "-" + strconv.FormatUint(id.sequence, 10)
}

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// Subject is what an event is about.
type Subject string

// The subjects. Some events have none.
const (
	Primary    Subject = "primary"
	Replica    Subject = "replica"
	Supervisor Subject = "supervisor"
)

// Event is one of a supervisor's events, with its payload taken apart.
type Event struct {
	ID    ID        `json:"id"`
	Time  time.Time `json:"time"`
	Name  string    `json:"name"`
	Group string    `json:"group,omitempty"`
	// Epoch is the group's config epoch.
	Epoch   model.Epoch `json:"epoch,omitempty"`
	Subject Subject     `json:"subject,omitempty"`
	Addr    string      `json:"addr,omitempty"`
	// From is the former primary, in +switch-master.
	From    string `json:"from,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Payload string `json:"payload,omitempty"`
}

func describe(e model.Event) Event {
	clip := func(text string) string { return strings.Clone(text[:min(len(text), maxText)]) }
	event := Event{Name: e.Name, Group: e.Group, Reason: clip(e.Reason), Payload: clip(e.Payload)}
	addrAt := func(text string, word int) string {
		if words := strings.SplitN(text, " ", word+3); len(words) >= word+2 {
			return net.JoinHostPort(words[word], words[word+1])
		}
		return ""
	}
	kind, rest, _ := strings.Cut(e.Payload, " ")
	switch {
	case e.Name == "+switch-master":
		rest = strings.TrimPrefix(e.Payload, e.Group+" ")
		event.Subject, event.From, event.Addr = Primary, addrAt(rest, 0), addrAt(rest, 2)
	case kind == "master":
		event.Subject, event.Addr = Primary, addrAt(strings.TrimPrefix(rest, e.Group+" "), 0)
	case kind == "slave":
		event.Subject, event.Addr = Replica, addrAt(rest, 1)
	case kind == "sentinel":
		event.Subject, event.Addr = Supervisor, addrAt(rest, 1)
	}
	return event
}

// Filter holds glob patterns. An empty list takes everything.
type Filter struct{ Groups, Names []string }

// Takes is always true of a Gap, which may stand for anything.
func (f Filter) Takes(e Event) bool {
	return e.Name == Gap || matchesAny(f.Groups, e.Group) && matchesAny(f.Names, e.Name)
}

// TakesGroup ignores Names.
func (f Filter) TakesGroup(name string) bool { return matchesAny(f.Groups, name) }

func matchesAny(patterns []string, text string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return pattern == text || glob.Match(pattern, text) })
}
