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

	// What commands comes to, so that a check need not search it. excepted goes by the catalog's numbers.
	excepted  []bool
	firstArgs []firstArg
}

type commandRule struct {
	allow bool
	// target is "@category", "command", "command|subcommand" or "command|first-argument".
	target string
}

// firstArg allows a command only with this word after its name.
type firstArg struct {
	number int
	word   string
}

type keyPattern struct {
	grants  Access
	pattern string
}

func (s *Selector) clone() Selector {
	c := *s
	c.commands, c.keys, c.channels = slices.Clone(s.commands), slices.Clone(s.keys), slices.Clone(s.channels)
	c.excepted, c.firstArgs = slices.Clone(s.excepted), slices.Clone(s.firstArgs)
	return c
}

func (s *Selector) runs(number int, args [][]byte) bool {
	if s.allCommands != (s.excepted != nil && s.excepted[number]) {
		return true
	}
	return len(args) > 0 && slices.ContainsFunc(s.firstArgs, func(first firstArg) bool {
		return first.number == number && len(args[0]) == len(first.word) && lower(string(args[0])) == first.word
	})
}

// passes counts the request's keys, and then its channels, up to the first that is refused.
func (s *Selector) passes(request *Request) int {
	for i, key := range request.Keys {
		if !s.touches(request.Args[key.At], key.Needs) {
			return i
		}
	}
	for i, name := range request.Channels {
		if !s.allChannels && !s.hears(string(name), request.Patterns) {
			return len(request.Keys) + i
		}
	}
	return len(request.Keys) + len(request.Channels)
}

// touches wants one pattern to grant all that is needed, as Redis does.
func (s *Selector) touches(name []byte, needs Access) bool {
	return s.allKeys || slices.ContainsFunc(s.keys, func(key keyPattern) bool {
		return key.grants&needs == needs && glob.Match(key.pattern, name)
	})
}

func (s *Selector) readsAnyKey() bool {
	return s.allKeys || slices.Contains(s.keys, keyPattern{Read, "*"})
}

func (s *Selector) hears(name string, isPattern bool) bool {
	return s.allChannels || slices.ContainsFunc(s.channels, func(granted string) bool {
		return isPattern && granted == name || !isPattern && glob.Match(granted, name)
	})
}

// Commands returns the rules about commands.
func (s *Selector) Commands() []string {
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
func (s *Selector) Keys() (rules []string) {
	if s.allKeys {
		return []string{"~*"}
	}
	for _, key := range s.keys {
		switch key.grants {
		case Read:
			rules = append(rules, "%R~"+key.pattern)
		case Write:
			rules = append(rules, "%W~"+key.pattern)
		default:
			rules = append(rules, "~"+key.pattern)
		}
	}
	return rules
}

// Channels returns the rules about channels.
func (s *Selector) Channels() (rules []string) {
	if s.allChannels {
		return []string{"&*"}
	}
	for _, channel := range s.channels {
		rules = append(rules, "&"+channel)
	}
	return rules
}

func (s *Selector) rules() []string {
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
		s.excepted, s.firstArgs = nil, nil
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
	if access != "%w" {
		key.grants |= Read
	}
	if access != "%r" {
		key.grants |= Write
	}
	if *key == (keyPattern{Read | Write, "*"}) {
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
	if parent, word, found := strings.Cut(rule.target, "|"); found && !catalog.has(rule.target) {
		if first := (firstArg{catalog.numbers[parent], word}); !slices.Contains(s.firstArgs, first) {
			s.firstArgs = append(s.firstArgs, first)
		}
		return nil
	}
	if s.excepted == nil {
		s.excepted = make([]bool, len(catalog.numbers))
	}
	reached := catalog.reach[rule.target]
	for _, number := range reached {
		s.excepted[number] = rule.allow != s.allCommands
	}
	s.firstArgs = slices.DeleteFunc(s.firstArgs, func(first firstArg) bool {
		_, overruled := slices.BinarySearch(reached, first.number)
		return overruled
	})
	return nil
}
