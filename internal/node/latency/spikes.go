package latency

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// maxSpikes is how many seconds with a spike a History remembers.
	maxSpikes = 160
	// A graph shows the latest spikes, one in a column.
	graphWidth, graphHeight = 80, 4
)

// Spike is the longest delay within one second.
type Spike struct {
	// Second is in Unix time.
	Second, Millis int64
}

// History has the spikes of one kind of event. Its zero value is empty.
type History struct {
	// Spikes has the latest last.
	Spikes []Spike
	// Worst is in milliseconds, and outlasts the spike that set it.
	Worst int64
}

// Add records a delay.
func (h *History) Add(at time.Time, took time.Duration) {
	spike := Spike{at.Unix(), took.Milliseconds()}
	h.Worst = max(h.Worst, spike.Millis)
	if last := len(h.Spikes) - 1; last >= 0 && h.Spikes[last].Second == spike.Second {
		h.Spikes[last].Millis = max(h.Spikes[last].Millis, spike.Millis)
		return
	}
	if len(h.Spikes) == maxSpikes {
		h.Spikes = slices.Delete(h.Spikes, 0, 1)
	}
	h.Spikes = append(h.Spikes, spike)
}

// Mean returns the mean of the spikes in milliseconds. There must be one.
func (h *History) Mean() (millis int64) {
	for _, spike := range h.Spikes {
		millis += spike.Millis
	}
	return millis / int64(len(h.Spikes))
}

// Graph draws the latest spikes as bars, each above its age, which reads downwards. There must be a spike.
func (h *History) Graph(event string, now time.Time) string {
	spikes := h.Spikes[max(len(h.Spikes)-graphWidth, 0):]
	low, high := spikes[0].Millis, spikes[0].Millis
	for _, spike := range spikes {
		low, high = min(low, spike.Millis), max(high, spike.Millis)
	}
	columns, rows := make([]string, len(spikes)), 0
	for i, spike := range spikes {
		bar := int(1 + (spike.Millis-low)*(graphHeight-1)/max(high-low, 1))
		columns[i] = strings.Repeat(" ", graphHeight-bar) + strings.Repeat("#", bar) + " " + age(now.Unix()-spike.Second)
		rows = max(rows, len(columns[i]))
	}
	text := fmt.Appendf(nil, "%s - high %d ms, low %d ms (all time high %d ms)\n%s\n", event, high, low, h.Worst, strings.Repeat("-", graphWidth))
	for row := range rows {
		for _, column := range columns {
			text = append(text, (column + strings.Repeat(" ", rows-len(column)))[row])
		}
		text = append(text, '\n')
	}
	return string(text)
}

func age(seconds int64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch {
	case seconds < minute:
		return fmt.Sprintf("%ds", max(seconds, 0))
	case seconds < hour:
		return fmt.Sprintf("%dm", seconds/minute)
	case seconds < day:
		return fmt.Sprintf("%dh", seconds/hour)
	default:
		return fmt.Sprintf("%dd", seconds/day)
	}
}
