package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/server"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

func accessConversations() map[string]string {
	return map[string]string{
		"mistakes": `ACL; ACL x; ACL CAT; ACL CAT x; ACL CAT a b; ACL GENPASS 0; ACL GENPASS x; ACL LOG x; ACL LOG 1 2; ACL SAVE; ACL LOAD
			ACL DELUSER default; ACL DELUSER x; ACL GETUSER x; ACL SETUSER "a b"; ACL SETUSER u +nope; ACL SETUSER u (+get; ACL SETUSER u ~* ~a
			ACL DRYRUN x GET k; ACL DRYRUN default NOPE; ACL DRYRUN default GET; ACL DRYRUN default CLIENT; ACL DRYRUN default CLIENT x; ACL USERS`,
		"describe": `ACL SETUSER u on >p %R~a %W~b ~c* &d +@read -get +select|1 +config|get (+set ~e) (); ACL GETUSER u; ACL LIST; ACL USERS
			CONFIG SET acl-pubsub-default allchannels; ACL SETUSER v (+get); ACL GETUSER v; CONFIG SET acl-pubsub-default resetchannels`,
		"login": `b: ACL SETUSER u >p +acl|whoami; AUTH u p; b: ACL SETUSER u on; AUTH u x; AUTH u p; ACL WHOAMI; PING; AUTH u x; ACL WHOAMI
			b: ACL SETUSER u off; ACL WHOAMI; RESET; ACL WHOAMI; b: ACL SETUSER u on; HELLO 3 AUTH u p; ACL WHOAMI; CLIENT ID; NOPE; GET`,
		"default user": `b: ACL SETUSER default off; PING; RESET; PING; AUTH x; AUTH default x; b: ACL SETUSER default on -get; GET k; SET k 1
			b: CONFIG SET requirepass p; RESET; PING; AUTH p; GET k; ACL GETUSER default; b: CONFIG SET requirepass ""; b: ACL SETUSER default +@all`,
		"keys": `b: ACL SETUSER u on nopass +@all -select +select|0 %R~r %W~w ~both (+get ~other); AUTH u x; GET r; GET w; SET r 1; SET w 1; SET w 2 GET
			EXISTS r w; EXISTS r x; COPY r w REPLACE; COPY w both; RENAME both w; GET other; MGET r other; SELECT 0; SELECT 1; WATCH x; KEYS w`,
		"channels": `b: ACL SETUSER u on nopass +@all &a &b*; AUTH u x; PUBLISH a m; PUBLISH c m; SPUBLISH b1 m; SPUBLISH c m; SUBSCRIBE a c
			SSUBSCRIBE c; PSUBSCRIBE b1*; PSUBSCRIBE b*; UNSUBSCRIBE c; SUNSUBSCRIBE c; b: ACL SETUSER u resetchannels (+@all &b*); b: PUBLISH b1 m`,
		"transaction": `b: ACL SETUSER u on nopass +@all ~a &c; AUTH u x; MULTI; SET a 1; SET x 1; EXEC; GET a
			MULTI; SET a 1; PUBLISH c m; PING; b: ACL SETUSER u resetchannels -ping; EXEC; b: GET a
			MULTI; GET a; b: ACL SETUSER u -exec; EXEC; GET a`,
		"blocked": `b: ACL SETUSER u on nopass +@all ~l; AUTH u x; BLPOP l 0; b: ACL SETUSER u resetkeys; b: RPUSH l 1; PING; b: LLEN l`,
		"sort": `RPUSH l 1; ACL SETUSER u on nopass +@all ~l ~w*; AUTH u x; SORT l; SORT l BY w*; SORT_RO l GET w*; SORT l BY no; SORT l STORE x
			b: ACL SETUSER u (+sort_ro %R~*); SORT l BY w*; SORT_RO l BY w*`,
		"kill": `b: ACL SETUSER u; CLIENT KILL USER u; CLIENT KILL USER nobody`,
	}
}

func TestAccessAgreesWithRedis(t *testing.T) {
	t.Parallel()
	subject, reference := startServer(t, testbed.Kind(*subjectFlag)), startServer(t, testbed.Redis)
	logOf := func(on *testbed.Server, protocol resp.Protocol) (lines []string) {
		c := connect(t, on, protocol)
		for _, entry := range c.must("ACL", "LOG", "100").items {
			lines = append(lines, fmt.Sprint(entry.kind, len(entry.items), entry.items[:10]))
		}
		c.pipeline(words("ACL", "LOG", "RESET"), words("ACL", "DELUSER", "u", "v"))
		return lines
	}
	for name, script := range accessConversations() {
		for _, protocol := range []resp.Protocol{resp.RESP2, resp.RESP3} {
			t.Run(fmt.Sprintf("%s/RESP%d", name, protocol), func(t *testing.T) {
				compareLines(t, converse(t, subject, protocol, script), converse(t, reference, protocol, script))
				compareLines(t, logOf(subject, protocol), logOf(reference, protocol))
			})
		}
	}
}

