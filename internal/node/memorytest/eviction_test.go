package memorytest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

func (n *node) wantOutOfMemory(args ...any) {
	n.t.Helper()
	if err := n.Client().Do(n.t.Context(), args...).Err(); err == nil || !strings.HasPrefix(err.Error(), "OOM ") {
		n.t.Errorf("%v gave %v, want OOM", args, err)
	}
}

func (n *node) awaitEqual(replica *node) {
	n.t.Helper()
	testbed.Eventually(n.t, replica.String()+" to have the same data", func() bool {
		return replica.Do("DEBUG", "DIGEST").String() == n.Do("DEBUG", "DIGEST").String()
	})
}

// Half the keys of each kind are worth more: they are used lately or often, or expire late.
func TestEachPolicyEvictsItsOwnKeys(t *testing.T) {
	const each = 100
	t.Parallel()
	n := start(t, testbed.PicketNode, "maxmemory-samples 20")
	n.Do("SET", "model", make([]byte, 1000))
	payload, _ := n.Do("DUMP", "model").Text()
	for policy, victims := range map[string]string{
		"allkeys-lru": "cold cold-ttl", "allkeys-lrm": "cold cold-ttl", "allkeys-lfu": "cold cold-ttl", "allkeys-random": "cold hot cold-ttl hot-ttl",
		"volatile-lru": "cold-ttl", "volatile-lrm": "cold-ttl", "volatile-lfu": "cold-ttl", "volatile-ttl": "cold-ttl", "volatile-random": "cold-ttl hot-ttl",
		"noeviction": "",
	} {
		n.Do("FLUSHALL")
		n.Do("CONFIG", "SET", "maxmemory", 0, "maxmemory-policy", policy)
		kinds := map[string]string{"cold": "0 IDLETIME 900", "hot": "0 IDLETIME 0", "cold-ttl": "500000 IDLETIME 900", "hot-ttl": "900000 IDLETIME 0"}
		for kind, options := range kinds {
			if strings.HasSuffix(policy, "lfu") {
				options = strings.NewReplacer("IDLETIME 900", "FREQ 1", "IDLETIME 0", "FREQ 90").Replace(options)
			}
			words := strings.Fields(options)
			for i := range each {
				n.add("RESTORE", fmt.Append(nil, kind, ":", i), []byte(words[0]), []byte(payload), []byte(words[1]), []byte(words[2]))
			}
		}
		n.flush()
		n.Do("CONFIG", "SET", "maxmemory", n.number("used_memory")-each*700)
		for kind := range kinds {
			if left, isVictim := n.count(kind+":*"), strings.Contains(" "+victims+" ", " "+kind+" "); isVictim != (left < each) {
				t.Errorf("%s left %d of %d %s keys", policy, left, each, kind)
			}
		}
		if n.Do("CONFIG", "SET", "maxmemory", 1); strings.HasPrefix(policy, "volatile") {
			testbed.Eventually(t, "the keys with an expiry to go", func() bool { return n.count("*-ttl:*") == 0 })
			n.wantOutOfMemory("SET", "k", "v")
			if left := n.count("*"); left != 2*each {
				t.Errorf("%s left %d keys, want those without an expiry", policy, left)
			}
		}
	}
}

