package export

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/statefile"
	"github.com/picket-ha/picket/internal/testbed"
)

const (
	ownID  = "0b2226ed43f7219b212e304034f37d85c77bde37"
	peerID = "2320887dab6328afc80b0f5c5ef303eae68cbf91"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// unused returns a reserved address at which nothing listens.
func unused(t *testing.T) model.Addr {
	return model.Addr{Host: testbed.Host, Port: uint16(testbed.Port(t))}
}

func load(t *testing.T, path string) config.Supervisor {
	t.Helper()
	cfg, err := config.LoadSupervisor([]string{path})
	must(t, err)
	return cfg
}

func eachSentinel(t *testing.T, test func(*testing.T, testbed.Kind)) {
	t.Parallel()
	for _, kind := range []testbed.Kind{testbed.RedisSentinel, testbed.ValkeySentinel} {
		t.Run(string(kind), func(t *testing.T) { t.Parallel(); test(t, kind) })
	}
}

func exportTo(t *testing.T, from, to string) string {
	t.Helper()
	text, _, err := SentinelConf([]string{from})
	must(t, err)
	must(t, os.WriteFile(to, []byte(text), 0o600))
	return text
}

const (
	confSource = `port %d
bind 127.0.0.1
protected-mode false
requirepass secret
user app on >other alldbs +ping +sentinel -sentinel|picket-view
latency-tracking-info-percentiles 50 99
appendonly no
log-format text
gossip-port 0
sentinel sentinel-pass ""
sentinel monitor g %s %d 2
sentinel primary-reboot-down-after-period g 70
sentinel crash-down-after-milliseconds g 50
sentinel rename-command g config hidden
sentinel notification-script g /bin/true
sentinel auth-pass g old
`
	yamlSource = `port: %d
bind: [127.0.0.1]
protected-mode: false
requirepass: secret
user: app on >other alldbs +ping +sentinel -sentinel|picket-view
latency-tracking-info-percentiles: [50, 99]
appendonly: false
log-format: text
gossip-port: 0
groups:
  - {name: g, host: %s, port: %d, quorum: 2, primary-reboot-down-after-period: 70, crash-down-after-milliseconds: 50,
     rename-command: config hidden, notification-script: /bin/true, auth-pass: old}
`
)

func TestASentinelCarriesOn(t *testing.T) {
	eachSentinel(t, func(t *testing.T, kind testbed.Kind) {
		for name, source := range map[string]string{"s.conf": confSource, "s.yaml": yamlSource} {
			sentinel, path := testbed.New(t, kind, testbed.Port(t)), filepath.Join(t.TempDir(), name)
			old, promoted, peer := unused(t), unused(t), unused(t)
			must(t, os.WriteFile(path, fmt.Appendf(nil, source, sentinel.Port, old.Host, old.Port), 0o600))
			cfg, _, err := load(t, path).Set("g", []string{"quorum", "3", "auth-pass", "new"})
			must(t, err)
			group := model.GroupState{
				Name: "g", Configured: promoted, Primary: promoted, ConfigEpoch: 5, Vote: model.Vote{Epoch: 6},
				Replicas: []model.KnownReplica{{Addr: old}}, Voters: []model.Voter{{ID: peerID, Addr: peer}},
			}
			saved := group
			saved.Configured, saved.Replicas = old, append(saved.Replicas, model.KnownReplica{Addr: model.Addr{Host: "db.invalid", Port: old.Port}})
			file, err := statefile.Open(cfg.StateFile)
			must(t, err)
			must(t, file.Save(model.State{
				ID: ownID, CurrentEpoch: 7, Groups: []model.GroupState{saved}, Amendments: cfg.Amendments,
				Hosts: []model.Host{{Name: "db.invalid", IP: old.Host}},
			}))

			text := exportTo(t, path, sentinel.ConfigPath)
			must(t, file.Close())
			for _, line := range []string{"# sentinel crash-down-after-milliseconds g 50", "# gossip-port 0", "appendonly no", "latency-tracking-info-percentiles 50 99"} {
				if !strings.Contains(text, "\n"+line+"\n") {
					t.Errorf("%q is missing from\n%s", line, text)
				}
			}
			sentinel.Password = "secret"
			sentinel.Start()
			sentinel.Do("SENTINEL", "FLUSHCONFIG")
			sentinel.Kill()

			// What the Sentinel wrote back shows what it understood.
			rewritten, want := load(t, sentinel.ConfigPath), cfg.Groups[0]
			want.Primary, want.CrashDownAfter = promoted, want.DownAfter
			same(t, rewritten.Groups, []config.Group{want})
			same(t, rewritten.Seed, model.State{ID: ownID, CurrentEpoch: 7, Groups: []model.GroupState{group}})
			same(t, len(rewritten.Users), 2)
		}
	})
}

func TestAwkwardWordsAreQuoted(t *testing.T) {
	eachSentinel(t, func(t *testing.T, kind testbed.Kind) {
		const name, password = `#caché "eu" \`, "a b\n'\xff"
		sentinel, primary := testbed.New(t, kind, testbed.Port(t)), unused(t)
		text, warnings, err := SentinelConf([]string{
			sentinel.ConfigPath, "--sentinel", "monitor", name, primary.Host, primary.PortText(), "1", "--sentinel", "sentinel-pass", password,
		})
		must(t, err)
		same(t, strings.Contains(fmt.Sprint(warnings), "there is no state file"), true)
		must(t, os.WriteFile(sentinel.ConfigPath, []byte(text), 0o600))
		sentinel.Start()
		same(t, sentinel.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name).Val(), any([]any{primary.Host, primary.PortText()}))
		same(t, sentinel.Do("SENTINEL", "CONFIG", "GET", "sentinel-pass").Val(), any([]any{"sentinel-pass", password}))
	})
}

func TestPicketAdoptsWhatASentinelDidMeanwhile(t *testing.T) {
	eachSentinel(t, func(t *testing.T, kind testbed.Kind) {
		port, old, promoted, peer := testbed.Port(t), unused(t), unused(t), unused(t)
		picket := testbed.New(t, testbed.PicketSupervisor, port, "gossip-port 0", "sentinel monitor g "+old.Words()+" 2")
		sentinel := testbed.New(t, kind, port)
		picket.Start()
		id := picket.Do("SENTINEL", "MYID").Val()
		picket.Do("SENTINEL", "SET", "g", "parallel-syncs", "3")
		running := exportTo(t, picket.ConfigPath, sentinel.ConfigPath)
		picket.Terminate()
		same(t, exportTo(t, picket.ConfigPath, sentinel.ConfigPath), running)

		sentinel.Start()
		same(t, sentinel.Do("SENTINEL", "MYID").Val(), id)
		hello := model.Hello{From: model.Voter{ID: peerID, Addr: peer}, CurrentEpoch: 8, Group: "g", Primary: promoted, ConfigEpoch: 8}
		sentinel.Do("PUBLISH", "__sentinel__:hello", hello.String())
		sentinel.Do("SENTINEL", "IS-MASTER-DOWN-BY-ADDR", promoted.Host, promoted.Port, 9, peerID)
		sentinel.Do("SENTINEL", "SET", "g", "parallel-syncs", "4")
		sentinel.Terminate()

		// The state file of Picket's first run is still there.
		must(t, os.Rename(sentinel.ConfigPath, picket.ConfigPath))
		picket.Start()
		same(t, picket.Do("SENTINEL", "MYID").Val(), id)
		same(t, picket.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "g").Val(), any([]any{promoted.Host, promoted.PortText()}))
		picket.Do("SENTINEL", "FLUSHCONFIG")
		state, _, err := statefile.Read(picket.ConfigPath + ".state")
		must(t, err)
		g := state.Groups[0]
		same(t, []model.Epoch{state.CurrentEpoch, g.ConfigEpoch, g.Vote.Epoch}, []model.Epoch{9, 8, 9})
		same(t, g.Voters, []model.Voter{hello.From})
		same(t, len(state.Amendments), 0)
	})
}

// startOnExport starts a Sentinel on the export of a file with these lines.
func startOnExport(t *testing.T, kind testbed.Kind, lines ...string) *testbed.Server {
	t.Helper()
	sentinel := testbed.New(t, kind, testbed.Port(t), lines...)
	exportTo(t, sentinel.ConfigPath, sentinel.ConfigPath)
	sentinel.Start()
	return sentinel
}

func TestASelectorOutlivesItsPicketRule(t *testing.T) {
	eachSentinel(t, func(t *testing.T, kind testbed.Kind) {
		sentinel := startOnExport(t, kind, "user app on nopass (+ping +sentinel|picket-status) (+role)")
		same(t, sentinel.Do("ACL", "DRYRUN", "app", "PING").Val(), any("OK"))
		same(t, sentinel.Do("ACL", "DRYRUN", "app", "ROLE").Val(), any("OK"))
	})
}

func TestLenientSpellingsAreExportedStrictly(t *testing.T) {
	eachSentinel(t, func(t *testing.T, kind testbed.Kind) {
		startOnExport(t, kind, "maxclients +100", "acllog-max-len 010", "tls-port 00", "oom-score-adj false", `bind-source-addr ""`)
	})
}

func TestRulesThatStopASentinelAreWarnedOf(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "users.acl"), []byte("user app on (+sentinel|picket-status)\n"), 0o600))
	for flag, want := range map[string]string{
		"--aclfile users.acl":                 `Sentinel will not start: the user "app" of the aclfile has the rule +sentinel|picket-status`,
		"--user app on +sentinel|primaries":   `Redis Sentinel will not start: the user "app" has the rule +sentinel|primaries`,
		"--user app on +sentinel|picket-view": "",
	} {
		_, warnings, err := SentinelConf([]string{"--dir", dir, flag})
		must(t, err)
		if got := fmt.Sprint(warnings); !strings.Contains(got, want) || strings.Contains(got, "will not start") != (want != "") {
			t.Errorf("%s: got %s, want %s", flag, got, want)
		}
	}
}
