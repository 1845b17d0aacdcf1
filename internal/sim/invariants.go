package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/decide"
	"github.com/picket-ha/picket/internal/model"
)

// term is one epoch of one group, and seat one supervisor's place in one group.
type (
	term struct {
		group string
		epoch model.Epoch
	}
	seat struct {
		group string
		id    model.SupervisorID
	}
	ballot struct {
		term
		voter model.SupervisorID
	}
	consent struct {
		to    seat
		voter model.SupervisorID
	}
)

// record is what the checker has seen from outside. It trusts no count of the decision code's.
type record struct {
	// told holds the votes that have left a supervisor, and saved those that have reached its disk.
	told, saved map[ballot]model.SupervisorID
	leaders     map[term]model.SupervisorID
	primaries   map[term]model.Addr
	// standing is the epoch of a supervisor's last campaign.
	standing map[seat]model.Epoch
	// announced is the config epoch that clients were last told, and announcedIn the life that told them.
	announced   map[seat]model.Epoch
	announcedIn map[seat]int
	// excused marks an announcement that could not wait for the disk; a restart may forget it.
	excused map[seat]bool
	// diskTrouble is when a supervisor's last failed or slow save ended.
	diskTrouble map[model.SupervisorID]model.Time
	consented   map[consent]bool
	// forgotten marks the voters whose removal has reached any disk.
	forgotten map[seat]bool
}

func newRecord() record {
	return record{
		told: map[ballot]model.SupervisorID{}, saved: map[ballot]model.SupervisorID{},
		leaders: map[term]model.SupervisorID{}, primaries: map[term]model.Addr{},
		standing: map[seat]model.Epoch{}, announced: map[seat]model.Epoch{}, announcedIn: map[seat]int{},
		excused: map[seat]bool{}, diskTrouble: map[model.SupervisorID]model.Time{},
		consented: map[consent]bool{}, forgotten: map[seat]bool{},
	}
}

func (w *World) check(s *supervisor, out decide.Output) {
	if out.Deadline <= w.now {
		w.fail(fmt.Errorf("%s asks to be woken in the past", hostName(s.host)))
	}
	for _, event := range out.Events {
		at := seat{event.Group, s.id}
		switch event.Name {
		case "+vote-for-leader":
			if id, text, _ := strings.Cut(event.Payload, " "); id == string(s.id) {
				w.record.standing[at], _ = model.ParseEpoch(text)
			}
		case "+elected-leader":
			w.checkLeader(s, term{event.Group, w.record.standing[at]})
		}
	}
	for _, request := range out.ToPeers {
		w.checkVote(s, request.Group, model.Vote{Epoch: request.Question.Epoch, For: request.Question.Candidate})
	}
	for _, request := range out.ToNodes {
		if request.Op == model.Promote || request.Op == model.Stand {
			w.checkPromotion(s, request.Node)
		}
	}
	for _, status := range out.Statuses {
		w.checkConfig(s, status)
	}
}

func (w *World) checkVote(s *supervisor, group string, vote model.Vote) {
	if vote.For == "" {
		return
	}
	key := ballot{term{group, vote.Epoch}, s.id}
	if earlier, voted := w.record.told[key]; voted && earlier != vote.For {
		w.fail(fmt.Errorf("%s voted twice in epoch %v of %s", hostName(s.host), vote.Epoch, group))
	}
	w.record.told[key] = vote.For
	// A vote is asked for by address, and without shard IDs a newcomer may have its own name for the group.
	if !slices.ContainsFunc(savedGroups(s.disk), func(g model.GroupState) bool {
		return (g.Name == group || w.layout.NoShardIDs) && g.Vote.Epoch >= vote.Epoch
	}) {
		w.fail(fmt.Errorf("%s sent an unsaved vote in epoch %v of %s", hostName(s.host), vote.Epoch, group))
	}
}

func (w *World) checkLeader(s *supervisor, in term) {
	if earlier, led := w.record.leaders[in]; led && earlier != s.id {
		w.fail(fmt.Errorf("two leaders in epoch %v of %s", in.epoch, in.group))
	}
	w.record.leaders[in] = s.id
}

func (w *World) checkMajority(leader model.SupervisorID, in term) {
	votes, voters := 0, slices.Clone(w.retired)
	for _, s := range w.supervisors {
		voters = append(voters, s.id)
	}
	for _, voter := range voters {
		key := ballot{in, voter}
		if leader != "" && (w.record.told[key] == leader || w.record.saved[key] == leader) {
			votes++
		}
	}
	if 2*votes <= w.voters(in.group) || votes < w.layout.Quorum {
		w.fail(fmt.Errorf("promotion without a majority in epoch %v of %s: %d votes", in.epoch, in.group, votes))
	}
}

