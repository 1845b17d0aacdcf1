package acl

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func smallCatalog() Catalog {
	return NewCatalog([]Command{
		{Name: "ping", Categories: []string{"fast"}}, {Name: "info"}, {Name: "publish"}, {Name: "subscribe"}, {Name: "psubscribe"},
		{Name: "client"}, {Name: "client|id"}, {Name: "client|kill", Categories: []string{"admin"}},
		{Name: "sentinel", Categories: []string{"admin"}}, {Name: "sentinel|master"}, {Name: "sentinel|help"},
		{Name: "sentinel|primary", Follows: "sentinel|master"},
	})
}

// randomRules makes mostly good rules, so that a list often gets to its end.
func randomRules(random *rand.Rand) (rules []string) {
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte("a")))
	good := strings.Fields("on OFF nopass resetpass reset >a >b > <a #" + hash + " !" + hash + " sanitize-payload skip-sanitize-payload " +
		"clearselectors allkeys resetkeys ~a ~b* ~ %R~a %W~a %rw~c %R allchannels resetchannels resetchannels &a &b* &[ab] " +
		"allcommands nocommands +@all -@ALL +@admin -@admin +@fast -@slow +@slow -@dangerous +@connection -@pubsub +@pubsub +@read " +
		"+ping -PING +ping|X +info|cpu -info +client -client +client|id -client|kill +sentinel -sentinel +sentinel|master " +
		"-sentinel|master +subscribe +psubscribe +publish ()")
	good = append(good, "", "(+subscribe &b*)", "( +@all  -ping &a %W~k )", "(+psubscribe allchannels)")
	bad := append(strings.Fields("x +get +@x + -ping|x +client|x +client|id|x +client| +ping| +x|y % %X~a %RR~a %~a #ab ! "+
		"#"+strings.ToUpper(hash)+" ( ) (+ping +info) (on) (>a) ((+ping))"), "~a b", "&a\tb")
	for range random.IntN(7) {
		from := good
		if random.IntN(12) == 0 {
			from = bad
		}
		rules = append(rules, from[random.IntN(len(from))])
	}
	return rules
}

// checkRules holds for any words: the user before them stays as it was, and the one after reads back the same.
func checkRules(t *testing.T, catalog Catalog, before User, rules []string) (after User, applied bool) {
	line := before.Line()
	after, err := catalog.Apply(before, rules)
	if before.Line() != line {
		t.Fatalf("%q changed the user %q", rules, line)
	}
	if err != nil {
		return before, false
	}
	again, err := catalog.parseFile("f", after.Line())
	if err != nil || len(again) != 1 || again[0].Line() != after.Line() {
		t.Fatalf("%q after %q gave %q, which reads back as %v, %v", rules, line, after.Line(), again, err)
	}
	for command := range catalog.numbers {
		request := Request{Command: command, Args: [][]byte{[]byte("x")}, Channels: [][]byte{[]byte("b")}}
		_, was := catalog.Check(after, request)
		if _, is := catalog.Check(again[0], request); is != was {
			t.Fatalf("%q reads back with another right to %s", after.Line(), command)
		}
	}
	return after, true
}

func TestUsersReadBack(t *testing.T) {
	random, catalog, user, applied := rand.New(rand.NewPCG(1, 2)), smallCatalog(), DefaultUser(), 0
	const rounds = 3000
	for round := range rounds {
		catalog.OpenChannels = round%2 == 0
		var ok bool
		if user, ok = checkRules(t, catalog, user, randomRules(random)); ok {
			applied++
		}
	}
	if applied < rounds/4 || applied == rounds {
		t.Errorf("%d of %d lists applied, which tests too little", applied, rounds)
	}
}

func FuzzRules(f *testing.F) {
	for _, seed := range []string{"on;>a;~k;&c;+@all", "(+ping;&a)", "%R~*;%W~*;~a", "(~a) +ping)", "+ping|a b", "+ping|\xff", "db=1", "("} {
		f.Add(seed)
	}
	catalog := smallCatalog()
	user, _ := catalog.newUser("u")
	f.Fuzz(func(t *testing.T, text string) {
		checkRules(t, catalog, user, strings.Split(text, ";"))
		_, _ = catalog.parseFile("f", text) // It must not panic.
	})
}

func parse(t *testing.T, catalog Catalog, line string) User {
	t.Helper()
	user, err := catalog.ParseUser(strings.Fields(line))
	if err != nil {
		t.Fatal(err)
	}
	return user
}

func TestACommandFollowsAnother(t *testing.T) {
	catalog := smallCatalog()
	for rules, want := range map[string]bool{
		"+sentinel|master": true, "+@all -sentinel|master": false, "+sentinel|primary": true,
		"+sentinel|master -sentinel|primary": false, "+sentinel|help": false,
	} {
		if _, got := catalog.Check(parse(t, catalog, "u "+rules), Request{Command: "sentinel|primary"}); got != want {
			t.Errorf("%s: allowed is %v", rules, got)
		}
	}
}

