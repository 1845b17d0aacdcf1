package journal

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

// tell appends events of the group g, each given as its name and then its payload.
func tell(j *Journal, events ...string) (ended []Failover) {
	for _, event := range events {
		name, payload, _ := strings.Cut(event, " ")
		ended = append(ended, j.Append(model.Event{Name: name, Group: "g", Payload: payload}, 1)...)
	}
	return ended
}

// readAll returns every event after an ID.
func readAll(j *Journal, after ID) (events []Event) {
	for after != j.Last() {
		batch, _ := j.After(after)
		events, after = append(events, batch.Events...), batch.Next
	}
	return events
}

func wantNames(t *testing.T, events []Event, want string) {
	t.Helper()
	var names []string
	for _, e := range events {
		names = append(names, e.Name)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got %.300q, want %q", got, want)
	}
}

func TestPayloadsAreTakenApart(t *testing.T) {
	const group = "master of 1 2"
	for event, want := range map[string]Event{
		"+switch-master " + group + " ::1 1 b 2":          {Subject: Primary, From: "[::1]:1", Addr: "b:2"},
		"+odown master " + group + " a 1 #quorum 2/2":     {Subject: Primary, Addr: "a:1"},
		"+sdown slave b:2 b 2 @ " + group + " a 1":        {Subject: Replica, Addr: "b:2"},
		"+sentinel sentinel ffff c 3 @ " + group + " a 1": {Subject: Supervisor, Addr: "c:3"},
		"+new-epoch 7": {},
		"+odd slave":   {Subject: Replica},
	} {
		want.Name, want.Payload, _ = strings.Cut(event, " ")
		want.Group = group
		if got := describe(model.Event{Name: want.Name, Group: group, Payload: want.Payload}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAReaderThatFallsBehindIsTold(t *testing.T) {
	j := New()
	start := j.Last()
	_, grown := j.After(start)
	tell(j, slices.Repeat([]string{"+x"}, keptEvents)...)
	<-grown
	if events := readAll(j, start); len(events) != keptEvents || events[0].Name != "+x" {
		t.Errorf("got %d events, from %v", len(events), events[0])
	}
	tell(j, slices.Repeat([]string{"+x"}, spareEvents)...)
	if events := readAll(j, start); len(events) > keptEvents+spareEvents || events[0].Name != Gap {
		t.Errorf("got %d events, from %v", len(events), events[0])
	}
	future := ID{j.run, j.Last().sequence + 5}
	wantNames(t, readAll(j, future)[:1], Gap)
}

const (
	down, up = "+sdown master g a 1", "-sdown master g a 1"
	agreed   = "+odown master g a 1"
	switched = "+switch-master g a 1 b 2"
)

func TestEventsBecomeFailovers(t *testing.T) {
	led := []string{"+try-failover master g a 1", "+elected-leader", "+selected-slave", "+promoted-slave", switched, "+failover-end"}
	for want, events := range map[string][]string{
		"": {down, up, "+sdown slave b:2 b 2 @ g a 1"},
		"switched a:1>b:2 [agree elect select promote announce repoint];": slices.Concat([]string{down, agreed}, led),
		"switched a:1>b:2 [elect select promote announce repoint];":       led,
		"switched a:1>b:2 [agree learn];":                                 {down, agreed, "+config-update-from", switched},
		"kept a:1> [agree];":                                              {down, agreed, up},
		"aborted a:1> [elect];":                                           {led[0], led[1], "-failover-abort-no-good-slave"},
		"running a:1> [agree elect];":                                     {down, agreed, led[0], led[1], "-failover-abort-no-good-slave", led[0], led[1]},
		"unknown a:1> [agree];":                                           {down, agreed, "-monitor"},
		"switched a:1>b:2 [learn];switched a:1>b:2 [learn];":              {switched, switched},
	} {
		j, got := New(), ""
		ended := tell(j, events...)
		for _, f := range j.Failovers(Filter{}) {
			var phases []PhaseName
			for _, phase := range f.Phases {
				phases = append(phases, phase.Name)
			}
			got += fmt.Sprintf("%s %s>%s %v;", f.Outcome, f.From, f.To, phases)
		}
		if got != want || len(ended) != strings.Count(want, ";")-strings.Count(want, "running") {
			t.Errorf("%q: got %q with %d ended, want %q", events, got, len(ended), want)
		}
	}
}

func TestHistoryIsBounded(t *testing.T) {
	j := New()
	tell(j, slices.Repeat([]string{switched}, maxFailovers+10)...)
	tell(j, slices.Repeat([]string{agreed}, maxSteps+9)...)
	tell(j, switched)
	all := j.Failovers(Filter{})
	if last := all[0]; len(all) != maxFailovers || len(last.Steps) != maxSteps || last.Omitted != 10 || last.Steps[maxSteps-1].Name != "+switch-master" {
		t.Errorf("%d failovers, the last with %d steps and %d more", len(all), len(last.Steps), last.Omitted)
	}
}
