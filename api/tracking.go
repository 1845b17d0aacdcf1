package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/session"
)

// tracking holds the options of CLIENT TRACKING. With no keys there is nothing to
// invalidate, but libraries that cache turn it on for every connection, and give up on an error.
type tracking struct {
	session.Tracking
	// opted is set by CLIENT CACHING.
	opted bool
}

func (t tracking) target() int64 {
	if !t.On {
		return -1
	}
	return t.Redirect
}

func (c *client) track(_ context.Context, args [][]byte) error {
	asked, err := session.ParseTracking(args, func(id int64) bool { return c.server.clients.find(id) != nil })
	if err != nil {
		return err
	}
	var next tracking
	if asked.On {
		if next, err = c.profile.tracking.with(asked); err != nil {
			return err
		}
	}
	c.edit(func(p *profile) { p.tracking = next })
	return c.acknowledge(nil)
}

// with returns the options after another CLIENT TRACKING ON.
func (t tracking) with(asked session.Tracking) (tracking, error) {
	if err := asked.Check(t.Tracking); err != nil {
		return t, err
	}
	if len(t.Prefixes)+len(asked.Prefixes) > maxPrefixes {
		return t, fmt.Errorf("a client may track %d prefixes", maxPrefixes)
	}
	for i, prefix := range asked.Prefixes {
		if err := cmp.Or(checkLabel(len(prefix)), overlap(prefix, "an existing", t.Prefixes),
			overlap(prefix, "another provided", asked.Prefixes[i+1:])); err != nil {
			return t, err
		}
	}
	if asked.Broadcast && len(asked.Prefixes) == 0 {
		asked.Prefixes = []string{""}
	}
	asked.Prefixes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Prefixes, asked.Prefixes))))
	return tracking{asked, t.opted}, nil
}

func overlap(prefix, kind string, others []string) error {
	for _, other := range others {
		if strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) {
			return refusal("ERR Prefix '" + prefix + "' overlaps with " + kind + " prefix '" + other + "'. Prefixes for a single client must not overlap.")
		}
	}
	return nil
}

func (c *client) caching(_ context.Context, args [][]byte) error {
	if err := c.profile.tracking.CheckCaching(args[0]); err != nil {
		return err
	}
	c.edit(func(p *profile) { p.tracking.opted = true })
	return c.acknowledge(nil)
}

func (c *client) getRedirect(context.Context, [][]byte) error {
	c.reply.Int(c.profile.tracking.target())
	return nil
}

func (c *client) trackingInfo(context.Context, [][]byte) error {
	t := c.profile.tracking
	c.reply.Map(3)
	c.reply.BulkString("flags")
	writeSet(&c.reply, strings.Fields(cmp.Or(when(t.On, "on"), "off")+when(t.Broadcast, " bcast")+
		when(t.OptIn, " optin"+when(t.opted, " caching-yes"))+when(t.OptOut, " optout"+when(t.opted, " caching-no"))+when(t.NoLoop, " noloop")))
	writeInt(&c.reply, "redirect", t.target())
	c.reply.BulkString("prefixes")
	c.reply.StringArray(t.Prefixes)
	return nil
}
