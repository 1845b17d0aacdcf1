package chaos

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

const (
	// Each host has a node, a supervisor and clients.
	hosts     = 3
	groupName = "orders"
	downAfter = 300 * time.Millisecond
	dataDir   = "data"
)

// mode is how the nodes keep their data.
type mode struct {
	name            string
	majority, syncs bool
}

func (m mode) config() []string {
	config := []string{"dir " + dataDir, "shutdown-timeout 1"}
	if m.majority {
		config = append(config, "durability majority")
	}
	if m.syncs {
		config = append(config, "appendonly yes", "appendfsync always")
	}
	return config
}

// server is a process and the port by which the others know it.
type server struct {
	*testbed.Server
	name       string
	publicPort int
}

type deployment struct {
	t                  *testing.T
	mode               mode
	network            *testbed.Network
	nodes, supervisors []*server
	clients            []*client
	history            *history

	// primary is the host that led at the last recovery.
	primary int
	// frozen and stopped are what heal has to bring back.
	frozen, stopped []*server
	journal         []string
}

func deploy(t *testing.T, m mode) *deployment {
	d := &deployment{t: t, mode: m, network: testbed.NewNetwork(t), history: newHistory()}
	for host := range hosts {
		config := m.config()
		if host > 0 {
			config = append(config, fmt.Sprintf("replicaof %s %d", testbed.Host, d.nodes[0].publicPort))
		}
		node := d.newServer(testbed.PicketNode, fmt.Sprint("node-", host), "replica-announce-port", config...)
		d.must(os.Mkdir(filepath.Join(node.Dir, dataDir), 0o700))
		d.nodes = append(d.nodes, node)
	}
	for host := range hosts {
		d.supervisors = append(d.supervisors, d.newSupervisor(host, "monitor"))
	}
	t.Cleanup(d.keepEvidence)
	for _, s := range d.servers() {
		s.Start()
	}
	return d
}

func (d *deployment) newSupervisor(host int, directive string) *server {
	return d.newServer(testbed.PicketSupervisor, fmt.Sprint("supervisor-", host), "sentinel announce-port",
		"gossip-port 0", // It would pass through the partitions.
		fmt.Sprintf("sentinel %s %s %s %d 2", directive, groupName, testbed.Host, d.nodes[0].publicPort),
		fmt.Sprintf("sentinel down-after-milliseconds %s %d", groupName, downAfter.Milliseconds()),
		fmt.Sprintf("sentinel crash-down-after-milliseconds %s 50", groupName),
		fmt.Sprintf("sentinel failover-timeout %s 3000", groupName))
}

func (d *deployment) newServer(kind testbed.Kind, name, announce string, config ...string) *server {
	s := &server{name: name, publicPort: testbed.Port(d.t)}
	s.Server = testbed.New(d.t, kind, testbed.Port(d.t), append(config, fmt.Sprintf("%s %d", announce, s.publicPort))...)
	d.network.Serve(s.Server, s.publicPort)
	return s
}

func (d *deployment) servers() []*server { return slices.Concat(d.nodes, d.supervisors) }

func (d *deployment) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *deployment) note(format string, args ...any) {
	d.journal = append(d.journal, d.history.clock(d.history.now())+" "+fmt.Sprintf(format, args...))
}

// keepEvidence saves the logs of a failed run, whose own directories are about to be removed.
func (d *deployment) keepEvidence() {
	if !d.t.Failed() {
		return
	}
	dir, err := os.MkdirTemp("", "picket-chaos-")
	d.must(err)
	var schedule strings.Builder
	for _, s := range d.servers() {
		fmt.Fprintf(&schedule, "%s is %s, known to the others by port %d\n", s.name, s, s.publicPort)
		d.must(os.WriteFile(filepath.Join(dir, s.name+".log"), []byte(s.Log()), 0o600))
	}
	schedule.WriteString(strings.Join(d.journal, "\n") + "\n")
	d.must(os.WriteFile(filepath.Join(dir, "schedule.log"), []byte(schedule.String()), 0o600))
	d.t.Logf("the logs are kept in %s\n%s", dir, &schedule)
}

// awaitRecovery only looks: it does nothing that could help the group.
func (d *deployment) awaitRecovery() {
	d.t.Helper()
	since := d.history.now()
	testbed.Retry(d.t, func() error {
		if err := d.allWrote(since); err != nil {
			return errors.Join(err, d.health())
		}
		return d.health()
	})
}

