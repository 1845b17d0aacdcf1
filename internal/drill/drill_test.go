package drill

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator"
	"github.com/picket-ha/picket/internal/testbed"
)

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// startDrill runs the real program, and at the end of the test requires that nothing of it is left.
func startDrill(t *testing.T, flags ...string) (_ *testbed.Process, dir string) {
	dir = t.TempDir()
	t.Cleanup(func() {
		testbed.Eventually(t, "the children to end", func() bool { return len(processesIn(dir)) == 0 })
	})
	return testbed.Run(t, append([]string{testbed.Picket(t), "drill", "--json", "--dir", dir, "--hold", "100ms", "--rate", "200"}, flags...)...), dir
}

func processesIn(dir string) []string {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	return slices.DeleteFunc(links, func(link string) bool {
		target, _ := os.Readlink(link)
		return !strings.HasPrefix(target, dir+"/")
	})
}

func wantClean(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 || len(processesIn(dir)) > 0 {
		t.Fatalf("it left the files %v and the processes %v: %v", left, processesIn(dir), err)
	}
}

func runDrill(t *testing.T, code int, flags ...string) (report Report) {
	t.Helper()
	p, dir := startDrill(t, flags...)
	if got := p.Wait(); got != code {
		t.Fatalf("exit status %d, want %d", got, code)
	}
	wantClean(t, dir)
	_, text, _ := strings.Cut(p.Log(), "{")
	if err := json.NewDecoder(strings.NewReader("{" + text)).Decode(&report); err != nil {
		t.Fatal(err)
	}
	return report
}

func TestMajorityDurabilityLosesNothing(t *testing.T) {
	t.Parallel()
	report := runDrill(t, 0, "--set", "down-after-milliseconds=600")
	for i, result := range report.Results {
		if string(result.Fault) != FaultNames()[i] || !result.FailedOver || *result.Lost != 0 || result.Acknowledged == 0 || result.OutageMS == 0 {
			t.Errorf("got %+v", result)
		}
	}
	if text := report.String(); len(report.Results) != 3 || !strings.Contains(text, "No acknowledged write was lost.") {
		t.Fatal(text)
	}
}

func TestAsyncNodesLoseWritesInAPartition(t *testing.T) {
	t.Parallel()
	report := runDrill(t, 4, "--durability", "async", "--fault", "partition", "--set", "down-after-milliseconds=600", "--max-lost", "0")
	if result := report.Results[0]; *result.Lost == 0 || *result.Lost >= result.Acknowledged || !strings.Contains(report.String(), "acknowledged writes were lost") {
		t.Fatal(report)
	}
}

func TestTheUsersFilesGiveSettingsAndNothingElse(t *testing.T) {
	t.Parallel()
	testbed.Binary(t, "redis-server")
	theirs, err := net.Listen("tcp", testbed.Addr(0))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = theirs.Close() }()
	var called atomic.Bool
	go func() {
		if _, err := theirs.Accept(); err == nil {
			called.Store(true)
		}
	}()
	port, folder := theirs.Addr().(*net.TCPAddr).Port, t.TempDir()
	script := writeFile(t, "script", "#!/bin/sh\ntouch "+folder+"/ran\n")
	supervisor := writeFile(t, "sentinel.conf", strings.NewReplacer("PORT", fmt.Sprint(port), "FOLDER", folder, "SCRIPT", script, "\n", "\r\n").Replace(`
dir /no/such/folder
logfile FOLDER/log
state-file FOLDER/state
aclfile /no/such/file
sentinel monitor other 127.0.0.1 PORT 1
sentinel monitor "my cache" 127.0.0.1 PORT 2
SENTINEL Down-After-Milliseconds "my cache" 700
sentinel auth-pass "my cache" hush
sentinel notification-script "my cache" SCRIPT
sentinel client-reconfig-script "my cache" /no/such/script
`))
	node := writeFile(t, "redis.conf", fmt.Sprintf("dir %[1]s\nlogfile %[1]s/log\nreplicaof 127.0.0.1 %[2]d\nrequirepass hush\nloadmodule /no/such.so\n"+
		"APPENDONLY yes\nsave 900 1\n", folder, port))
	report := runDrill(t, 0, "--supervisor-config", supervisor, "--group", "my cache", "--node-config", node, "--server", "redis", "--fault", "partition")
	if s := report.Setup; s.DownAfterMS != 700 || s.Quorum != 2 || s.lossless() || !slices.Equal(s.NodeSettings, []string{"appendonly yes", "save 900 1"}) || *report.Results[0].Lost == 0 {
		t.Error(report)
	}
	if wantClean(t, folder); called.Load() {
		t.Error("the user's node was dialed")
	}
}

