package api

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

// blur hides what differs between two runs or two releases of Sentinel.
func blur(reply string) string {
	const varying = `(version|runid|link-pending-commands|last-[a-z-]+|info-refresh|role-reported-time|slave-repl-offset)`
	reply = regexp.MustCompile(`\|`+varying+`\|\$\d+\|[^|]*`).ReplaceAllString(reply, "|$1|_")
	reply = regexp.MustCompile(`\|(id|timestamp-[a-z-]+)\|:\d+`).ReplaceAllString(reply, "|$1|_")
	reply = regexp.MustCompile(`\|age-seconds\|.*?\|entry-id\|`).ReplaceAllString(reply, "|_|")
	reply = regexp.MustCompile(`^\$\d+\|# |sentinel_total_tilt:0\|`).ReplaceAllString(reply, "")
	return strings.Replace(reply, ", with args beginning with: |", "|", 1)
}

// compare runs each script on a new connection to both servers. An empty step reads one more reply.
func compare(t *testing.T, ours, theirs string, scripts ...[]string) {
	t.Helper()
	for _, script := range scripts {
		picket, sentinel := dial(t, ours), dial(t, theirs)
		for _, step := range script {
			if step != "" {
				picket.send(step)
				sentinel.send(step)
			}
			if got, want := blur(picket.read()), blur(sentinel.read()); got != want {
				t.Errorf("%q:\n  Picket %s\nSentinel %s", step, got, want)
			}
		}
	}
}

func steps(script string) []string { return strings.Split(script, ";") }

func TestCommandsMatchSentinel(t *testing.T) {
	sentinel := testbed.Start(t, testbed.RedisSentinel)
	plain := `ping;PiNg a;ping a b;quit;echo a "b\r\nc";client|id;hello;hello 4;hello x;hello 3 foo;hello 3 auth a;` +
		`hello 2 auth a b;hello 3 setname "a b";auth;auth a;auth default a;auth x y;auth a b c;role;role x;` +
		`info sentinel;info replication;client;client foo;client id x;client getname;client setname "a b";` +
		`client setname a;client getname;client setname "";client getname;client setinfo foo x;` +
		`client setinfo LIB-VER "a b";client setinfo lib-name x;sentinel;sentinel foo;sentinel help x;sentinel masters;` +
		`sentinel master;sentinel slaves;sentinel master x;sentinel replicas x;sentinel sentinels x;sentinel ckquorum x;` +
		`sentinel get-master-addr-by-name x;sentinel is-master-down-by-addr h x 0 *;sentinel is-master-down-by-addr h 1 +1 *;` +
		`sentinel is-master-down-by-addr h 99999 -1 *;publish a b;publish __sentinel__:hello x;unsubscribe;punsubscribe a;` +
		`subscribe a a b;;;ping;ping x;role;sentinel masters;psubscribe *;unsubscribe b;unsubscribe;unsubscribe;punsubscribe;` +
		`ping;hello 2 auth default x setname n;client getname;` + strings.Repeat("x", 200) + strings.Repeat(" argument", 30)
	compare(t, start(t, NewServer(newFake(), Options{})), sentinel.Addr(),
		steps(plain), steps("hello 3;"+plain), steps("hello 3;subscribe a;hello 2;ping"),
		steps("*x;"), steps("*1\r\n$-1;"), steps("*1\r\nx;"), steps(`"a;`), steps("POST / HTTP/1.1"), steps("Host: x"))
}

func TestLoginMatchesSentinel(t *testing.T) {
	sentinel := testbed.Start(t, testbed.RedisSentinel, "requirepass pw")
	user, _ := Catalog().Apply(acl.DefaultUser(), []string{">pw", ">other"})
	addr := start(t, NewServer(newFake(), Options{Users: []acl.User{user}}))
	compare(t, addr, sentinel.Addr(),
		steps("ping;foo;sentinel master;sentinel myid;subscribe a;hello 3;auth x;auth u pw;hello 3 auth default x;ping;auth pw;auth x;ping"),
		steps("hello 3 auth default pw;*2\r\n$4\r\nping\r\n$20000\r\n"+strings.Repeat("x", 20000)),
		steps("*11;"), steps("*1\r\n$16385;"))
	dial(t, addr).send("auth other").want("+OK|")
}

