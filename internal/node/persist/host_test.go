package persist

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

const (
	manifestName  = "appendonlydir/appendonly.aof.manifest"
	firstIncrName = "appendonlydir/appendonly.aof.1.incr.aof"
)

// node is a Host with three commands. APPEND shows a unit that is lost or replayed twice.
type node struct {
	sync.Mutex
	*Manager
	t        testing.TB
	config   *settings.Settings
	keyspace *store.Keyspace
	db       int
	changes  int64
	note     string
	aux      map[string]string
	notes    []string
	// clock is what Tick is told. It runs fast, so that no test waits for a retry.
	clock time.Time
}

func newNode(t testing.TB, dir string, edits ...func(*settings.Settings)) *node {
	n := &node{t: t, keyspace: store.New(4), clock: time.Now(), config: &settings.Settings{
		Dir: dir, Databases: 4, DBFilename: "dump.rdb", StopWritesOnSaveError: true, AOFLoadTruncated: true,
		AppendOnly: true, AppendFsync: settings.FsyncAlways, AppendDirname: "appendonlydir", AppendFilename: "appendonly.aof",
	}}
	for _, edit := range edits {
		edit(n.config)
	}
	n.Manager = New(nodeHost{n}, zap.NewNop())
	t.Cleanup(n.stop)
	return n
}

func aofOff(s *settings.Settings) { s.AppendOnly = false }
func aofOn(s *settings.Settings)  { s.AppendOnly = true }

func (n *node) start() *node {
	n.t.Helper()
	must(n.t, n.Load(n.t.Context()))
	return n
}

func (n *node) stop() {
	n.Close()
	if n.keyspace != nil {
		n.keyspace.Release()
		n.keyspace = nil
	}
}

type nodeHost struct{ *node }

func (h nodeHost) Settings() *settings.Settings { return h.config }
func (h nodeHost) Keyspace() *store.Keyspace    { return h.keyspace }
func (h nodeHost) Changes() int64               { return h.changes }
func (h nodeHost) Aux() map[string]string       { return map[string]string{"place": h.note} }
func (h nodeHost) Note() string                 { return h.note }
func (h nodeHost) Replayed(note string)         { h.notes = append(h.notes, note) }
func (h nodeHost) Logged()                      {}
func (h nodeHost) Flushed(time.Duration, bool)  {}

func (h nodeHost) Install(ks *store.Keyspace, aux map[string]string, _ bool) {
	h.keyspace.Release()
	h.keyspace, h.aux = ks, aux
}

func (h nodeHost) Replay(args [][]byte) (err error) {
	switch db := h.keyspace.DB(h.db); fmt.Sprintf("%s/%d", args[0], len(args)) {
	case "SELECT/2":
		h.db, err = strconv.Atoi(string(args[1]))
	case "SET/3":
		db.SetString(args[1], args[2], store.NoExpiry)
	case "APPEND/3":
		var value []byte
		if entry, found := db.Find(args[1]); found {
			value = append(value, entry.Bytes()...)
		}
		db.SetString(args[1], append(value, args[2]...), store.NoExpiry)
	default:
		return errors.New("unknown command")
	}
	return err
}

func encode(commands ...string) string {
	var w resp.Writer
	for _, command := range commands {
		words := strings.Fields(command)
		w.StringArray(words)
	}
	return string(w.Buf)
}

func (n *node) with(do func()) {
	n.Lock()
	defer n.Unlock()
	do()
}

// apply runs and appends a command. The lock is held.
func (n *node) apply(db int, command string) Sequence {
	var args [][]byte
	for word := range strings.FieldsSeq(command) {
		args = append(args, []byte(word))
	}
	n.db = db
	must(n.t, nodeHost{n}.Replay(args))
	n.changes++
	return n.Append([]byte(encode(command)), db, db)
}

// write returns once a client could have its reply.
func (n *node) write(db int, command string) {
	n.t.Helper()
	var unit Sequence
	n.with(func() { unit = n.apply(db, command) })
	n.await("the write to be logged", func() bool { return n.Logged() >= unit })
}

// await ticks until done, which runs with the lock.
func (n *node) await(what string, done func() bool) {
	n.t.Helper()
	deadline := time.Now().Add(testbed.Patience)
	poll := time.NewTicker(200 * time.Microsecond)
	defer poll.Stop()
	for finished := false; ; <-poll.C {
		n.with(func() {
			if finished = done(); !finished {
				n.clock = n.clock.Add(100 * time.Millisecond)
				n.Tick(n.clock)
			}
		})
		if finished {
			return
		}
		if time.Now().After(deadline) {
			n.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (n *node) awaitIdle() {
	n.t.Helper()
	n.await("background work to end", func() bool {
		return n.info("aof_rewrite_in_progress")+n.info("aof_rewrite_scheduled")+n.info("rdb_bgsave_in_progress") == "000"
	})
}

func (n *node) info(name string) string {
	for _, field := range n.Info() {
		if field[0] == name {
			return field[1]
		}
	}
	return ""
}

// configure is CONFIG SET. The lock is held.
func (n *node) configure(edit func(*settings.Settings)) {
	next := *n.config
	edit(&next)
	n.config = &next
	n.Reconfigured()
}

// data maps "db/key" to each value.
func (n *node) data() map[string]string {
	n.Lock()
	defer n.Unlock()
	all := map[string]string{}
	for db := range n.keyspace.Databases() {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			cursor = n.keyspace.DB(db).Scan(cursor, 100, func(e store.Entry) {
				all[fmt.Sprintf("%d/%s", db, e.Key())] = string(e.Bytes())
			})
		}
	}
	return all
}

func (n *node) expect(want map[string]string) {
	n.t.Helper()
	if got := n.data(); !maps.Equal(got, want) {
		n.t.Fatalf("data = %v, want %v", got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree maps the relative path of each file to its content.
type tree map[string]string

func readTree(t testing.TB, dir string) tree {
	t.Helper()
	files := tree{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(content)
		return err
	}))
	return files
}

func (files tree) writeTo(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}