func TestSettingsThatCannotFailOverAreReported(t *testing.T) {
	t.Parallel()
	report := runDrill(t, 2, "--durability", "async", "--nodes", "2", "--supervisors", "2", "--set", "quorum=3", "--fault", "crash", "--timeout", "1s")
	if result := report.Results[0]; result.FailedOver || result.Lost != nil || !strings.Contains(result.Problem, "needs 3 voters") {
		t.Fatal(report)
	}
}

func TestNothingOutlivesASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			p, dir := startDrill(t, "--durability", "async", "--nodes", "2", "--supervisors", "2", "--fault", "freeze", "--set", "down-after-milliseconds=600000")
			testbed.Eventually(t, "a node to be frozen", func() bool {
				return slices.ContainsFunc(processesIn(dir), func(link string) bool {
					status, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "status"))
					return strings.Contains(string(status), "(stopped)")
				})
			})
			p.Signal(signal)
			if code := p.Wait(); signal == syscall.SIGINT {
				if wantClean(t, dir); code != 1 || !strings.Contains(p.Log(), "interrupted") {
					t.Fatalf("exit status %d", code)
				}
			}
		})
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	two := writeFile(t, "two.yaml", "groups:\n- {name: a, host: 127.0.0.1, port: 1, quorum: 2}\n- {name: b, host: 127.0.0.1, port: 2, quorum: 2}\n")
	for want, change := range map[string]func(*Request){
		"has 2 groups":                      func(r *Request) { r.SupervisorFile = two },
		`no group named "c"`:                func(r *Request) { r.SupervisorFile, r.Group = two, "c" },
		"no such file":                      func(r *Request) { r.NodeFile = two + ".absent" },
		`typo.conf:2: unknown directive "a`: func(r *Request) { r.NodeFile = writeFile(t, "typo.conf", "\napendonly yes") },
		"notification-script is none of":    func(r *Request) { r.GroupSettings = []string{"notification-script=/bin/true"} },
		`"5s" is no value`:                  func(r *Request) { r.GroupSettings = []string{"down-after-milliseconds=5s"} },
		"waits at most":                     func(r *Request) { r.GroupSettings = []string{"down-after-milliseconds=600001"} },
		"replicaof is none of":              func(r *Request) { r.NodeSettings = []string{"replicaof=127.0.0.1 1"} },
		"--node-set: appendonly":            func(r *Request) { r.NodeSettings = []string{"appendonly=yes\ndir /"} },
		"--durability: durability":          func(r *Request) { r.Durability = "most" },
		"only Picket's nodes":               func(r *Request) { r.Server, r.Durability = "redis", "majority" },
		"would never serve":                 func(r *Request) { r.Nodes = 2 },
		"--nodes must":                      func(r *Request) { r.Nodes = 10 },
		"not -1":                            func(r *Request) { r.Supervisors = -1 },
		"--rate":                            func(r *Request) { r.Rate = 0 },
		`"flood" is none of`:                func(r *Request) { r.Faults = []string{"flood"} },
		"--server":                          func(r *Request) { r.Server = two + ".absent" },
	} {
		request := Request{Server: Picket, Rate: 1, Patience: time.Second, Faults: FaultNames()}
		change(&request)
		if _, err := request.Plan(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOnlyAcknowledgedWritesCountAsLost(t *testing.T) {
	var r record
	for range 20 {
		if number := r.send(); number != 1 {
			r.acknowledge(number, model.Addr{}, time.Unix(int64(number), 0))
		}
	}
	for stored, want := range map[string]int{"\xff\xff\xf0": 0, "\xbf\xff\xf0": 0, "\x3f\xff\xf0": 1, "\xff\xff": 4, "": 19} {
		if got := r.missingFrom(stored); got != want {
			t.Errorf("%q lacks %d writes, not %d", stored, want, got)
		}
	}
	if r.longestGap != 2*time.Second {
		t.Errorf("the longest gap is not %v", r.longestGap)
	}
}

func TestExitStatus(t *testing.T) {
	report := Report{Results: []Result{{FailedOver: true, OutageMS: 20, Lost: new(1)}}}
	if err := report.Err(Limits{Outage: time.Second, Lost: 1}); err != nil {
		t.Error(err)
	}
	if err := report.Err(Limits{Outage: time.Millisecond, Lost: -1}); operator.ExitCode(err) != 4 {
		t.Errorf("too long an outage gives %v", err)
	}
	if report.Setup.Durability = "majority"; operator.ExitCode(report.Err(Limits{Lost: -1})) != 2 {
		t.Error("a loss under majority durability is no failure")
	}
}
