package config

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
)

func applyUser(d *draft, e entry) (err error) {
	d.PasswordHashes, err = redisconf.ParseUser(e.values, false)
	return err
}

// settlePasswords chooses between requirepass and a user line. Within one
// source the user line wins, as in Redis. From a higher source requirepass
// does, or the "nopass" in every rewritten file would cancel --requirepass.
func (d *draft) settlePasswords() {
	user, required, requirepass := d.given.last("user"), d.given.last("requirepass"), d.given.text("requirepass")
	hasUser := user.setting != nil
	hash := sha256.Sum256([]byte(requirepass))
	switch {
	case requirepass == "" && required.layer > user.layer:
		d.PasswordHashes = nil
	case requirepass == "":
	case !hasUser || required.layer > user.layer:
		d.PasswordHashes = [][32]byte{hash}
	case len(d.PasswordHashes) == 0:
		d.warn(required, fmt.Sprintf("clients need NO password, because the user line at %s says nopass; remove that line", user.place))
	case !slices.Contains(d.PasswordHashes, hash):
		d.warn(required, fmt.Sprintf("clients cannot log in with it, because the user line at %s overrides it", user.place))
	}
}

// settlePeerLogin falls back on requirepass, as supervisors usually share one.
func (d *draft) settlePeerLogin(entries given) {
	if d.PeerLogin.Password == "" {
		if d.PeerLogin.User != "" {
			d.warn(entries.last("sentinel-user"), "has no effect without sentinel-pass")
		}
		d.PeerLogin = model.Credentials{Password: model.Secret(entries.text("requirepass"))}
	}
}
