package clustersim

import (
	"errors"
	"fmt"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// disagreement returns what keeps the running nodes from being one healthy cluster.
func (w *world) disagreement() error {
	if err := w.rolesAmiss(); err != nil {
		return err
	}
	var covered slot.Set
	claims := 0
	for _, h := range w.hosts {
		if h.isVoter() {
			claims += h.Myself().SlotCount()
			for i, word := range h.Myself().Slots() {
				covered[i] |= word
			}
		}
	}
	if claims != slot.Count || covered.Len() != slot.Count {
		return fmt.Errorf("the primaries make %d claims, to %d slots", claims, covered.Len())
	}
	for _, h := range w.hosts {
		if h.up() && h.Down(w.now) {
			return fmt.Errorf("%v is down", h)
		}
	}
	for _, h := range w.hosts {
		for _, other := range w.hosts {
			if h.up() && other.isPrimary() && *h.Find(other.id).Slots() != *other.Myself().Slots() {
				return fmt.Errorf("%v has the slots of %v wrong", h, other)
			}
		}
	}
	return w.groupsAmiss()
}

func (w *world) rolesAmiss() error {
	epochs := map[model.Epoch]*host{}
	for _, h := range w.hosts {
		if !h.up() {
			continue
		}
		self := h.Myself()
		switch head := w.byID[self.Head().ID]; {
		case !head.isPrimary():
			return fmt.Errorf("%v follows %v, which is no running primary", h, head)
		case head == h && epochs[self.Epoch()] != nil:
			return fmt.Errorf("%v and %v share epoch %d", h, epochs[self.Epoch()], self.Epoch())
		case head == h:
			epochs[self.Epoch()] = h
		case h.group == nil && !h.followed:
			return fmt.Errorf("%v has no stream from %v", h, head)
		}
		for _, viewer := range w.hosts {
			if !viewer.up() {
				continue
			}
			switch n := viewer.Find(h.id); {
			case n == nil:
				return fmt.Errorf("%v does not know %v", viewer, h)
			case n.Is(nodetable.Suspected | nodetable.Failed):
				return fmt.Errorf("%v finds %v failing", viewer, h)
			case n.Head().ID != self.Head().ID || n.Epoch() != self.Epoch() || n.Shard != self.Shard:
				return fmt.Errorf("%v has the role, epoch or shard of %v wrong", viewer, h)
			}
		}
	}
	return nil
}

func (w *world) groupsAmiss() error {
	for _, g := range w.groups {
		if g.leader.term == 0 || g.committed != g.leader.last {
			return errors.New("a group has yet to commit")
		}
		for _, h := range g.members {
			if h.up() && h.Myself().Head().ID != g.leader.id {
				return fmt.Errorf("%v does not take its leader %v for its primary", h, g.leader)
			}
		}
		if *g.committed.log.Owned != *g.leader.Myself().Slots() {
			return fmt.Errorf("%v claims %v, and its log owns %v", g.leader, g.leader.Myself().Slots(), g.committed.log.Owned)
		}
	}
	return nil
}
