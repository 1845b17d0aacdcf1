package acl

import (
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/glob"
)

// Selector is a set of commands, with the keys and channels that they may touch.
type Selector struct {
	allCommands, allKeys, allChannels bool
	// commands are the exceptions to allCommands. The last that covers a command decides.
	commands []commandRule
	keys     []keyPattern
	channels []string
}

type commandRule struct {
	allow bool
	// target is "@category", "command", "command|subcommand" or "command|first-argument".
	target string
}

type keyPattern struct {
	read, write bool
	pattern     string
}

func (s Selector) clone() Selector {
	s.commands, s.keys, s.channels = slices.Clone(s.commands), slices.Clone(s.keys), slices.Clone(s.channels)
	return s
}

func (s Selector) runs(covers []string, request Request) bool {
	for _, rule := range slices.Backward(s.commands) {
		if slices.Contains(covers, rule.target) {
			return rule.allow
		}
		parent, firstArg, _ := strings.Cut(rule.target, "|")
		if rule.allow && parent == request.Command && len(request.Args) > 0 &&
			len(request.Args[0]) == len(firstArg) && lower(string(request.Args[0])) == firstArg {
			return true
		}
	}
	return s.allCommands
}

func (s Selector) hears(name string, isPattern bool) bool {
	return s.allChannels || slices.ContainsFunc(s.channels, func(granted string) bool {
		return isPattern && granted == name || !isPattern && glob.Match(granted, name)
	})
}

// Commands returns the rules about commands.
func (s Selector) Commands() []string {
	rules := []string{commandRule{s.allCommands, "@all"}.text()}
	for _, rule := range s.commands {
		rules = append(rules, rule.text())
	}
	return rules
}

func (r commandRule) text() string {
	if r.allow {
		return "+" + r.target
	}
	return "-" + r.target
}

// Keys returns the rules about keys.
func (s Selector) Keys() (rules []string) {
	if s.allKeys {
		return []string{"~*"}
	}
	for _, key := range s.keys {
		switch {
		case !key.write:
			rules = append(rules, "%R~"+key.pattern)
		case !key.read:
			rules = append(rules, "%W~"+key.pattern)
		default:
			rules = append(rules, "~"+key.pattern)
		}
	}
	return rules
}

// Channels returns the rules about channels.
func (s Selector) Channels() (rules []string) {
	if s.allChannels {
		return []string{"&*"}
	}
	for _, channel := range s.channels {
		rules = append(rules, "&"+channel)
	}
	return rules
}

func (s Selector) rules() []string {
	rules := s.Keys()
	if !s.allChannels {
		rules = append(rules, "resetchannels")
	}
	return slices.Concat(rules, s.Channels(), s.Commands())
}

// follow takes a rule that is not empty.
func (s *Selector) follow(catalog Catalog, rule string) error {
	switch word := lower(rule); word {
	case "allkeys", "~*", "resetkeys":
		s.allKeys, s.keys = word != "resetkeys", nil
	case "allchannels", "&*", "resetchannels":
		s.allChannels, s.channels = word != "resetchannels", nil
	case "allcommands", "+@all", "nocommands", "-@all":
		s.allCommands, s.commands = word == "allcommands" || word == "+@all", nil
	case "alldbs", "resetdbs":
		// Valkey writes one of these, or db=, into every user's line. A Request names no database.
	default:
		if ids, isDatabases := strings.CutPrefix(word, "db="); isDatabases && ids != "" && strings.Trim(ids, "0123456789,") == "" {
			return nil
		}
		switch rule[0] {
		case '~', '%':
			return s.addKeys(rule)
		case '&':
			return s.addChannel(rule[1:])
		case '+', '-':
			return s.addCommand(catalog, commandRule{allow: rule[0] == '+', target: word[1:]})
		}
		return errSyntax
	}
	return nil
}

func (s *Selector) addKeys(rule string) error {
	if s.allKeys {
		return errAfterAllKeys
	}
	access, pattern, _ := strings.Cut(rule, "~")
	access = lower(access)
	if !slices.Contains([]string{"", "%r", "%w", "%rw", "%wr"}, access) || hasSpace(pattern) {
		return errSyntax
	}
	at := slices.IndexFunc(s.keys, func(key keyPattern) bool { return key.pattern == pattern })
	if at < 0 {
		at, s.keys = len(s.keys), append(s.keys, keyPattern{pattern: pattern})
	}
	key := &s.keys[at]
	key.read, key.write = key.read || access != "%w", key.write || access != "%r"
	if *key == (keyPattern{read: true, write: true, pattern: "*"}) {
		s.allKeys, s.keys = true, nil // It is described as ~*, after which no pattern could be read back.
	}
	return nil
}

func (s *Selector) addChannel(pattern string) error {
	switch {
	case s.allChannels:
		return errAfterAllChannels
	case hasSpace(pattern):
		return errSyntax
	case !slices.Contains(s.channels, pattern):
		s.channels = append(s.channels, pattern)
	}
	return nil
}

func (s *Selector) addCommand(catalog Catalog, rule commandRule) error {
	if err := catalog.checkTarget(rule.target, rule.allow); err != nil {
		return err
	}
	children := rule.target + "|"
	s.commands = append(slices.DeleteFunc(s.commands, func(earlier commandRule) bool {
		return earlier.target == rule.target || strings.HasPrefix(earlier.target, children)
	}), rule)
	return nil
}
