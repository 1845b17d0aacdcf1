package bench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/testbed"
)

// watched is a group's name, and its primary as "HOST PORT".
type watched struct{ name, primary string }

// supervise returns once three supervisors know each other, and each group's replicas.
func (t *turn) supervise(kind testbed.Kind, downAfter time.Duration, replicas int, groups ...watched) (supervisors []*testbed.Server) {
	var config []string
	for _, g := range groups {
		config = append(config, fmt.Sprintf("sentinel monitor %s %s 2", g.name, g.primary),
			fmt.Sprintf("sentinel down-after-milliseconds %s %d", g.name, downAfter.Milliseconds()),
			fmt.Sprintf("sentinel failover-timeout %s 10000", g.name))
	}
	for range 3 {
		supervisors = append(supervisors, testbed.Start(t, kind, config...))
	}
	for _, s := range supervisors {
		client := redis.NewSentinelClient(s.Options())
		for _, g := range groups {
			testbed.Eventually(t, "a supervisor to know "+g.name, func() bool {
				known := client.Replicas(t.ctx, g.name).Val()
				return len(client.Sentinels(t.ctx, g.name).Val()) == 2 && len(known) == replicas &&
					!slices.ContainsFunc(known, func(replica map[string]string) bool { return replica["master-link-status"] != "ok" })
			})
		}
		t.must(client.Close())
	}
	return supervisors
}

func (t *turn) startGroup(name string, replicas int, config ...string) (watched, []*testbed.Server) {
	nodes := []*testbed.Server{testbed.Start(t, testbed.Redis, config...)}
	for range replicas {
		nodes = append(nodes, testbed.Start(t, testbed.Redis, append(config, nodes[0].ReplicaOf())...))
	}
	return watched{name, fmt.Sprint(testbed.Host, " ", nodes[0].Port)}, nodes
}

func (t *turn) awaitLinks(replicas []*testbed.Server) {
	for _, replica := range replicas {
		testbed.Eventually(t, "a replica's link", func() bool { return replica.Info("master_link_status") == "up" })
	}
}

// firstEvent yields the time at which each supervisor first publishes an event about a primary.
func (t *turn) firstEvent(supervisors []*testbed.Server, name string) <-chan time.Time {
	times := make(chan time.Time, len(supervisors))
	for _, s := range supervisors {
		events := s.Client().Subscribe(t.ctx, name)
		_, err := events.Receive(t.ctx)
		t.must(err)
		done := make(chan struct{})
		t.Cleanup(func() { _ = events.Close(); <-done })
		go func() {
			defer close(done)
			for message, err := events.ReceiveMessage(t.ctx); err == nil; message, err = events.ReceiveMessage(t.ctx) {
				if !strings.Contains(message.Payload, "@") {
					times <- time.Now()
					return
				}
			}
		}()
	}
	return times
}

// firstWrite asks for the primary every millisecond, as a client does after an error, until that one takes a write.
func (t *turn) firstWrite(supervisors []*testbed.Server, group string, dead *testbed.Server) time.Time {
	for deadline, attempt := time.Now().Add(testbed.Patience), 0; time.Now().Before(deadline); attempt++ {
		words, err := supervisors[attempt%len(supervisors)].Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", group).StringSlice()
		t.must(err)
		if options := dead.Options(); net.JoinHostPort(words[0], words[1]) != options.Addr {
			options.Addr = net.JoinHostPort(words[0], words[1])
			client := redis.NewClient(options)
			err, written := client.Incr(t.ctx, "counter").Err(), time.Now()
			if _ = client.Close(); err == nil {
				return written
			}
		}
		time.Sleep(time.Millisecond)
	}
	t.Fatal("no node takes writes")
	return time.Time{}
}

// BenchmarkFailover kills a Redis primary that has two replicas, with down-after-milliseconds 1000.
func BenchmarkFailover(b *testing.B) {
	compare(b, supervisorKinds(), func(t *turn, kind testbed.Kind) {
		group, nodes := t.startGroup("g", 2)
		t.awaitLinks(nodes[1:])
		supervisors := t.supervise(kind, time.Second, 2, group)
		downs := t.firstEvent(supervisors, "+sdown")
		time.Sleep(time.Second + rand.N(time.Second)) // The crash falls anywhere between two PINGs.
		killed := time.Now()
		nodes[0].Kill()
		written := t.firstWrite(supervisors, group.name, nodes[0])
		t.recordMillis("kill to first write", written.Sub(killed))
		t.recordMillis("+sdown to first write", written.Sub(<-downs))
		if kind == testbed.PicketSupervisor {
			t.recordPhases(supervisors)
		}
	})
}

func (t *turn) recordPhases(supervisors []*testbed.Server) {
	testbed.Eventually(t, "the leader's account", func() bool {
		return slices.ContainsFunc(supervisors, func(s *testbed.Server) bool {
			var failovers []journal.Failover
			text, _ := s.Do("SENTINEL", "PICKET-HISTORY").Text()
			t.must(json.Unmarshal([]byte(text), &failovers))
			if len(failovers) == 0 || !slices.ContainsFunc(failovers[0].Phases, func(p journal.Phase) bool { return p.Name == journal.Repoint }) {
				return false
			}
			for _, phase := range failovers[0].Phases {
				t.record("the leader's phase "+string(phase.Name)+", ms", phase.MS)
			}
			return true
		})
	})
}
