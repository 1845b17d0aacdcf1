package config

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestFileRewrittenByARealSentinel(t *testing.T) {
	for _, kind := range []testbed.Kind{testbed.RedisSentinel, testbed.ValkeySentinel} {
		t.Run(string(kind), func(t *testing.T) {
			// Reserved ports on which nothing listens.
			primary, replica, peer := loopback(uint16(testbed.Port(t))), loopback(uint16(testbed.Port(t))), loopback(uint16(testbed.Port(t)))
			sentinel := testbed.Start(t, kind, "requirepass hunter2", "sentinel monitor Cache.EU "+primary.Words()+" 2",
				"sentinel config-epoch Cache.EU 4", "sentinel known-slave Cache.EU "+replica.Words(),
				"sentinel known-sentinel Cache.EU "+peer.Words()+" "+peerID)
			same(t, sentinel.Do("SENTINEL", "SET", "Cache.EU", "auth-pass", "p#ss", "quorum", "3").Err(), nil)
			id, err := sentinel.Do("SENTINEL", "MYID").Text()
			same(t, err, nil)
			rewritten, err := os.ReadFile(sentinel.ConfigPath)
			same(t, err, nil)

			s, err := LoadSupervisor([]string{sentinel.ConfigPath})
			if err != nil {
				t.Fatalf("%v in\n%s", err, rewritten)
			}
			same(t, s.Seed, model.State{ID: model.SupervisorID(id), CurrentEpoch: 4, Groups: []model.GroupState{{
				Name: "Cache.EU", Configured: primary, Primary: primary, ConfigEpoch: 4,
				Replicas: []model.KnownReplica{{Addr: replica}}, Voters: []model.Voter{{ID: peerID, Addr: peer}},
			}}})
			same(t, s.Users[0].Hashes(), passwordUser("hunter2").Hashes())
			same(t, fmt.Sprint(s.Groups[0].Quorum, " ", string(s.Groups[0].Login.Password)), "3 p#ss")
			same(t, s.Warnings, nil)
		})
	}
}

func TestEveryDirectiveOfARealServerIsKnown(t *testing.T) {
	for _, kind := range []testbed.Kind{testbed.Redis, testbed.Valkey} {
		t.Run(string(kind), func(t *testing.T) {
			values, err := testbed.Start(t, kind).Client().ConfigGet(t.Context(), "*").Result()
			if err != nil || len(values) < 100 {
				t.Fatalf("CONFIG GET gave %d names, %v", len(values), err)
			}
			c := newCatalog()
			for name := range values {
				if c.find(name, serverScope) == nil && !c.isForeign(name) {
					t.Errorf("%s is unknown", name)
				}
			}
		})
	}
}

func TestRunTimeChangesAgreeWithRedisSentinel(t *testing.T) {
	const commands = `set g quorum 0|set g quorum +1|set g quorum 01|set g QUORUM x|set g quorum 1 foo|set g foo 1|set x quorum 1|
		set g down-after-milliseconds 0|set g failover-timeout -1|set g parallel-syncs 0|set g Down-After-Milliseconds 9000|
		set g master-reboot-down-after-period -1|set g master-reboot-down-after-period 0|set g notification-script /missing|
		set g client-reconfig-script /missing|set g notification-script /bin/true|set g notification-script ""|set g rename-command a|
		set g rename-command "" b|set g rename-command a ""|set g rename-command a b rename-command A c|set g auth-pass p auth-user ""|
		set g config-epoch 3|set g monitor 127.0.0.1 PORT 1|monitor g 127.0.0.1 PORT 1|monitor g x y z|monitor h x y 0|monitor h x 1 0|
		monitor h x 1 -1|monitor h x 0 1|monitor g 127.0.0.1 0 1|monitor h 127.0.0.1 70000 1|monitor h 127.0.0.1 -1 1|
		monitor h localhost PORT 1|monitor "a\nb" 127.0.0.1 PORT 1|monitor "a\nb" x PORT 1|monitor "a\nb" x PORT 0|
		monitor "a b" 127.0.0.1 PORT 1|remove "a b"|remove "a b"|config set announce-port 70000|config set announce-port -1|
		config set ANNOUNCE-port 1 announce-PORT 2|config set foo 1|config set loglevel x|config set loglevel WARNING announce-ip|
		config set resolve-hostnames true|config set announce-port x foo 1|config set deny-scripts-reconfig no|config set announce-ip ""|
		config set sentinel-user u loglevel VERBOSE announce-port 5 announce-ip localhost resolve-hostnames YES announce-hostnames yes|
		config set sentinel-pass p|monitor h localhost PORT 1`
	for _, deny := range []string{"yes", "no"} {
		primary := loopback(uint16(testbed.Port(t)))
		sentinel := testbed.Start(t, testbed.RedisSentinel, "sentinel monitor g "+primary.Words()+" 2", "sentinel deny-scripts-reconfig "+deny)
		s, err := LoadSupervisor([]string{sentinel.ConfigPath})
		same(t, err, nil)
		client := sentinel.Client()
		for command := range strings.SplitSeq(strings.ReplaceAll(commands, " PORT", " "+primary.PortText()), "|") {
			words, _ := directive.Split(command)
			args := []any{"SENTINEL"}
			for _, word := range words {
				args = append(args, word)
			}
			s, _, err = run(t, s, command)
			if want := client.Do(t.Context(), args...).Err(); fmt.Sprint(err) != fmt.Sprint(want) {
				t.Errorf("%s: got %v, want %v", command, err, want)
			}
			want, err := sentinel.Do("SENTINEL", "CONFIG", "GET", "*").StringSlice()
			same(t, err, nil)
			var got []string
			for _, pair := range s.Config() {
				got = append(got, pair[:]...)
			}
			same(t, got, want)
		}
	}
}
