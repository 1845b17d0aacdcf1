package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/model"
)

// Options are the settings that a command gives a group.
type Options struct {
	// Words are names and values, in turns.
	Words    []string
	AuthPass model.Secret
}

// ParseOptions reads OPTION VALUE and OPTION=VALUE, in any mix.
func ParseOptions(args []string) (options Options, err error) {
	for len(args) > 0 {
		name, value, joined := strings.Cut(args[0], "=")
		switch args = args[1:]; {
		case strings.EqualFold(name, "auth-pass") && (value != "" || !joined && len(args) > 0 && args[0] != ""):
			return options, fail(exitError, "other users can read a command line; give auth-pass by --auth-pass-file")
		case !joined && len(args) == 0:
			return options, fail(exitError, "the option %.64q has no value", name)
		case !joined:
			value, args = args[0], args[1:]
		}
		options.Words = append(options.Words, name, value)
	}
	return options, nil
}

// Verb is what a command does to a group.
type Verb string

const (
	groupAdded   Verb = "added"
	groupChanged Verb = "changed"
	groupRemoved Verb = "removed"
	groupPaused  Verb = "paused"
	groupResumed Verb = "resumed"
)

// Progress is how far one supervisor has come with a change.
type Progress string

const (
	stateDone Progress = "done"
	// One that is away does not answer, and catches up when it is back.
	stateAway Progress = "away"
	// One that is waiting answers, and has not heard.
	stateWaiting Progress = "waiting"
	// One that has failed has heard, and cannot follow.
	stateFailed Progress = "failed"
)

// Reached is one supervisor's part in a Spread.
type Reached struct {
	Addr   string             `json:"addr"`
	ID     model.SupervisorID `json:"id,omitempty"`
	State  Progress           `json:"state"`
	Reason string             `json:"reason,omitempty"`
	// named ones are asked themselves. Of the others, the one that took the change tells.
	named bool
}

// Spread is a change that one supervisor has taken, and how far it has come.
type Spread struct {
	Group       string    `json:"group"`
	Change      Verb      `json:"change"`
	Stamp       string    `json:"stamp"`
	Supervisors []Reached `json:"supervisors"`
	// voters is nil for a group that is new.
	voters []model.SupervisorID
}

// String is for a terminal.
func (s Spread) String() string {
	text := line("%s: %s on %d of %d supervisors", s.Group, s.Change, s.count(stateDone), len(s.Supervisors))
	for _, r := range s.Supervisors {
		switch r.State {
		case stateDone:
		case stateAway:
			text += line("  %s is away, and catches up when it is back: %s", r.Addr, r.Reason)
		case stateWaiting:
			text += line("  %s has not heard of it: %s", r.Addr, r.Reason)
		case stateFailed:
			text += line("  %s cannot follow: %s", r.Addr, r.Reason)
		}
	}
	return text
}

func (s Spread) count(state Progress) (count int) {
	for _, r := range s.Supervisors {
		if r.State == state {
			count++
		}
	}
	return count
}

// Err is nil if every supervisor that is not away has followed, and enough of them for a pause to hold.
func (s Spread) Err() error {
	unsure := slices.DeleteFunc(slices.Clone(s.voters), func(id model.SupervisorID) bool {
		return slices.ContainsFunc(s.Supervisors, func(r Reached) bool { return r.ID == id && r.State == stateDone })
	})
	switch {
	case s.count(stateFailed) > 0:
		return fail(exitRefused, "not every supervisor can follow the change")
	case s.count(stateWaiting) > 0:
		return fail(exitUnknown, "the change is saved, but has not reached every supervisor that is up")
	case s.Change == groupPaused && len(unsure) > len(s.voters)/2:
		return fail(exitUnknown, "%d of %d voters have not confirmed the pause, and could still fail the group over", len(unsure), len(s.voters))
	}
	return nil
}

// AddGroup has every supervisor monitor a group.
func (c Client) AddGroup(ctx context.Context, group string, primary model.Addr, quorum int, options Options) (Spread, error) {
	for i := 0; i < len(options.Words); i += 2 {
		if strings.EqualFold(options.Words[i], "quorum") {
			return Spread{}, fail(exitError, "give a new group's quorum by --quorum")
		}
	}
	return c.spread(ctx, groupAdded, group, options, "PICKET-ADD", group, primary.Host, primary.PortText(), strconv.Itoa(quorum))
}

// SetGroup changes a group's settings on every supervisor.
func (c Client) SetGroup(ctx context.Context, group string, options Options) (Spread, error) {
	if len(options.Words) == 0 && options.AuthPass == "" {
		return Spread{}, fail(exitError, "give an option and its value, or --auth-pass-file")
	}
	return c.spread(ctx, groupChanged, group, options, "PICKET-SET", group)
}

// RemoveGroup has every supervisor stop monitoring a group.
func (c Client) RemoveGroup(ctx context.Context, group string) (Spread, error) {
	return c.spread(ctx, groupRemoved, group, Options{}, "PICKET-REMOVE", group)
}

// PauseGroup keeps every supervisor from failing a group over or repairing it.
func (c Client) PauseGroup(ctx context.Context, group string) (Spread, error) {
	return c.spread(ctx, groupPaused, group, Options{Words: []string{"paused", "yes"}}, "PICKET-SET", group)
}

// ResumeGroup ends a pause.
func (c Client) ResumeGroup(ctx context.Context, group string) (Spread, error) {
	return c.spread(ctx, groupResumed, group, Options{Words: []string{"paused", "no"}}, "PICKET-SET", group)
}

