package drill

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/picket-ha/picket/internal/operator"
)

// Report is the end of a drill.
type Report struct {
	Setup   Setup    `json:"setup"`
	Results []Result `json:"results"`
}

// Result is what one fault did.
type Result struct {
	Fault      Fault `json:"fault"`
	FailedOver bool  `json:"failed_over"`
	// FaultMS is how long the fault lasted.
	FaultMS int64 `json:"fault_ms"`
	// OutageMS is the longest gap between acknowledged writes, for the client that is not on the primary's host.
	OutageMS     int64 `json:"outage_ms"`
	Acknowledged int   `json:"acknowledged"`
	// Lost is nil if the group never settled on a primary to count on.
	Lost *int `json:"lost"`
	// Problem says what was waited for in vain.
	Problem string `json:"problem,omitempty"`
}

// Limits are what the user can bear in one fault. An Outage of 0 and a Lost of -1 are no limit.
type Limits struct {
	Outage time.Duration
	Lost   int
}

// Err is nil if every fault ended in a failover, within the limits.
func (r Report) Err(limits Limits) error {
	var wanting error
	for _, result := range r.Results {
		switch {
		case !result.FailedOver:
			return operator.Refused(fmt.Errorf("the %s led to no failover", result.Fault))
		case result.Lost == nil:
			return operator.Refused(fmt.Errorf("the group did not settle after the %s", result.Fault))
		case *result.Lost > 0 && r.Setup.lossless():
			return operator.Refused(fmt.Errorf("the %s lost %d writes despite majority durability", result.Fault, *result.Lost))
		case limits.Lost >= 0 && *result.Lost > limits.Lost:
			wanting = operator.Wanting(fmt.Errorf("the %s lost %d writes, and --max-lost is %d", result.Fault, *result.Lost, limits.Lost))
		case limits.Outage > 0 && result.OutageMS > limits.Outage.Milliseconds():
			wanting = operator.Wanting(fmt.Errorf("the %s stopped writes for %d ms, and --max-outage is %v", result.Fault, result.OutageMS, limits.Outage))
		}
	}
	return wanting
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// String is for a terminal.
func (r Report) String() string {
	s := r.Setup
	var text strings.Builder
	say := func(format string, args ...any) {
		text.WriteString(operator.Escape(fmt.Sprintf(format, args...)) + "\n")
	}
	say("%d %s nodes with durability %s, and %d supervisors with quorum %d", s.Nodes, s.Server, s.Durability, s.Supervisors, s.Quorum)
	say("  group: down-after-milliseconds %d, crash-down-after-milliseconds %d, fence-isolated-master %s", s.DownAfterMS, s.CrashDownAfterMS, yesNo(s.FenceIsolated))
	say("  nodes: %s", cmp.Or(strings.Join(s.NodeSettings, ", "), "the defaults"))
	say("  load: two clients, each with up to %d writes a second", s.Rate)
	text.WriteString("\n" + r.table() + "\n")
	lost, counted := 0, true
	for _, result := range r.Results {
		if result.Problem != "" {
			say("%s: %s", result.Fault, result.Problem)
		}
		if counted = counted && result.Lost != nil; result.Lost != nil {
			lost += *result.Lost
		}
	}
	for _, remark := range s.Remarks {
		say("Note: %s.", remark)
	}
	switch {
	case lost > 0:
		say("%d acknowledged writes were lost.%s", lost, s.remedy())
	case counted && s.lossless():
		say("No acknowledged write was lost.")
	case counted:
		say("No acknowledged write was lost this time. Async nodes do not promise that.")
	}
	return text.String()
}

func (s Setup) remedy() string {
	switch {
	case s.lossless():
		return " That is a bug in Picket: please report it."
	case s.FenceIsolated:
		return " Picket's nodes with durability majority lose none."
	default:
		return " fence-isolated-master yes narrows that, and Picket's nodes with durability majority lose none."
	}
}

func (r Report) table() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "FAULT\tLASTED\tFAILOVER\tOUTAGE\tACKNOWLEDGED\tLOST") // A Builder never fails.
	for _, result := range r.Results {
		lost := "unknown"
		if result.Lost != nil {
			lost = strconv.Itoa(*result.Lost)
		}
		_, _ = fmt.Fprintf(table, "%s\t%d ms\t%s\t%d ms\t%d\t%s\n", result.Fault, result.FaultMS, yesNo(result.FailedOver), result.OutageMS, result.Acknowledged, lost)
	}
	_ = table.Flush()
	return text.String()
}
