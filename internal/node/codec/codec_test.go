package codec

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/rdb"
)

const (
	databases = 16
	farFuture = 4_000_000_000_000
)

func newKeyspace(t testing.TB) *store.Keyspace {
	keyspace := store.New(databases)
	t.Cleanup(keyspace.Release)
	return keyspace
}

func randomText(random *rand.Rand, integers bool) []byte {
	switch choice := random.IntN(100); {
	case integers || choice < 30:
		return strconv.AppendInt(nil, int64(random.Uint64())>>random.IntN(64), 10)
	case choice == 30:
		sizes := []int{63, 64, 4095, 4096, 16378, 16383, 16384, 70_000}
		return bytes.Repeat([]byte{byte(random.Uint32())}, sizes[random.IntN(len(sizes))])
	default:
		text := make([]byte, random.IntN(20))
		for i := range text {
			text[i] = "01-a\x00\xff"[random.IntN(6)]
		}
		return text
	}
}

func randomScore(random *rand.Rand) float64 {
	if random.IntN(4) > 0 {
		return float64(random.IntN(2000)-1000) / 8
	}
	edges := []float64{
		math.Inf(1), math.Inf(-1), 0.1, 1e-7, 1e7, 1e8, -25e8, 1e15, 1 << 53, 1 << 60, 1e19, 1e300, math.MaxFloat64, 5e-324,
	}
	return edges[random.IntN(len(edges))]
}

func randomKeyspace(t testing.TB, seed uint64, keys int) *store.Keyspace {
	random, keyspace := rand.New(rand.NewPCG(seed, 0)), newKeyspace(t)
	for range keys {
		db, key := keyspace.DB(random.IntN(3)*7), randomText(random, false)
		expiresAt := int64(random.IntN(2)) * (farFuture + random.Int64N(1000))
		kind := rdb.Kind(random.IntN(5))
		if kind == rdb.String {
			db.SetString(key, randomText(random, false), expiresAt)
			continue
		}
		object, add := newObject(kind)
		integers := random.IntN(3) == 0
		for range 1 + random.IntN(1<<random.IntN(11)) {
			add(rdb.Element{Member: randomText(random, integers), Value: randomText(random, false), Score: randomScore(random)})
		}
		db.SetObject(key, object, expiresAt)
	}
	return keyspace
}

func eachEntry(keyspace *store.Keyspace, visit func(db int, entry store.Entry)) {
	for db := range keyspace.Databases() {
		for cursor, first := uint64(0), true; first || cursor != 0; first = false {
			cursor = keyspace.DB(db).Scan(cursor, 100, func(entry store.Entry) { visit(db, entry) })
		}
	}
}

func describe(value Value) string {
	kind, parts := kindOf(value.Object), []string{string(value.Bytes)}
	if kind != rdb.String {
		eachElement(value.Object, func(e rdb.Element) bool {
			parts = append(parts, fmt.Sprintf("%s=%s/%v", e.Member, e.Value, e.Score))
			return true
		})
	}
	if kind == rdb.Set || kind == rdb.Hash {
		slices.Sort(parts)
	}
	return fmt.Sprint(kind, parts)
}

func contents(keyspace *store.Keyspace) map[string]string {
	all := map[string]string{}
	eachEntry(keyspace, func(db int, entry store.Entry) {
		all[fmt.Sprintf("%d %s @%d", db, entry.Key(), entry.ExpiresAt())] = describe(valueOf(entry))
	})
	return all
}

func expectContents(t *testing.T, keyspace *store.Keyspace, want map[string]string) {
	t.Helper()
	got := contents(keyspace)
	for key := range want {
		if got[key] != want[key] {
			t.Fatalf("%.60q: got %.200q, want %.200q", key, got[key], want[key])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d keys, want %d", len(got), len(want))
	}
}

func saveTo(ctx context.Context, w io.Writer, keyspace *store.Keyspace, aux map[string]string) error {
	snapshot, ok := keyspace.Snapshot()
	if !ok {
		return errors.New("no snapshot is free")
	}
	return WriteRDB(ctx, w, snapshot, new(sync.Mutex), aux)
}

func save(t testing.TB, keyspace *store.Keyspace, aux map[string]string) []byte {
	var file bytes.Buffer
	if err := saveTo(t.Context(), &file, keyspace, aux); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func load(t testing.TB, file []byte) (*store.Keyspace, map[string]string, error) {
	keyspace := newKeyspace(t)
	aux, err := ReadRDB(t.Context(), bufio.NewReader(bytes.NewReader(file)), keyspace)
	return keyspace, aux, err
}

func mustLoad(t testing.TB, file []byte) *store.Keyspace {
	t.Helper()
	keyspace, _, err := load(t, file)
	if err != nil {
		t.Fatal(err)
	}
	return keyspace
}

func readFile(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			keyspace := randomKeyspace(t, seed, 20*int(seed))
			expectContents(t, mustLoad(t, save(t, keyspace, nil)), contents(keyspace))
			eachEntry(keyspace, func(_ int, entry store.Entry) {
				if value, err := Restore(Dump(entry)); err != nil || describe(value) != describe(valueOf(entry)) {
					t.Fatalf("the payload of %.60q differs: %v", entry.Key(), err)
				}
			})
		})
	}
}

func TestAux(t *testing.T) {
	file := save(t, newKeyspace(t), map[string]string{"repl-offset": "7", "aof-base": "1"})
	_, aux, err := load(t, file)
	names := slices.SortedFunc(maps.Keys(aux), func(a, b string) int {
		return bytes.Index(file, []byte(a)) - bytes.Index(file, []byte(b))
	})
	const want = "aof-base ctime picket-ver redis-bits redis-ver repl-offset"
	if err != nil || strings.Join(names, " ") != want || aux["repl-offset"] != "7" || aux["redis-ver"] != "7.2.4" {
		t.Errorf("got %v in the order %v, %v", aux, names, err)
	}
}

