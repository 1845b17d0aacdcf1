package differential

import (
	"slices"
	"strings"
)

// exemption is a use of a command that is never sent, because the node behaves
// as Redis 7.2 does and the Redis that it is compared with has moved on.
type exemption struct {
	reason string
	// commands are names in lower case, between spaces.
	commands string
	// covers gets the whole command, which may have any number of words.
	covers func(args []string) bool
}

func exemptions() []exemption {
	return []exemption{
		{
			reason:   "Redis 7.4 reads the last entry for the ID +, and names it in the error for an ID too few.",
			commands: "xread xreadgroup",
			covers: func(args []string) bool {
				at := slices.IndexFunc(args, func(arg string) bool { return strings.EqualFold(arg, "streams") })
				return hasWord(args, "+") || strings.EqualFold(args[0], "xread") && at >= 0 && (len(args)-at)%2 == 0
			},
		},
		{
			reason:   "Redis 8.8 lets NX or XX follow a comparison. The node takes one condition, except from a primary.",
			commands: "set",
			covers:   func(args []string) bool { return hasWord(args, "ifeq", "ifne") && hasWord(args, "nx", "xx") },
		},
		{
			reason:   "The node has other words for a syntax error in Lua.",
			commands: "eval eval_ro script",
			covers: func(args []string) bool {
				if strings.EqualFold(args[0], "script") {
					return len(args) == 3 && hasWord(args[1:2], "load") && !slices.Contains(relays(), args[2])
				}
				return len(args) > 1 && !slices.Contains(relays(), args[1])
			},
		},
		{
			reason:   "The node repeats only the start of a long option that it does not know.",
			commands: "function",
			covers: func(args []string) bool {
				return slices.ContainsFunc(args[:len(args)-1], func(arg string) bool { return strings.HasPrefix(arg, "#!") })
			},
		},
		{
			reason:   "The node has other words for a FIELDS with nothing after it.",
			commands: "hsetex",
			covers:   func(args []string) bool { return hasWord(args[len(args)-1:], "fields") },
		},
	}
}

func hasWord(args []string, keywords ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(keywords, strings.ToLower(arg)) })
}

func isExempt(args []string) bool {
	return slices.ContainsFunc(slices.Concat(exemptions(), sortExemptions()), func(e exemption) bool {
		return slices.Contains(strings.Fields(e.commands), strings.ToLower(args[0])) && e.covers(args)
	})
}
