package acl

import (
	"slices"
	"strings"
)

// Categories lists Redis's categories of commands, in its order. A rule may name one that has no commands here.
func Categories() []string {
	return strings.Fields("keyspace read write set sortedset list hash string array bitmap hyperloglog geo stream " +
		"pubsub admin fast slow blocking dangerous connection transaction scripting")
}

// Command is something that rules can allow.
type Command struct {
	// Name is in lower case. A subcommand's is "command|subcommand".
	Name       string
	Categories []string
	// Follows names a command whose rules cover this one too, so that rules
	// written for a server that lacks this one keep their meaning.
	Follows string
}

// Catalog is what rules are read against.
type Catalog struct {
	// OpenChannels starts users and selectors with every channel, as "acl-pubsub-default allchannels" does.
	OpenChannels bool
	// covers lists, for each command, the names and "@categories" that reach it.
	covers     map[string][]string
	containers map[string]bool
}

// NewCatalog takes every command and subcommand, a command before its subcommands.
func NewCatalog(commands []Command) Catalog {
	c := Catalog{covers: map[string][]string{}, containers: map[string]bool{}}
	for _, command := range commands {
		covers := []string{command.Name}
		for _, category := range command.Categories {
			covers = append(covers, "@"+category)
		}
		if command.Follows != "" {
			covers = append(covers, command.Follows)
		}
		// As in Redis, a command's categories reach all of its subcommands.
		if parent, _, isSubcommand := strings.Cut(command.Name, "|"); isSubcommand {
			c.containers[parent] = true
			covers = append(covers, c.covers[parent]...)
		}
		c.covers[command.Name] = covers
	}
	return c
}

// checkTarget checks what follows the + or - of a rule.
func (c Catalog) checkTarget(target string, allow bool) error {
	if category, isCategory := strings.CutPrefix(target, "@"); isCategory && slices.Contains(Categories(), category) {
		return nil
	}
	cut := strings.LastIndexByte(target, '|')
	switch {
	case c.covers[target] != nil:
		return nil
	case cut < 0 || !allow || c.covers[target[:cut]] == nil:
		return errUnknownCommand
	case strings.Contains(target[:cut], "|"):
		return errNestedFirstArg
	case cut == len(target)-1:
		return errSyntax
	case c.containers[target[:cut]]:
		return errUnknownCommand
	case hasSpace(target):
		return errSyntax
	}
	return nil // A command with one first argument.
}

// Request is a command that a client wants to run.
type Request struct {
	Command string
	// Args follow the command's name.
	Args [][]byte
	// Channels are those that it publishes or subscribes to. Patterns must be granted letter for letter.
	Channels [][]byte
	Patterns bool
}

// Reason is the kind of a refusal, as ACL LOG names it.
type Reason string

// The reasons.
const (
	BadLogin   Reason = "auth"
	BadCommand Reason = "command"
	BadChannel Reason = "channel"
)

// Denial says which command or channel was refused.
type Denial struct {
	Reason Reason
	Object string
}

// Check reports whether any one selector of the user allows the whole request.
// If none does, the denial comes from the one that got furthest.
func (c Catalog) Check(user User, request Request) (denial Denial, allowed bool) {
	denial, furthest := Denial{BadCommand, request.Command}, -1
	for _, selector := range user.selectors {
		if !selector.runs(c.covers[request.Command], request) {
			continue
		}
		refused := slices.IndexFunc(request.Channels, func(name []byte) bool { return !selector.hears(string(name), request.Patterns) })
		if refused < 0 {
			return Denial{}, true
		}
		if refused > furthest {
			denial, furthest = Denial{BadChannel, string(request.Channels[refused])}, refused
		}
	}
	return denial, false
}
