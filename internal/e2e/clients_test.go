package e2e

import (
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

// minimalACL is all that Redis Sentinel needs on a node, so it must do for Picket.
const minimalACL = "resetchannels &__sentinel__:hello +multi +exec +slaveof +ping +info +subscribe +publish " +
	"+config|rewrite +client|setname +client|kill +script|kill"

func TestFailoverClientRidesThrough(t *testing.T) {
	t.Parallel()
	for name, l := range map[string]layout{
		"no passwords": {},
		"auth-pass": {
			nodeConfig:       []string{"requirepass node-secret", "masterauth node-secret"},
			supervisorConfig: []string{"requirepass supervisor-secret", groupSetting("auth-pass", "node-secret")},
		},
		"auth-user": {
			nodeConfig: []string{"requirepass node-secret", "masterauth node-secret", "user watcher on >watcher-secret " + minimalACL},
			supervisorConfig: []string{
				"requirepass supervisor-secret", groupSetting("auth-user", "watcher"), groupSetting("auth-pass", "watcher-secret"),
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rideThrough(t, deploy(t, l))
		})
	}
}

func rideThrough(t *testing.T, d *deployment) {
	options := &redis.FailoverOptions{MasterName: d.name, Password: d.primary.Password, SentinelPassword: d.supervisors[0].Password}
	for _, s := range d.supervisors {
		options.SentinelAddrs = append(options.SentinelAddrs, s.Addr())
	}
	client := redis.NewFailoverClient(options)
	defer func() { _ = client.Close() }()

	must(t, client.Set(t.Context(), "before", "value", 0).Err())
	d.primary.write("barrier", d.replicas...)
	d.primary.Kill()
	testbed.Retry(t, func() error { return client.Set(t.Context(), "after", "value", 0).Err() })
	promoted := d.awaitSwitch(d.group)
	wantEqual(t, "the new primary holding both writes", promoted.holds("before") && promoted.holds("after"), true)
	d.otherReplica(promoted).awaitFollowing(promoted)

	for _, n := range d.replicas {
		denials, err := n.Client().ACLLog(t.Context(), 10).Result()
		must(t, err)
		for _, denial := range denials {
			// These two are offered beforehand, to warn that a switchover will not be smooth.
			if denial.Object != "client|pause" && denial.Object != "client|unpause" {
				t.Errorf("%s denied %s %q to %s", n, denial.Reason, denial.Object, denial.Username)
			}
		}
	}
}

// imminentSdown puts +sdown well within a second of a crash, so replies are held
// from the moment a supervisor loses its connection. Holding is bounded, and a
// short wait leaves most of that bound for a failover on a busy machine.
func imminentSdown() layout {
	return layout{downAfter: 5 * time.Second, supervisorConfig: []string{groupSetting("crash-down-after-milliseconds", "250")}}
}

func TestAddressRequestBeforeSdownGetsTheNewPrimary(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deploy(t, imminentSdown())
	s := d.supervisors[0]
	d.primary.Kill()
	// The first requests may overtake the news of the broken connection.
	var sentAfterSdown bool
	var port int
	testbed.Eventually(t, "a new address", func() bool {
		sentAfterSdown = s.events.has("+sdown " + d.primaryPayload())
		port = s.primaryPort(d.group)
		return port != d.primary.publicPort
	})
	wantEqual(t, "the address given", port, d.awaitSwitch(d.group).publicPort)
	if sentAfterSdown {
		t.Error("every request sent before +sdown was answered with the dead primary")
	}
}

// node-redis sleeps for a second whenever the primary's flags show a fault.
func TestStatusRequestNeverShowsTheDyingPrimary(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deploy(t, imminentSdown())
	d.primary.Kill()
	testbed.Eventually(t, "a new primary in SENTINEL MASTER", func() bool {
		status := d.supervisors[0].status(d.group)
		wantEqual(t, "the flags field for port "+status["port"], status["flags"], "master")
		return status["port"] != strconv.Itoa(d.primary.publicPort)
	})
}
