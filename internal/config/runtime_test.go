package config

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/model"
)

// run gives s the words after SENTINEL.
func run(t *testing.T, s Supervisor, command string) (next Supervisor, changes []string, err error) {
	t.Helper()
	words, err := directive.Split(command)
	same(t, err, nil)
	switch words[0] {
	case "monitor":
		next, err = s.Monitor(words[1], words[2], words[3], words[4])
	case "remove":
		next, err = s.Remove(words[1])
	case "set":
		next, changes, err = s.Set(words[1], words[2:])
	default:
		next, err = s.SetConfig(words[2:])
	}
	if err != nil && !errors.As(err, new(model.Rejection)) {
		t.Errorf("%s: %v is not a Rejection", command, err)
	}
	return next, changes, err
}

func mustRun(t *testing.T, s Supervisor, commands ...string) Supervisor {
	t.Helper()
	for _, command := range commands {
		var err error
		if s, _, err = run(t, s, command); err != nil {
			t.Fatalf("%s: %v", command, err)
		}
	}
	return s
}

func TestSetKeepsThePairsBeforeABadOne(t *testing.T) {
	before := mustLoad(t, "s.conf", monitorLine+"sentinel auth-user g u\nsentinel rename-command g info i")
	s, changes, err := run(t, before, `set g Quorum 3 auth-pass hunter2 down-after-milliseconds 7 fence-isolated-master yes `+
		`rename-command config c rename-command INFO info parallel-syncs 0 failover-timeout 1`)
	same(t, fmt.Sprint(err), "ERR Invalid argument '0' for SENTINEL SET 'parallel-syncs'")
	same(t, changes, []string{
		"Quorum 3", "auth-pass ******", "down-after-milliseconds 7", "fence-isolated-master yes", "rename-command config ******", "rename-command INFO ******",
	})
	same(t, s.Groups, []Group{{Login: model.Credentials{User: "u", Password: "hunter2"}, Renames: map[string]model.Secret{"CONFIG": "c"}, Settings: model.Settings{
		Name: "g", Primary: loopback(6379), Quorum: 3, ParallelSyncs: 1, FenceIsolated: true,
		DownAfter: 7 * time.Millisecond, CrashDownAfter: 7 * time.Millisecond, FailoverTimeout: 3 * time.Minute,
	}}})
	same(t, before.Groups[0].Renames, map[string]model.Secret{"INFO": "i"})
	same(t, []int{before.Groups[0].Quorum, len(before.Amendments)}, []int{2, 0})
}

func TestSetConfig(t *testing.T) {
	s := mustRun(t, mustLoad(t, "s.conf", monitorLine+"requirepass own"), "config set sentinel-user u announce-port 5")
	same(t, s.PeerLogin, model.Credentials{Password: "own"})
	s = mustRun(t, s, "config set sentinel-pass p")
	same(t, s.PeerLogin, model.Credentials{User: "u", Password: "p"})
	next, _, err := run(t, s, "config set announce-port 6 loglevel loud")
	same(t, err != nil, true)
	same(t, next, s)
	same(t, mustRun(t, s, `config set sentinel-pass ""`).PeerLogin, model.Credentials{Password: "own"})
}

func TestChangesThatSentinelWouldTake(t *testing.T) {
	s := mustLoad(t, "s.conf", monitorLine)
	for command, cause := range map[string]string{
		"monitor a,b ::1 1 1":                                "comma",
		`monitor "" ::1 1 1`:                                 "1 to 1024 bytes",
		`config set announce-ip "a,b"`:                       "Invalid value",
		"set g auth-pass " + strings.Repeat("hunter2", 3000): "longer than",
	} {
		_, _, err := run(t, s, command)
		wantRefusal(t, err, "ERR ", cause)
	}
	s.Groups = make([]Group, maxGroups)
	_, _, err := run(t, s, "monitor h ::1 1 1")
	wantRefusal(t, err, "ERR ", "Too many")
}

func TestAGroupThatIsMonitoredAgainStartsFresh(t *testing.T) {
	file := mustLoad(t, "s.conf", monitorLine+"sentinel auth-pass g p\nsentinel config-epoch g 4\nsentinel known-replica g ::1 2\nsentinel monitor h ::1 3 1")
	removed := mustRun(t, file, "set g parallel-syncs 5", "remove g")
	same(t, file.Amend(removed.Amendments).Groups, file.Groups[1:])
	fresh := mustLoad(t, "s.conf", "sentinel monitor h ::1 3 1\n"+monitorLine)
	again := mustRun(t, removed, "monitor g 127.0.0.1 6379 2")
	for _, s := range []Supervisor{again, file.Amend(again.Amendments)} {
		same(t, s.Groups, fresh.Groups)
		same(t, s.Seed.Groups, fresh.Seed.Groups)
	}
	same(t, len(mustRun(t, file, "monitor i ::1 4 1", "set i auth-pass p", "remove i").Amendments), 0)
}

