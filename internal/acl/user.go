package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"
)

// DefaultName is the user that a client is until it logs in as another.
const DefaultName = "default"

// User is a name with its passwords and rights. The zero User can do nothing.
type User struct {
	name                           string
	enabled, noPassword, skipCheck bool
	hashes                         [][sha256.Size]byte
	// selectors starts with the user's own rights.
	selectors []Selector
}

// DefaultUser may do everything, and needs no login.
func DefaultUser() User {
	return User{name: DefaultName, enabled: true, noPassword: true, selectors: []Selector{{allCommands: true, allKeys: true, allChannels: true}}}
}

// Unrestricted reports whether the user's own rights allow every request.
func (u User) Unrestricted() bool {
	if len(u.selectors) == 0 {
		return false
	}
	own := &u.selectors[0]
	return own.allCommands && own.allKeys && own.allChannels && len(own.commands) == 0
}

// Name returns the user's name.
func (u User) Name() string { return u.name }

// NoPassword reports whether any password will do.
func (u User) NoPassword() bool { return u.noPassword }

// Accepts reports whether the password logs the user in. Its time does not depend on how near a guess is.
func (u User) Accepts(password []byte) bool {
	hash, matches := sha256.Sum256(password), 0
	for _, known := range u.hashes {
		matches |= subtle.ConstantTimeCompare(hash[:], known[:])
	}
	return u.enabled && (u.noPassword || matches == 1)
}

// Hears reports whether the user may keep a subscription.
func (u User) Hears(name string, isPattern bool) bool {
	return slices.ContainsFunc(u.selectors, func(s Selector) bool { return s.hears(name, isPattern) })
}

// flags returns the flags of ACL GETUSER.
func (u User) flags() []string {
	flags := []string{"off"}
	if u.enabled {
		flags[0] = "on"
	}
	if u.noPassword {
		flags = append(flags, "nopass")
	}
	if u.skipCheck {
		return append(flags, "skip-sanitize-payload")
	}
	return append(flags, "sanitize-payload")
}

// Hashes returns the SHA-256 of each password, in hexadecimal.
func (u User) Hashes() (hashes []string) {
	for _, hash := range u.hashes {
		hashes = append(hashes, hex.EncodeToString(hash[:]))
	}
	return hashes
}

// Selectors returns the user's own rights, and then those of each rule in parentheses.
func (u User) Selectors() []Selector { return slices.Clone(u.selectors) }

// Words returns the values of a user directive that defines this user: its name, and then its rules.
func (u User) Words() []string {
	words := append([]string{u.name}, u.flags()...)
	for _, hash := range u.Hashes() {
		words = append(words, "#"+hash)
	}
	for i, selector := range u.selectors {
		rules := selector.rules()
		if i > 0 {
			rules[0] = "(" + rules[0]
			rules[len(rules)-1] += ")"
		}
		words = append(words, rules...)
	}
	return words
}

// Line returns the user's line in ACL LIST and in an aclfile.
func (u User) Line() string { return "user " + strings.Join(u.Words(), " ") }
