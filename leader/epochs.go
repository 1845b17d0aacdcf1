package leader

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// maxLeap bounds how far one message can raise the epoch. Without it, a
	// single wild number would use up every epoch that is left.
	maxLeap  model.Epoch = 1 << 40
	maxEpoch model.Epoch = 1 << 62
	// sharingWindow is how long a new epoch stays open to other groups' elections.
	sharingWindow = time.Second
)

// Epochs is a supervisor's current epoch: one counter for all of its groups, as in Sentinel.
type Epochs struct {
	current model.Epoch
	// mintedAt is when this supervisor opened the current epoch; zero if another did.
	mintedAt model.Time
}

// NewEpochs resumes from a saved epoch.
func NewEpochs(current model.Epoch) *Epochs { return &Epochs{current: current} }

// Current returns the highest epoch seen.
func (e *Epochs) Current() model.Epoch { return e.current }

// Witness adopts an epoch that another supervisor has reached. It returns
// false, and changes nothing, for one that is too far ahead to be real.
func (e *Epochs) Witness(s *model.Step, epoch model.Epoch) bool {
	return epoch-e.current <= maxLeap && e.Follow(s, epoch)
}

// Follow is Witness for an epoch that a voter has given at its own address.
// However it got there, the others must be able to catch up.
func (e *Epochs) Follow(s *model.Step, epoch model.Epoch) bool {
	if epoch > e.current && epoch <= maxEpoch {
		e.raise(s, epoch)
	}
	return epoch <= e.current
}

// mint returns an epoch above spent. A Sentinel refuses an epoch below its
// current one, so groups that fail together must share one or most would lose.
func (e *Epochs) mint(s *model.Step, spent model.Epoch) model.Epoch {
	if e.mintedAt == 0 || s.Now.Sub(e.mintedAt) > sharingWindow || e.current <= spent {
		e.raise(s, max(e.current, spent)+1)
		e.mintedAt = s.Now
	}
	return e.current
}

func (e *Epochs) raise(s *model.Step, epoch model.Epoch) {
	e.current, e.mintedAt = epoch, 0
	s.Journal.Change()
	s.Say("+new-epoch", epoch.String(), "")
}
