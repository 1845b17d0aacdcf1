package redisconf

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxUserRules keeps the search among a user's passwords short.
const maxUserRules = 1000

// defaultUser follows the ACL rules of a user line, which starts with no rights.
type defaultUser struct {
	enabled, allCommands, allChannels, allKeys, noPassword bool
	hashes                                                 [][32]byte
}

// ParseUser reads the values of a user directive and returns the SHA-256 of
// each password. It accepts only a default user who may do everything, which
// is what Redis writes into its file.
func ParseUser(values []string) ([][32]byte, error) {
	if len(values) == 0 || values[0] != "default" {
		// Not ErrUnsupported: a later line for the default user would not override this one.
		return nil, errors.New("users other than default are not supported")
	}
	if len(values) > maxUserRules {
		return nil, fmt.Errorf("takes fewer than %d rules", maxUserRules)
	}
	var user defaultUser
	for i, rule := range values[1:] {
		if err := user.follow(rule); err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
	}
	if !user.enabled || !user.allCommands || !user.allChannels || (!user.noPassword && len(user.hashes) == 0) {
		return nil, fmt.Errorf("a restricted default user is %w: it needs on, &*, +@all, and a password or nopass", ErrUnsupported)
	}
	if !user.allKeys {
		return nil, fmt.Errorf("a restricted default user is %w: it needs ~*", ErrUnsupported)
	}
	return user.hashes, nil
}

func (u *defaultUser) follow(rule string) error {
	switch word := strings.ToLower(rule); word {
	case "on", "off":
		u.enabled = word == "on"
	case "nopass", "resetpass":
		u.noPassword, u.hashes = word == "nopass", nil
	case "+@all", "allcommands", "-@all", "nocommands":
		u.allCommands = word == "+@all" || word == "allcommands"
	case "&*", "allchannels", "resetchannels":
		u.allChannels = word != "resetchannels"
	case "reset":
		*u = defaultUser{}
	case "~*", "allkeys", "resetkeys":
		u.allKeys = word != "resetkeys"
	case "", "alldbs", "sanitize-payload", "skip-sanitize-payload":
		// These take no right away.
	default:
		return u.followPassword(rule[0], rule[1:])
	}
	return nil
}

func (u *defaultUser) followPassword(sign byte, text string) error {
	var hash [32]byte
	switch sign {
	case '>', '<':
		hash = sha256.Sum256([]byte(text))
	case '#', '!':
		decoded, err := hex.DecodeString(text)
		if err != nil || len(decoded) != len(hash) {
			return errors.New("a password hash is 64 hexadecimal digits")
		}
		hash = [32]byte(decoded)
	default:
		return fmt.Errorf("%w: the default user must have every right", ErrUnsupported)
	}
	u.hashes = slices.DeleteFunc(u.hashes, func(held [32]byte) bool { return held == hash })
	if sign == '>' || sign == '#' {
		u.noPassword, u.hashes = false, append(u.hashes, hash)
	}
	return nil
}
