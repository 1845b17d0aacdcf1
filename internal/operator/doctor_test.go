package operator

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/diagnosis"
	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/testbed"
)

// patient is a real deployment, in which one problem after another is planted and mended.
type patient struct {
	*testing.T
	name               string
	nodes, supervisors []*testbed.Server
	client             Client
}

func newPatient(t *testing.T, name string, kind testbed.Kind, config ...string) *patient {
	p := &patient{T: t, name: name, nodes: []*testbed.Server{testbed.Start(t, kind, config...)}}
	for range 2 {
		p.nodes = append(p.nodes, testbed.Start(t, kind, append(config, p.nodes[0].ReplicaOf())...))
	}
	testbed.Eventually(t, "the replicas to link", func() bool { return p.nodes[0].Info("connected_slaves") == "2" })
	return p
}

func (p *patient) monitorLine() string {
	return fmt.Sprintf("sentinel monitor %s %s %d 2", directive.Quote(p.name), testbed.Host, p.nodes[0].Port)
}

// supervise names only the first supervisor to the doctor, which must find the others.
func (p *patient) supervise(config ...string) {
	set := func(name, value string) string {
		return "sentinel " + name + " " + directive.Quote(p.name) + " " + value
	}
	p.supervisors = append(p.supervisors, testbed.Start(p, testbed.PicketSupervisor, append(config, p.monitorLine(),
		set("down-after-milliseconds", "2000"), set("crash-down-after-milliseconds", "100"), set("fence-isolated-master", "yes"))...))
	p.client.Supervisors = append(p.client.Supervisors[:0], addrOf(p.supervisors[0]))
}

func doAll(servers []*testbed.Server, words ...any) {
	for _, server := range servers {
		server.Do(words...)
	}
}

func (p *patient) set(option, value string) {
	doAll(p.supervisors, "SENTINEL", "SET", p.name, option, value)
}

// want waits for exactly these findings, apart from notes, and checks the exit status that goes with them.
func (p *patient) want(code int, checks ...diagnosis.Check) (d Diagnosis) {
	p.Helper()
	checks = slices.Sorted(slices.Values(checks))
	testbed.Retry(p, func() (err error) {
		if d, err = p.client.Doctor(p.Context(), p.name, 30*time.Millisecond); err != nil {
			return err
		}
		var found []diagnosis.Check
		for _, f := range d.Findings {
			if f.Severity != diagnosis.Note {
				found = append(found, f.Check)
			}
		}
		if slices.Sort(found); !slices.Equal(slices.Compact(found), checks) {
			return fmt.Errorf("want %v, got:\n%v", checks, d)
		}
		return nil
	})
	if err := d.Err(); (err == nil) != (code == 0) || err != nil && ExitCode(err) != code {
		p.Fatalf("got %v, want exit status %d for:\n%v", err, code, d)
	}
	if slices.ContainsFunc(d.Findings, func(f diagnosis.Finding) bool { return f.Fix == "" || f.Problem == "" }) {
		p.Fatalf("a finding lacks its problem or its fix:\n%v", d)
	}
	return d
}

// mend runs on nodes the command that a finding's fix spells out.
func (p *patient) mend(d Diagnosis, check diagnosis.Check, nodes ...*testbed.Server) {
	p.Helper()
	fix := d.Findings[slices.IndexFunc(d.Findings, func(f diagnosis.Finding) bool { return f.Check == check })].Fix
	var words []any
	for word := range strings.FieldsSeq(regexp.MustCompile(`run ((?:CONFIG|ACL) .*?)(?:,| for | on )`).FindStringSubmatch(fix)[1]) {
		words = append(words, strings.Replace(word, "USER", "default", strings.Count(" "+word, " USER")))
	}
	doAll(nodes, words...)
}

