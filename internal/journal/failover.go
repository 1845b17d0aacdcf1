package journal

import (
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	maxFailovers = 500
	// maxSteps bounds a failover that is tried again and again. Its middle is left out.
	maxSteps = 48
)

// Outcome is how a failover has ended.
type Outcome string

// The outcomes.
const (
	Running  Outcome = "running"
	Switched Outcome = "switched"
	// Kept: the primary came back, or was chosen again.
	Kept    Outcome = "kept"
	Aborted Outcome = "aborted"
	// Unknown: the supervisor stopped, or gave the group up.
	Unknown Outcome = "unknown"
)

// PhaseName names the time up to a step of a failover.
type PhaseName string

// The phases. A supervisor that does not lead has only Agree and Learn.
const (
	Agree    PhaseName = "agree"
	Elect    PhaseName = "elect"
	Select   PhaseName = "select"
	Promote  PhaseName = "promote"
	Announce PhaseName = "announce"
	Learn    PhaseName = "learn"
	Repoint  PhaseName = "repoint"
)

// Phase is a stretch of a failover.
type Phase struct {
	Name PhaseName `json:"name"`
	MS   float64   `json:"ms"`
}

// Failover is a change of primary, or an attempt at one, as one supervisor saw it.
type Failover struct {
	Group string `json:"group"`
	// Epoch is the group's config epoch at its last step.
	Epoch   model.Epoch `json:"epoch"`
	Outcome Outcome     `json:"outcome"`
	// PrimaryDown is false for a switchover, and for a failover that this supervisor only heard of.
	PrimaryDown bool      `json:"primary_down"`
	Led         bool      `json:"led"`
	From        string    `json:"from"`
	To          string    `json:"to,omitempty"`
	Started     time.Time `json:"started"`
	// MS runs from the first step to the outcome.
	MS      float64 `json:"ms"`
	Phases  []Phase `json:"phases"`
	Steps   []Event `json:"steps"`
	Omitted int     `json:"omitted_steps,omitempty"`
	// Witness is the address of the supervisor whose account this is, if another passes it on.
	Witness string `json:"witness,omitempty"`

	lastPhaseEnd time.Time
	// down and standing say whether the primary is down, and whether this supervisor is trying to replace it.
	down, standing bool
}

// history turns events into failovers.
type history struct {
	all []*Failover
	// open has each group's failover that may take more steps.
	open map[string]*Failover
}

func (e Event) opensFailover() bool {
	return e.Name == "+sdown" && e.Subject == Primary ||
		slices.Contains([]string{"+odown", "+try-failover", "+config-update-from", "+switch-master"}, e.Name)
}

func (e Event) continuesFailover() bool {
	isNamed := func(prefix string) bool { return strings.HasPrefix(e.Name, prefix) }
	return e.Name == "-sdown" && e.Subject == Primary || slices.ContainsFunc([]string{
		"-odown", "+vote-for-leader", "+elected-leader", "+selected-slave", "+promoted-slave", "+failover-", "-failover-", "+slave-reconf-", "-monitor",
	}, isNamed)
}

// note returns the failovers that the event has ended.
func (h *history) note(e Event) (ended []Failover) {
	f := h.open[e.Group]
	switch opens := e.opensFailover(); {
	case e.Name == Start:
		for _, left := range h.open {
			h.close(left)
		}
		return nil
	case opens && f != nil && f.Outcome == Switched:
		ended = append(ended, h.close(f))
		fallthrough
	case opens && f == nil:
		f = &Failover{Group: e.Group, Outcome: Running, Started: e.Time, lastPhaseEnd: e.Time, Phases: []Phase{}}
		h.open[e.Group] = f
	case f == nil || !opens && !e.continuesFailover():
		return nil
	}
	wasListed := f.isListed()
	done := f.take(e)
	if !wasListed && f.isListed() {
		h.all = append(h.all[max(len(h.all)+1-maxFailovers, 0):], f)
	}
	if done {
		if closed := h.close(f); f.isListed() {
			ended = append(ended, closed)
		}
	}
	return ended
}

func (h *history) close(f *Failover) Failover {
	if delete(h.open, f.Group); f.Outcome == Running {
		f.Outcome = Unknown
	}
	return *f
}

// isListed leaves out a primary that only this supervisor has found down.
func (f *Failover) isListed() bool {
	return slices.ContainsFunc(f.Steps, func(e Event) bool { return e.Name != "+sdown" && e.opensFailover() })
}

// take reports whether the event is the failover's last.
func (f *Failover) take(e Event) (done bool) {
	if len(f.Steps) == maxSteps { // Readers may hold the old slice.
		f.Steps, f.Omitted = slices.Concat(f.Steps[:maxSteps/2], f.Steps[maxSteps/2+1:]), f.Omitted+1
	}
	if f.Steps, f.Epoch = append(f.Steps, e), max(f.Epoch, e.Epoch); f.Outcome == Running {
		f.MS = millis(e.Time.Sub(f.Started))
	}
	if f.From == "" && e.Subject == Primary {
		f.From = e.Addr
	}
	if phase := f.phaseEndedBy(e); phase != "" {
		f.addPhase(phase, e.Time)
	}
	switch {
	case e.Name == "+sdown":
		f.down, f.PrimaryDown = true, true
	case e.Name == "+try-failover":
		f.standing = true
	case e.Name == "+promoted-slave":
		f.Led = true
	case e.Name == "+switch-master":
		f.Outcome, f.From, f.To = Switched, e.From, e.Addr
		return !f.Led
	case e.Name == "-sdown":
		f.down = false
		return !f.standing && f.settle(Kept)
	case strings.HasPrefix(e.Name, "-failover-abort"):
		f.standing = false
		return !f.down && f.settle(Aborted)
	case e.Name == "+failover-end":
		return f.settle(Kept)
	}
	return e.Name == "-monitor"
}

func (f *Failover) settle(outcome Outcome) bool {
	if f.Outcome == Running {
		f.Outcome = outcome
	}
	return true
}

func (f *Failover) phaseEndedBy(e Event) PhaseName {
	switch e.Name {
	case "+odown":
		return Agree
	case "+elected-leader":
		return Elect
	case "+selected-slave":
		return Select
	case "+promoted-slave":
		return Promote
	case "+failover-end":
		return Repoint
	case "+switch-master":
		if f.Led {
			return Announce
		}
		return Learn
	}
	return ""
}

// addPhase adds to the phase's time if an earlier attempt has been through it.
func (f *Failover) addPhase(name PhaseName, end time.Time) {
	f.Phases = slices.Clone(f.Phases)
	i := slices.IndexFunc(f.Phases, func(p Phase) bool { return p.Name == name })
	if i < 0 {
		i, f.Phases = len(f.Phases), append(f.Phases, Phase{Name: name})
	}
	f.Phases[i].MS += millis(end.Sub(f.lastPhaseEnd))
	f.lastPhaseEnd = end
}

func millis(d time.Duration) float64 { return float64(max(d, 0).Microseconds()) / 1000 }
