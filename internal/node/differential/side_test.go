package differential

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

// side is one of the two primaries, with its replicas.
type side struct {
	client, subscriber *connection
	// inspector is for the harness itself, since client may be in a transaction.
	inspector *connection
	replicas  []*connection
}

func startServer(t *testing.T, kind testbed.Kind, config ...string) *testbed.Server {
	t.Helper()
	// At Redis's usual pace, each short block would last 100 ms.
	common := words("databases "+strconv.Itoa(databases), "enable-debug-command yes", "hz 500", "stream-node-max-entries 3")
	return testbed.Start(t, kind, join(common, config)...)
}

func startSide(t *testing.T, protocol resp.Protocol, kind testbed.Kind, replicas ...testbed.Kind) *side {
	t.Helper()
	primary := startServer(t, kind, "notify-keyspace-events KEAmn")
	s := &side{
		client:     connect(t, primary, protocol),
		subscriber: connect(t, primary, protocol),
		inspector:  connect(t, primary, resp.RESP2),
	}
	s.client.must("DEBUG", "SET-ACTIVE-EXPIRE", "0") // Its timing would differ.
	s.subscriber.must("PSUBSCRIBE", "*")
	for _, kind := range replicas {
		s.replicas = append(s.replicas, connect(t, startServer(t, kind, primary.ReplicaOf()), resp.RESP2))
	}
	for _, replica := range s.replicas {
		testbed.Eventually(t, "a replica's first copy", func() bool { return replica.server.Info("master_link_status") == "up" })
	}
	// FLUSHALL would make Redis drop a replica whose copy it has yet to wind up.
	testbed.Eventually(t, "the copies to end", func() bool { return primary.Info("rdb_bgsave_in_progress") != "1" })
	return s
}

// notifications returns those that were published since the last call.
func (s *side) notifications() []value {
	s.sendMarker()
	return s.untilMarker()
}

const marker = "marker"

func (s *side) sendMarker() { s.inspector.send(words("PUBLISH", marker, "")) }

func (s *side) untilMarker() (messages []value) {
	s.inspector.receive()
	for {
		message := s.subscriber.receive()
		if len(message.items) == 4 && message.items[2].text == marker {
			return messages
		}
		messages = append(messages, message)
	}
}

// replicatedData returns the primary's data, and fails unless each replica has exactly the same.
func (s *side) replicatedData() (dataset, error) {
	count := strconv.Itoa(len(s.replicas))
	if reply := s.inspector.must("WAIT", count, strconv.Itoa(int(testbed.Patience.Milliseconds()/2))); reply.text != count {
		return nil, fmt.Errorf("%s of the %s replicas of %s caught up", reply.text, count, s.client.server)
	}
	data := readDataset(s.inspector)
	for _, replica := range s.replicas {
		if err := readDataset(replica).differsFrom(data, 0); err != nil {
			return nil, fmt.Errorf("the replica %s differs from its primary %s in %w", replica.server, s.client.server, err)
		}
	}
	// A replica that gave up on the stream would be repaired by a new copy.
	if copies := s.client.server.Info("sync_full"); copies != count {
		return nil, fmt.Errorf("%s made %s full copies for %s replicas", s.client.server, copies, count)
	}
	return data, nil
}