func TestEvictionsReachReplicasSubscribersAndTheAOF(t *testing.T) {
	t.Parallel()
	n := start(t, testbed.PicketNode, "maxmemory 500kb", "maxmemory-policy allkeys-random", "notify-keyspace-events Ee", "appendonly yes")
	var replicas []*node
	for _, kind := range []testbed.Kind{testbed.PicketNode, testbed.Redis} {
		replicas = append(replicas, start(t, kind, n.ReplicaOf(), "maxmemory 1", "maxmemory-policy allkeys-lru"))
		replicas[len(replicas)-1].await("master_link_status", "up")
	}
	events := n.Client().Subscribe(t.Context(), "__keyevent@3__:evicted")
	_, err := events.Receive(t.Context())
	n.check(err)
	n.add("SELECT", []byte("3"))
	n.fill("k", 1000)
	evicted := n.number("evicted_keys")
	if evicted < 500 || !strings.HasPrefix(n.Info("db3"), fmt.Sprintf("keys=%d,", 1000-evicted)) {
		t.Fatalf("%d keys were evicted, and database 3 has %s", evicted, n.Info("db3"))
	}
	for range evicted {
		message, err := events.ReceiveMessage(t.Context())
		n.check(err)
		n.add("GET", []byte(message.Payload))
	}
	if null := fmt.Sprint(n.flush()); strings.Contains(null, "false") {
		t.Error("a key was announced as evicted, and is still there")
	}
	n.check(events.Close())
	for _, replica := range replicas {
		if n.awaitEqual(replica); replica.number("evicted_keys") != 0 {
			t.Errorf("%s evicted keys by itself", replica)
		}
	}
	n.Do("CONFIG", "SET", "maxmemory", 0)
	before := n.Do("DEBUG", "DIGEST").String()
	if n.Do("DEBUG", "LOADAOF"); n.Do("DEBUG", "DIGEST").String() != before {
		t.Error("the AOF holds other data")
	}
}

func TestARestartLoadsMoreThanTheLimit(t *testing.T) {
	const keys = 500
	t.Parallel()
	n := start(t, testbed.PicketNode, "maxmemory 200kb", "appendonly yes", "appendfsync always")
	n.Do("CONFIG", "SET", "maxmemory", 0)
	n.fill("k", keys)
	n.Restart()
	n.await("loading", "0")
	n.wantOutOfMemory("SET", "k", "v")
	if left := n.count("*"); left != keys {
		t.Errorf("%d of %d keys were loaded", left, keys)
	}
	n.Do("FLUSHALL")
	n.Do("SET", "k", "v")
}

func TestAReplicaEvictsOnlyIfToldTo(t *testing.T) {
	t.Parallel()
	primary := start(t, testbed.Redis)
	replica := start(t, testbed.PicketNode, primary.ReplicaOf(), "maxmemory 1", "maxmemory-policy volatile-ttl")
	replica.await("master_link_status", "up")
	primary.Do("SET", "k", "v", "EX", 1000)
	primary.awaitEqual(replica)
	replica.Do("CONFIG", "SET", "replica-ignore-maxmemory", "no")
	replica.await("evicted_keys", "1")
	primary.Do("RENAME", "k", "renamed") // It fails on the replica, which must go on.
	primary.Do("SET", "later", "v")
	testbed.Eventually(t, "the next write", func() bool { return replica.count("later") == 1 })
	if copies := primary.number("sync_full"); copies != 1 {
		t.Errorf("the replica took %d full copies", copies)
	}
}

func TestNothingIsEvictedDuringAPauseOrInFlight(t *testing.T) {
	t.Parallel()
	n, target := start(t, testbed.PicketNode, "maxmemory-policy allkeys-lru"), start(t, testbed.Redis)
	n.fill("k", 10)
	target.Do("CLIENT", "PAUSE", 200_000, "WRITE")
	migrated := make(chan *redis.Cmd, 1)
	go func() {
		migrated <- n.Client().Do(t.Context(), "MIGRATE", testbed.Host, target.Port, "k0", 0, 200_000, "COPY")
	}()
	target.await("blocked_clients", "1")

	n.Do("CLIENT", "PAUSE", 200_000, "WRITE")
	n.Do("CONFIG", "SET", "maxmemory", 1)
	if left := n.count("*"); left != 10 {
		t.Errorf("%d keys are left during the pause", left)
	}
	n.Do("CLIENT", "UNPAUSE")
	if left := n.count("*"); left != 1 || n.count("k0") != 1 {
		t.Errorf("%d keys are left, want only the one in flight", left)
	}
	target.Do("CLIENT", "UNPAUSE")
	n.check((<-migrated).Err())
	n.await("evicted_keys", "10")
}

