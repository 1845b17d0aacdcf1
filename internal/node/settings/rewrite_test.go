package settings

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

// samples are values of every kind, right for some directives and wrong for others.
func samples() []string {
	return []string{
		"", "yes", "NO", "0", "1", "-1", "-2", "7", "100", "2000", "70000", "2147483648", "99999999999999999999", "+1", "01", "1k", "3MB", "1x",
		"always", "warning", "clients", "allkeys-lru", "host.example", "a/b", `a "b' c`, "#x", "5 5", "5 5 6 0", "0 1", "KEA", "AnEm", "Kl$",
		"pubsub 1mb 2 3", "master 1 1 1", "normal x 1 1",
	}
}

func rewritten(t *testing.T, s *Settings, pairs ...[2]string) string {
	t.Helper()
	s = must(s.Set(pairs, true))
	same(t, rewrite(s), nil)
	requireReloads(t, s)
	return string(must(os.ReadFile(s.File)))
}

// requireReloads checks that the file gives s again.
func requireReloads(t *testing.T, s *Settings) {
	t.Helper()
	again := load(t, s.File)
	for _, r := range s.table.rows {
		if !r.is(neverWritten | neverAdded) {
			same(t, fmt.Sprint(r.name(), r.lines(again)), fmt.Sprint(r.name(), r.lines(s)))
		}
	}
	same(t, lines(usersOf(again)), lines(running(s)))
}

func TestRewriteEditsInPlace(t *testing.T) {
	path := write(t, "# top\r\ndir /\r\nslaveof h 1\r\n\r\nSlave-Priority 1\r\nsave 1 1\r\n# save\r\nsave 2 2\r\nrepl-backlog-size  2mb")
	link := filepath.Join(t.TempDir(), "link.conf")
	same(t, os.Symlink(path, link), nil)
	same(t, os.Chmod(path, 0o664), nil)
	s := load(t, link, "--log-format", "json").WithReplicaOf(model.Addr{})
	want := "# top\r\ndir /\r\n\r\nSlave-Priority 2\r\n# save\r\nsave \"\"\r\nrepl-backlog-size  2mb\r\n" + addedMark + "\r\nmasterauth \"a b\"\r\n"
	for range 2 {
		same(t, rewritten(t, s, [2]string{"replica-priority", "2"}, [2]string{"save", ""}, [2]string{"primaryauth", "a b"}), want)
	}
	same(t, must(os.Readlink(link)), path)
	same(t, must(os.Stat(path)).Mode(), 0o664)
}

func TestRewriteOverridesIncludes(t *testing.T) {
	const shared = "timeout 5\nsave 1 1\nreplicaof h 1\nhz 3\n"
	included := write(t, shared)
	head := "dir " + filepath.Dir(included) + "\n"
	s := load(t, write(t, head+"timeout 4\ninclude node.conf\n")).WithReplicaOf(model.Addr{})
	same(t, rewritten(t, s, [2]string{"timeout", "6"}, [2]string{"save", "2 2"}, [2]string{"dir", "/"}),
		head+"include node.conf\n"+addedMark+"\ndir /\ntimeout 6\nreplicaof no one\nsave \"\"\nsave 2 2\n")
	same(t, string(must(os.ReadFile(included))), shared)
}

func TestRewriteSavesANewPassword(t *testing.T) {
	const user = "user default on nopass ~* &* +@all\n"
	rewritten(t, load(t, write(t, user)), [2]string{"requirepass", "new"})
	s := must(load(t, write(t, "include "+write(t, user))).Set([][2]string{{"requirepass", "new"}, {"timeout", "9"}}, false))
	same(t, strings.Contains(fmt.Sprint(rewrite(s)), "a change to a user was not saved"), true)
	same(t, load(t, s.File).Get("timeout"), s.Get("timeout"))
}

func TestRewriteOfAFileThatChanged(t *testing.T) {
	same(t, rewrite(Default()).Error(), "ERR The server is running without a config file")
	s := load(t, write(t, "timeout 3"))
	same(t, os.Remove(s.File), nil)
	rewritten(t, s)
	same(t, os.WriteFile(s.File, []byte("timeout soon\nmaxmemory-clients 1\n"), 0o600), nil)
	rewritten(t, s)
	same(t, os.WriteFile(s.File, []byte(`timeout "`), 0o600), nil)
	same(t, strings.HasPrefix(fmt.Sprint(rewrite(s)), "ERR Rewriting config file: "), true)
	same(t, string(must(os.ReadFile(s.File))), `timeout "`)
}

// scramble sets directives at random, and skips what is refused.
func scramble(s *Settings, random *rand.Rand, tries int, spared ...string) *Settings {
	values := samples()
	for range tries {
		pair := [2]string{s.table.names[random.IntN(len(s.table.names))], values[random.IntN(len(values))]}
		if next, err := s.Set([][2]string{pair}, false); err == nil && !slices.Contains(spared, pair[0]) {
			s = next
		}
	}
	return s
}

func TestRandomSettingsSurviveARewrite(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s := load(t, write(t, "user default on nopass ~* &* +@all\ninclude "+write(t, "save 9 9\nclient-output-buffer-limit normal 1 1 1")))
	for range 20 {
		s = scramble(s, random, 500)
		rewritten(t, s)
	}
}

func FuzzLoadSetRewrite(f *testing.F) {
	f.Add("port 1\nsave 1 1\nuser default on >a ~* &* +@all\r\nbind * -::1", "requirepass", "a\nb")
	f.Add("replicaof ::1 0\nnotify-keyspace-events AKn\n#", "client-output-buffer-limit", "pubsub 1k 1 1")
	f.Fuzz(func(t *testing.T, text, name, given string) {
		if strings.Contains(strings.ToLower(text), "inc") || strings.Contains(text, `\`+"x") {
			t.Skip("an include could name any file on the machine")
		}
		s, err := Load([]string{write(t, text)})
		if err != nil || s.Access.File != "" {
			return
		}
		if _, _, err := s.Users(catalog()); err != nil {
			return
		}
		if next, err := s.Set([][2]string{{name, given}}, false); err == nil {
			s = next
		}
		rewritten(t, s)
	})
}
