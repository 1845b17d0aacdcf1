package settings

import (
	"errors"
	"fmt"
	"math"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
)

// Access has the directives about logins. The users themselves come from Settings.Users.
type Access struct {
	// Password is requirepass.
	Password model.Secret
	// File is absolute, or empty.
	File         string
	LogLength    int
	OpenChannels bool

	// sources are the config file and then the flags.
	sources []userSource
}

// userSource is what one source says of users. Its rules can be read only by one who knows the commands.
type userSource struct {
	lines []directive.Line
	// required is its last requirepass line, or nil.
	required *directive.Line
}

func userRows() []row {
	channels := format[bool]{func(given string) (bool, error) {
		chosen, err := choice[uint8]("allchannels", "resetchannels").parse(given)
		return chosen == 0, err
	}, func(open bool) string {
		if open {
			return "allchannels"
		}
		return "resetchannels"
	}}
	return []row{
		{"requirepass", "", 0, field(secret(), func(s *Settings) *model.Secret { return &s.Access.Password })},
		{"user", "", fileOnly | list | neverWritten, value{set: func(*Settings, string) error { return nil }}},
		{"aclfile", "", fixed, kept("aclfile", redisconf.ParsePath)},
		{"acllog-max-len", "128", 0, field(number[int](0, math.MaxInt64), func(s *Settings) *int { return &s.Access.LogLength })},
		{"acl-pubsub-default", "resetchannels", 0, field(channels, func(s *Settings) *bool { return &s.Access.OpenChannels })},
	}
}

func newUserSource(t *table, lines []directive.Line) (source userSource) {
	for _, line := range lines {
		switch r := t.find(line.Args[0]); {
		case r == nil || len(line.Args) < 2:
		case r.name() == "user":
			source.lines = append(source.lines, line)
		case r.name() == "requirepass":
			source.required = &line
		}
	}
	return source
}

// Users returns the users that the node starts with, and warnings for the log.
//
// As in Redis, a user line wins over the same source's requirepass wherever it
// stands, and an aclfile over any. A flag wins over the config file.
func (s *Settings) Users(catalog acl.Catalog) (users acl.Users, warnings []string, err error) {
	users, catalog.OpenChannels = acl.NewUsers(), s.Access.OpenChannels
	var required *directive.Line
	overriddenBy := "the aclfile"
	for _, source := range s.Access.sources {
		if source.required != nil {
			required = source.required
			users[acl.DefaultName] = users[acl.DefaultName].WithPassword(required.Args[1])
		}
		places := map[string]directive.Place{}
		for _, line := range source.lines {
			user, err := catalog.ParseUser(line.Args[1:])
			switch earlier, found := places[user.Name()]; {
			case s.Access.File != "":
				return nil, nil, line.Place.Errorf("user: users come from user lines or from an aclfile, and not from both")
			case err != nil:
				return nil, nil, line.Place.Errorf("user: %w", err)
			case found:
				return nil, nil, line.Place.Errorf("user: this user is already described at %s", earlier)
			case user.Name() == acl.DefaultName:
				overriddenBy = "the user line at " + line.Place.String()
			}
			users[user.Name()], places[user.Name()] = user, line.Place
		}
	}
	if s.Access.File != "" {
		list, err := catalog.ReadFile(s.Access.File)
		if err != nil {
			return nil, nil, fmt.Errorf("aclfile: %w", err)
		}
		users = acl.NewUsers(list...)
		if warning := acl.Omission(list); warning != "" && (required == nil || required.Args[1] == "") { // Otherwise requirepass has its own.
			warnings = append(warnings, warning)
		}
	}
	if required != nil {
		if warning := users.Overridden(required.Args[1], overriddenBy); warning != "" {
			warnings = append(warnings, required.Place.Errorf("requirepass: %s", warning).Error())
		}
	}
	return users, warnings, nil
}

// updateUsers makes the document describe these users. It leaves the lines that already do.
func (d *document) updateUsers(s *Settings, catalog acl.Catalog, users acl.Users) (leftOut error) {
	if s.Access.File != "" {
		return nil
	}
	catalog.OpenChannels = s.Access.OpenChannels
	described := map[string]bool{}
	for _, included := range []bool{true, false} {
		for _, line := range d.users {
			if name := line.Args[1]; included == (line.Place.Source != s.File) {
				user, wanted := users[name]
				wanted, described[name] = wanted && !described[name], true // A second line for one user is an error.
				switch says, err := catalog.ParseUser(line.Args[1:]); {
				case wanted && err == nil && says.Line() == user.Line():
				case included:
					leftOut = errors.Join(leftOut, line.Place.Errorf("a change to a user was not saved, because this included line describes it"))
				case wanted:
					d.lines[line.Place.Line-1] = d.renderUser(user)
				default:
					d.lines[line.Place.Line-1] = ""
				}
			}
		}
	}
	implied := acl.DefaultUser().WithPassword(string(s.Access.Password)).Line()
	for _, user := range users.Sorted() {
		if !described[user.Name()] && user.Line() != implied {
			d.added = append(d.added, d.renderUser(user))
		}
	}
	return leftOut
}

func (d *document) renderUser(user acl.User) string {
	return d.render("user", []string{directive.Join(user.Words())})
}
