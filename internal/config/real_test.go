package config

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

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
			same(t, s.PasswordHashes, [][32]byte{sha256.Sum256([]byte("hunter2"))})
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