// load writes a few megabytes a second.
func (p *patient) load() (stop func()) {
	ctx, cancel := context.WithCancel(p.Context())
	client, value := p.nodes[0].Client(), strings.Repeat("x", 16<<10)
	var writer sync.WaitGroup
	writer.Go(func() {
		for pace := time.Tick(5 * time.Millisecond); ctx.Err() == nil; <-pace {
			client.Set(ctx, "load", value, 0)
		}
	})
	return func() { cancel(); writer.Wait() }
}

func TestDoctorOnRedisNodes(t *testing.T) {
	t.Parallel()
	p := newPatient(t, "it's $(a) \u202egroup", testbed.Redis)
	for range 3 {
		p.supervise()
	}
	d := p.want(exitWanting, diagnosis.NoPersistence, diagnosis.NoSyncDelay)
	p.mend(d, diagnosis.NoPersistence, p.nodes...)
	p.mend(d, diagnosis.NoSyncDelay, p.nodes...)
	wantParts(t, p.want(0).String(), "a failover would work", "3 of 3 can vote", "about 300 ms of writes", "NOTE [shared-host]", "nothing to fix")

	p.set("crash-down-after-milliseconds", "2000")
	p.set("fence-isolated-master", "no")
	wantParts(t, p.want(0, diagnosis.CrashDetectionOff, diagnosis.FenceOff).String(),
		`picket group set 'it'\''s $(a) \u202egroup' fence-isolated-master yes`, "all that the primary accepts until it ends")
	p.set("crash-down-after-milliseconds", "100")
	p.set("fence-isolated-master", "yes")

	p.plantReplicationFaults()
	p.plantAccessFaults()
	p.plantVoterFaults()

	p.nodes[2].Kill()
	p.supervisors[2].Kill()
	lasting := []diagnosis.Check{diagnosis.ReplicaDown, diagnosis.VoterDown}
	p.want(exitWanting, append(lasting, diagnosis.QuorumMargin)...)
	p.supervisors[1].Kill()
	p.nodes[0].Kill()
	wantParts(t, p.want(exitRefused, diagnosis.VoterDown, diagnosis.NoQuorum, diagnosis.NoPrimary).String(), "WOULD NOT WORK", "1 of 3 can vote")
	_, err := p.client.Doctor(t.Context(), "other", 0)
	wantFailure(t, err, exitError, `named "other"`)
	p.supervisors[0].Kill()
	_, err = p.client.Doctor(t.Context(), "", 0)
	wantFailure(t, err, exitError, "no supervisor answered")
}

func (p *patient) plantReplicationFaults() {
	stop := p.load()
	d := p.want(exitWanting, diagnosis.SmallBacklog)
	stop()
	if rate := d.Groups[0].WriteRate; rate == nil || *rate*12 < 1<<20 {
		p.Fatalf("a backlog of 1 MiB is enough for the rate in:\n%v", d)
	}
	p.mend(d, diagnosis.SmallBacklog, p.nodes...)

	p.nodes[1].Do("CLIENT", "PAUSE", testbed.Patience.Milliseconds(), "WRITE")
	p.nodes[0].Do("SET", "k", strings.Repeat("x", 100<<10))
	wantParts(p.T, p.want(exitWanting, diagnosis.Lag).String(), p.nodes[1].Addr()+" is 10")
	p.nodes[1].Do("CLIENT", "UNPAUSE")

	p.nodes[1].Do("CONFIG", "SET", "masterauth", "wrong")
	p.nodes[1].Do("CLIENT", "KILL", "TYPE", "master")
	p.want(exitWanting, diagnosis.ReplicaUnlinked)
	p.nodes[2].Do("CONFIG", "SET", "replica-priority", "0")
	wantParts(p.T, p.want(exitRefused, diagnosis.ReplicaUnlinked, diagnosis.NoCandidate).String(), "replica-priority 0", "no link")
	p.nodes[1].Do("CONFIG", "SET", "masterauth", "")
	p.nodes[2].Do("CONFIG", "SET", "replica-priority", "100")
	p.want(0)
}

