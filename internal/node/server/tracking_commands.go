package server

import (
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/tracking"
)

const switchAdvice = " before disabling tracking for this client, and then re-enabling it with a different mode."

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

// trackingOptions are those of one CLIENT TRACKING.
type trackingOptions struct {
	broadcast, optIn, optOut, noLoop bool
	redirect                         int64
	prefixes                         []string
}

func (s *Server) parseTracking(args [][]byte) (o trackingOptions, err error) {
	for ; len(args) > 0; args = args[1:] {
		switch word := args[0]; {
		case command.Is(word, "bcast"):
			o.broadcast = true
		case command.Is(word, "optin"):
			o.optIn = true
		case command.Is(word, "optout"):
			o.optOut = true
		case command.Is(word, "noloop"):
			o.noLoop = true
		case command.Is(word, "prefix") && len(args) > 1:
			o.prefixes, args = append(o.prefixes, string(args[1])), args[1:]
		case !command.Is(word, "redirect") || len(args) == 1:
			return o, command.ErrSyntax
		case o.redirect != 0:
			return o, command.Error("ERR A client can only redirect to a single other client")
		default:
			if o.redirect, err = command.Int(args[1]); err != nil {
				return o, err
			}
			if args = args[1:]; s.clients[o.redirect] == nil {
				return o, command.Error("ERR The client ID you want redirect to does not exist")
			}
		}
	}
	return o, nil
}

// mode returns what the options ask of a client that is in the current one.
func (o *trackingOptions) mode(current trackingMode) (trackingMode, error) {
	switch {
	case !o.broadcast && len(o.prefixes) > 0:
		return current, command.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case current != notTracking && o.broadcast != (current == trackPrefixes):
		return current, command.Error("ERR You can't switch BCAST mode on/off" + switchAdvice)
	case o.broadcast && (o.optIn || o.optOut):
		return current, command.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case o.optIn && o.optOut:
		return current, command.Error("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case o.optIn && current == trackOptOut, o.optOut && current == trackOptIn:
		return current, command.Error("ERR You can't switch OPTIN/OPTOUT mode" + switchAdvice)
	case o.broadcast:
		return trackPrefixes, nil
	case o.optIn:
		return trackOptIn, nil
	case o.optOut:
		return trackOptOut, nil
	default:
		return trackReads, nil
	}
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
	options, err := s.parseTracking(call.Args[3:])
	switch {
	case err != nil:
		return err
	case command.Is(call.Args[2], "off"):
		s.stopTracking(c)
		return replyOK(call)
	case !command.Is(call.Args[2], "on"):
		return command.ErrSyntax
	}
	next := tracker{noLoop: options.noLoop, redirect: options.redirect}
	if next.mode, err = options.mode(c.tracker.mode); err == nil && options.broadcast {
		next.prefixes, err = mergePrefixes(c.tracker.prefixes, options.prefixes)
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
	switch mode, yes := c.tracker.mode, command.Is(call.Args[2], "yes"); {
	case mode == notTracking:
		return command.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !command.Is(call.Args[2], "no"):
		return command.ErrSyntax
	case yes && mode != trackOptIn:
		return command.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case !yes && mode != trackOptOut:
		return command.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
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
	w.Array(len(t.prefixes))
	writeWords(w, t.prefixes...)
	return nil
}
