package journal

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// keptEvents are always kept. Up to spareEvents more wait to be dropped together.
	keptEvents  = 10_000
	spareEvents = 1_000
	// MaxBatch bounds the events of one Batch.
	MaxBatch = 1_000
)

// Journal may be used by any goroutine.
type Journal struct {
	run string

	mu sync.Mutex
	// events is never empty, has consecutive sequence numbers, and is only appended to or replaced.
	events  []Event
	history history
	// grown is nil until a reader wants to wait.
	grown chan struct{}
}

// New returns a journal that has no file.
func New() *Journal {
	j := newEmpty()
	j.Append(model.Event{Name: Start}, 0)
	return j
}

func newEmpty() *Journal {
	return &Journal{run: strings.ToLower(rand.Text()[:10]), history: history{open: map[string]*Failover{}}}
}

// Append takes the config epoch of the event's group, and returns the failovers that the event has ended.
func (j *Journal) Append(e model.Event, epoch model.Epoch) []Failover {
	event := describe(e)
	j.mu.Lock()
	defer j.mu.Unlock()
	event.ID, event.Time, event.Epoch = ID{j.run, j.last().sequence + 1}, time.Now(), epoch
	j.add(event)
	if j.grown != nil {
		close(j.grown)
		j.grown = nil
	}
	return j.history.note(event)
}

func (j *Journal) add(event Event) {
	if len(j.events) == keptEvents+spareEvents {
		j.events = append(make([]Event, 0, len(j.events)), j.events[spareEvents:]...)
	}
	j.events = append(j.events, event)
}

func (j *Journal) last() ID {
	if len(j.events) == 0 {
		return ID{}
	}
	return j.events[len(j.events)-1].ID
}

// Last returns the ID after which a reader gets only new events.
func (j *Journal) Last() ID {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.last()
}

// Batch is a run of events.
type Batch struct {
	Events []Event `json:"events"`
	// Next is the ID to go on from.
	Next ID `json:"next"`
}

// After returns the events that follow an ID. The channel is closed once there are more after those.
func (j *Journal) After(id ID) (Batch, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	first, known := j.placeAfter(id)
	end := min(first+MaxBatch, len(j.events))
	batch := Batch{Events: slices.Clip(j.events[first:end]), Next: j.events[end-1].ID}
	if !known {
		gap := Event{Time: time.Now(), Name: Gap, Reason: "this supervisor does not have the event " + id.String() + ", or no longer; all that it has follows"}
		batch.Events = append([]Event{gap}, batch.Events...)
	}
	if end < len(j.events) {
		ready := make(chan struct{})
		close(ready)
		return batch, ready
	}
	if j.grown == nil {
		j.grown = make(chan struct{})
	}
	return batch, j.grown
}

// placeAfter allows for an ID that a crash kept from the file. The Gap of that crash follows the last event of its run.
func (j *Journal) placeAfter(id ID) (place int, known bool) {
	oldest := j.events[0].ID.sequence
	if id.sequence < oldest {
		return 0, id == ID{}
	}
	for i := int(min(id.sequence-oldest, uint64(len(j.events)-1))); i >= 0; i-- {
		if found := j.events[i].ID; found.run == id.run {
			if found != id && (i+1 == len(j.events) || j.events[i+1].Name != Gap) {
				break
			}
			return i + 1, true
		}
	}
	return 0, false
}

// Failovers returns those of the groups that a filter takes, the newest first.
func (j *Journal) Failovers(filter Filter) []Failover {
	j.mu.Lock()
	all := j.history.list()
	j.mu.Unlock()
	slices.Reverse(all)
	return slices.DeleteFunc(all, func(f Failover) bool { return !filter.TakesGroup(f.Group) })
}

func (h *history) list() []Failover {
	all := make([]Failover, len(h.all))
	for i, f := range h.all {
		all[i] = *f
	}
	return all
}
