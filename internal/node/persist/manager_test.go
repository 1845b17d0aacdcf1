package persist

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/node/settings"
)

func TestEveryModeKeepsDatabasesApart(t *testing.T) {
	for _, mode := range []settings.Fsync{settings.FsyncAlways, settings.FsyncEverySecond, settings.FsyncNever} {
		n := newNode(t, t.TempDir(), func(s *settings.Settings) { s.AppendFsync = mode }).start()
		n.write(1, "SET k one")
		n.with(func() { n.Append([]byte(encode("MULTI", "SET m 1", "SELECT 3", "SET m 3", "EXEC")), 1, 3) })
		n.write(1, "SET after 1")
		n = n.restarted()
		n.write(0, "SET k zero")
		n.restarted().expect(map[string]string{"0/k": "zero", "1/k": "one", "1/m": "1", "3/m": "3", "1/after": "1"})
	}
}

func TestNotesAndAuxComeBack(t *testing.T) {
	n := newNode(t, t.TempDir())
	n.note = "at the base"
	n.start()
	longest := strings.Repeat("n", maxNote)
	for _, note := range []string{"", "one two", longest, longest + "n", "empty", "line\nbreak"} {
		var unit Sequence
		n.with(func() {
			if n.note = note; note == "empty" {
				unit = n.Append(nil, 0, 0)
			} else {
				unit = n.apply(0, "APPEND k x")
			}
		})
		n.await("the batch", func() bool { return n.Logged() >= unit })
	}
	n = n.restarted()
	n.expect(map[string]string{"0/k": "xxxxx"})
	if want := []string{"", "one two", longest, "", "empty", ""}; !slices.Equal(n.notes, want) {
		t.Errorf("notes = %q, want %q", n.notes, want)
	}
	if n.aux["place"] != "at the base" || n.aux["aof-base"] != "1" {
		t.Errorf("aux = %v", n.aux)
	}
}

func TestTurningTheAOFOnKeepsTheData(t *testing.T) {
	n := newNode(t, t.TempDir(), aofOff).start()
	n.write(0, "SET saved 1")
	n.with(func() { must(t, n.Finish(true)) })
	n = n.restarted()
	n.write(0, "SET logged 2")
	n.with(func() {
		n.configure(aofOff)
		n.apply(0, "SET unlogged 3")
		n.configure(aofOn)
		must(t, n.Finish(false))
	})
	n.restarted().expect(map[string]string{"0/saved": "1", "0/logged": "2", "0/unlogged": "3"})
}

func TestTheAOFFollowsDir(t *testing.T) {
	n := newNode(t, t.TempDir()).start()
	n.write(0, "APPEND k a")
	n.with(func() { n.configure(func(s *settings.Settings) { s.Dir = t.TempDir() }) })
	n.write(0, "APPEND k b")
	n.awaitIdle()
	n.restarted().expect(map[string]string{"0/k": "ab"})
}

func TestSaveRules(t *testing.T) {
	n := newNode(t, t.TempDir(), aofOff, func(s *settings.Settings) {
		s.SaveRules = []settings.SaveRule{{After: time.Minute, Changes: 2}}
	}).start()
	savesAfter := func(wait time.Duration, event func()) (count string) {
		n.with(func() { event(); n.Tick(time.Now().Add(wait)); count = n.info("rdb_saves") })
		n.awaitIdle()
		return count
	}
	write := func() { n.apply(0, "APPEND k x") }
	got := []string{savesAfter(time.Hour, write), savesAfter(0, write), savesAfter(time.Hour, func() {}), savesAfter(0, n.Replaced)}
	if want := []string{"0", "0", "1", "2"}; !slices.Equal(got, want) {
		t.Errorf("saves = %v, want %v", got, want)
	}
	n.restarted(aofOff).expect(map[string]string{"0/k": "xx"})
}

func TestGrowthStartsARewrite(t *testing.T) {
	n := newNode(t, t.TempDir(), func(s *settings.Settings) { s.RewritePercentage, s.RewriteMinSize = 100, 1000 }).start()
	n.write(0, "SET k "+strings.Repeat("v", 1000))
	n.await("a rewrite", func() bool { return n.info("aof_rewrites") == "1" })
	n.awaitIdle()
	n.write(0, "SET k small")
	files := readTree(t, n.folder().path)
	size := len(files["appendonly.aof.2.base.rdb"]) + len(files["appendonly.aof.2.incr.aof"])
	n.with(func() {
		n.Tick(n.clock)
		if len(files) != 3 || n.info("aof_current_size") != number(int64(size)) || n.info("aof_rewrites") != "1" {
			t.Errorf("files %v of %d bytes, info %v", slices.Collect(maps.Keys(files)), size, n.Info())
		}
	})
}

func TestSavesAndRewritesTakeTurns(t *testing.T) {
	n := newNode(t, t.TempDir()).start()
	expect := func(want string) func(string, error) {
		return func(status string, err error) {
			t.Helper()
			if status != want && !errors.Is(err, replyError(want)) {
				t.Errorf("got %q and %v, want %q", status, err, want)
			}
		}
	}
	n.with(func() {
		expect("Background saving started")(n.BackgroundSave(false))
		expect(string(errSaving))(n.BackgroundSave(true))
		expect(string(errSaving))("", n.Save())
		expect("Background append only file rewriting scheduled")(n.BackgroundRewrite())
	})
	n.awaitIdle()
	n.with(func() {
		expect("Background append only file rewriting started")(n.BackgroundRewrite())
		expect(string(errAlreadyRewriting))(n.BackgroundRewrite())
		expect(string(errRewriting))(n.BackgroundSave(false))
		expect("Background saving scheduled")(n.BackgroundSave(true))
	})
	n.await("two of each", func() bool { return n.info("rdb_saves") == "2" && n.info("aof_rewrites") == "2" })
}

func TestAbandonedSaveDoesNotReplaceTheFinalOne(t *testing.T) {
	n := newNode(t, t.TempDir(), aofOff).start()
	n.with(func() {
		_, _ = n.BackgroundSave(false)
		n.apply(0, "SET k last")
		must(t, n.Finish(true))
	})
	n.restarted(aofOff).expect(map[string]string{"0/k": "last"})
}

func TestReloading(t *testing.T) {
	n := newNode(t, t.TempDir()).start()
	n.with(func() {
		n.apply(0, "APPEND k a")
		must(t, n.Reload(true))
		n.apply(0, "APPEND k b")
		n.keyspace.DB(0).SetString([]byte("unlogged"), nil, 0)
		must(t, n.LoadAOF())
	})
	n.expect(map[string]string{"0/k": "ab"})
	n.with(func() { must(t, n.Reload(false)); must(t, n.LoadAOF()) })
	n.expect(map[string]string{"0/k": "a"})
}

func BenchmarkAppend(b *testing.B) {
	n := newNode(b, b.TempDir(), func(s *settings.Settings) { s.AppendFsync = settings.FsyncNever }).start()
	unit := []byte(encode("SET key:000000000001 value"))
	b.ReportAllocs()
	for b.Loop() {
		n.Lock()
		n.Append(unit, 0, 0)
		n.Unlock()
	}
}
