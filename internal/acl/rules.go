package acl

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A user's description stays within these, which keeps every search among its rules short.
const (
	maxUserWords = 4096
	maxUserBytes = 256 << 10
)

// mistake is a reason in Redis's words.
type mistake string

func (m mistake) Error() string { return string(m) }

const (
	errSyntax         mistake = "Syntax error"
	errUnknownCommand mistake = "Unknown command or category name in ACL"
	errNestedFirstArg mistake = "Allowing first-arg of a subcommand is not supported"
	errNoSuchPassword mistake = "The password you are trying to remove from the user does not exist"
	errBadHash        mistake = "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters"
	errAfterAllKeys   mistake = "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. " +
		"Try 'resetkeys' to start with an empty list of patterns"
	errAfterAllChannels mistake = "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. " +
		"Try 'resetchannels' to start with an empty list of channels"
	errUnmatched mistake = "Unmatched parenthesis in acl selector"
	errBadName   mistake = "Usernames can't contain spaces or null characters"
	errNoName    mistake = "A user needs a name"
)

// ruleError is a rule that cannot be followed.
type ruleError struct {
	// number counts from 1.
	number int
	rule   string
	cause  error
}

// Error names the rule by its place, as it may be a mistyped password.
func (e ruleError) Error() string {
	if errors.Is(e.cause, errUnknownCommand) && e.rule[0] != '(' {
		return fmt.Sprintf("rule %d, %.64q: %v", e.number, e.rule, e.cause)
	}
	return fmt.Sprintf("rule %d: %v", e.number, e.cause)
}

// reply is the answer to ACL SETUSER. It repeats the rule, so it is only for the client that sent it.
func (e ruleError) reply() string {
	if errors.Is(e.cause, errUnmatched) {
		return fmt.Sprintf("ERR %v starting at '%s'.", e.cause, e.rule)
	}
	return fmt.Sprintf("ERR Error in ACL SETUSER modifier '%s': %v", e.rule, e.cause)
}

// newUser returns a user that is off and may do nothing.
func (c Catalog) newUser(name string) (User, error) {
	switch {
	case name == "":
		return User{}, errNoName
	case hasSpace(name):
		return User{}, errBadName
	}
	return User{name: name, selectors: []Selector{c.newSelector()}}, nil
}

func (c Catalog) newSelector() Selector { return Selector{allChannels: c.OpenChannels} }

// ParseUser reads the values of a user directive: a name, and then rules. Even the default user starts with no rights.
func (c Catalog) ParseUser(words []string) (User, error) {
	if len(words) == 0 {
		return User{}, errNoName
	}
	user, err := c.newUser(words[0])
	if err != nil {
		return User{}, err
	}
	return c.Apply(user, words[1:])
}

// Apply returns the user as the rules leave it. A selector may be one word, or spread over several.
func (c Catalog) Apply(user User, words []string) (User, error) {
	if err := checkSize(words); err != nil {
		return User{}, err
	}
	rules, err := joinSelectors(words)
	if err != nil {
		return User{}, err
	}
	user.hashes, user.selectors = slices.Clone(user.hashes), slices.Clone(user.selectors)
	user.selectors[0] = user.selectors[0].clone()
	for i, rule := range rules {
		if err := user.follow(c, rule); err != nil {
			return User{}, ruleError{i + 1, rule, err}
		}
	}
	if err := checkSize(user.Words()); err != nil {
		return User{}, err
	}
	return user, nil
}

func checkSize(words []string) error {
	size := 0
	for _, word := range words {
		size += len(word)
	}
	if len(words) > maxUserWords || size > maxUserBytes {
		return fmt.Errorf("a user may have %d rules, of %d bytes in all", maxUserWords, maxUserBytes)
	}
	return nil
}

func joinSelectors(words []string) (rules []string, err error) {
	for len(words) > 0 {
		last := 0
		if strings.HasPrefix(words[0], "(") {
			if last = slices.IndexFunc(words, endsSelector); last < 0 {
				return nil, ruleError{len(rules) + 1, words[0], errUnmatched}
			}
		}
		rules, words = append(rules, strings.Join(words[:last+1], " ")), words[last+1:]
	}
	return rules, nil
}

func endsSelector(word string) bool { return strings.HasSuffix(word, ")") }

func (u *User) follow(catalog Catalog, rule string) error {
	switch word := lower(rule); word {
	case "":
	case "on", "off":
		u.enabled = word == "on"
	case "nopass", "resetpass":
		u.noPassword, u.hashes = word == "nopass", nil
	case "sanitize-payload", "skip-sanitize-payload":
		u.skipCheck = word != "sanitize-payload"
	case "clearselectors":
		u.selectors = u.selectors[:1]
	case "reset":
		*u = User{name: u.name, selectors: []Selector{catalog.newSelector()}}
	default:
		switch rule[0] {
		case '>', '<', '#', '!':
			return u.followPassword(rule[0], rule[1:])
		case '(':
			return u.addSelector(catalog, rule[1:len(rule)-1])
		}
		return u.selectors[0].follow(catalog, rule)
	}
	return nil
}

func (u *User) followPassword(sign byte, text string) error {
	hash := sha256.Sum256([]byte(text))
	if sign == '#' || sign == '!' {
		decoded, err := hex.DecodeString(text)
		if err != nil || len(decoded) != len(hash) || text != lower(text) {
			return errBadHash
		}
		hash = [sha256.Size]byte(decoded)
	}
	at := slices.Index(u.hashes, hash)
	switch adds := sign == '>' || sign == '#'; {
	case adds && at < 0:
		u.noPassword, u.hashes = false, append(u.hashes, hash)
	case !adds && at < 0:
		return errNoSuchPassword
	case !adds:
		u.hashes = slices.Delete(u.hashes, at, at+1)
	}
	return nil
}

func (u *User) addSelector(catalog Catalog, text string) error {
	selector, rules := catalog.newSelector(), strings.FieldsFunc(text, isSpace)
	if err := checkSize(rules); err != nil {
		return err
	}
	for _, rule := range rules {
		// Written to a file, such a rule would end the selector early.
		if endsSelector(rule) {
			return errSyntax
		}
		if err := selector.follow(catalog, rule); err != nil {
			return err
		}
	}
	u.selectors = append(u.selectors, selector)
	return nil
}

func isSpace(r rune) bool { return r == ' ' || '\t' <= r && r <= '\r' }

func hasSpace(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r == 0 || isSpace(r) })
}

// lower folds ASCII letters only, and keeps every other byte.
func lower(text string) string {
	folded := []byte(text)
	for i, b := range folded {
		if 'A' <= b && b <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}