func TestACommandEvictsABoundedNumberOfKeys(t *testing.T) {
	const keys = 3000
	t.Parallel()
	n := start(t, testbed.PicketNode, "maxmemory-policy allkeys-lru")
	n.fill("k", keys)
	var size *redis.IntCmd
	_, err := n.Client().Pipelined(t.Context(), func(p redis.Pipeliner) error {
		p.ConfigSet(t.Context(), "maxmemory", "200kb")
		p.Set(t.Context(), "accepted", "meanwhile", 0)
		size = p.DBSize(t.Context())
		return nil
	})
	if n.check(err); size.Val() < keys/2 {
		t.Errorf("two commands evicted all but %d keys", size.Val())
	}
	testbed.Eventually(t, "the rest to be evicted", func() bool { return n.number("used_memory") <= 200<<10 })
}

func TestLargeWritesDoNotOutrunTheEvictionOfSmallKeys(t *testing.T) {
	const limit, large = 3 << 20, 500_000
	t.Parallel()
	n := start(t, testbed.PicketNode, fmt.Sprint("maxmemory ", limit), "maxmemory-policy volatile-ttl")
	n.fill("small", 3000, []byte("EX"), []byte("1000"))
	for i := range 5 {
		n.add("SETRANGE", fmt.Append(nil, "large", i), fmt.Append(nil, large), []byte("x"))
	}
	n.flush()
	if peak := n.number("used_memory_peak"); peak > limit+large*3/2 || peak < limit {
		t.Errorf("it used up to %d bytes", peak)
	}
}

func TestUseSurvivesASnapshot(t *testing.T) {
	t.Parallel()
	for _, kinds := range [][2]testbed.Kind{{testbed.PicketNode, testbed.Redis}, {testbed.Redis, testbed.PicketNode}} {
		primary, replica := start(t, kinds[0]), start(t, kinds[1], "lfu-decay-time 0")
		primary.Do("SET", "k", "v")
		payload, _ := primary.Do("DUMP", "k").Text()
		for policy, figure := range map[string]string{"allkeys-lru": "IDLETIME", "allkeys-lfu": "FREQ"} {
			primary.Do("CONFIG", "SET", "maxmemory-policy", policy)
			replica.Do("CONFIG", "SET", "maxmemory-policy", policy)
			primary.Do("RESTORE", "k", 0, payload, "REPLACE", figure, 200)
			replica.Do("REPLICAOF", testbed.Host, primary.Port)
			replica.await("master_link_status", "up")
			if got, _ := replica.Do("OBJECT", figure, "k").Int(); got < 199 || got > 250 {
				t.Errorf("the %s of 200 on %s is %d on %s", figure, primary, got, replica)
			}
			replica.Do("REPLICAOF", "NO", "ONE")
		}
	}
}

func TestMemoryReportsAgree(t *testing.T) {
	const keys, size = 1000, 1000
	t.Parallel()
	n := start(t, testbed.PicketNode)
	empty := n.number("used_memory")
	n.fill("k", keys)
	usage, _ := n.Do("MEMORY", "USAGE", "k500").Int()
	if grown := n.number("used_memory") - empty; usage < size || usage > size*9/8 || grown < keys*usage || grown > keys*usage*21/20 {
		t.Errorf("a key takes %d bytes, and %d of them %d", usage, keys, grown)
	}
	stats := n.Do("MEMORY", "STATS").String()
	if want := fmt.Sprint("keys.count ", keys); !strings.Contains(stats, want) || !strings.Contains(stats, "dataset.bytes "+n.Info("used_memory_dataset")) {
		t.Errorf("MEMORY STATS disagrees with INFO: %s", stats)
	}
	healthy := n.Do("MEMORY", "DOCTOR").String()
	n.Do("CONFIG", "SET", "maxmemory", 1)
	if full := n.Do("MEMORY", "DOCTOR").String(); strings.Contains(healthy, "refused") || !strings.Contains(full, "Writes are refused") {
		t.Errorf("MEMORY DOCTOR said %q, and then %q", healthy, full)
	}
	for i := 0; i < keys; i += 3 {
		n.add("DEL", fmt.Append(nil, "k", i))
	}
	n.flush()
	n.Do("MEMORY", "PURGE")
	testbed.Eventually(t, "a collection", func() bool {
		return !strings.Contains(n.Do("MEMORY", "MALLOC-STATS").String(), "heap_live_at_last_collection:0\r")
	})
}
