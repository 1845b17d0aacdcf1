package persist

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/settings"
)

const oneIncrement = "file appendonly.aof.1.incr.aof seq 1 type i\n"

func batch(note string, commands ...string) string {
	return string(frame(append(make([]byte, headerRoom), encode(commands...)...), note))
}

// The sample holds the first version of every format. It must always load.
func TestSampleLoads(t *testing.T) {
	n := newNode(t, readTree(t, "testdata/sample").writeTo(t, t.TempDir())).start()
	n.expect(map[string]string{"0/base": "kept", "0/plain": "1", "1/noted": "ab", "2/noted": "c"})
	if want := []string{"", "offset=1", "offset=2"}; !slices.Equal(n.notes, want) || n.aux["place"] != "offset=0" {
		t.Errorf("notes %q, aux %v", n.notes, n.aux)
	}
}

func TestOtherLayoutsLoadAndGrow(t *testing.T) {
	snapshot := readTree(t, "testdata/sample")["appendonlydir/appendonly.aof.1.base.rdb"]
	commands := encode("SET base kept", "SELECT 2")
	for name, files := range map[string]tree{
		"single file":            {"appendonly.aof": commands},
		"single file, preamble":  {"appendonly.aof": snapshot + encode("SELECT 2") + "*2\r\n$3"},
		"base of commands alone": {manifestName: "file old seq 1 type b\n", "appendonlydir/old": commands},
		"snapshot alone":         {manifestName: "file old.aof seq 7 type b\n", "appendonlydir/old.aof": snapshot},
		"edited manifest": {
			manifestName:        "\ufeff# mine\r\n\r\ntype i\tSEQ 4 file \"a b\" startoffset 1\r\nfile gone seq 1 type h\r\nfile old seq 1 type b",
			"appendonlydir/old": encode("SELECT 3"), "appendonlydir/a b": "#TS:1\r\n" + encode("multi") + "#TS:2\r\n" + commands + encode("exec"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, files.writeTo(t, t.TempDir())).start()
			n.write(0, "SET new 1")
			n.restarted().expect(map[string]string{"0/base": "kept", "0/new": "1"})
		})
	}
}

func TestTornTailIsCutAtEveryByte(t *testing.T) {
	whole := encode("APPEND k a")
	for _, last := range []string{encode("APPEND k b"), encode("MULTI", "APPEND k b", "EXEC"), batch("n", "APPEND k b", "APPEND k c")} {
		for size := 1; size < len(last); size++ {
			tail := last[:size] + strings.Repeat("\x00", size%2*5000)
			n := newNode(t, tree{manifestName: oneIncrement, firstIncrName: whole + tail}.writeTo(t, t.TempDir()))
			n.disk = unsyncedDisk{}
			n.start().expect(map[string]string{"0/k": "a"})
			n.stop()
			files := readTree(t, n.config.Dir)
			if files[firstIncrName] != whole || files[fmt.Sprint(firstIncrName, ".torn-", len(whole))] != tail {
				t.Fatalf("after a tail of %q: %q", last[:size], files)
			}
		}
	}
}

func TestDamageIsRefusedAndLeftAlone(t *testing.T) {
	good, noted := encode("SET k v"), batch("note", "SET k v")
	increment := func(content string) tree { return tree{manifestName: oneIncrement, firstIncrName: good + content} }
	snapshot := readTree(t, "testdata/sample")["appendonlydir/appendonly.aof.1.base.rdb"]
	for want, files := range map[string]tree{
		"1.incr.aof: offset 27: expected '*'":      increment("junk" + good),
		"offset 27: expected '*', found byte 0x00": increment("\x00\x00" + good),
		"offset 27: an argument does not end":      increment(strings.Replace(good, "$3", "$4", 1) + good),
		"offset 27: a bad length":                  increment("*-1\r\n"),
		`offset 27: command "NOPE": unknown`:       increment(encode("NOPE")),
		`offset 42: command "NOPE": unknown`:       increment(encode("MULTI", "NOPE", "EXEC")),
		"offset 27: EXEC without MULTI":            increment(encode("EXEC")),
		"offset 42: MULTI inside MULTI":            increment(encode("MULTI", "MULTI")),
		"offset 27: a damaged batch annotation":    increment(strings.Replace(noted, " 27 ", " 97 ", 1)),
		"offset 27: the batch that starts here":    increment(strings.Replace(noted, "\nv", "\nw", 1)),
		"unknown version":                          increment(strings.Replace(noted, ":1 ", ":2 ", 1)),
		"a batch ends in the middle":               increment(batch("note", "MULTI")),
		"aof-load-truncated yes":                   increment("*3\r\n"),
		"1.incr.aof: offset 0: the file ends": {
			manifestName: oneIncrement + "file next seq 2 type i\n", firstIncrName: "*3\r\n", "appendonlydir/next": "",
		},
		"1.incr.aof: no such file": {manifestName: oneIncrement},
		"manifest is missing":      {firstIncrName: good, "dump.rdb": snapshot},
		"lists no file":            {manifestName: "", firstIncrName: good},
		"line 2: file must be":     {manifestName: oneIncrement + "file ../dump.rdb seq 1 type h\n", firstIncrName: good},
		"is listed twice":          {manifestName: oneIncrement + strings.Replace(oneIncrement, "e i", "e h", 1), firstIncrName: good},
		"RDB file":                 {"dump.rdb": snapshot[:len(snapshot)-3], "picket-temp-X-dump.rdb": "stale"},
	} {
		t.Run(want, func(t *testing.T) {
			n := newNode(t, files.writeTo(t, t.TempDir()), func(s *settings.Settings) {
				s.AOFLoadTruncated = !strings.Contains(want, "truncated")
			})
			if err := n.Load(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Load: %v", err)
			}
			n.with(func() { _, _ = n.Save(), n.Finish(true); n.Reconfigured() })
			n.stop()
			if got := readTree(t, n.config.Dir); !maps.Equal(got, files) {
				t.Errorf("the files became %q", got)
			}
		})
	}
}

