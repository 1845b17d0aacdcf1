package acl

import (
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// A refusal is counted into a like one among the newest mergeDepth, if that is younger than mergeWindow.
	mergeDepth  = 10
	mergeWindow = time.Minute
	// maxLoggedText bounds each text of an entry, as clients that have not logged in choose them.
	maxLoggedText = 1024
)

// Context is where a command was refused, as ACL LOG names it.
type Context string

// The contexts.
const (
	TopLevel      Context = "toplevel"
	InTransaction Context = "multi"
	InScript      Context = "lua"
)

// logEntry is a refusal, with those like it that came soon after.
type logEntry struct {
	Denial
	Context Context
	User    string
	// Client describes the latest client that was refused.
	Client           string
	ID, Count        int64
	Created, Updated time.Time
}

// Log keeps the latest refusals. It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	length  int
	nextID  int64
	entries []logEntry // The newest is last.
	totals  map[Reason]int64
}

// NewLog returns a log of at most length entries.
func NewLog(length int) *Log { return &Log{length: length, totals: map[Reason]int64{}} }

// Add records a refusal.
func (l *Log) Add(now time.Time, denial Denial, context Context, user, client string) {
	denial.Object = clip(denial.Object)
	entry := logEntry{Denial: denial, Context: context, User: clip(user), Client: clip(client), Count: 1, Created: now, Updated: now}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.totals[denial.Reason]++
	for i := len(l.entries) - 1; i >= max(len(l.entries)-mergeDepth, 0); i-- {
		if like := l.entries[i]; like.Denial == denial && like.Context == context && like.User == entry.User && now.Sub(like.Updated) <= mergeWindow {
			entry.ID, entry.Count, entry.Created = like.ID, like.Count+1, like.Created
			l.entries = append(slices.Delete(l.entries, i, i+1), entry)
			return
		}
	}
	entry.ID = l.nextID
	l.nextID++
	l.entries = append(l.entries, entry)
	l.entries = l.entries[max(len(l.entries)-l.length, 0):]
}

// Resize sets the number of entries that the next refusal leaves.
func (l *Log) Resize(length int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.length = length
}

func clip(text string) string { return strings.Clone(text[:min(len(text), maxLoggedText)]) }

// latest returns up to count entries, newest first.
func (l *Log) latest(count int64) []logEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := int64(len(l.entries))
	latest := slices.Clone(l.entries[held-min(max(count, 0), held):])
	slices.Reverse(latest)
	return latest
}

// Total counts every refusal of a kind, including those that the log has let go.
func (l *Log) Total(reason Reason) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totals[reason]
}

// Reset drops the entries.
func (l *Log) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}