func TestFieldsMatchSentinel(t *testing.T) {
	primary := testbed.Start(t, testbed.Redis)
	replica := testbed.Start(t, testbed.Redis, primary.ReplicaOf())
	testbed.Eventually(t, "replication", func() bool { return replica.Info("master_link_status") == "up" })
	monitor := fmt.Sprintf("sentinel monitor g %s %d 2", testbed.Host, primary.Port)
	sentinel, peer := testbed.Start(t, testbed.RedisSentinel, monitor), testbed.Start(t, testbed.RedisSentinel, monitor)
	probe := dial(t, sentinel.Addr())
	testbed.Eventually(t, "discovery", func() bool {
		return strings.Contains(probe.send("sentinel replicas g").read(), "|ok|") &&
			strings.Contains(probe.send("sentinel sentinels g").read(), "|sentinel|")
	})
	addr := func(s *testbed.Server) model.Addr { return model.Addr{Host: testbed.Host, Port: uint16(s.Port)} }
	fake := newFake("g")
	fake.change(0, func(g *model.GroupStatus) {
		g.Settings.DownAfter, g.Settings.FailoverTimeout, g.Settings.ParallelSyncs = 30*time.Second, 3*time.Minute, 1
		g.Primary.Addr = addr(primary)
		info := model.NodeInfo{Role: model.RoleReplica, Upstream: addr(primary), LinkUp: true, Priority: 100}
		g.Replicas = []model.NodeStatus{{Addr: addr(replica), InfoAt: 1, Info: info}}
		id := model.SupervisorID(fmt.Sprint(peer.Do("sentinel", "myid").Val()))
		g.Peers = []model.PeerStatus{{Voter: model.Voter{ID: id, Addr: addr(peer)}, SharedBy: 1}}
	})
	ours := start(t, NewServer(fake, Options{}))
	script := "sentinel master g;sentinel masters;sentinel replicas g;sentinel slaves g;sentinel sentinels g;" +
		"sentinel get-master-addr-by-name g;sentinel ckquorum g;sentinel master G;role;info sentinel"
	compare(t, ours, sentinel.Addr(), steps(script), steps("hello 3;"+script))

	client := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "g", SentinelAddrs: []string{ours}})
	defer func() { _ = client.Close() }()
	if err := client.Set(t.Context(), "k", "v", 0).Err(); err != nil || primary.Do("get", "k").Val() != "v" {
		t.Fatalf("a write through go-redis: %v", err)
	}
}

func TestFieldsOfATroubledGroup(t *testing.T) {
	fake := newFake("g")
	down := model.LinkStatus{Disconnected: true, DownSince: fake.Now().Add(-time.Second)}
	fake.change(0, func(g *model.GroupStatus) {
		g.Primary.Link, g.ObjectivelyDownSince, g.Phase = down, fake.Now().Add(-5*time.Millisecond), model.PhaseElection
		g.Replicas = []model.NodeStatus{{Addr: model.Addr{Host: "::1", Port: 2}, Sync: model.SyncSent}, {Info: model.NodeInfo{Hidden: true}}}
		g.Peers = []model.PeerStatus{{Link: down, SeesDown: true, Vote: model.Vote{Epoch: 3, For: peerID}}}
	})
	w := dial(t, start(t, NewServer(fake, Options{Version: "1.2\r\n3"})))
	w.send("sentinel primary g").wantPart("|s_down,o_down,master,disconnected,failover_in_progress|",
		"|link-refcount|$1|1|$14|failover-state|$10|wait_start|", "|s-down-time|$4|1000|$11|o-down-time|$1|5|$23|down-after")
	w.send("sentinel replicas g").wantPart("*1|*42|$4|name|$7|[::1]:2|", "|slave,reconf_sent|", "|master-host|$1|?|", "|slave-priority|$3|100|")
	w.send("sentinel sentinels g").wantPart("|s_down,sentinel,disconnected,master_down|", "|voted-leader|$40|"+peerID)
	w.send("sentinel ckquorum g").wantPart("-NOQUORUM 1 usable", "quorum for this master. Not enough")
	w.send("info").wantPart("|picket_version:1.2  3|", "||# CPU|used_cpu_sys:", "status=odown")
	w.send("sentinel myid").want("$40|" + ownID + "|")
	w.send("sentinel help").wantPart("|+PICKET-VIEW [<group>]|")
}

func TestGoRedisGetsEvents(t *testing.T) {
	server := NewServer(newFake(), Options{})
	addr := start(t, server)
	for _, protocol := range []int{2, 3} {
		client := redis.NewSentinelClient(&redis.Options{Addr: addr, Protocol: protocol})
		events := client.Subscribe(t.Context(), "+switch-master")
		t.Cleanup(func() { _, _ = events.Close(), client.Close() })
		if err := events.PSubscribe(t.Context(), "[-+]sdown"); err != nil {
			t.Fatal(err)
		}
		incoming := events.ChannelWithSubscriptions()
		receive(t, incoming)
		receive(t, incoming)
		for _, channel := range []string{"+odown", "-sdown", "+switch-master"} {
			server.Publish(channel, "g")
		}
		got := []string{fmt.Sprint(receive(t, incoming)), fmt.Sprint(receive(t, incoming))}
		if !slices.Equal(got, []string{"Message<-sdown: g>", "Message<+switch-master: g>"}) {
			t.Errorf("RESP%d: got %q", protocol, got)
		}
	}
}