func TestOnlyOurOwnTemporaryFilesAreCleaned(t *testing.T) {
	others := tree{"temp-12.rdb": "", "picket-temp-X-other-dump.rdb": "", "appendonlydir/picket-temp-X-other.aof": ""}
	dir := others.writeTo(t, t.TempDir())
	tree{"picket-temp-X-dump.rdb": "", "appendonlydir/picket-temp-X-appendonly.aof": ""}.writeTo(t, dir)
	newNode(t, dir).start()
	got := readTree(t, dir)
	if maps.DeleteFunc(got, func(name, _ string) bool { return !strings.Contains(name, "temp-") }); !maps.Equal(got, others) {
		t.Errorf("left %q, want %q", got, others)
	}
}

// transcript is a replayTarget that keeps what it is told.
type transcript []string

func (s *transcript) Replay(args [][]byte) error {
	*s = append(*s, fmt.Sprintf("%q", args))
	return nil
}
func (s *transcript) Replayed(note string) { *s = append(*s, "note "+note) }

func replayText(t *testing.T, input string) (transcript, error) {
	var seen transcript
	r := replayer{target: &seen, lock: alreadyHeld{}}
	err := r.run(t.Context(), strings.NewReader(input), 0)
	return seen, err
}

func TestUnitsOfAnySizeCrossTheWindow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var input strings.Builder
	want := transcript{`["SELECT" "0"]`}
	for i := range 200 {
		value := strings.Repeat("v", 1+random.IntN(1<<random.IntN(20)))
		input.WriteString(encode("MULTI", "SET a "+value, "EXEC") + batch(fmt.Sprint(i), "SET b "+value))
		want = append(want, `["SET" "a" "`+value+`"]`, "note ", `["SET" "b" "`+value+`"]`, fmt.Sprint("note ", i))
	}
	if got, err := replayText(t, input.String()); err != nil || !slices.Equal(got, want) {
		t.Fatalf("replayed %d of %d steps, or the wrong ones: %v", len(got), len(want), err)
	}
}

func FuzzReplay(f *testing.F) {
	f.Add(encode("SET k v", "MULTI", "DEL k", "EXEC") + "#TS:1\r\n" + batch("note", "SET k v"))
	f.Add("*1\r\n$9999999999\r\n")
	f.Fuzz(func(t *testing.T, input string) {
		seen, err := replayText(t, input)
		fault, located := errors.AsType[*damage](err)
		if err != nil && (!located || fault.offset < 0 || fault.offset > int64(len(input))) {
			t.Fatalf("the error has no place in the input: %v", err)
		}
		if errors.Is(err, errIncomplete) {
			if again, err := replayText(t, input[:fault.offset]); err != nil || !slices.Equal(again, seen) {
				t.Fatalf("torn: %q; once cut: %q, %v", seen, again, err)
			}
		}
	})
}

func FuzzManifest(f *testing.F) {
	f.Add(oneIncrement + "# note\nfile \"a b\" seq 2 type b startoffset 1\nfile c seq 1 type h\n")
	f.Fuzz(func(t *testing.T, text string) {
		parts, err := parseManifest(text)
		if err != nil {
			return
		}
		if again, err := parseManifest(parts.String()); err != nil || !slices.Equal(again, parts) {
			t.Fatalf("%v came back as %v, %v", parts, again, err)
		}
	})
}
