package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

// difference names a row of the table of differences.
type difference string

// mustBeDocumented keeps the tests from excusing what users are not told.
func (d difference) mustBeDocumented(t *testing.T) {
	t.Helper()
	if !strings.Contains(readFile(t, "../../docs/migrating.md"), "\n| "+string(d)+" |") {
		t.Errorf("the table of differences has no row %q", d)
	}
}

// deployPair starts a deployment of two supervisors, of which only the first
// can lead and the first replica is preferred, so that its events are repeatable.
func deployPair(t *testing.T, kind testbed.Kind, priorities ...int) *deployment {
	t.Helper()
	d := deployNodes(t, layout{supervisorKind: kind, downAfter: 2 * time.Second, priorities: priorities})
	d.addSupervisor().start()
	d.addSupervisor().start()
	d.awaitHealthy()
	d.leaveElectionsTo(d.supervisors[0])
	d.supervisors[0].events.await("+set " + d.primaryPayload() + " quorum 2")
	d.supervisors[1].events.await("+set " + d.primaryPayload() + " quorum 100")
	for _, s := range d.supervisors {
		s.events.clear()
	}
	return d
}

// aliases replaces the ports and IDs of a deployment with names that any other has too.
func (d *deployment) aliases() *strings.Replacer {
	var pairs []string
	for i, s := range d.supervisors {
		pairs = append(pairs, s.id(), fmt.Sprint("ID", i), strconv.Itoa(s.Port), fmt.Sprint("SUPERVISOR", i))
	}
	for i, n := range d.nodes() {
		pairs = append(pairs, strconv.Itoa(n.Port), fmt.Sprint("NODE", i))
	}
	return strings.NewReplacer(pairs...)
}

// reply returns the first supervisor's answer as text, less what time and chance decide.
func (d *deployment) reply(command string) string {
	var args []any
	for word := range strings.FieldsSeq("SENTINEL " + command) {
		args = append(args, strings.NewReplacer(`""`, "", "NODE0", strconv.Itoa(d.primary.Port)).Replace(word))
	}
	value, err := d.supervisors[0].Client().Do(d.t.Context(), args...).Result()
	if err != nil {
		return "-" + err.Error()
	}
	varying := regexp.MustCompile(`\b(runid|link-pending-commands|last-[a-z-]+|info-refresh|role-reported-time|[so]-down-time|slave-repl-offset) \w*`)
	records := strings.Split(strings.Trim(fmt.Sprint(value), "[]"), "] [")
	for i, record := range records {
		records[i] = d.aliases().Replace(varying.ReplaceAllString(record, "$1"))
	}
	slices.Sort(records) // Sentinel lists them in the order of a hash table.
	return strings.Join(records, "\n")
}

