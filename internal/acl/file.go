package acl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/atomicfile"
	"github.com/picket-ha/picket/internal/directive"
)

// ReadFile returns the users of an aclfile. As in Redis, quotes have no meaning in it.
func (c Catalog) ReadFile(path string) ([]User, error) {
	text, err := directive.ReadText(path)
	if err != nil {
		return nil, err
	}
	return c.parseFile(path, text)
}

func (c Catalog) parseFile(path, text string) (users []User, err error) {
	place, definedAt := directive.Place{Source: path}, map[string]int{}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		place.Line++
		words := strings.FieldsFunc(line, isSpace)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		if lower(words[0]) != "user" {
			return nil, place.Errorf("a line must start with the word user and a name")
		}
		user, err := c.ParseUser(words[1:])
		if err != nil {
			return nil, place.Errorf("%w", err)
		}
		if earlier := definedAt[user.name]; earlier != 0 {
			return nil, place.Errorf("this user is already defined on line %d", earlier)
		}
		users, definedAt[user.name] = append(users, user), place.Line
	}
	return users, nil
}

// Omission returns a warning if the users of an aclfile leave the default one
// open by not naming it, as those of a file that was emptied by mistake do.
func Omission(users []User) (warning string) {
	if slices.ContainsFunc(users, func(user User) bool { return user.name == DefaultName }) {
		return ""
	}
	return "clients need NO password, because the aclfile has no line for the default user"
}

// WriteFile replaces an aclfile, so that a crash leaves the old users or the new.
func WriteFile(path string, users []User) error {
	var text []byte
	for _, user := range users {
		text = fmt.Appendln(text, user.Line())
	}
	if len(text) > directive.MaxBytes {
		return fmt.Errorf("the users take more than %d MiB, so %s could not be read again", directive.MaxBytes>>20, path)
	}
	return atomicfile.Replace(path, text, 0o600)
}
