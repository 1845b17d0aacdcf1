package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "node.conf")
	same(t, os.WriteFile(path, []byte(text), 0o600), nil)
	return path
}

func load(t testing.TB, args ...string) *Settings {
	t.Helper()
	s, err := Load(args)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFileAndFlagsReachTheFields(t *testing.T) {
	dir := t.TempDir()
	s := load(t, write(t, "\ufeffPORT 7000\r\n\tbind 127.0.0.1 -::1\r\n"+`logfile n.log
daemonize yes
slaveof 10.0.0.1 0
primaryauth "a b"
slave-priority 7
save 900 1
save 60 5
maxmemory-clients 1gb
repl-backlog-size 2MB
hash-max-ziplist-entries 9
enable-debug-command local
notify-keyspace-events Kgn
client-output-buffer-limit slave 1k 1kb 3
appendfsync always`), "--dir", dir, "--port", "7001", "--maxmemory-clients", "0mb")
	same(t, s.Port, 7001)
	same(t, s.Bind, []string{"127.0.0.1", "-::1"})
	same(t, s.LogFile, filepath.Join(dir, "n.log"))
	same(t, s.Daemonize, true)
	same(t, s.ReplicaOf, model.Addr{Host: "10.0.0.1"})
	same(t, s.PrimaryLogin.Password, "a b")
	same(t, s.ReplicaPriority, 7)
	same(t, s.SaveRules, []SaveRule{{15 * time.Minute, 1}, {time.Minute, 5}})
	same(t, s.BacklogSize, 2<<20)
	same(t, s.DebugCommand, GuardLocal)
	same(t, s.Notifications, Notifications{Keyspace: true, Classes: 1 | 1<<11})
	same(t, []OutputLimit{s.ReplicaOutput, s.PubSubOutput}, []OutputLimit{{1000, 1024, 3 * time.Second}, {32 << 20, 8 << 20, time.Minute}})
	same(t, s.AppendFsync, FsyncAlways)
	same(t, s.Get("hash-max-listpack-entries"), [][2]string{{"hash-max-listpack-entries", "9"}})
	same(t, load(t, write(t, "save 1 1"), "--save", "").SaveRules, nil)
	same(t, load(t, "../../../deploy/node.conf").AppendOnly, true)
	same(t, load(t).Get("*"), Default().Get("*"))
}

func TestEachNameHasOneRow(t *testing.T) {
	table := newTable()
	same(t, len(table.byName), len(table.names))
}

func TestErrorsNameThePlaceAndNoPassword(t *testing.T) {
	for line, want := range map[string]string{
		"apendonly yes":                     `unknown directive "apendonly"; did you mean "appendonly"?`,
		"requirepass=hunter2":               `did you mean "requirepass"?`,
		"requirepass hunter2 hunter2":       "requirepass: takes one value",
		`masterauth "hunter2`:               "quote",
		"port 1 # web":                      "a comment needs a line of its own",
		"port":                              "port: needs a value",
		"requirepass “my hunter2”":          "curly quotes",
		"requirepass = hunter2":             "no = between",
		"port 65536":                        "between 0 and 65535",
		"http-port 6379":                    "http-port: must differ from port",
		"http-tls yes":                      "http-tls needs tls-cert-file",
		"repl-backlog-size 9999999999999gb": "must be between",
		"hz fast":                           "hz: argument couldn't be parsed",
		"dir /no/such/place":                "dir: stat /no/such/place",
		"dbfilename ../x":                   "can't be a path",
		"logfile dump.rdb":                  "already in use as dbfilename",
		"replicaof a":                       "takes a host and a port",
		"sentinel auth-pass g hunter2":      "picket supervise",
		"maxmemory-clients 1":               "maxmemory-clients: not supported",
		"tls-cluster yes":                   "tls-cluster needs tls-cert-file",
		"tls-port 1":                        "tls-port needs tls-cert-file",
		"port 0":                            "nowhere to listen",
		"tls-port 6379":                     "must differ from port",
		"unixsocketperm 778":                "octal number",
		"tls-protocols SSLv3":               "is not TLSv1",
		"loadmodule m.so":                   "loadmodule: not supported",
		"rename-command CONFIG hunter2":     "rename-command: not supported",
	} {
		_, err := Load([]string{write(t, "# first\n"+line)})
		if text := fmt.Sprint(err); !strings.Contains(text, "node.conf:2: ") || !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestSetIsAllOrNothing(t *testing.T) {
	s := Default()
	before := s.Get("*")
	_, err := s.Set([][2]string{{"hz", "5"}, {"save", "1 1"}, {"timeout", "x"}}, true)
	same(t, err != nil, true)
	dir := t.TempDir()
	next := must(s.Set([][2]string{{"hz", "5"}, {"requirepass", "p"}, {"dir", dir}}, true))
	same(t, next.Get("hz", "dir"), [][2]string{{"hz", "5"}, {"dir", dir}})
	same(t, next.Access.Password, "p")
	same(t, s.WithReplicaOf(model.Addr{Host: "h", Port: 1}).Get("slaveof"), [][2]string{{"slaveof", "h 1"}})
	same(t, s.Get("*"), before)
	for _, pair := range [][2]string{{"port", "1"}, {"bind", "*"}, {"maxmemory-clients", "1"}, {"dir", "/no/such/place"}} {
		_, err := s.Set([][2]string{pair}, true)
		same(t, strings.HasPrefix(fmt.Sprint(err), "ERR CONFIG SET failed (possibly related to argument '"+pair[0]+"') - "), true)
	}
}
