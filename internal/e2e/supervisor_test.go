package e2e

import (
	"fmt"
	"os"
	"path/filepath"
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
	if s.Kind != testbed.PicketSupervisor {
		s.Hurry()
	}
}

// replace stops the supervisor, and starts one of another kind on its port, with this config file.
func (s *supervisor) replace(kind testbed.Kind, config func() string) {
	s.t.Helper()
	wantEqual(s.t, "the exit code of "+s.String(), s.Terminate(), 0)
	s.config = config()
	password := s.Password
	s.Server = testbed.New(s.t, kind, s.Port)
	s.Password = password
	must(s.t, os.WriteFile(s.ConfigPath, []byte(s.config), 0o600))
	s.start()
}

func (s *supervisor) statePath() string { return s.ConfigPath + ".state" }

// breakDisk makes saves fail until repair is called. Permissions would not stop
// root, so a directory takes the name of the file that each save creates.
func (s *supervisor) breakDisk() (repair func()) {
	s.t.Helper()
	obstacle, aside := s.statePath()+".tmp", s.t.TempDir()
	must(s.t, os.WriteFile(filepath.Join(aside, "content"), nil, 0o600))
	testbed.Retry(s.t, func() error { return os.Rename(aside, obstacle) })
	return func() { must(s.t, os.RemoveAll(obstacle)) }
}

func (s *supervisor) awaitLog(text string) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprintf("%s to log %q", s, text), func() bool { return strings.Contains(s.Log(), text) })
}

// wantError requires that a command is refused, with these words.
func (s *supervisor) wantError(words string, command ...any) {
	s.t.Helper()
	wantContains(s.t, fmt.Sprint("the error of ", command), fmt.Sprint(s.Client().Do(s.t.Context(), command...).Err()), words)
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
	if len(addr) != 2 || addr[0] != g.primary.publicHost {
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
	reply, err := s.Do("SENTINEL", "is-master-down-by-addr", g.primary.publicHost, g.primary.publicPort, epoch, candidate).Slice()
	must(s.t, err)
	wantEqual(s.t, "the length of a vote reply", len(reply), 3)
	return reply[1].(string), reply[2].(int64)
}