func (d *deployment) allWrote(since time.Duration) error {
	for _, s := range d.servers() {
		if !s.Running() {
			d.t.Fatalf("%s has exited with code %d", s.name, s.Wait())
		}
	}
	for _, c := range d.clients {
		if c.writes && time.Duration(c.wroteAt.Load()) < since {
			return fmt.Errorf("%s cannot write", c)
		}
	}
	return nil
}

func (d *deployment) health() error {
	primary, err := d.namedPrimary(d.supervisors[0])
	if err != nil {
		return err
	}
	for _, s := range d.supervisors {
		if named, err := d.namedPrimary(s); err != nil || named != primary {
			return errors.Join(fmt.Errorf("%s does not name node-%d", s.name, primary), err)
		}
		seen, err := s.Client().Do(d.t.Context(), "SENTINEL", "MASTER", groupName).StringSlice()
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		for _, want := range [][2]string{{"flags", "master"}, {"num-slaves", "2"}, {"num-other-sentinels", "2"}} {
			if got := seen[slices.Index(seen, want[0])+1]; got != want[1] {
				return fmt.Errorf("%s has %s %s", s.name, want[0], got)
			}
		}
	}
	d.primary = primary
	for _, node := range d.nodes {
		if err := d.nodeHealth(node); err != nil {
			return fmt.Errorf("with node-%d named as the primary, %s %w", primary, node.name, err)
		}
	}
	return nil
}

func (d *deployment) nodeHealth(node *server) error {
	sections, err := node.Client().InfoMap(d.t.Context(), "replication").Result()
	if err != nil {
		return fmt.Errorf("does not answer: %w", err)
	}
	info, primary := sections["Replication"], d.nodes[d.primary]
	want := map[string]string{"master_port": strconv.Itoa(primary.publicPort), "master_link_status": "up"}
	if node == primary {
		want = map[string]string{"role": "master"}
		if d.mode.majority {
			want["durability_members"] = strconv.Itoa(hosts)
		}
	}
	for field, value := range want {
		if info[field] != value {
			return fmt.Errorf("lacks %s:%s in %v", field, value, info)
		}
	}
	if !d.mode.majority {
		return nil
	}
	status, err := model.ParseMembership(info)
	if err == nil && (!status.Intact || !status.Ledger.Has(status.Node) || len(status.Ledger.Members) != hosts) {
		return fmt.Errorf("is not an intact member of %d: %v", hosts, info)
	}
	return err
}

// namedPrimary returns the host whose node a supervisor names.
func (d *deployment) namedPrimary(supervisor *server) (int, error) {
	addr, err := supervisor.Client().Do(d.t.Context(), "SENTINEL", "get-master-addr-by-name", groupName).StringSlice()
	host := slices.IndexFunc(d.nodes, func(n *server) bool {
		return slices.Equal(addr, []string{testbed.Host, strconv.Itoa(n.publicPort)})
	})
	if host < 0 {
		return 0, errors.Join(fmt.Errorf("%s names %q", supervisor.name, addr), err)
	}
	return host, nil
}

// readBack adds a last read of every key to the history. The clients have stopped.
func (d *deployment) readBack() {
	h := d.history
	keys, start := h.keys(), h.now()
	var values []string
	testbed.Retry(d.t, func() (err error) {
		if err = d.health(); err == nil {
			values, err = d.values(d.nodes[d.primary], keys)
		}
		return err
	})
	for i, key := range keys {
		h.record(operation{client: "last", verb: get, key: key, start: start, end: h.now()}, &reply{text: values[i]})
	}
}

// awaitSameData catches a replica that has diverged, and that no failover happened to expose.
func (d *deployment) awaitSameData() {
	keys := d.history.keys()
	testbed.Retry(d.t, func() error {
		var all [hosts][]string
		for host, node := range d.nodes {
			var err error
			if all[host], err = d.values(node, keys); err != nil {
				return err
			}
			for i, key := range keys {
				if all[host][i] != all[0][i] {
					return fmt.Errorf("%s is %q on node-0 and %q on %s", key, all[0][i], all[host][i], node.name)
				}
			}
		}
		return nil
	})
}

func (d *deployment) values(node *server, keys []string) (texts []string, err error) {
	values, err := node.Client().MGet(d.t.Context(), keys...).Result()
	for _, value := range values {
		text, _ := value.(string) // An absent key has none.
		texts = append(texts, text)
	}
	return texts, err
}
