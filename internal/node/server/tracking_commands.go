package server

import (
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/tracking"
	"github.com/picket-ha/picket/internal/session"
)

// trackingCommands are subcommands of CLIENT.
func (s *Server) trackingCommands() []command.Command {
	const flags = command.NoScript | anyState | command.Dataless
	entry := s.entries("connection")
	return []command.Command{
		entry("client|tracking", -3, flags, "Ask to be told when the keys in this connection's cache change.", (*Server).setTracking),
		entry("client|caching", 3, flags, "Opt the next command's keys in to tracking, or out.", (*Server).setCaching),
		entry("client|trackinginfo", 2, flags, "Describe this connection's tracking.", (*Server).describeTracking),
		entry("client|getredir", 2, flags, "Return the ID of the connection that gets this one's invalidations.",
			func(_ *Server, c *client, call *command.Call) error {
				call.Reply.Int(c.tracker.shownRedirect())
				return nil
			}),
	}
}

// modeOf takes options that have passed their Check.
func modeOf(options session.Tracking) trackingMode {
	switch {
	case options.Broadcast:
		return trackPrefixes
	case options.OptIn:
		return trackOptIn
	case options.OptOut:
		return trackOptOut
	default:
		return trackReads
	}
}

// options returns those that select the mode.
func (m trackingMode) options() session.Tracking {
	return session.Tracking{On: m != notTracking, Broadcast: m == trackPrefixes, OptIn: m == trackOptIn, OptOut: m == trackOptOut}
}

// mergePrefixes returns a client's prefixes with more, sorted.
func mergePrefixes(held, given []string) ([]string, error) {
	overlap := func(prefix, kind, other string) error {
		return command.Error(fmt.Sprintf("ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap.",
			printable([]byte(prefix), maxEcho), kind, printable([]byte(other), maxEcho)))
	}
	for _, prefix := range given {
		if other, found := tracking.Overlap(held, prefix); found {
			return nil, overlap(prefix, "an existing", other)
		}
	}
	sorted := slices.Sorted(slices.Values(given))
	for i := 1; i < len(sorted); i++ {
		if first, second := sorted[i-1], sorted[i]; strings.HasPrefix(second, first) {
			if slices.Index(given, second) < slices.Index(given, first) {
				first, second = second, first
			}
			return nil, overlap(first, "another provided", second)
		}
	}
	if len(given) == 0 {
		sorted = []string{""}
	}
	merged := append(sorted, held...)
	slices.Sort(merged)
	return slices.Compact(merged), nil
}

func (s *Server) setTracking(c *client, call *command.Call) error {
	options, err := session.ParseTracking(call.Args[2:], func(id int64) bool { return s.clients[id] != nil })
	if err != nil {
		return err
	}
	if !options.On {
		s.stopTracking(c)
		return replyOK(call)
	}
	next := tracker{mode: modeOf(options), noLoop: options.NoLoop, redirect: options.Redirect}
	if err = options.Check(c.tracker.mode.options()); err == nil && options.Broadcast {
		next.prefixes, err = mergePrefixes(c.tracker.prefixes, options.Prefixes)
	}
	if err != nil {
		return err
	}
	next.opted = c.tracker.opted && next.mode == c.tracker.mode
	c.tracker = next
	s.startTracking(c)
	return replyOK(call)
}

func (s *Server) setCaching(c *client, call *command.Call) error {
	if err := c.tracker.mode.options().CheckCaching(call.Args[2]); err != nil {
		return err
	}
	c.tracker.opted = true
	return replyOK(call)
}

// endOpting follows a command. CLIENT CACHING lasts through a transaction, a wait, and other uses of CLIENT.
func (c *client) endOpting() {
	if !c.transaction.open && c.waiting == nil && (c.lastCommand == nil || !strings.HasPrefix(c.lastCommand.Name, "client|")) {
		c.tracker.opted = false
	}
}

func (t *tracker) shownRedirect() int64 {
	if t.mode == notTracking {
		return -1
	}
	return t.redirect
}

func (s *Server) describeTracking(c *client, call *command.Call) error {
	t, w := &c.tracker, call.Reply
	w.Map(3)
	w.BulkString("flags")
	start, count := w.Begin(), 0
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"off", t.mode == notTracking}, {"on", t.mode != notTracking}, {"bcast", t.mode == trackPrefixes},
		{"optin", t.mode == trackOptIn}, {"caching-yes", t.mode == trackOptIn && t.opted},
		{"optout", t.mode == trackOptOut}, {"caching-no", t.mode == trackOptOut && t.opted},
		{"noloop", t.noLoop}, {"broken_redirect", t.broken},
	} {
		if flag.set {
			w.BulkString(flag.name)
			count++
		}
	}
	w.EndSet(start, count)
	w.BulkString("redirect")
	w.Int(t.shownRedirect())
	w.BulkString("prefixes")
	w.StringArray(t.prefixes)
	return nil
}
