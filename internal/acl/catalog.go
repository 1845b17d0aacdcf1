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
	// numbers counts the commands from 0, and reach has the numbers that each name or "@category" covers.
	numbers    map[string]int
	reach      map[string][]int
	containers map[string]bool
}

// NewCatalog takes every command and subcommand, a command before its subcommands.
func NewCatalog(commands []Command) Catalog {
	c := Catalog{numbers: map[string]int{}, reach: map[string][]int{}, containers: map[string]bool{}}
	covers := map[string][]string{}
	for _, command := range commands {
		targets := []string{command.Name}
		for _, category := range command.Categories {
			targets = append(targets, "@"+category)
		}
		if command.Follows != "" {
			targets = append(targets, command.Follows)
		}
		// As in Redis, a command's categories reach all of its subcommands.
		if parent, _, isSubcommand := strings.Cut(command.Name, "|"); isSubcommand {
			c.containers[parent] = true
			targets = append(targets, covers[parent]...)
		}
		number := len(c.numbers)
		covers[command.Name], c.numbers[command.Name] = targets, number
		for _, target := range targets {
			c.reach[target] = append(c.reach[target], number)
		}
	}
	return c
}

func (c Catalog) has(name string) bool {
	_, known := c.numbers[name]
	return known
}

// checkTarget checks what follows the + or - of a rule.
func (c Catalog) checkTarget(target string, allow bool) error {
	if category, isCategory := strings.CutPrefix(target, "@"); isCategory && slices.Contains(Categories(), category) {
		return nil
	}
	cut := strings.LastIndexByte(target, '|')
	switch {
	case c.has(target):
		return nil
	case cut < 0 || !allow || !c.has(target[:cut]):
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