func (p *patient) plantAccessFaults() {
	doAll(p.nodes[1:], "ACL", "SETUSER", "default", "-client|pause")
	p.want(exitWanting, diagnosis.MissingRights)
	doAll(p.nodes[1:], "ACL", "SETUSER", "default", "-slaveof")
	p.mend(p.want(exitRefused, diagnosis.MissingRights, diagnosis.NoCandidate), diagnosis.MissingRights, p.nodes[1:]...)
	p.want(0)

	p.nodes[1].Do("ACL", "SETUSER", "default", "-config|get")
	wantParts(p.T, p.want(exitWanting, diagnosis.Unchecked).String(), "+config|get")
	p.nodes[1].Do("ACL", "SETUSER", "default", "+config|get")

	// The supervisors' open connections go on working, so only a failover would have shown this.
	p.set("auth-pass", "hush-old")
	doAll(p.nodes, "ACL", "SETUSER", "default", ">hush-old")
	doAll(p.nodes, "CONFIG", "SET", "masterauth", "hush-old")
	p.client.NodePassword = "hush-old"
	p.want(0)
	doAll(p.nodes[1:], "ACL", "SETUSER", "default", "resetpass", ">hush-new")
	d := p.want(exitRefused, diagnosis.LoginRefused, diagnosis.Unchecked, diagnosis.NoCandidate)
	if asJSON, err := json.Marshal(d); err != nil || strings.Contains(d.String()+string(asJSON), "hush") {
		p.Fatalf("a password is shown in %s, or: %v", asJSON, err)
	}
	doAll(p.nodes[1:], "ACL", "SETUSER", "default", ">hush-old")
	p.want(0)
}

func (p *patient) plantVoterFaults() {
	last := p.supervisors[2]
	last.Do("SENTINEL", "SET", p.name, "failover-timeout", "7000")
	wantParts(p.T, p.want(exitWanting, diagnosis.Disagreement).String(), "7000 for "+last.Addr())
	p.set("failover-timeout", "7000")

	// Permissions would not stop root, so a folder takes the place of the temporary file.
	obstacle := last.ConfigPath + ".state.tmp"
	testbed.Retry(p, func() error { return os.MkdirAll(filepath.Join(obstacle, "full"), 0o700) })
	wantParts(p.T, p.want(exitWanting, diagnosis.StateFile, diagnosis.QuorumMargin).String(), obstacle, "2 of 3 can vote")
	testbed.Retry(p, func() error { return os.RemoveAll(obstacle) })

	last.Do("ACL", "SETUSER", "default", "-sentinel|flushconfig")
	wantParts(p.T, p.want(exitWanting, diagnosis.Unchecked).String(), last.Addr()+" was not examined")
	last.Do("ACL", "SETUSER", "default", "+sentinel|flushconfig")

	p.set("quorum", "4")
	wantParts(p.T, p.want(exitRefused, diagnosis.NoQuorum).String(), "quorum 2")
	p.set("quorum", "2")

	last.Do("SENTINEL", "SET", p.name, "paused", "yes")
	p.want(exitWanting, diagnosis.Paused)
	p.set("paused", "yes")
	wantParts(p.T, p.want(exitRefused, diagnosis.Paused).String(), "picket group resume")
	p.set("paused", "no")
}

