package up

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

// site is a folder and ports for runs of the real program.
type site struct {
	*testing.T
	dir                string
	nodes, supervisors Ports
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, dir: filepath.Join(t.TempDir(), "a folder")}
	for i := range size {
		s.nodes[i], s.supervisors[i] = uint16(testbed.Port(t)), uint16(testbed.Port(t))
	}
	// The children of a killed run must be gone before their folder is.
	t.Cleanup(s.awaitNothingRunning)
	return s
}

func (s *site) argv() []string {
	return []string{testbed.Picket(s), "up", "--dir", s.dir, "--node-ports", s.nodes.String(), "--supervisor-ports", s.supervisors.String()}
}

func (s *site) start(argv ...string) *testbed.Process {
	p := testbed.Run(s, argv...)
	s.awaitOutput(p, "Ctrl-C stops everything", 1)
	return p
}

func (s *site) awaitOutput(p *testbed.Process, text string, times int) {
	s.Helper()
	testbed.Eventually(s, text, func() bool { return strings.Count(p.Log(), text) >= times || !p.Running() })
	s.require(strings.Count(p.Log(), text) >= times, "it ended before it printed "+text)
}

func (s *site) require(holds bool, otherwise string) {
	s.Helper()
	if !holds {
		s.Fatal(otherwise)
	}
}

// signal goes to the latest process that the output gives for a child.
func (s *site) signal(p *testbed.Process, name string, signal syscall.Signal) {
	s.Helper()
	found := regexp.MustCompile(name+` (?: .* |started again as )pid (\d+)`).FindAllStringSubmatch(p.Log(), -1)
	pid, err := strconv.Atoi(found[len(found)-1][1])
	s.require(err == nil && syscall.Kill(pid, signal) == nil, "cannot signal "+name)
}

// do finds the primary through the supervisors.
func (s *site) do(args ...any) string {
	s.Helper()
	client := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: groupName, SentinelAddrs: []string{address(s.supervisors[0]).String()}})
	defer func() { _ = client.Close() }()
	reply, err := client.Do(s.Context(), args...).Result()
	s.require(err == nil, fmt.Sprint(args, err))
	return fmt.Sprint(reply)
}

func (s *site) write(value string) {
	s.do("SET", "key", value)
	for _, port := range s.nodes {
		testbed.Eventually(s, "the write to spread", func() bool { return ask(s.Context(), &child{port: port}, "GET", "key").Val() == value })
	}
}

// awaitNothingRunning relies on every child holding the folder's lock.
func (s *site) awaitNothingRunning() {
	testbed.Retry(s, func() error {
		f, err := openFolder(s.dir, "")
		if err == nil {
			f.close()
		}
		return err
	})
}

func (s *site) requirePortsFree() {
	s.Helper()
	for _, port := range slices.Concat(s.nodes[:], s.supervisors[:]) {
		s.require(checkPort(port) == nil, fmt.Sprintf("port %d is still open", port))
	}
}

func (s *site) requireNothingToFix() {
	s.Helper()
	doctor := testbed.Run(s, testbed.Picket(s), "doctor", "--sample", "500ms", "--supervisor", address(s.supervisors[0]).String())
	s.require(doctor.Wait() == 0 && strings.Contains(doctor.Log(), "There is nothing to fix"), "picket doctor has a finding")
}

func (s *site) savedPrimary() string {
	s.Helper()
	last, err := (&folder{dir: s.dir}).load()
	s.require(err == nil, fmt.Sprint(err))
	return nodeName(last.Primary)
}

func primaryIn(p *testbed.Process) string {
	return regexp.MustCompile(`(node-\d) .* primary\n`).FindStringSubmatch(p.Log())[1]
}

func TestFailoverAndLaterRuns(t *testing.T) {
	s := newSite(t)
	p := s.start(s.argv()...)
	s.write("first")
	s.signal(p, "node-1", syscall.SIGKILL)
	s.awaitOutput(p, "The primary is now", 1)
	s.awaitOutput(p, "node-1 started again", 1)
	s.write("second")
	s.signal(p, "supervisor-2", syscall.SIGKILL)
	s.awaitOutput(p, "supervisor-2 started again", 1)
	s.require(p.Terminate() == 0, "SIGTERM is not a failure")
	s.requirePortsFree()
	s.require(strings.Count(p.Log(), "+switch-master") == 1, "the failover was not shown once")
	promoted := regexp.MustCompile(`The primary is now (node-\d)`).FindStringSubmatch(p.Log())[1]
	s.require(s.savedPrimary() == promoted, "the primary was not kept")

	remembered := s.argv()[:4]
	p = s.start(remembered...)
	s.require(s.do("GET", "key") == "second", "the data was not kept")
	promoted = primaryIn(p) // Each run has an election.
	p.Terminate()

	for i := range size {
		s.nodes[i] = uint16(testbed.Port(t))
	}
	p = s.start(s.argv()...)
	s.require(primaryIn(p) == promoted && s.do("GET", "key") == "second", "the primary or its data did not move with the ports")
	p.Terminate()
}