// The sample stands for the files that users already have. Never write it anew.
func TestSampleLoads(t *testing.T) {
	expectContents(t, mustLoad(t, readFile(t, "testdata/version10.rdb")), map[string]string{
		"0 string @0":           "0 [hello]",
		"0 expired @1000":       "0 []",
		"0 list @0":             "1 [ b=/0 a=/0]",
		"0 set @0":              "2 [ a=/0 b=/0]",
		"5 zset @4000000000000": "3 [ a=/-Inf b=/1.5]",
		"5 hash @0":             "4 [ a=2/0 b=1/0]",
	})
}

func TestDuplicatesAreRefused(t *testing.T) {
	for records, want := range map[string]string{
		"\x00\x01k\x00\x00\x01k\x00":        `offset 13, key "k": duplicate key`,
		"\x00\x01k\x00\x01\x01k\x01\x00":    `offset 13, key "k": duplicate key`,
		"\x02\x01k\x02\x011\xc0\x01":        `offset 17, key "k": duplicate member`,
		"\x04\x01k\x02\x01f\x00\x01f\x00":   `key "k": duplicate member`,
		"\x03\x01k\x02\x01m\x011\x01m\x012": `key "k": duplicate member`,
	} {
		if _, _, err := load(t, []byte("REDIS0004"+records+"\xff")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", records, err, want)
		}
	}
}

func TestEmptyCollectionIsNoKey(t *testing.T) {
	expectContents(t, mustLoad(t, []byte("REDIS0004\x02\x01k\x00\xff")), nil)
	if _, err := Restore(rdb.BuildPayload(rdb.Set, func(w *rdb.Writer) { w.Count(0) })); err == nil {
		t.Error("an empty set was restored")
	}
}

func TestIdleTimeIsLoaded(t *testing.T) {
	entry, found := mustLoad(t, []byte("REDIS0004\xf8\x21\x00\x01k\x00\xff")).DB(0).Find([]byte("k"))
	if !found || entry.Idle() != 33 {
		t.Error("the key is not 33 seconds idle")
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// The rounds outnumber the snapshots that can be open at once.
func TestFailedWriteStopsAndClosesTheSnapshot(t *testing.T) {
	keyspace := newKeyspace(t)
	keyspace.DB(0).SetString([]byte("large"), make([]byte, 1<<20), store.NoExpiry)
	for round := range 40 {
		ctx, cancel := context.WithCancel(t.Context())
		written, want := 0, []error{context.Canceled, io.ErrClosedPipe}[round%2]
		err := saveTo(ctx, writerFunc(func(data []byte) (int, error) {
			if written += len(data); round%2 == 1 {
				return 0, want
			}
			cancel()
			return len(data), nil
		}), keyspace, nil)
		if cancel(); !errors.Is(err, want) || written > 1<<17 {
			t.Fatalf("round %d: got %v after %d bytes, want %v", round, err, written, want)
		}
	}
}

type cancelOnRead struct {
	io.Reader
	cancel func()
}

func (c cancelOnRead) Read(data []byte) (int, error) {
	c.cancel()
	return c.Reader.Read(data)
}

func TestReadStopsInsideACollection(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	items := bytes.NewReader(make([]byte, 1<<20))
	source := io.MultiReader(strings.NewReader("REDIS0004\x01\x01k\x80\x00\x10\x00\x00"), cancelOnRead{items, cancel})
	if _, err := ReadRDB(ctx, bufio.NewReader(source), newKeyspace(t)); !errors.Is(err, context.Canceled) || items.Len() == 0 {
		t.Errorf("got %v with %d bytes left", err, items.Len())
	}
}

func TestWriteSeesOneInstant(t *testing.T) {
	keyspace := randomKeyspace(t, 1, 300)
	want := contents(keyspace)
	var keys [][]byte
	eachEntry(keyspace, func(_ int, entry store.Entry) { keys = append(keys, bytes.Clone(entry.Key())) })
	snapshot, _ := keyspace.Snapshot()
	var lock sync.Mutex
	var changes sync.WaitGroup
	changes.Go(func() {
		for _, key := range keys {
			lock.Lock()
			keyspace.DB(0).SetString(key, key, store.NoExpiry)
			keyspace.DB(7).Delete(key)
			lock.Unlock()
		}
	})
	var file bytes.Buffer
	err := WriteRDB(t.Context(), &file, snapshot, &lock, nil)
	if changes.Wait(); err != nil {
		t.Fatal(err)
	}
	expectContents(t, mustLoad(t, file.Bytes()), want)
}

func BenchmarkMillionStrings(b *testing.B) {
	keyspace := newKeyspace(b)
	for i := range 1_000_000 {
		keyspace.DB(0).SetString(fmt.Appendf(nil, "key:%012d", i), fmt.Appendf(nil, "value:%058d", i), store.NoExpiry)
	}
	file := save(b, keyspace, nil)
	run := func(name string, step func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			b.ReportAllocs()
			for b.Loop() {
				if err := step(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("save", func() error { return saveTo(b.Context(), io.Discard, keyspace, nil) })
	run("load", func() error {
		into := store.New(databases)
		defer into.Release()
		_, err := ReadRDB(b.Context(), bufio.NewReaderSize(bytes.NewReader(file), 64<<10), into)
		return err
	})
}