// published returns a supervisor's events in order, each once.
func (d *deployment) published(s *supervisor) (texts []string) {
	aliases := d.aliases()
	for _, e := range s.events.all() {
		if text := aliases.Replace(e.text); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

const sameReplies = `masters; master orders; replicas orders; slaves orders; sentinels orders; ckquorum orders; myid
get-master-addr-by-name orders; is-master-down-by-addr 127.0.0.1 NODE0 0 *; pending-scripts; flushconfig
set; set orders; set nobody quorum 1; set orders quorum; set orders quorum 0; set orders quorum x; set orders colour red
set orders down-after-milliseconds 0; set orders down-after-milliseconds 1.5; set orders failover-timeout -1
set orders parallel-syncs 0; set orders master-reboot-down-after-period -1; set orders rename-command CONFIG
set orders notification-script /bin/true; set orders client-reconfig-script /bin/true; set orders rename-command "" x
set orders QUORUM 3 parallel-syncs 4 failover-timeout 20000 down-after-milliseconds 30000; master orders; set orders parallel-syncs 9 quorum 0; master orders; ckquorum orders
set orders master-reboot-down-after-period 500; set orders auth-user ""; set orders auth-pass ""; sentinels orders
set orders rename-command SCRIPT other; set orders rename-command SCRIPT SCRIPT; set orders quorum 2
monitor; monitor orders 127.0.0.1 NODE0 2; monitor x localhost NODE0 2; monitor x 127.0.0.1 port 2
monitor x 127.0.0.1 65536 2; monitor x 127.0.0.1 NODE0 0; monitor x 127.0.0.1 NODE0 many
monitor x 127.0.0.1 NODE0 1; get-master-addr-by-name x; remove x; remove x; get-master-addr-by-name x; reset nobody
config get *; config set; config set colour red; config set announce-port; config set announce-port x
config set announce-port 65536; config set resolve-hostnames maybe; config set loglevel loud
config set loglevel debug loglevel notice; config set loglevel warning resolve-hostnames x; config get loglevel
config set loglevel warning resolve-hostnames yes sentinel-user ""; config get *
debug ping-period; debug ping-period 0; debug ping-period x; debug colour 1; debug info-period 900 ask-period 900 publish-period 900 tilt-trigger 90000; debug
simulate-failure help; simulate-failure never; failover nobody; reset ord*`

func TestRepliesMatchSentinel(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	ours, theirs := deployPair(t, testbed.PicketSupervisor, 0), deployPair(t, testbed.RedisSentinel, 0)
	for command := range strings.SplitSeq(strings.ReplaceAll(sameReplies, "\n", ";"), ";") {
		if got, want := ours.reply(command), theirs.reply(command); got != want {
			t.Errorf("SENTINEL %s:\n  Picket %s\nSentinel %s", command, got, want)
		}
	}
	changes := func(d *deployment) []string {
		d.supervisors[0].events.await("+reset-master")
		events := exception{"`+set` for `rename-command`", ` rename-command `}.drop(t, d.published(d.supervisors[0]))
		return slices.DeleteFunc(events, func(text string) bool {
			return !regexp.MustCompile(`^[+-](set|monitor|reset-master) `).MatchString(text)
		})
	}
	wantEqual(t, "the events of the changes", strings.Join(changes(ours), "\n"), strings.Join(changes(theirs), "\n"))

	for _, c := range []struct {
		row     difference
		observe string
	}{
		{"Valkey's names", "get-primary-addr-by-name orders"},
		{"Values that cannot work", "monitor a,b 127.0.0.1 NODE0 1"},
		{"Values that cannot work", "monitor x 127.0.0.1 0 1"},
		{"`NOGOODSLAVE`", "failover orders"},
	} {
		c.row.mustBeDocumented(t)
		if got := ours.reply(c.observe); got == theirs.reply(c.observe) {
			t.Errorf("%s is documented as a difference, yet both reply %s", c.row, got)
		}
	}
}

// exception is a pattern for the events that one row of the table of differences is about.
type exception struct {
	row     difference
	pattern string
}

func (e exception) drop(t *testing.T, lines []string) []string {
	t.Helper()
	e.row.mustBeDocumented(t)
	return slices.DeleteFunc(slices.Clone(lines), regexp.MustCompile(e.pattern).MatchString)
}

func crash(d *deployment) {
	d.primary.Kill()
	old := d.replicaPayload(d.primary, d.awaitSwitch(d.group))
	d.awaitLeader()
	for _, s := range d.supervisors {
		s.events.await("+sdown " + old)
	}
	d.primary.Start()
	d.awaitEvent("+convert-to-slave " + old)
	for _, s := range d.supervisors {
		s.events.await("-sdown " + old)
	}
}

func switchOver(d *deployment) {
	d.supervisors[0].Do("SENTINEL", "FAILOVER", d.name)
	promoted := d.awaitSwitch(d.group)
	d.awaitLeader()
	for _, s := range d.supervisors {
		s.events.await("+slave " + d.replicaPayload(d.primary, promoted))
		s.events.await("+slave " + d.replicaPayload(d.otherReplica(promoted), promoted))
	}
}

func freezeWithNoCandidate(d *deployment) {
	d.primary.Freeze()
	d.supervisors[0].events.await("-failover-abort-no-good-slave")
	d.primary.Thaw()
	d.supervisors[0].events.await("-odown")
	for _, s := range d.supervisors {
		s.events.await("-sdown " + d.primaryPayload())
	}
}

// account returns what the leader and the follower have published, and what a client is then told.
func (d *deployment) account() (lines []string) {
	d.t.Helper()
	for i, role := range []string{"leader", "follower"} {
		for _, text := range d.published(d.supervisors[i]) {
			line := role + " " + text
			if strings.HasPrefix(text, "+convert-to-slave") {
				line = "either " + text
			}
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	d.awaitOnePrimary()
	testbed.Eventually(d.t, "a link to the primary", func() bool { return d.supervisors[0].status(d.group)["flags"] == "master" })
	return append(lines, d.reply("get-master-addr-by-name orders"), d.reply("master orders"))
}

func TestFailoversMatchSentinel(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	roles := exception{"Events about roles", `^follower .role-change|role-change (master|slave \S+NODE0)|\+reboot slave \S+NODE0`}
	order := exception{"Order of events", `^leader (\+switch-master|-odown)|^\w+ (\+slave|.sdown slave|\+convert-to-slave) `}
	for name, c := range map[string]struct {
		priorities []int
		play       func(*deployment)
		exceptions []exception
	}{
		"crash":        {[]int{1, 100}, crash, []exception{roles}},
		"switchover":   {[]int{1, 100}, switchOver, []exception{roles, {"`SENTINEL FAILOVER`", `^follower \+vote-for-leader|\+convert-to-slave`}}},
		"no candidate": {[]int{0}, freezeWithNoCandidate, []exception{{"A failed attempt", `\+(new-epoch|vote-for-leader ID0) ([2-9]|\d\d+)$`}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var events, sequences []string
			for _, kind := range []testbed.Kind{testbed.PicketSupervisor, testbed.RedisSentinel} {
				d := deployPair(t, kind, c.priorities...)
				c.play(d)
				lines := d.account()
				for _, e := range c.exceptions {
					lines = e.drop(t, lines)
				}
				sequences = append(sequences, strings.Join(order.drop(t, lines), "\n"))
				events = append(events, strings.Join(slices.Sorted(slices.Values(lines)), "\n"))
			}
			wantEqual(t, "the set of events", events[0], events[1])
			wantEqual(t, "the order of events", sequences[0], sequences[1])
		})
	}
}
