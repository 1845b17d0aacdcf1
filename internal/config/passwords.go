package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/model"
)

// defaultUser follows the ACL rules of a user line, which starts with no rights.
type defaultUser struct {
	enabled, allCommands, allChannels, noPassword bool
	hashes                                        [][32]byte
}

// maxUserRules keeps the search among a user's passwords short.
const maxUserRules = 1000

// applyUser accepts a default user who may do everything, which is what Redis
// Sentinel writes into its file.
func applyUser(d *draft, e entry) error {
	if e.values[0] != "default" {
		// Not errUnsupported: a later line for the default user would not override this one.
		return errors.New("users other than default are not supported")
	}
	if len(e.values) > maxUserRules {
		return fmt.Errorf("takes fewer than %d rules", maxUserRules)
	}
	var user defaultUser
	for i, rule := range e.values[1:] {
		if err := user.follow(rule); err != nil {
			return fmt.Errorf("rule %d: %w", i+1, err)
		}
	}
	if !user.enabled || !user.allCommands || !user.allChannels || (!user.noPassword && len(user.hashes) == 0) {
		return fmt.Errorf("a restricted default user is %w: it needs on, &*, +@all, and a password or nopass", errUnsupported)
	}
	d.PasswordHashes = user.hashes
	return nil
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
	case "", "~*", "allkeys", "resetkeys", "alldbs", "sanitize-payload", "skip-sanitize-payload":
		// A supervisor has no keys, databases or payloads.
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
		return fmt.Errorf("%w: the default user must have every right", errUnsupported)
	}
	u.hashes = slices.DeleteFunc(u.hashes, func(held [32]byte) bool { return held == hash })
	if sign == '>' || sign == '#' {
		u.noPassword, u.hashes = false, append(u.hashes, hash)
	}
	return nil
}

// settlePasswords chooses between requirepass and a user line. Within one
// source the user line wins, as in Redis. From a higher source requirepass
// does, or the "nopass" in every rewritten file would cancel --requirepass.
func (d *draft) settlePasswords() {
	user, hasUser := d.given["user"]
	required := d.given["requirepass"]
	hash := sha256.Sum256([]byte(d.requirepass))
	switch {
	case d.requirepass == "" && required.layer > user.layer:
		d.PasswordHashes = nil
	case d.requirepass == "":
	case !hasUser || required.layer > user.layer:
		d.PasswordHashes = [][32]byte{hash}
	case len(d.PasswordHashes) == 0:
		d.warn(required, fmt.Sprintf("clients need NO password, because the user line at %s says nopass; remove that line", user.place))
	case !slices.Contains(d.PasswordHashes, hash):
		d.warn(required, fmt.Sprintf("clients cannot log in with it, because the user line at %s overrides it", user.place))
	}
	if d.PeerLogin.Password == "" {
		if d.PeerLogin.User != "" {
			d.warn(d.given["sentinel-user"], "has no effect without sentinel-pass")
		}
		d.PeerLogin = model.Credentials{Password: d.requirepass}
	}
}
