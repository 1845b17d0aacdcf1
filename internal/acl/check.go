package acl

import (
	"slices"

	"github.com/picket-ha/picket/internal/session"
)

// Request is a command that a client wants to run.
type Request struct {
	Command string
	// Args follow the command's name.
	Args [][]byte
	Keys []Key
	// Channels are those that it publishes or subscribes to. Patterns must be granted letter for letter.
	Channels [][]byte
	Patterns bool
}

// Access is what a command does with a key. With neither bit it learns no more than the key's type or size, which either right allows.
type Access uint8

// The rights of %R and %W.
const (
	Read Access = 1 << iota
	Write
)

// Key is one of a request's Args.
type Key struct {
	At    int
	Needs Access
}

// Reason is the kind of a refusal, as ACL LOG names it.
type Reason string

// The reasons.
const (
	BadLogin   Reason = "auth"
	BadCommand Reason = "command"
	BadKey     Reason = "key"
	BadChannel Reason = "channel"
)

// Denial says which command, key or channel was refused.
type Denial struct {
	Reason Reason
	Object string
}

// Explain is the answer of ACL DRYRUN.
func (d Denial) Explain(user string) string {
	verb := "access"
	if d.Reason == BadCommand {
		verb = "run"
	}
	return "User " + user + " has no permissions to " + verb + " the '" + d.Object + "' " + string(d.Reason)
}

// Brief is what the refused client is told, which names no key or channel.
func (d Denial) Brief(user string) string {
	if d.Reason == BadCommand {
		return d.Explain(user)
	}
	return "No permissions to access a " + string(d.Reason)
}

// Refusal is the reply to the refused command.
func (d Denial) Refusal(user string) session.Refusal {
	return session.Refusal("NOPERM " + d.Brief(user))
}

// Check reports whether any one selector of the user allows the whole request.
// If none does, the denial comes from the one that got furthest.
func (c Catalog) Check(user User, request Request) (denial Denial, allowed bool) {
	number, furthest := c.numbers[request.Command], -1
	for i := range user.selectors {
		if selector := &user.selectors[i]; selector.runs(number, request.Args) {
			passed := selector.passes(&request)
			if passed == len(request.Keys)+len(request.Channels) {
				return Denial{}, true
			}
			furthest = max(furthest, passed)
		}
	}
	switch {
	case furthest < 0:
		return Denial{BadCommand, request.Command}, false
	case furthest < len(request.Keys):
		return Denial{BadKey, string(request.Args[request.Keys[furthest].At])}, false
	default:
		return Denial{BadChannel, string(request.Channels[furthest-len(request.Keys)])}, false
	}
}

// ReadsAnyKey reports whether a selector that allows the request may also read keys that it does not name.
func (c Catalog) ReadsAnyKey(user User, request Request) bool {
	return slices.ContainsFunc(user.selectors, func(s Selector) bool {
		return s.readsAnyKey() && s.runs(c.numbers[request.Command], request.Args) &&
			s.passes(&request) == len(request.Keys)+len(request.Channels)
	})
}
