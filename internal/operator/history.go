package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/journal"
)

// History is the failovers that the supervisors remember, the oldest first.
type History struct {
	Failovers []journal.Failover `json:"failovers"`
	Asked     []Asked            `json:"asked"`
	// Steps has the text show each failover's events.
	Steps bool `json:"-"`
}

// History takes each failover from the supervisor that saw the most of it.
func (c Client) History(ctx context.Context, filter journal.Filter) (History, error) {
	var accounts [][]journal.Failover
	var asked []Asked
	var silent []string
	for _, addr := range c.Supervisors {
		failovers, err := fetch[[]journal.Failover](ctx, c, addr, "PICKET-HISTORY")
		if asked = append(asked, Asked{Addr: addr.String()}); err != nil {
			asked[len(asked)-1].Error, silent = err.Error(), append(silent, addr.String()+": "+err.Error())
		}
		accounts = append(accounts, slices.DeleteFunc(failovers, func(f journal.Failover) bool { return !filter.TakesGroup(f.Group) }))
	}
	if len(silent) == len(asked) {
		return History{}, noneAnswered(silent)
	}
	return History{Failovers: journal.Merge(accounts), Asked: asked}, nil
}

func (h History) String() string {
	var text strings.Builder
	if len(h.Failovers) == 0 {
		text.WriteString("No failover is on record.\n")
	}
	for _, f := range h.Failovers {
		text.WriteString(line("%s %s: %s", f.Started.Local().Format(timeLayout), f.Group, summarize(f)))
		for i, step := range f.Steps {
			if h.Steps || step.Reason != "" && (i == 0 || i == len(f.Steps)-1) {
				after := float64(step.Time.Sub(f.Started).Microseconds()) / 1000
				text.WriteString(line("  %9.1f ms  %s", after, strings.Join(strings.Fields(step.Name+" "+step.Addr+" "+step.Reason), " ")))
			}
		}
	}
	for _, a := range h.Asked {
		if a.Error != "" {
			text.WriteString(line("%s did not answer: %s", a.Addr, a.Error))
		}
	}
	return text.String()
}

func summarize(f journal.Failover) string {
	switch f.Outcome {
	case journal.Switched:
		return fmt.Sprintf("%s replaced %s in %.1f ms, in epoch %v", f.To, f.From, f.MS, f.Epoch)
	case journal.Kept:
		return fmt.Sprintf("%s stayed the primary, after %.1f ms", f.From, f.MS)
	case journal.Aborted:
		return "the switchover from " + f.From + " was given up"
	case journal.Running:
		return f.From + " has no successor yet"
	default:
		return "the end of the failover from " + f.From + " was not seen"
	}
}