// sharedCommands returns the commands and subcommands that Redis lists too.
func sharedCommands(reference *connection) (shared []command.Command) {
	known := reference.must("COMMAND", "LIST").leaves()
	for _, parent := range server.Commands() {
		shared = append(append(shared, parent), parent.Subcommands...)
	}
	return slices.DeleteFunc(shared, func(cmd command.Command) bool { return !slices.Contains(known, cmd.Name) })
}

func TestCategoriesAgreeWithRedis(t *testing.T) {
	t.Parallel()
	subject := connect(t, startServer(t, testbed.Kind(*subjectFlag)), resp.RESP3)
	reference := connect(t, startServer(t, testbed.Redis), resp.RESP3)
	shared := map[string]bool{}
	for _, cmd := range sharedCommands(reference) {
		categories := func(c *connection) value { return c.must("COMMAND", "INFO", cmd.Name).items[0].items[6] }
		if shared[cmd.Name] = true; !categories(subject).equal(categories(reference)) {
			t.Errorf("%s: got %v, want %v", cmd.Name, categories(subject), categories(reference))
		}
	}
	for _, category := range reference.must("ACL", "CAT").leaves() {
		members := func(c *connection) []string {
			names := slices.DeleteFunc(c.must("ACL", "CAT", category).leaves(), func(name string) bool { return !shared[name] })
			return slices.Sorted(slices.Values(names))
		}
		compareLines(t, members(subject), members(reference))
	}
}

// keyedSamples returns calls of a command whose keys are among a, b and c. Not all are well formed.
func keyedSamples(cmd command.Command, random *rand.Rand) (samples [][]string) {
	tails := []string{
		"a", "a b", "a b c", "a 1 b 2", "a b 1", "1 a", "2 a b", "1 2 a b", "a 1 b", "a 2 b c", "and a b c", "a 1 get", "a 1 nx", "a get u8 0",
		"a get u8 0 overflow sat set u8 0 1", "a overflow sat get u8 0", "a store b", "a by x store b store c", "a 1 1 1 m store b",
		"a 1 1 m storedist b", "streams a b 0 0", "group g c streams a b 0 0", "h 1 a 0 1", "h 1  0 1 keys a b",
	}
	for _, tail := range tails {
		args := append(strings.Split(cmd.Name, "|"), strings.Split(tail, " ")...)
		for len(args) < max(cmd.Arity, -cmd.Arity) {
			args = append(args, fmt.Sprint(random.IntN(2)))
		}
		if cmd.Accepts(len(args)) {
			samples = append(samples, args)
		}
	}
	return samples
}

func TestKeyRightsAgreeWithRedis(t *testing.T) {
	t.Parallel()
	subject := connect(t, startServer(t, testbed.Kind(*subjectFlag)), resp.RESP2)
	reference := connect(t, startServer(t, testbed.Redis), resp.RESP2)
	users := []string{"", "%R~*", "%W~*", "~a", "~a %R~*", "~a %W~*", "~[^a]*", "~[^a]* %R~a", "~[^a]* %W~a", "%R~* %W~?"}
	for i, rules := range users {
		setUser := append(words("ACL", "SETUSER", fmt.Sprint(i), "+@all"), strings.Fields(rules)...)
		subject.must(setUser...)
		reference.must(setUser...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, cmd := range sharedCommands(reference) {
		if len(reference.must("COMMAND", "INFO", cmd.Name).items[0].items[8].items) == 0 || cmd.Flags&command.PubSub != 0 {
			continue
		}
		var questions [][]string
		for _, args := range keyedSamples(cmd, random) {
			// Redis finds keys in some calls that would fail anyway, and its * does not match an empty name.
			getKeys := append(words("COMMAND", "GETKEYS"), args...)
			keys := reference.do(getKeys...)
			if len(keys.items) == 0 || slices.Contains(keys.leaves(), "") || !keys.equal(subject.do(getKeys...)) {
				continue
			}
			for i := range users {
				questions = append(questions, append(words("ACL", "DRYRUN", fmt.Sprint(i)), args...))
			}
		}
		if len(questions) == 0 {
			t.Errorf("no sample fits %s", cmd.Name)
		}
		got, want := subject.pipeline(questions...), reference.pipeline(questions...)
		for i := range questions {
			if !got[i].equal(want[i]) {
				t.Errorf("%q: got %v, want %v", questions[i], got[i], want[i])
				break
			}
		}
	}
}