func TestAChangeHoldsUntilItsSettingIsEdited(t *testing.T) {
	const text = "sentinel monitor g ::1 1 2\nsentinel auth-pass g hunter2\nsentinel parallel-syncs g 2\n"
	saved := mustRun(t, mustLoad(t, "s.conf", text), "set g auth-pass new quorum 5 parallel-syncs 5").Amendments
	for _, a := range saved {
		same(t, strings.Contains(a.Base, "hunter2"), false)
	}
	for _, c := range []struct {
		old, edited, want string
		dropped           int
	}{
		{"", "# A comment\n", "new 5 5", 0},
		{"::1 1 2", "::1 9 2", "new 5 5", 0},
		{"::1 1 2", "::1 1 3", "new 3 5", 1},
		{"hunter2", "other", "other 5 5", 1},
		{"sentinel parallel-syncs g 2", "", "new 5 1", 1},
		{"syncs g 2", "syncs g 5", "new 5 5", 0},
	} {
		s := mustLoad(t, "s.conf", strings.Replace(text, c.old, c.edited, 1)).Amend(saved)
		g := s.Groups[0]
		same(t, fmt.Sprintf("%s %d %d", string(g.Login.Password), g.Quorum, g.ParallelSyncs), c.want)
		same(t, strings.Count(fmt.Sprint(s.Warnings), "is dropped"), c.dropped)
	}
	same(t, len(mustLoad(t, "s.conf", "").Amend(saved).Amendments), 0)
}

func TestSavedChangesNeverStopAStart(t *testing.T) {
	file := mustLoad(t, "s.conf", monitorLine+"sentinel deny-scripts-reconfig no")
	same(t, os.WriteFile("hook", nil, 0o700), nil)
	saved := mustRun(t, file, "set g notification-script hook").Amendments
	same(t, os.Remove("hook"), nil)
	s := file.Amend(append(saved, model.Amendment{Name: "port", Values: []model.Secret{"1"}},
		model.Amendment{Group: "h", Name: "monitor", Values: []model.Secret{"::1"}},
		model.Amendment{Group: "g", Name: "parallel-syncs", Values: []model.Secret{"x"}}))
	same(t, s.Amendments, saved)
	same(t, s.Groups[0].NotificationScript, s.Dir+"/hook")
	same(t, len(s.Warnings), 4)
}

func TestARestartRestoresAnyChanges(t *testing.T) {
	file := mustLoad(t, "s.conf", monitorLine+"loglevel debug\nsentinel auth-user g u\nsentinel rename-command g a b\nsentinel monitor h ::1 1 1\nsentinel config-epoch h 3")
	commands := []string{
		"monitor G ::1 N N", "remove G", "set G quorum N", "set G down-after-milliseconds N quorum 0", "set G crash-down-after-milliseconds N",
		"set G auth-user N", "set G rename-command N b", "set G rename-command N N", "config set announce-port N loglevel notice", "config set sentinel-pass N",
	}
	random, s := rand.New(rand.NewPCG(5, 6)), file
	for range 150 {
		command := strings.NewReplacer("G", string("ghi"[random.IntN(3)]), "N", fmt.Sprint(1+random.IntN(3))).Replace(commands[random.IntN(len(commands))])
		before, groups := s, slices.Clone(s.Groups)
		s, _, _ = run(t, s, command)
		same(t, before.Groups, groups)
		restarted := file.Amend(s.Amendments)
		restarted.Warnings = s.Warnings
		if !reflect.DeepEqual(restarted, s) {
			t.Fatalf("after %q, a restart gives\n%+v, not\n%+v", command, restarted, s)
		}
		same(t, len(s.Seed.Groups), len(s.Groups))
		for i, g := range s.Groups {
			same(t, s.Seed.Groups[i].Name, g.Name)
		}
		settings := make(map[[2]string]bool)
		for _, a := range s.Amendments {
			settings[[2]string{a.Group, a.Name}] = true
		}
		same(t, len(s.Amendments), len(settings))
	}
}
