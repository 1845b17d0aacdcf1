package config

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/syslog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/api"
	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/tlsconf"
)

const (
	monitorLine = "sentinel monitor g 127.0.0.1 6379 2\n"
	ownID       = "0b2226ed43f7219b212e304034f37d85c77bde37"
	peerID      = "2320887dab6328afc80b0f5c5ef303eae68cbf91"
)

// loadText loads a file of that name from a new working directory.
func loadText(t *testing.T, name, text string, flags ...string) (Supervisor, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadSupervisor(append([]string{name}, flags...))
}

func mustLoad(t *testing.T, name, text string, flags ...string) Supervisor {
	t.Helper()
	s, err := loadText(t, name, text, flags...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func loopback(port uint16) model.Addr { return model.Addr{Host: "127.0.0.1", Port: port} }

func TestDefaults(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	got, err := LoadSupervisor(strings.Fields("--sentinel --sentinel monitor g 127.0.0.1 6379 2"))
	same(t, err, nil)
	got.source = nil
	same(t, got, Supervisor{
		DenyScriptsReconfig: true, Users: []acl.User{acl.DefaultUser()}, ACLLogLength: 128,
		Port: 26379, Bind: []string{"*", "-::*"}, Dir: dir, LogLevel: logging.Notice, MaxClients: 10000,
		StateFile: filepath.Join(dir, "picket-26379.state"), Gossip: Gossip{Port: 27379}, HTTP: HTTP{Bind: []string{"127.0.0.1", "-::1"}},
		Groups: []Group{{Settings: model.Settings{
			Name: "g", Primary: loopback(6379), Quorum: 2, ParallelSyncs: 1,
			DownAfter: 30 * time.Second, CrashDownAfter: 30 * time.Second, FailoverTimeout: 3 * time.Minute,
		}}},
		Seed: model.State{Groups: []model.GroupState{{Name: "g", Configured: loopback(6379), Primary: loopback(6379)}}},
	})
}

func TestEmptyFileWarns(t *testing.T) {
	for _, name := range []string{"s.conf", "s.yaml"} {
		same(t, mustLoad(t, name, "").Warnings, []string{"the configuration names no group to monitor"})
	}
}

func TestLayers(t *testing.T) {
	t.Setenv("PICKET_PORT", "2")
	t.Setenv("PICKET_MAXCLIENTS", "2")
	t.Setenv("PICKET_BIND", "::1 127.0.0.1")
	t.Setenv("PICKET_SENTINEL_PASS", `a "b`)
	t.Setenv("PICKET_LOG_LEVEL", "debug")
	s := mustLoad(t, "s.conf", "port 1\nmaxclients 1\nloglevel debug\nloglevel warning\nlogfile l\nsentinel parallel-syncs g 5\n"+monitorLine,
		"--port=3", "--sentinel", "monitor g 127.0.0.1 7 1", "--sentinel", "down-after-milliseconds", "g", "9")
	same(t, []int{int(s.Port), s.MaxClients, int(s.LogLevel)}, []int{3, 2, int(logging.Warning)})
	same(t, s.Bind, []string{"::1", "127.0.0.1"})
	same(t, s.PeerLogin.Password, `a "b`)
	same(t, []string{s.File, s.StateFile, s.LogFile}, []string{s.Dir + "/s.conf", s.Dir + "/s.conf.state", s.Dir + "/l"})
	same(t, s.Groups, []Group{{Settings: model.Settings{
		Name: "g", Primary: loopback(7), Quorum: 1, ParallelSyncs: 5,
		DownAfter: 9 * time.Millisecond, CrashDownAfter: 9 * time.Millisecond, FailoverTimeout: 3 * time.Minute,
	}}})
	same(t, s.Warnings, []string{"variable PICKET_LOG_LEVEL is ignored; did you mean PICKET_LOGLEVEL?"})

	t.Setenv("PICKET_PORT", "many")
	_, err := LoadSupervisor(nil)
	same(t, fmt.Sprint(err), `variable PICKET_PORT: port: "many" is not a whole number from 0 to 65535`)
}

func TestSeed(t *testing.T) {
	s := mustLoad(t, "s.conf", monitorLine+"sentinel myid "+ownID+`
sentinel config-epoch g 4
sentinel leader-epoch g 5
sentinel current-epoch 3
sentinel known-replica g 127.0.0.1 1
sentinel known-replica g 127.0.0.1 6379
sentinel known-slave g 127.0.0.1 2
sentinel known-sentinel g 127.0.0.1 3 `+peerID+`
sentinel known-sentinel g 127.0.0.1 4 `+ownID+`
sentinel known-sentinel g 127.0.0.1 5`)
	same(t, s.Seed, model.State{ID: ownID, CurrentEpoch: 5, Groups: []model.GroupState{{
		Name: "g", Configured: loopback(6379), Primary: loopback(6379), ConfigEpoch: 4, Vote: model.Vote{Epoch: 5},
		Replicas: []model.KnownReplica{{Addr: loopback(1)}, {Addr: loopback(2)}},
		Voters:   []model.Voter{{ID: peerID, Addr: loopback(3)}},
	}}})
	same(t, len(s.Warnings), 2)
}

func TestPasswords(t *testing.T) {
	const open = "user default on nopass sanitize-payload ~* &* +@all\n"
	for _, c := range []struct {
		text, flags, accepted, peer string
		warnings                    int
	}{
		{text: open},
		{text: "requirepass a", accepted: "a", peer: "a"},
		{text: "requirepass a\nsentinel sentinel-pass b", accepted: "a", peer: "b"},
		{text: "requirepass a", flags: "--requirepass="},
		{text: fmt.Sprintf("user default on >a >c #%x <c &* +@all", sha256.Sum256([]byte("b"))), accepted: "a b"},
		{text: "user default on >b &* +@all\nrequirepass a", accepted: "b", peer: "a", warnings: 1},
		{text: open + "requirepass a", peer: "a", warnings: 1},
		{text: open, flags: "--requirepass a", accepted: "a", peer: "a"},
	} {
		s := mustLoad(t, "s.conf", monitorLine+c.text, strings.Fields(c.flags)...)
		var hashes []string
		for password := range strings.FieldsSeq(c.accepted) {
			hashes = append(hashes, fmt.Sprintf("%x", sha256.Sum256([]byte(password))))
		}
		if !reflect.DeepEqual(s.Users[0].Hashes(), hashes) || string(s.PeerLogin.Password) != c.peer || len(s.Warnings) != c.warnings {
			t.Errorf("%+v gave %+v", c, s)
		}
	}
}

func TestGossip(t *testing.T) {
	same(t, mustLoad(t, "s.conf", "port 64535").Gossip, Gossip{Port: 65535})
	same(t, mustLoad(t, "s.conf", "port 64536").Gossip, Gossip{})
	same(t, mustLoad(t, "s.conf", "gossip-port 0").Gossip, Gossip{PortGiven: true})
	gossip := mustLoad(t, "s.conf", "gossip-join a:1 b\ngossip-join [::1]:2\ngossip-key hunter2").Gossip
	same(t, gossip.Join, []string{"a:1", "b", "[::1]:2"})
	// Supervisors of different releases must derive the same key.
	same(t, fmt.Sprintf("%x", []byte(gossip.Key)), "01484908a6f6a28611b5f139827f6858e7c1d377350623df9525ce178891fa30")
	asJSON, err := json.Marshal(gossip.Key)
	same(t, err, nil)
	same(t, fmt.Sprintf("%v %#v %x %s", gossip.Key, gossip.Key, gossip.Key, asJSON), `****** ****** ****** "******"`)
}

func TestExamplesAgree(t *testing.T) {
	conf, err := LoadSupervisor([]string{"../../deploy/sentinel.conf"})
	same(t, err, nil)
	yaml, err := LoadSupervisor([]string{"../../deploy/supervisor.yaml"})
	same(t, err, nil)
	yaml.File, yaml.StateFile, yaml.source = conf.File, conf.StateFile, conf.source
	same(t, yaml, conf)
	same(t, []int{len(conf.Groups), len(conf.Warnings)}, []int{1, 0})
}

func TestPackagedSettingsLoad(t *testing.T) {
	s := mustLoad(t, "s.conf", monitorLine+`daemonize yes
pidfile /run/s.pid
logfile ""
acllog-max-len 128
slave-read-only yes
tls-port 0
sentinel deny-scripts-reconfig yes
SENTINEL resolve-hostnames no
SENTINEL announce-hostnames no
SENTINEL master-reboot-down-after-period g 0`, "--supervised", "systemd", "--daemonize", "no", "--timeout", "5")
	same(t, s.PidFile, "/run/s.pid")
	same(t, s.Warnings, []string{"flag --timeout: timeout: has no effect on a supervisor"})
}

func TestYAMLKeepsWhatWasTyped(t *testing.T) {
	s := mustLoad(t, "s.YML", "\ufeff---\r\nprotected-mode: true\r\n"+`groups:
  - &first {name: Cache.EU, host: "::1", port: 1, quorum: 2, auth-pass: 0123}
  - <<: *first
    name: cache.eu
    auth-pass: 1e3
    known-replica: [127.0.0.1 5, 127.0.0.1 6]
`)
	same(t, s.ProtectedMode, true)
	same(t, []string{s.Groups[0].Name, s.Groups[1].Name}, []string{"Cache.EU", "cache.eu"})
	same(t, []string{string(s.Groups[0].Login.Password), string(s.Groups[1].Login.Password)}, []string{"0123", "1e3"})
	same(t, s.Groups[1].Primary, model.Addr{Host: "::1", Port: 1})
	same(t, s.Seed.Groups[1].Replicas, []model.KnownReplica{{Addr: loopback(5)}, {Addr: loopback(6)}})
}

func TestHostNamesAreNotLookedUp(t *testing.T) {
	s := mustLoad(t, "s.conf", `sentinel monitor g db.invalid 1 1
sentinel known-replica g 0:0::1 2
sentinel announce-ip me.invalid
sentinel resolve-hostnames yes
sentinel announce-hostnames yes`)
	same(t, []model.Addr{s.Groups[0].Primary, s.Seed.Groups[0].Replicas[0].Addr, s.Announced()},
		[]model.Addr{{Host: "db.invalid", Port: 1}, {Host: "::1", Port: 2}, {Host: "me.invalid", Port: 26379}})
	same(t, s.ResolveNames && s.AnnounceNames, true)
}

func TestTLSDecidesTheAnnouncedPort(t *testing.T) {
	const text = monitorLine + "port 1\ntls-port 2\ntls-cert-file c\ntls-key-file /k\ntls-ca-cert-dir ca\n"
	for extra, port := range map[string]uint16{
		"": 1, "port 0": 2, "tls-replication yes": 2, "tls-replication yes\ntls-port 0": 1, "port 0\nsentinel announce-port 3": 3,
	} {
		same(t, mustLoad(t, "s.conf", text+extra).Announced().Port, port)
	}
	t.Setenv("PICKET_TLS_KEY_FILE_PASS", "p w")
	s := mustLoad(t, "s.conf", text+"port 0", "--tls-auth-clients", "optional")
	same(t, s.TLS, tlsconf.Settings{Port: 2, CertFile: s.Dir + "/c", KeyFile: "/k", KeyPassword: "p w", CADir: s.Dir + "/ca", AuthClients: tlsconf.AuthOptional})
	same(t, s.Gossip.Port, 1002)
}

func TestSocketSyslogScriptsAndRenames(t *testing.T) {
	for name, text := range map[string]string{"s.conf": monitorLine + `dir /bin
unixsocket /run/s.sock
unixsocketperm 770
syslog-enabled yes
syslog-facility LOCAL3
rename-command shutdown ""
rename-command SENTINEL a
rename-command a B
sentinel notification-script g true
sentinel client-reconfig-script g /bin/sh
sentinel primary-reboot-down-after-period g 7
sentinel rename-command g config Hidden
sentinel rename-command g SLAVEOF x`, "s.yaml": `dir: /bin
unixsocket: /run/s.sock
unixsocketperm: 0770
syslog-enabled: true
syslog-facility: local3
rename-command: [shutdown "", SENTINEL a, a B]
groups:
  - {name: g, host: 127.0.0.1, port: 1, quorum: 2, notification-script: "true", client-reconfig-script: /bin/sh,
     master-reboot-down-after-period: 7, rename-command: [config Hidden, slaveof x]}`} {
		s := mustLoad(t, name, text)
		g := s.Groups[0]
		same(t, fmt.Sprintf("%s %o", s.UnixSocket, s.UnixSocketMode), "/run/s.sock 770")
		same(t, s.Syslog, &logging.Syslog{Ident: "redis", Facility: syslog.LOG_LOCAL3})
		same(t, s.Renames, []api.Rename{{From: "shutdown"}, {From: "SENTINEL", To: "a"}, {From: "a", To: "B"}})
		same(t, g.Renames, map[string]model.Secret{"CONFIG": "Hidden", "SLAVEOF": "x"})
		same(t, fmt.Sprint(g.NotificationScript, " ", g.ReconfigScript, " ", g.RebootDownAfter), "/bin/true /bin/sh 7ms")
	}
}