// spread tells one supervisor, and watches the others hear of it.
func (c Client) spread(ctx context.Context, verb Verb, group string, options Options, command ...string) (Spread, error) {
	if group == "" {
		return Spread{}, fail(exitError, "the group's name is empty")
	}
	groups, asked, err := c.canvass(ctx, group)
	if err != nil {
		return Spread{}, err
	}
	// One that has the group knows best what may be done to it.
	origin := asked[slices.IndexFunc(asked, func(a Asked) bool { return a.Error == "" })].Addr
	if len(groups) > 0 {
		origin = groups[0][0].from
	}
	words := []any{"SENTINEL"}
	for _, word := range slices.Concat(command, options.Words) {
		words = append(words, word)
	}
	if options.AuthPass != "" {
		if c.TLS == nil && !isLoopback(origin) {
			return Spread{}, fail(exitError, "the password would travel to %s in clear; use --tls, or name a supervisor on loopback", origin)
		}
		words = append(words, "auth-pass", string(options.AuthPass))
	}
	stamp, err := c.supervisor(origin).request(ctx, words...)
	if err != nil && strings.Contains(err.Error(), "ERR No such master") {
		err = fail(exitError, "no supervisor that answered has a group named %q", group)
	}
	if err != nil {
		return Spread{}, err
	}
	s := Spread{Group: group, Change: verb, Stamp: stamp}
	s.enrol(asked, groups, origin)
	// What the wait leaves undone shows in the states.
	_ = c.await(ctx, func(ctx context.Context) error { return c.collect(ctx, &s, origin) })
	s.Supervisors = withoutAliases(s.Supervisors)
	return s, nil
}

func isLoopback(addr string) bool {
	parsed, err := netip.ParseAddrPort(addr)
	return err == nil && parsed.Addr().IsLoopback() || strings.HasPrefix(addr, "localhost:")
}

const unheard = "is it a Picket, with gossip on, the same gossip-key, and a shared group or gossip-join?"

// enrol lists the supervisors that were named, and then the group's other voters.
func (s *Spread) enrol(asked []Asked, groups [][]view, origin string) {
	for _, a := range asked {
		r := Reached{Addr: a.Addr, State: stateWaiting, Reason: unheard, named: true}
		switch {
		case a.Addr == origin:
			r.State, r.Reason = stateDone, ""
		case a.Error != "":
			r.State, r.Reason = stateAway, a.Error
		}
		s.Supervisors = append(s.Supervisors, r)
	}
	if len(groups) == 0 {
		return
	}
	for _, voter := range groups[0][0].voters() {
		s.voters = append(s.voters, voter.ID)
		from := voter.Addr
		if i := slices.IndexFunc(groups[0], func(v view) bool { return v.id == voter.ID }); i >= 0 {
			from = groups[0][i].from
		}
		switch i := slices.IndexFunc(s.Supervisors, func(r Reached) bool { return r.Addr == from }); {
		case i >= 0:
			s.Supervisors[i].ID = voter.ID
		case voter.Down:
			s.Supervisors = append(s.Supervisors, Reached{Addr: voter.Addr, ID: voter.ID, State: stateAway, Reason: "it does not answer " + origin})
		default:
			s.Supervisors = append(s.Supervisors, Reached{Addr: voter.Addr, ID: voter.ID, State: stateWaiting, Reason: unheard})
		}
	}
}

// collect takes one round of receipts. It returns nil once more would not help.
func (c Client) collect(ctx context.Context, s *Spread, origin string) (err error) {
	var heardBy []model.SupervisorID
	for i := range s.Supervisors {
		r := &s.Supervisors[i]
		switch {
		case !r.named && slices.Contains(heardBy, r.ID):
			r.State, r.Reason = stateDone, ""
		case r.named && (r.State == stateWaiting || r.Addr == origin):
			receipt, askErr := c.receipt(ctx, r.Addr, s.Group, s.Stamp)
			if askErr != nil {
				break
			}
			r.ID, heardBy = receipt.ID, append(heardBy, receipt.HeardBy...)
			if r.Addr != origin {
				r.note(receipt)
			}
		}
		if r.State == stateWaiting && r.Reason == unheard {
			err = errors.New(r.Addr + " has not heard")
		}
	}
	return err
}

func (r *Reached) note(receipt model.Receipt) {
	switch {
	case !receipt.Heard:
		r.Reason = cmp.Or(receipt.Problem, unheard)
	case receipt.Problem != "":
		r.State, r.Reason = stateFailed, receipt.Problem
	default:
		r.State, r.Reason = stateDone, ""
	}
}

func (c Client) receipt(ctx context.Context, addr, group, stamp string) (receipt model.Receipt, err error) {
	text, err := c.supervisor(addr).ask(ctx, "SENTINEL", "PICKET-RECEIPT", group, stamp)
	if err != nil {
		return receipt, err
	}
	if err := json.Unmarshal([]byte(text), &receipt); err != nil {
		return receipt, fmt.Errorf("its receipt is malformed: %w", err)
	}
	return receipt, nil
}

// withoutAliases lists a supervisor once, though it is known by two addresses.
func withoutAliases(all []Reached) (distinct []Reached) {
	for _, r := range all {
		if r.ID == "" || !slices.ContainsFunc(distinct, func(other Reached) bool { return other.ID == r.ID }) {
			distinct = append(distinct, r)
		}
	}
	return distinct
}
