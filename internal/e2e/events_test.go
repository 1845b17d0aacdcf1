package e2e

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

// event is a published message, as "channel payload".
type event struct {
	text     string
	received time.Time
}

// matches reports whether the event begins with these whole words.
func (e event) matches(words string) bool { return strings.HasPrefix(e.text+" ", words+" ") }

// eventLog collects all that one supervisor publishes until it exits.
type eventLog struct {
	t      testing.TB
	source string

	mu     sync.Mutex
	events []event
}

func recordEvents(t testing.TB, s *testbed.Server) *eventLog {
	t.Helper()
	log := &eventLog{t: t, source: s.String()}
	subscription := s.Client().PSubscribe(t.Context(), "*")
	_, err := subscription.ReceiveTimeout(t.Context(), testbed.Patience)
	must(t, err)

	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			message, err := subscription.ReceiveMessage(t.Context())
			if err != nil {
				return
			}
			log.mu.Lock()
			log.events = append(log.events, event{message.Channel + " " + message.Payload, time.Now()})
			log.mu.Unlock()
		}
	})
	t.Cleanup(func() {
		_ = subscription.Close()
		reader.Wait()
	})
	return log
}

func (l *eventLog) all() []event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.events)
}

func (l *eventLog) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = nil
}

func (l *eventLog) matching(words string) []event {
	return slices.DeleteFunc(l.all(), func(e event) bool { return !e.matches(words) })
}

func (l *eventLog) has(words string) bool { return len(l.matching(words)) > 0 }

// await returns the first event that begins with these words.
func (l *eventLog) await(words string) event {
	l.t.Helper()
	testbed.Eventually(l.t, l.source+" to publish "+words, func() bool { return l.has(words) })
	return l.matching(words)[0]
}

func (l *eventLog) wantNone(beginnings ...string) {
	l.t.Helper()
	for _, words := range beginnings {
		if found := l.matching(words); len(found) > 0 {
			l.t.Errorf("%s published %q", l.source, found[0].text)
		}
	}
}

// wantInOrder requires exactly these texts in this order, with any others between them.
func (l *eventLog) wantInOrder(want ...string) {
	l.t.Helper()
	var seen []string
	for _, e := range l.all() {
		seen = append(seen, e.text)
		if len(want) > 0 && e.text == want[0] {
			want = want[1:]
		}
	}
	if len(want) > 0 {
		l.t.Errorf("%s did not publish %q in its turn:\n%s", l.source, want[0], strings.Join(seen, "\n"))
	}
}
