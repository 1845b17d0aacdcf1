package config

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/acl"
)

// logins lists each enabled user with those of the passwords a, b and c that let it in.
func logins(s Supervisor) map[string]string {
	found := make(map[string]string)
	for _, user := range s.Users {
		for _, password := range []string{"a", "b", "c"} {
			if user.Accepts([]byte(password)) {
				found[user.Name()] += password
			}
		}
	}
	return found
}

func TestAFlagAddsToTheUsersOfTheFile(t *testing.T) {
	for name, text := range map[string]string{
		"s.conf": "user default off\nuser app on >a +ping\nuser ops on >a (+info &x)",
		"s.yaml": "user: [default off, app on >a +ping, ops on >a (+info &x)]",
	} {
		same(t, logins(mustLoad(t, name, text, "--user", "app on >b")), map[string]string{"app": "b", "ops": "a"})
	}
	_, err := loadText(t, "s.conf", "user app on\nuser app off")
	wantRefusal(t, err, "s.conf:2: ", "already defined at s.conf:1")
}

func TestACLFileOverridesRequirepass(t *testing.T) {
	path := t.TempDir() + "/users.acl"
	same(t, os.WriteFile(path, []byte("user app on >b\n"), 0o600), nil)
	s := mustLoad(t, "s.conf", monitorLine+"requirepass a\naclfile "+path)
	same(t, logins(s), map[string]string{"app": "b", acl.DefaultName: "abc"})
	same(t, strings.Contains(fmt.Sprint(s.Warnings), "clients need NO password"), true)

	same(t, os.WriteFile(path, []byte("\nuser app on hunter2\n"), 0o600), nil)
	_, err := loadText(t, "s.conf", "aclfile "+path)
	wantRefusal(t, err, "s.conf:1: ", "users.acl:2: rule 2")
}

func TestAChangedUserHoldsUntilItsLineIsEdited(t *testing.T) {
	const text = monitorLine + "requirepass a\nuser app on >a\nuser ops on >a\n"
	file := mustLoad(t, "s.conf", text)
	s, err := file.SaveUsers([][]string{{"default", "on", ">b"}, {"app"}, {"new", "on", ">a"}, {"new", "on", ">b"}, {"brief", "on"}, {"brief"}})
	same(t, err, nil)
	same(t, len(s.Amendments), 3)
	same(t, logins(file), map[string]string{"default": "a", "app": "a", "ops": "a"})
	same(t, logins(file.Amend(s.Amendments)), map[string]string{"default": "b", "ops": "a", "new": "b"})
	same(t, mustRun(t, s, "config set announce-port 1").Users, s.Users)

	edited := mustLoad(t, "s.conf", strings.NewReplacer("requirepass a", "requirepass c", "app on >a", "app on >c").Replace(text)).Amend(s.Amendments)
	same(t, logins(edited), map[string]string{"default": "c", "app": "c", "ops": "a", "new": "b"})
	same(t, len(edited.Warnings), 2)
}
