package settings

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/acl"
)

func catalog() acl.Catalog { return acl.NewCatalog([]acl.Command{{Name: "get"}, {Name: "set"}}) }

func usersOf(s *Settings) acl.Users {
	users, _, err := s.Users(catalog())
	return must(users, err)
}

// running returns the users of a node that was started with s, and has since had CONFIG SET alone.
func running(s *Settings) acl.Users {
	users, started := usersOf(s), ""
	for _, source := range s.Access.sources {
		if source.required != nil {
			started = source.required.Args[1]
		}
	}
	if password := string(s.Access.Password); password != started {
		users[acl.DefaultName] = users[acl.DefaultName].WithPassword(password)
	}
	return users
}

func rewrite(s *Settings) error { return s.Rewrite(catalog(), running(s)) }

func lines(users acl.Users) (all []string) {
	for _, user := range users.Sorted() {
		all = append(all, user.Line())
	}
	return all
}

func accepts(s *Settings, password string) bool {
	users := usersOf(s)
	return !users.Open() && users[acl.DefaultName].Accepts([]byte(password))
}

func TestWhatOverridesRequirePass(t *testing.T) {
	open := write(t, "user default on nopass ~* &* +@all\nrequirepass a")
	for _, s := range []*Settings{load(t, open), load(t, "--requirepass", "a", "--aclfile", write(t, "user u on"))} {
		users, warnings, _ := s.Users(catalog())
		same(t, users.Open() && strings.Contains(fmt.Sprint(warnings), "NO password"), true)
	}
	same(t, accepts(load(t, open, "--requirepass", "b"), "b"), true)
	same(t, accepts(load(t, write(t, `user default on ">c d" allkeys &* +@all`)), "c d"), true)
}

func TestABadUserIsNamedByItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"\nuser u on hunter2":                                     "node.conf:2: user: rule 2",
		"user u on\nUSER u >hunter2":                              "node.conf:2: user: this user is already described at",
		"aclfile /a\nuser u >hunter2":                             "node.conf:2: user: users come from",
		"aclfile " + write(t, "\r\n\r\nuser u >hunter2 +nothing"): "node.conf:3: rule 2",
		"aclfile /no/such/file":                                   "aclfile: ",
	} {
		if _, _, err := load(t, write(t, text)).Users(catalog()); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestRewriteSavesUsers(t *testing.T) {
	s := load(t, write(t, "user kept  on >a +get\r\nuser changed on\r\n# note\r\nuser gone on\r\n"))
	users := usersOf(s)
	same(t, users.Set(catalog(), "changed", []string{"off"}), nil)
	same(t, users.Set(catalog(), `n"ew`, []string{`~a"'b`, "(+set %R~c)"}), nil)
	delete(users, "gone")
	for range 2 {
		same(t, s.Rewrite(catalog(), users), nil)
		want := "user kept  on >a +get\r\nuser changed off sanitize-payload resetchannels -@all\r\n# note\r\n" + addedMark
		same(t, strings.HasPrefix(string(must(os.ReadFile(s.File))), want), true)
		same(t, lines(usersOf(load(t, s.File))), lines(users))
	}
}