func TestDoctorOnPicketNodes(t *testing.T) {
	t.Parallel()
	p := newPatient(t, "g", testbed.PicketNode, "appendonly yes")
	for range 3 {
		p.supervise()
	}
	p.mend(p.want(0, diagnosis.MajorityOff), diagnosis.MajorityOff, p.nodes[2], p.nodes[1], p.nodes[0])
	if d := p.want(0, diagnosis.FsyncOff); !d.Groups[0].Lossless || len(d.Groups[0].Candidates) != 2 {
		t.Fatalf("wrong verdict:\n%v", d)
	}
	p.nodes[1].Do("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
	testbed.Start(t, testbed.PicketNode, "appendonly yes", p.nodes[0].ReplicaOf())
	sentinel := testbed.Start(t, testbed.RedisSentinel, p.monitorLine())
	sentinel.Hurry()
	lasting := []diagnosis.Check{diagnosis.FsyncOff, diagnosis.NotAMember, diagnosis.SentinelWithLedger}
	p.mend(p.want(exitWanting, append(lasting, diagnosis.Eviction)...), diagnosis.Eviction, p.nodes[1])
	p.nodes[2].Kill()
	wantParts(t, p.want(exitRefused, append(lasting, diagnosis.ReplicaDown, diagnosis.TooFewMembers)...).String(), "2 intact members of 3, and there would be 1")
}

func TestDoctorOnSeveralHosts(t *testing.T) {
	t.Parallel()
	p := newPatient(t, "g", testbed.Valkey, "appendonly yes")
	for _, host := range []string{"127.0.0.2", "127.0.0.2", "127.0.0.3"} {
		p.supervise("bind "+testbed.Host+" "+host, "sentinel announce-ip "+host, "gossip-port 0")
	}
	lasting := []diagnosis.Check{diagnosis.NoSyncDelay, diagnosis.SharedHost, diagnosis.SharedMachine, diagnosis.NodesShareHost}
	wantParts(t, p.want(exitWanting, lasting...).String(), "share a host, and no failover is possible without it")

	sentinel := testbed.Start(t, testbed.RedisSentinel, p.monitorLine())
	sentinel.Hurry()
	lasting = append(lasting, diagnosis.SentinelWithFence)
	wantParts(t, p.want(exitWanting, lasting...).String(), "a real Sentinel votes at "+sentinel.Addr())

	last := p.supervisors[2]
	last.Do("SENTINEL", "REMOVE", "g")
	p.want(exitWanting, append(lasting, diagnosis.NotWatching, diagnosis.QuorumMargin)...)

	other := testbed.Start(t, testbed.Valkey)
	last.Do("SENTINEL", "MONITOR", "g", testbed.Host, other.Port, 2)
	wantParts(t, p.want(exitWanting, append(lasting, diagnosis.Disagreement, diagnosis.SupervisorWarning, diagnosis.QuorumMargin)...).String(),
		"disagree on the primary", other.Addr()+" in epoch 0", "disagree on who votes")
}

func TestDoctorOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartCluster(t, testbed.ClusterSpec{Primaries: 3, Replicas: 1, Config: []string{"appendonly yes"}})
	doAll(cluster.Nodes, "CONFIG", "SET", "repl-diskless-sync-delay", "5")
	p := &patient{T: t, name: "shop", nodes: cluster.Nodes}
	for range 3 {
		p.supervisors = append(p.supervisors, testbed.Start(t, testbed.PicketSupervisor, fmt.Sprintf("sentinel monitor-cluster shop %s %d 2", testbed.Host, p.nodes[0].Port),
			"sentinel crash-down-after-milliseconds shop 100", "sentinel fence-isolated-master shop yes"))
	}
	p.client.Supervisors = append(p.client.Supervisors, addrOf(p.supervisors[0]))
	testbed.Eventually(t, "three shards", func() bool { return len(p.want(0, diagnosis.SlowDetection).Groups) == 3 })
	p.set("down-after-milliseconds", "1500")
	d := p.want(0)

	p.nodes[3].Do("CONFIG", "SET", "cluster-replica-no-failover", "yes")
	if d := p.want(exitRefused, diagnosis.NoCandidate); len(d.Findings[0].Groups) != 1 {
		t.Fatalf("only one shard lacks a candidate:\n%v", d)
	}
	p.nodes[0].Kill()
	p.name = d.Groups[slices.IndexFunc(d.Groups, func(v diagnosis.Verdict) bool { return v.Primary == p.nodes[1].Addr() })].Group
	if d := p.want(exitRefused, diagnosis.TooFewShards); len(d.Groups) != 1 {
		t.Fatalf("one shard was named:\n%v", d)
	}
}
