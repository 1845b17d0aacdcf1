package supervisor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// savePatience is twice what a candidate waits for a vote, which must be saved first.
const savePatience = 2 * model.PeerTimeout

// Examine really saves, as a supervisor at rest would not find a full or read-only disk until its next vote.
func (c *controls) Examine(ctx context.Context, groups []string) (unsaved string, err error) {
	saving, cancel := context.WithTimeout(ctx, savePatience)
	defer cancel()
	failure := c.Flush(saving)
	cause := make(chan string, 1)
	err = c.loop.call(ctx, func(now model.Time) error {
		for _, group := range groups {
			c.loop.core.Examine(now, group)
		}
		cause <- c.loop.core.SaveFailure()
		return nil
	})
	switch {
	case err != nil:
		return "", err
	case failure == nil:
		return "", nil
	case errors.Is(failure, context.DeadlineExceeded):
		return "a save has taken over " + savePatience.Round(time.Second).String() + ", which is too slow for a vote", nil
	default:
		return cmp.Or(<-cause, failure.Error()), nil
	}
}
