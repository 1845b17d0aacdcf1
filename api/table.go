package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/session"
)

// handler gets the arguments after the command's name and any subcommand's.
// They are valid only until it returns. It writes a reply or returns an error, never both.
type handler func(c *client, ctx context.Context, args [][]byte) error

type traits uint32

const (
	// beforeLogin commands need no password, and no ACL can refuse them.
	beforeLogin traits = 1 << iota
	// whileSubscribed commands are open to a RESP2 subscriber.
	whileSubscribed
	// amongVotes commands run without waiting for the answers before them.
	// Everything that a peer pipelines must have it, or votes stop batching.
	amongVotes
	// controlled commands need Controls, and shared ones Fleet.
	controlled
	shared
	// These say which arguments an ACL checks as channels: the first, all, or all as patterns.
	publishes
	namesChannels
	namesPatterns

	// The rest only decide a command's categories, and what COMMAND says of it.
	adminFlag
	adminCategory
	dangerous
	connection
	pubSub
	fast
	noScript
	anyState
	denyOOM
	noMulti
	allowBusy
	varies
	unordered
	toAllNodes
	toAllShards
	allSucceed
	specialMerge

	admin    = adminFlag | adminCategory
	anywhere = noScript | anyState
)

// label is a word for commands that have any of some traits.
type label struct {
	of   traits
	word string
}

func (t traits) labels(all ...label) (words []string) {
	for _, label := range all {
		if t&label.of != 0 {
			words = append(words, label.word)
		}
	}
	return words
}

func (t traits) categories() []string {
	speed := label{fast, "fast"}
	if t&fast == 0 {
		t, speed = t|fast, label{fast, "slow"}
	}
	return t.labels(label{pubSub, "pubsub"}, label{adminCategory, "admin"}, speed,
		label{adminCategory | dangerous, "dangerous"}, label{connection, "connection"})
}

type command struct {
	// name is in lower case. A subcommand's is "command|subcommand".
	name string
	// arity counts every word, as Redis does. A negative one is a minimum.
	arity  int
	traits traits
	// run is nil for a command that only holds subcommands.
	run            handler
	usage, summary string
}

func (c *command) request(args [][]byte) acl.Request {
	request := acl.Request{Command: c.name, Args: args, Patterns: c.traits&namesPatterns != 0}
	if c.traits&publishes != 0 {
		request.Channels = args[:1]
	} else if c.traits&(namesChannels|namesPatterns) != 0 {
		request.Channels = args
	}
	return request
}

func (c *command) takes(words int) bool { return words == c.arity || c.arity < 0 && words >= -c.arity }

// Catalog returns what the ACL rules of a supervisor are read against. Rules name commands as they were before any Rename.
func Catalog() acl.Catalog {
	var commands []acl.Command
	for _, entry := range allCommands() {
		commands = append(commands, acl.Command{Name: entry.name, Categories: entry.traits.categories(), Follows: ruledBy(entry.name)})
	}
	return acl.NewCatalog(commands)
}

// Rename is a rename-command directive. An empty To removes the command.
type Rename struct{ From, To string }

// CheckRenames returns the mistake in the first Rename that has one. It repeats no new name, as those are secrets.
func CheckRenames(renames []Rename) error {
	_, err := newCommandTable(renames)
	return err
}

type commandTable struct {
	// byWord holds the commands under the names that clients use.
	byWord map[string]*command
	// byName holds commands and subcommands under their own.
	byName   map[string]*command
	children map[*command][]*command
}

func newCommandTable(renames []Rename) (commandTable, error) {
	t := commandTable{byWord: map[string]*command{}, byName: map[string]*command{}, children: map[*command][]*command{}}
	for _, entry := range allCommands() {
		t.byName[entry.name] = &entry
		if parent, _, isSubcommand := strings.Cut(entry.name, "|"); isSubcommand {
			t.children[t.byName[parent]] = append(t.children[t.byName[parent]], &entry)
		} else {
			t.byWord[entry.name] = &entry
		}
	}
	for _, rename := range renames {
		from, to := session.Keyword([]byte(rename.From)), session.Keyword([]byte(rename.To))
		renamed := t.byWord[from]
		switch {
		case renamed == nil:
			return t, errors.New("a supervisor has no such command to rename")
		case to != from && t.byWord[to] != nil:
			return t, errors.New("another command has the new name")
		case len(rename.To) >= maxExcerpt:
			return t, fmt.Errorf("the new name must be shorter than %d bytes", maxExcerpt)
		}
		if delete(t.byWord, from); to != "" {
			t.byWord[to] = renamed
		}
	}
	return t, nil
}

// lookUp returns the command that the words start with, or nil, and its own arguments.
func (t commandTable) lookUp(words [][]byte) (found *command, args [][]byte) {
	found = t.byWord[session.Keyword(words[0])]
	if len(words) == 1 || t.children[found] == nil {
		return found, words[1:]
	}
	return t.byName[found.name+"|"+session.Keyword(words[1])], words[2:]
}

// commands leaves out subcommands, and those that were removed.
func (t commandTable) commands() (all []*command) {
	for _, entry := range t.byWord {
		all = append(all, entry)
	}
	slices.SortFunc(all, func(a, b *command) int { return strings.Compare(a.name, b.name) })
	return all
}

// names lists the commands and subcommands that are wanted.
func (t commandTable) names(wanted func(*command) bool) (names []string) {
	for _, parent := range t.commands() {
		for _, entry := range append([]*command{parent}, t.children[parent]...) {
			if wanted(entry) {
				names = append(names, entry.name)
			}
		}
	}
	return names
}

func inCategory(category string) func(*command) bool {
	return func(entry *command) bool { return slices.Contains(entry.traits.categories(), category) }
}
