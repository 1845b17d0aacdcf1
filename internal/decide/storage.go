package decide

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	saveRetry = time.Second
	// maxHeldAnswers bounds the answers that can pile up behind a hung disk.
	maxHeldAnswers = 1 << 16
)

// storage tracks the saves of the State, and who is waiting for them.
type storage struct {
	journal model.Journal
	// saving is the revision being written, or zero.
	saving  model.Revision
	retryAt model.Time
	groups  []*group
	answers []heldAnswer
	warning string
}

type heldAnswer struct {
	model.TicketAnswer
	needs model.Revision
}

// Asked takes a peer's question. Its answer appears in Effects.Answers, under the ticket.
func (s *Supervisor) Asked(now model.Time, ticket model.Ticket, question model.Question) {
	s.wake(now)
	held := heldAnswer{TicketAnswer: model.TicketAnswer{Ticket: ticket}}
	if question.Forget != "" {
		g := s.stir(now, question.Group)
		held.Answer.Consents = g != nil && question.Forget != s.self.ID && g.voters.Consent(now, question.Forget)
		s.release(held)
		return
	}
	// The question names an address and no group. Should two groups share a
	// primary, the candidate may mean either, so it needs the vote of both.
	for i, g := range s.byPrimary[s.names.Locate(question.Primary)] {
		s.mark(g)
		answer, needs := g.answer(g.step(now), question)
		if i > 0 && answer.Vote != held.Answer.Vote {
			answer.Vote = model.Vote{Epoch: max(answer.Vote.Epoch, held.Answer.Vote.Epoch)}
		}
		held.Answer, held.needs = answer, max(held.needs, needs)
	}
	s.release(held)
}

// Saved takes the end of the save in Output.Save.
func (s *Supervisor) Saved(now model.Time, err error) {
	s.wake(now)
	st, step := &s.storage, s.step(now)
	if err != nil {
		st.journal.Failed, st.retryAt = st.saving, now.Add(saveRetry)
		if st.warning == "" { // The text differs each time, by the name of a temporary file.
			step.Warn(&st.warning, "this supervisor will not vote or lead until it can save its state: "+err.Error())
		}
	} else {
		if st.journal.Broken() {
			step.Note("the state file can be written again")
		}
		st.journal.Saved, st.warning = st.saving, ""
	}
	st.saving = 0
	for _, g := range st.groups {
		g.awaitsDisk = false
		s.mark(g)
	}
	answers := st.answers
	st.groups, st.answers = st.groups[:0], nil
	for _, held := range answers {
		s.release(held)
	}
}

func (s *Supervisor) release(held heldAnswer) {
	fate := s.storage.journal.Fate(held.needs)
	if fate == model.Saving && len(s.storage.answers) < maxHeldAnswers {
		s.storage.answers = append(s.storage.answers, held)
		return
	}
	if fate != model.Saved {
		held.Answer.Vote = model.Vote{}
	}
	s.effects.Answers = append(s.effects.Answers, held.TicketAnswer)
}

func (st *storage) await(g *group) {
	if !g.awaitsDisk {
		g.awaitsDisk, st.groups = true, append(st.groups, g)
	}
}

func (s *Supervisor) nextSave(step *model.Step) *model.State {
	st := &s.storage
	if st.saving != 0 || st.journal.Changed == st.journal.Saved {
		return nil
	}
	if st.journal.Changed == st.journal.Failed && !step.Due(st.retryAt) {
		return nil
	}
	st.saving = st.journal.Changed
	state := &model.State{
		ID: s.self.ID, CurrentEpoch: s.epochs.Current(), Groups: make([]model.GroupState, 0, len(s.groups)),
		Hosts: s.names.Hosts(), Amendments: s.amendments, Shared: s.shared,
	}
	for _, g := range s.groups {
		if g.cluster == nil {
			state.Groups = append(state.Groups, g.stateToSave())
		}
	}
	for _, c := range s.clusters {
		state.Groups = append(state.Groups, c.state())
	}
	state.Groups = append(state.Groups, s.retiredStates(step.Now)...)
	return state
}