func TestLogins(t *testing.T) {
	for rules, want := range map[string]bool{"on >a >b": true, "on >b": false, "off >a": false, "on nopass": true, "on": false, "on nopass >b": false} {
		user := parse(t, smallCatalog(), "default "+rules)
		if user.Accepts([]byte("a")) != want || NewUsers(user).Open() != (rules == "on nopass") {
			t.Errorf("%s: wrong login", rules)
		}
	}
	if !NewUsers().Open() || (User{}).Accepts(nil) {
		t.Error("with no users the port is open, and the zero User accepts nothing")
	}
}

func TestValkeysRulesAndOpenChannels(t *testing.T) {
	catalog := smallCatalog()
	catalog.OpenChannels = true
	if got := parse(t, catalog, "u alldbs resetdbs (db=0,1 +ping)").Line(); got != "user u off sanitize-payload &* -@all (&* -@all +ping)" {
		t.Error(got)
	}
}

func TestAUserIsBounded(t *testing.T) {
	catalog, user := smallCatalog(), DefaultUser()
	var err error
	for round := 0; err == nil; round++ {
		if round > maxUserWords {
			t.Fatal("the user grew without end")
		}
		user, err = catalog.Apply(user, slices.Repeat([]string{"()"}, 500))
	}
	if _, err := catalog.ParseUser([]string{"u", "~" + strings.Repeat("k", maxUserBytes)}); err == nil {
		t.Error("a huge pattern was taken")
	}
}

func TestFiles(t *testing.T) {
	catalog, path := smallCatalog(), filepath.Join(t.TempDir(), "users.acl")
	read := func(text string) ([]User, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return catalog.ReadFile(path)
	}
	users, err := read("\uFEFF# Staff\r\n\r\n  USER\ta  ON >\"pw\" (+ping\t&c) \ruser b")
	if err != nil || len(users) != 2 || !users[0].Accepts([]byte(`"pw"`)) {
		t.Fatal(users, err)
	}
	if err := WriteFile(path, users); err != nil {
		t.Fatal(err)
	}
	if again, err := catalog.ReadFile(path); err != nil || len(again) != 2 || again[0].Line() != users[0].Line() {
		t.Error(again, err)
	}
	for text, want := range map[string]string{
		"user a\n\nuser a":  ":3: this user is already defined on line 1",
		"secret":            ":1: a line must start with the word user",
		"user":              ":1: A user needs a name",
		"user a on secret":  ":1: rule 2: Syntax error",
		"user a <secret":    ":1: rule 1: The password you",
		"user a (>secret":   ":1: rule 1: Unmatched parenthesis",
		"user a >secret +x": `:1: rule 2, "+x": Unknown command`,
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), path+want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestLog(t *testing.T) {
	log, start := NewLog(2), time.Unix(0, 0)
	add := func(after time.Duration, object, want string) {
		t.Helper()
		log.Add(start.Add(after), Denial{BadCommand, object}, TopLevel, "u", "c")
		var got []string
		for _, entry := range log.latest(10) {
			got = append(got, fmt.Sprintf("%s#%dx%d", entry.Object, entry.ID, entry.Count))
		}
		if strings.Join(got, " ") != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	add(0, "a", "a#0x1")
	add(0, "b", "b#1x1 a#0x1")
	add(time.Second, "a", "a#0x2 b#1x1")
	add(time.Hour, "a", "a#2x1 a#0x2")
	log.Reset()
	add(0, strings.Repeat("x", 2*maxLoggedText), strings.Repeat("x", maxLoggedText)+"#3x1")
	if log.Total(BadCommand) != 5 || len(log.latest(-1)) != 0 {
		t.Error("wrong total, or entries for a negative count")
	}
}

func TestAFileTooLargeToReadIsNotWritten(t *testing.T) {
	catalog, path := smallCatalog(), filepath.Join(t.TempDir(), "users.acl")
	var users []User
	for i := range 70 {
		user, err := catalog.ParseUser([]string{fmt.Sprint("u", i), "&" + strings.Repeat("c", 250<<10)})
		if err != nil {
			t.Fatal(err)
		}
		users = append(users, user)
	}
	if err := WriteFile(path, users[:1]); err != nil {
		t.Fatal(err)
	}
	writeErr := WriteFile(path, users)
	if kept, err := catalog.ReadFile(path); writeErr == nil || err != nil || len(kept) != 1 {
		t.Errorf("writing gave %v, and reading %d users and %v", writeErr, len(kept), err)
	}
}

func BenchmarkCheck(b *testing.B) {
	catalog := smallCatalog()
	user, err := catalog.ParseUser(strings.Fields("u +@all -@admin -client|kill -info %R~shared:* ~app:*"))
	request := Request{Command: "ping", Args: [][]byte{[]byte("app:12345")}, Keys: []Key{{At: 0, Needs: Write}}}
	b.ReportAllocs()
	for b.Loop() {
		if _, allowed := catalog.Check(user, request); err != nil || !allowed {
			b.Fatal("refused", err)
		}
	}
}
