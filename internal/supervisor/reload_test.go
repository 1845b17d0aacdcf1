package supervisor

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

// edit replaces the first old in the config file.
func (r *rig) edit(old, replacement string) {
	r.t.Helper()
	text, err := os.ReadFile(r.path("sentinel.conf"))
	must(r.t, err)
	if !strings.Contains(string(text), old) {
		r.t.Fatalf("the file lacks %q", old)
	}
	must(r.t, os.WriteFile(r.path("sentinel.conf"), []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
	must(r.t, os.Chtimes(r.path("sentinel.conf"), time.Time{}, time.Now().Add(-time.Minute))) // Spares the wait for it to rest.
}

func (r *rig) reload(outcome string) {
	r.t.Helper()
	r.logs.TakeAll()
	r.reloads <- syscall.SIGHUP
	r.awaitLog(outcome)
}

func TestAReloadAddsChangesAndRemovesGroups(t *testing.T) {
	t.Parallel()
	first, second := testbed.Port(t), testbed.Port(t)
	r := newRig(t, monitor(testbed.Host, first), "sentinel parallel-syncs g 2", "#more").start()
	r.want("sentinel set g parallel-syncs 7 failover-timeout 1234", "OK")

	r.edit("#more", fmt.Sprintf("sentinel monitor h %s %d 2\nloglevel debug\nmaxclients 1\nuser app on >pw +ping", testbed.Host, second))
	r.edit("g 500", "g 900")
	r.reload("takes a restart: maxclients")
	r.awaitLog("down-after-milliseconds 900")
	r.want("sentinel master h", "quorum 2")
	r.want("sentinel master g", "parallel-syncs 7")
	r.want("sentinel config get loglevel", "debug")
	r.want("acl users", "app")

	r.edit("parallel-syncs g 2", "parallel-syncs g 3")
	r.edit(fmt.Sprintf("sentinel monitor h %s %d 2", testbed.Host, second), "")
	r.reload("takes a restart: maxclients")
	r.want("sentinel master h", "No such master")
	r.want("sentinel master g", "parallel-syncs 3")
	r.want("sentinel master g", "failover-timeout 1234")

	stranger := testbed.Start(t, testbed.Redis)
	r.edit(fmt.Sprint(" ", first), fmt.Sprint(" ", stranger.Port))
	r.reload("reloaded")
	r.awaitPrimary(stranger)
	r.await("sentinel master g", stranger.Info("run_id"))
}

func TestABadFileChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "loglevel notice", monitor(testbed.Host, testbed.Port(t)), "requirepass secret").start()
	r.client = r.dial(func(o *redis.Options) { o.Password = "secret" })
	r.edit("loglevel notice", "loglevel debug\nuser app on nopass")
	const tail = "g 500\nrequirepass secret\n"
	for bad, reason := range map[string]string{
		"g 5":                       "half saved",
		"g 900\n":                   "no longer asks clients for a password",
		tail + "sentinel monitr\n":  "sentinel.conf:10: unknown",
		tail + "user x on +bogus\n": "sentinel.conf:10: user",
	} {
		r.edit(tail, bad)
		r.reload(reason)
		r.want("sentinel master g", "down-after-milliseconds 500 ")
		r.want("sentinel config get loglevel", "notice")
		r.want("acl users", "[default]")
		r.edit(bad, tail)
	}
	r.edit("requirepass secret", `requirepass ""`)
	r.reload("reloaded")
	r.client = r.dial(func(*redis.Options) {})
	r.want("acl users", "app")
}

func TestAGroupKeepsItsHistoryThroughAnEdit(t *testing.T) {
	t.Parallel()
	nodes := startPair(t)
	lines := monitor(testbed.Host, nodes.primary.Port)
	r := newRig(t, lines).start()
	r.awaitReplica()
	r.want("sentinel set g parallel-syncs 7", "OK")

	// The replica cannot catch up while it is frozen, which holds the switchover open.
	nodes.replica.Freeze()
	nodes.primary.Do("SET", "k", "v")
	r.want("sentinel set g down-after-milliseconds 20000", "OK")
	r.want("sentinel failover g", "OK")
	r.edit(lines, "#gone")
	r.reloads <- syscall.SIGHUP
	r.awaitLog("waiting for a failover")
	nodes.replica.Thaw()
	r.awaitLog("reloaded")
	if !r.logged("+failover-end") {
		t.Fatal("the group was removed in mid-failover")
	}
	for _, bringBack := range []func(){func() { r.reload("reloaded") }, r.restart} {
		r.want("sentinel master g", "No such master")
		r.want("sentinel flushconfig", "OK")
		r.edit("#gone", lines)
		bringBack()
		r.want("sentinel get-master-addr-by-name g", fmt.Sprint(nodes.replica.Port))
		r.want("sentinel master g", "config-epoch 1 ")
		r.want("sentinel master g", "parallel-syncs 7")
		r.edit(lines, "#gone")
		r.reload("reloaded")
	}
}

func TestNamingTheNewPrimaryIsNoFreshStart(t *testing.T) {
	t.Parallel()
	nodes := startPair(t)
	r := newRig(t, monitor(testbed.Host, nodes.primary.Port)).start()
	r.awaitReplica()
	r.edit(fmt.Sprint(" ", nodes.primary.Port), fmt.Sprint(" ", nodes.replica.Port))
	r.reload("reloaded")
	if r.awaitPrimary(nodes.primary); r.logged("-monitor") {
		t.Error("the group was dropped")
	}
}

func TestOnlyATurningLoopFeedsTheWatchdog(t *testing.T) {
	t.Parallel()
	l := &loop{inbox: make(chan input, 1)}
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-l.inbox; cancel() }() // It takes the request and gets no further.
	if l.turns(ctx) {
		t.Error("a loop that hangs counts as turning")
	}
}

func TestAReloadKeepsRunTimeGroupsAndNamesWhatHTTPLacks(t *testing.T) {
	t.Parallel()
	r := newRig(t, monitor(testbed.Host, testbed.Port(t)), "#more").start()
	r.want(fmt.Sprintf("sentinel monitor local %s %d 3", testbed.Host, testbed.Port(t)), "OK")
	r.say(add(t, "shared"))
	r.say("sentinel picket-set g paused yes")
	certificate, port := testbed.NewAuthority(t).Issue("web"), testbed.Port(t)
	r.edit("#more", strings.Join([]string{
		fmt.Sprint("http-port ", port), "http-bind " + testbed.Host, "http-tls yes", "tls-auth-clients no",
		fmt.Sprintf("tls-cert-file %q\ntls-key-file %q", certificate.CertFile, certificate.KeyFile),
		"webhook http://" + testbed.Addr(port) + "/token", "webhook-key secret", "sentinel parallel-syncs g 5",
	}, "\n"))
	for range 2 {
		r.reload("http-port, http-bind, http-tls, webhook, webhook-key")
		r.want("sentinel master g", "parallel-syncs 5")
		r.want("sentinel master local", "quorum 3")
		r.want("sentinel master shared", "quorum 2")
		r.want("sentinel picket-status", `"paused":true`)
	}
}
