package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

// supervisor is a Picket supervisor or a Redis Sentinel.
type supervisor struct {
	*member
	t      testing.TB
	events *eventLog
	// config is the text of the config file before the first start.
	config string
}

// start starts the process, for the first time or again, with an empty event log.
func (s *supervisor) start() {
	s.t.Helper()
	s.Start()
	s.events = recordEvents(s.t, s.Server)
}

func (s *supervisor) id() string {
	s.t.Helper()
	id, err := s.Do("SENTINEL", "MYID").Text()
	must(s.t, err)
	return id
}

// primaryPort asks where the primary is, as clients do.
func (s *supervisor) primaryPort(g *group) int {
	s.t.Helper()
	addr, err := s.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", g.name).StringSlice()
	must(s.t, err)
	if len(addr) != 2 || addr[0] != testbed.Host {
		s.t.Fatalf("%s says that the primary is %q", s, addr)
	}
	port, err := strconv.Atoi(addr[1])
	must(s.t, err)
	return port
}

// status returns the fields of SENTINEL MASTER.
func (s *supervisor) status(g *group) map[string]string {
	s.t.Helper()
	cmd := redis.NewMapStringStringCmd(s.t.Context(), "SENTINEL", "MASTER", g.name)
	must(s.t, s.Client().Process(s.t.Context(), cmd))
	return cmd.Val()
}

// list returns the entries of SENTINEL REPLICAS or SENTINELS by port.
func (s *supervisor) list(subcommand string, g *group) map[int]map[string]string {
	s.t.Helper()
	cmd := redis.NewMapStringStringSliceCmd(s.t.Context(), "SENTINEL", subcommand, g.name)
	must(s.t, s.Client().Process(s.t.Context(), cmd))
	entries := map[int]map[string]string{}
	for _, fields := range cmd.Val() {
		port, err := strconv.Atoi(fields["port"])
		must(s.t, err)
		entries[port] = fields
	}
	return entries
}

// seesHealthy returns nil once the supervisor is in touch with the whole group.
func (s *supervisor) seesHealthy(g *group, supervisors []*supervisor) error {
	replicas, peers := s.list("REPLICAS", g), s.list("SENTINELS", g)
	for _, replica := range g.replicas {
		if fields := replicas[replica.publicPort]; fields["flags"] != "slave" || fields["master-link-status"] != "ok" {
			return fmt.Errorf("%s sees replica %s as %v", s, replica, fields)
		}
	}
	for _, peer := range supervisors {
		if fields := peers[peer.publicPort]; peer != s && strings.TrimSuffix(fields["flags"], ",master_down") != "sentinel" {
			return fmt.Errorf("%s sees peer %s as %v", s, peer, fields)
		}
	}
	return nil
}

// requestVote asks for a vote as a peer does, and returns the vote that stands.
func (s *supervisor) requestVote(g *group, epoch int64, candidate string) (votedFor string, votedIn int64) {
	s.t.Helper()
	reply, err := s.Do("SENTINEL", "is-master-down-by-addr", testbed.Host, g.primary.publicPort, epoch, candidate).Slice()
	must(s.t, err)
	wantEqual(s.t, "the length of a vote reply", len(reply), 3)
	return reply[1].(string), reply[2].(int64)
}