func (w *World) voters(group string) (count int) {
	for _, s := range w.supervisors {
		if !w.record.forgotten[seat{group, s.id}] {
			count++
		}
	}
	return count
}

func (w *World) checkForgotten(gone seat) {
	consents := 0
	for _, s := range w.supervisors {
		if w.record.consented[consent{gone, s.id}] {
			consents++
		}
	}
	if !w.record.forgotten[gone] && 2*consents <= w.voters(gone.group) {
		w.fail(fmt.Errorf("%s was forgotten with the consent of %d voters of %d", gone.id, consents, w.voters(gone.group)))
	}
	w.record.forgotten[gone] = true
}

func (w *World) checkPromotion(s *supervisor, key model.NodeKey) {
	w.checkMajority(s.id, term{key.Group, w.record.standing[seat{key.Group, s.id}]})
	// Under majority durability such a node may lead, unannounced, until another has its data.
	if n := w.nodeAt[locate(key.Addr)]; n != nil && n.priority == 0 && !n.namedBy(s) {
		w.fail(fmt.Errorf("%v was promoted with priority 0", key.Addr))
	}
}

func (w *World) checkConfig(s *supervisor, status *model.GroupStatus) {
	r, in, at := &w.record, term{status.Settings.Name, status.ConfigEpoch}, seat{status.Settings.Name, s.id}
	primary, known := r.primaries[in]
	switch {
	case s.monitored != 0 && in.epoch == 0:
		return // Its file is wrong, and no election has put that right.
	case known && primary != locate(status.Primary.Addr):
		w.fail(fmt.Errorf("two primaries in config epoch %v of %s", in.epoch, in.group))
	case !known && in.epoch > 0 && status.Settings.Cluster == "":
		w.checkMajority(r.leaders[in], in)
	}
	r.primaries[in] = locate(status.Primary.Addr)
	if in.epoch < r.announced[at] && (r.announcedIn[at] == s.life || !r.excused[at]) {
		w.fail(fmt.Errorf("%s went from config epoch %v of %s back to %v", hostName(s.host), r.announced[at], in.group, in.epoch))
	}
	if in.epoch != r.announced[at] {
		r.excused[at] = w.now.Sub(r.diskTrouble[s.id]) < maxStall
	}
	r.announced[at], r.announcedIn[at] = in.epoch, s.life
}

func (w *World) checkSave(s *supervisor, state model.State) {
	if state.CurrentEpoch < s.disk.CurrentEpoch {
		w.fail(fmt.Errorf("%s saved a lower current epoch", hostName(s.host)))
	}
	for _, group := range savedGroups(state) {
		for _, id := range group.Forgotten.IDs() {
			w.checkForgotten(seat{group.Name, id})
		}
		w.record.saved[ballot{term{group.Name, group.Vote.Epoch}, s.id}] = group.Vote.For
		if slices.ContainsFunc(s.disk.Groups, func(g model.GroupState) bool { return g.Name == group.Name && group.ConfigEpoch < g.ConfigEpoch }) {
			w.fail(fmt.Errorf("%s saved a lower config epoch of %s", hostName(s.host), group.Name))
		}
	}
}

// Disorder returns what keeps the deployment from being settled, or nil. It
// ignores processes that are not running.
func (w *World) Disorder() error {
	for group := range w.layout.Groups {
		var primary *node
		for _, s := range w.supervisors {
			if !s.running {
				continue
			}
			status := s.statuses[groupName(group)]
			listed := map[model.Addr]bool{locate(status.Primary.Addr): true}
			for _, replica := range status.Replicas {
				listed[locate(replica.Addr)] = true
			}
			if len(listed) <= len(status.Replicas) {
				return fmt.Errorf("%s lists a node of %s twice", hostName(s.host), groupName(group))
			}
			theirs := w.nodeAt[locate(status.Primary.Addr)]
			if primary != nil && theirs != primary || status.Primary.Link.DownSince != 0 || status.Unsettled {
				return fmt.Errorf("%s does not name a live primary of %s that the others do", hostName(s.host), groupName(group))
			}
			primary = theirs
		}
		if primary == nil {
			return errors.New("no supervisor is running")
		}
		if !primary.running || primary.upstream != nil || w.now < primary.pausedUntil {
			return fmt.Errorf("%v is named, and is not a primary", primary.addr)
		}
		for _, n := range w.nodes {
			if n.group == group && n.running && n != primary && (n.upstream != primary || !n.linkUp) {
				return fmt.Errorf("%v does not follow %v", n.addr, primary.addr)
			}
		}
	}
	return nil
}
