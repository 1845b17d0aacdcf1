package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/session"
)

// tracking holds the options of CLIENT TRACKING. With no keys there is nothing to
// invalidate, but libraries that cache turn it on for every connection, and give up on an error.
type tracking struct {
	on, broadcast, optIn, optOut, noLoop bool
	// opted is set by CLIENT CACHING.
	opted    bool
	redirect int64
	prefixes []string
}

func (t tracking) target() int64 {
	if !t.on {
		return -1
	}
	return t.redirect
}

func (c *client) track(_ context.Context, args [][]byte) error {
	asked, err := c.parseTracking(args[1:])
	if err != nil {
		return err
	}
	if asked.on, err = session.ParseSwitch(args[0]); err != nil {
		return err
	}
	var next tracking
	if asked.on {
		if next, err = c.profile.tracking.with(asked); err != nil {
			return err
		}
	}
	c.edit(func(p *profile) { p.tracking = next })
	return c.acknowledge(nil)
}

func (c *client) parseTracking(options [][]byte) (t tracking, err error) {
	switches := map[string]*bool{"bcast": &t.broadcast, "optin": &t.optIn, "optout": &t.optOut, "noloop": &t.noLoop}
	for ; len(options) > 0; options = options[1:] {
		option := session.Keyword(options[0])
		if set := switches[option]; set != nil {
			*set = true
			continue
		}
		if options = options[1:]; len(options) == 0 {
			return t, session.ErrSyntax
		}
		switch id, isNumber := resp.ParseInt(options[0]); {
		case option == "prefix":
			t.prefixes = append(t.prefixes, string(options[0]))
		case option != "redirect":
			return t, session.ErrSyntax
		case t.redirect != 0:
			return t, refusal("ERR A client can only redirect to a single other client")
		case !isNumber:
			return t, session.ErrNotInteger
		case c.server.clients.find(id) == nil:
			return t, refusal("ERR The client ID you want redirect to does not exist")
		default:
			t.redirect = id
		}
	}
	return t, nil
}

// with returns the options after another CLIENT TRACKING ON.
func (t tracking) with(asked tracking) (tracking, error) {
	const restart = " before disabling tracking for this client, and then re-enabling it with a different mode."
	switch {
	case !asked.broadcast && len(asked.prefixes) > 0:
		return t, refusal("ERR PREFIX option requires BCAST mode to be enabled")
	case t.on && t.broadcast != asked.broadcast:
		return t, refusal("ERR You can't switch BCAST mode on/off" + restart)
	case asked.broadcast && (asked.optIn || asked.optOut):
		return t, refusal("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case asked.optIn && asked.optOut:
		return t, refusal("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case asked.optIn && t.optOut || asked.optOut && t.optIn:
		return t, refusal("ERR You can't switch OPTIN/OPTOUT mode" + restart)
	case len(t.prefixes)+len(asked.prefixes) > maxPrefixes:
		return t, fmt.Errorf("a client may track %d prefixes", maxPrefixes)
	}
	for i, prefix := range asked.prefixes {
		if err := cmp.Or(checkLabel(len(prefix)), overlap(prefix, "an existing", t.prefixes),
			overlap(prefix, "another provided", asked.prefixes[i+1:])); err != nil {
			return t, err
		}
	}
	if asked.broadcast && len(asked.prefixes) == 0 {
		asked.prefixes = []string{""}
	}
	asked.prefixes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.prefixes, asked.prefixes))))
	asked.opted = t.opted
	return asked, nil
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
	switch t, choice := c.profile.tracking, session.Keyword(args[0]); {
	case !t.on:
		return refusal("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case choice == "yes" && !t.optIn:
		return refusal("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case choice == "no" && !t.optOut:
		return refusal("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	case choice != "yes" && choice != "no":
		return session.ErrSyntax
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
	writeSet(&c.reply, strings.Fields(cmp.Or(when(t.on, "on"), "off")+when(t.broadcast, " bcast")+
		when(t.optIn, " optin"+when(t.opted, " caching-yes"))+when(t.optOut, " optout"+when(t.opted, " caching-no"))+when(t.noLoop, " noloop")))
	writeInt(&c.reply, "redirect", t.target())
	c.reply.BulkString("prefixes")
	writeList(&c.reply, t.prefixes)
	return nil
}
