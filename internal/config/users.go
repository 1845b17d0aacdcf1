package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/api"
	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
)

// userAmendment names the amendments that hold a user line, or a deleted user's name alone.
const userAmendment = "user"

func userSettings() []setting {
	return []setting{
		{name: "requirepass", usage: "PASSWORD", apply: readLater},
		{name: "user", usage: "NAME [RULE]...", repeat: accumulates, exportedApart: true, apply: readLater},
		{name: "aclfile", usage: "PATH", apply: store(redisconf.ParsePath, func(d *draft) *string { return &d.ACLFile })},
		{name: "acllog-max-len", usage: "COUNT", fallback: "128", apply: store(parseSize, func(d *draft) *int { return &d.ACLLogLength })},
		{name: "acl-pubsub-default", usage: "allchannels|resetchannels", apply: store(parseChannels, func(d *draft) *bool { return &d.OpenChannels })},
	}
}

func parseChannels(text string) (open bool, err error) {
	if open = strings.EqualFold(text, "allchannels"); !open && !strings.EqualFold(text, "resetchannels") {
		return false, errors.New("must be allchannels or resetchannels")
	}
	return open, nil
}

func userIndex(users []acl.User, name string) int {
	return slices.IndexFunc(users, func(user acl.User) bool { return user.Name() == name })
}

func withoutUser(users []acl.User, name string) []acl.User {
	return slices.DeleteFunc(users, func(user acl.User) bool { return user.Name() == name })
}

// passwordUser is the default user as requirepass makes it.
func passwordUser(password string) acl.User { return acl.DefaultUser().WithPassword(password) }

// settleUsers reads the user lines. A higher source's line replaces a lower one's for the same name.
func (d *draft) settleUsers() error {
	d.source.rules = api.Catalog()
	d.source.rules.OpenChannels = d.OpenChannels
	lines := make(map[string]entry)
	for _, e := range d.given["user"] {
		user, err := d.source.rules.ParseUser(e.values)
		switch earlier, found := lines[user.Name()]; {
		case d.ACLFile != "":
			return e.wrap(fmt.Errorf("users come from user lines or from an aclfile, and there is one at %s", d.given.last("aclfile").place))
		case err != nil:
			return e.wrap(err)
		case found && earlier.layer == e.layer:
			return e.wrap(fmt.Errorf("duplicate name: it is already defined at %s", earlier.place))
		case len(e.values) == 1:
			d.warn(e, "has no rules, so this user cannot log in")
		}
		d.Users, lines[user.Name()] = append(withoutUser(d.Users, user.Name()), user), e
	}
	d.settleDefaultUser(lines[acl.DefaultName])
	d.source.users = d.Users
	return nil
}

// settleDefaultUser chooses between requirepass and a user line. Within one
// source the user line wins, as in Redis. From a higher source requirepass
// does, or the "nopass" in every rewritten file would cancel --requirepass.
func (d *draft) settleDefaultUser(line entry) {
	required, password := d.given.last("requirepass"), d.given.text("requirepass")
	switch i := userIndex(d.Users, acl.DefaultName); {
	case i < 0:
		d.Users = append(d.Users, passwordUser(password))
	case required.layer > line.layer:
		d.Users[i] = d.Users[i].WithPassword(password)
	default:
		d.warnIfOverridden("the user line at " + line.place.String())
	}
}

// readACLFile replaces the users. As in Redis, requirepass then lets no client in and keeps none out.
func (d *draft) readACLFile() (err error) {
	if d.ACLFile == "" {
		return nil
	}
	if d.Users, err = d.source.rules.ReadFile(d.ACLFile); err != nil {
		return d.given.last("aclfile").wrap(err)
	}
	if userIndex(d.Users, acl.DefaultName) < 0 {
		d.Users = append(d.Users, acl.DefaultUser())
	}
	d.warnIfOverridden("the aclfile")
	return nil
}

func (d *draft) warnIfOverridden(by string) {
	if warning := acl.NewUsers(d.Users...).Overridden(d.given.text("requirepass"), by); warning != "" {
		d.warn(d.given.last("requirepass"), warning)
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

// SaveUsers records ACL SETUSER and DELUSER. Each line has the values of a
// user directive, or the name alone of a user that is deleted.
func (s Supervisor) SaveUsers(lines [][]string) (Supervisor, error) {
	ed := s.edit()
	for _, line := range lines {
		if err := ed.amendUser(line); err != nil {
			return s, reject("%v", err)
		}
	}
	return ed.Supervisor, nil
}

func (ed *editor) restoreUser(a model.Amendment) (warning string) {
	line := plain(a.Values)
	if len(line) > 0 && ed.source.userBase(line[0]) != a.Base {
		if i := userIndex(ed.source.users, line[0]); (i < 0 && len(line) == 1) || (i >= 0 && slices.Equal(ed.source.users[i].Words(), line)) {
			return ""
		}
		return staleWarning
	}
	if err := ed.amendUser(line); err != nil {
		return "is dropped: " + err.Error()
	}
	return ""
}

func (ed *editor) amendUser(line []string) error {
	user, err := ed.source.rules.ParseUser(line)
	switch {
	case err != nil:
		return err
	case ed.ACLFile != "":
		return errors.New("the users come from the aclfile")
	case len(line) == 1 && user.Name() == acl.DefaultName:
		return errors.New("the default user cannot be removed")
	}
	if ed.Users = withoutUser(ed.Users, user.Name()); len(line) > 1 {
		ed.Users = append(ed.Users, user)
	}
	ed.Amendments = slices.DeleteFunc(ed.Amendments, func(a model.Amendment) bool { return a.Name == userAmendment && string(a.Values[0]) == user.Name() })
	if base := ed.source.userBase(user.Name()); len(line) > 1 || base != "" {
		ed.Amendments = append(ed.Amendments, model.Amendment{Name: userAmendment, Values: secrets(line), Base: base})
	}
	return nil
}

func (s *source) userBase(name string) string {
	if i := userIndex(s.users, name); i >= 0 {
		return conceal(directive.Join(s.users[i].Words()), userAmendment+" "+name)
	}
	return ""
}