func TestNothingOutlivesASignal(t *testing.T) {
	// Under nohup, children would inherit that SIGHUP is ignored, unless this process catches it.
	_, stop := signal.NotifyContext(t.Context(), syscall.SIGHUP)
	defer stop()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t)
			p := s.start(s.argv()...)
			s.do("SET", "key", "last")
			s.signal(p, "node-3", syscall.SIGSTOP)
			p.Signal(signal)
			s.require((p.Wait() == 0) == (signal != syscall.SIGKILL), "wrong exit status")
			s.awaitNothingRunning()
			s.requirePortsFree()
			s.require(s.savedPrimary() == "node-1", "stopping provoked a failover")
			p = s.start(s.argv()...)
			s.require(s.do("GET", "key") == "last", "stopping lost a write")
			p.Terminate()
		})
	}
}

func TestItStartsAgainAfterEverythingIsKilled(t *testing.T) {
	s := newSite(t)
	p := s.start(s.argv()...)
	s.require(ask(s.Context(), &child{port: s.nodes[0]}, "CONFIG", "GET", "appendfsync").String() == "CONFIG GET appendfsync: [appendfsync always]", "writes are not synced")
	suggested := regexp.MustCompile(`picket (status --supervisor \S+)`).FindStringSubmatch(p.Log())[1]
	status := testbed.Run(t, append([]string{testbed.Picket(t)}, strings.Fields(suggested)...)...)
	s.require(status.Wait() == 0 && strings.Contains(status.Log(), "majority (committed members: 3)"), "the suggested command shows no three members")
	s.requireNothingToFix()

	s.do("SET", "key", "acknowledged")
	p.Freeze() // It must neither stop a child cleanly nor start one again.
	for i := range size {
		s.signal(p, nodeName(i), syscall.SIGKILL)
		s.signal(p, supervisorName(i), syscall.SIGKILL)
	}
	p.Kill()
	s.awaitNothingRunning()
	p = s.start(s.argv()...)
	s.require(s.do("GET", "key") == "acknowledged", "a write was lost")
	s.write("later")
	p.Terminate()

	s.require(os.RemoveAll(filepath.Join(s.dir, primaryIn(p))) == nil, "cannot wipe the primary")
	moved := testbed.Run(t, append(s.argv(), "--node-ports", fmt.Sprintf("%d,%d,%d", s.nodes[1], s.nodes[2], s.nodes[0]))...)
	s.require(moved.Wait() == 1 && strings.Contains(moved.Log(), "has lost its files"), "an empty node may found the group anew")
	p = s.start(s.argv()...)
	s.require(s.do("GET", "key") == "later", "the data went with the primary's folder")
	p.Terminate()
}

func TestNothingOutlivesGoRun(t *testing.T) {
	s := newSite(t)
	root, err := filepath.Abs("../..")
	s.require(err == nil, "no working directory")
	s.start(slices.Concat([]string{testbed.Binary(t, "go"), "run", "-C", root, "./cmd/picket"}, s.argv()[1:])...).Signal(syscall.SIGKILL)
	s.awaitNothingRunning()
	s.requirePortsFree()
}

func TestTroubleIsExplained(t *testing.T) {
	s := newSite(t)
	refused := func(want string) {
		t.Helper()
		p := testbed.Run(t, s.argv()...)
		s.require(p.Wait() == 1 && strings.Contains(p.Log(), want), "no failure that says "+want)
	}
	squatter, err := net.Listen("tcp", address(s.supervisors[1]).String())
	s.require(err == nil, "cannot take a port")
	refused(fmt.Sprintf("port %d is in use by another program", s.supervisors[1]))
	s.require(squatter.Close() == nil, "cannot free the port")

	p := s.start(s.argv()...)
	refused(`another "picket up" is using`)
	const cause = `node.conf:1: unknown directive "apendonly"`
	s.require(os.WriteFile(filepath.Join(s.dir, "node-2", "node.conf"), []byte("apendonly yes"), 0o600) == nil, "cannot edit the config")
	s.signal(p, "node-2", syscall.SIGKILL)
	s.awaitOutput(p, cause, 2)
	s.do("SET", "key", "the others run on")
	p.Terminate()
	refused(cause)
	s.requirePortsFree()
}

func TestChoosePorts(t *testing.T) {
	last := layout{NodePorts: Ports{10, 11, 12}, SupervisorPorts: Ports{13, 20, 21}}
	for _, c := range []struct {
		options Options
		taken   []uint16
		want    string
	}{
		{want: "10,11,12"},
		{taken: []uint16{10, 14}, want: "15,11,12"},
		{options: Options{NodePorts: Ports{1, 2, 3}}, taken: []uint16{10}, want: "1,2,3"},
		{options: Options{NodePorts: Ports{1, 2, 3}}, taken: []uint16{2}, want: "taken. Choose the nodes' ports"},
		{options: Options{NodePorts: Ports{1, 2, 20}}, want: "port 20 is a supervisor's"},
		{taken: []uint16{21}, want: "--supervisor-ports"},
	} {
		next, _, err := choosePorts(c.options, last, func(port uint16) error {
			if slices.Contains(c.taken, port) {
				return errors.New("taken")
			}
			return nil
		})
		if got := fmt.Sprint(next.NodePorts.String(), err); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestPortsFlag(t *testing.T) {
	for text, want := range map[string]string{"7": "7,8,9", "3, 1,2": "3,1,2", "0": "", "65534": "", "1,2": "", "1,1,2": "", "x": "", "": ""} {
		var p Ports
		if err := p.Set(text); p.String() != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %v, %v", text, p, err)
		}
	}
}
