package statefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/model"
)

const (
	ownID  = "0b2226ed43f7219b212e304034f37d85c77bde37"
	peerID = "2320887dab6328afc80b0f5c5ef303eae68cbf91"
)

func sample() model.State {
	old, promoted := model.Addr{Host: "10.0.0.1", Port: 6379}, model.Addr{Host: "fd00::2", Port: 6380}
	return model.State{ID: ownID, CurrentEpoch: 1<<63 - 1, Groups: []model.GroupState{{
		Name: "Cache eu.1", Configured: old, Primary: promoted, ConfigEpoch: 6, Vote: model.Vote{Epoch: 7, For: peerID},
		Replicas: []model.KnownReplica{{Addr: old, FormerPrimary: true}, {Addr: model.Addr{Host: "db-3.example", Port: 1}}},
		Voters:   []model.Voter{{ID: peerID, Addr: model.Addr{Host: "10.0.0.2", Port: 26379}}},
		Lineage:  []model.History{{ID: "750c8395e0d8556cb4ef47c863f64692a8ac262d", Epoch: 5}},
		Durable:  "5f1d3c0a9b7e2468", Forgotten: "750c8395e0d8556cb4ef47c863f64692a8ac262d",
	}, {Name: "caf\xe9", Primary: old, Vote: model.Vote{Epoch: 2}}},
		Hosts: []model.Host{{Name: "db-3.example", IP: "fd00::3"}},
		Amendments: []model.Amendment{
			{Name: "loglevel", Values: []model.Secret{"debug"}, Base: "warning"},
			{Group: "caf\xe9", Name: "auth-pass", Values: []model.Secret{"\x00\xff"}},
			{Group: "gone", Name: "monitor", Base: "10.0.0.9 6379"},
		},
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func openFile(t testing.TB, path string) *File {
	t.Helper()
	f, err := Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func wantState(t *testing.T, f *File, want model.State) {
	t.Helper()
	if got, found, err := f.Load(); err != nil || !found || !reflect.DeepEqual(got, want) {
		t.Fatalf("loaded %+v, %v, %v; want %+v", got, found, err, want)
	}
}

func versionOne(t testing.TB) []byte {
	t.Helper()
	content, err := os.ReadFile("testdata/version-1.json")
	must(t, err)
	return content
}

func TestVersionOneLoadsWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	must(t, os.WriteFile(path, versionOne(t), 0o600))
	wantState(t, openFile(t, path), sample())
}

func sampleWithCluster() model.State {
	state, seed, other := sample(), model.Addr{Host: "10.0.1.1", Port: 7000}, model.Addr{Host: "10.0.1.2", Port: 7000}
	state.Groups = append(state.Groups, model.GroupState{Name: "shop", Configured: seed, Primary: seed, Cluster: &model.ClusterState{
		Nodes: []model.KnownClusterNode{{ID: ownID, Addr: seed, Shard: "shop-5f1d3c0a"}, {ID: peerID, Addr: other, Shard: "shop-5f1d3c0a", Head: true, Epoch: 4}},
		Shards: []model.GroupState{{
			Name: "shop-5f1d3c0a", Configured: seed, Primary: other, ConfigEpoch: 4, Vote: model.Vote{Epoch: 5, For: peerID},
			Replicas: []model.KnownReplica{{Addr: seed}},
		}},
	}})
	return state
}

func TestVersionTwoLoadsWhole(t *testing.T) {
	content, err := os.ReadFile("testdata/version-2.json")
	must(t, err)
	path := filepath.Join(t.TempDir(), "s")
	must(t, os.WriteFile(path, content, 0o600))
	wantState(t, openFile(t, path), sampleWithCluster())
}

func sampleWithSharedChanges() model.State {
	state, first, second := sample(), model.Stamp{At: 1798564081000, By: 0x1f}, model.Stamp{At: 1798564099000, By: 1<<64 - 1}
	state.Shared = model.Shared{Seen: []model.Stamp{first, second}, Changes: []model.Change{
		{Group: "caf\xe9", Name: "auth-pass", Value: "\x00\xff", Stamp: second},
		{Group: "caf\xe9", Name: "monitor", Value: "10.0.0.1:6379", Stamp: first},
		{Group: "gone", Name: "removed", Stamp: second},
	}}
	return state
}

func TestVersionThreeLoadsWhole(t *testing.T) {
	content, err := os.ReadFile("testdata/version-3.json")
	must(t, err)
	path := filepath.Join(t.TempDir(), "s")
	must(t, os.WriteFile(path, content, 0o600))
	wantState(t, openFile(t, path), sampleWithSharedChanges())
}

func TestTheLowestVersionIsWritten(t *testing.T) {
	for version, state := range map[string]model.State{`"format": 1`: sample(), `"format": 2`: sampleWithCluster(), `"format": 3`: sampleWithSharedChanges()} {
		content, err := new(encoder).encode(state)
		must(t, err)
		if loaded, err := decode(content); err != nil || !reflect.DeepEqual(loaded, state) || !strings.Contains(string(content), version) {
			t.Errorf("want %s and the same state back, got %v from\n%s", version, err, content)
		}
	}
}

func TestRememberedGroupsAreWrittenAsNewOnesAre(t *testing.T) {
	voted, emptied := sample(), sample()
	voted.Groups[0].Vote.Epoch++
	moved := sample()
	moved.Groups[0].Replicas[0].Addr.Port++
	emptied.Groups = nil
	var e encoder
	for i, state := range []model.State{sample(), sample(), voted, moved, sampleWithCluster(), emptied, sampleWithSharedChanges(), sample()} {
		record := recordAllButGroups(state)
		for _, group := range state.Groups {
			record.Groups = append(record.Groups, recordGroup(group))
		}
		body, err := json.MarshalIndent(record, indent, indent)
		must(t, err)
		if got, err := e.encode(state); err != nil || string(got) != string(seal(nil, lowestVersion(state), body)) {
			t.Fatalf("save %d gave %v and\n%s\nwant\n%s", i, err, got, body)
		}
	}
	twice := sample()
	twice.Groups = append(twice.Groups, twice.Groups[0])
	if _, err := e.encode(twice); !errors.Is(err, errListedTwice) {
		t.Fatalf("a group that is listed twice gave %v", err)
	}
}

func TestStateSurvivesARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	must(t, os.WriteFile(path+".tmp", []byte("left by a crash"), 0o644))
	f := openFile(t, path)
	if _, found, err := f.Load(); found || err != nil {
		t.Fatalf("a first start gave %v, %v", found, err)
	}
	must(t, f.Save(model.State{ID: ownID}))
	must(t, f.Save(sample()))
	wantError(t, f.Save(model.State{ID: "short"}), path, "could not be loaded again")
	must(t, f.Close())
	wantError(t, f.Save(sample()), "closed")
	if files, _ := filepath.Glob(path + "*"); len(files) != 2 {
		t.Errorf("the directory holds %q", files)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("stat gave %v, %v", info, err)
	}
	wantState(t, openFile(t, path), sample())
}

func TestOneSupervisorPerFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	must(t, openFile(t, path).Save(sample()))
	must(t, os.Symlink(path, path+"-link"))
	for _, name := range []string{path, path + "-link"} {
		_, err := Open(name)
		wantError(t, err, path, "another supervisor")
	}
}

func TestDirectoryThatArrivesLate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "late", "s")
	first, second := openFile(t, path), openFile(t, path)
	wantError(t, first.Save(sample()), path, "no such file")
	must(t, os.Mkdir(filepath.Dir(path), 0o700))
	must(t, first.Save(sample()))
	wantError(t, second.Save(model.State{ID: peerID}), "another supervisor")
	must(t, first.Close())
	wantError(t, second.Save(model.State{ID: peerID}), "changed since start-up")
	wantState(t, openFile(t, path), sample())
}

func TestFailedSaveKeepsTheOldState(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	f := openFile(t, path)
	must(t, f.Save(sample()))
	must(t, os.MkdirAll(path+".tmp/in-the-way", 0o700))
	wantError(t, f.Save(model.State{ID: ownID}), path)
	wantState(t, f, sample())
	must(t, os.RemoveAll(path+".tmp"))
	must(t, f.Save(model.State{ID: ownID}))
}

func TestBadFileIsNeverAFreshStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	f, good := openFile(t, path), string(versionOne(t))
	sealed := func(groups string) string {
		return string(seal(nil, 1, []byte(`{"id":"`+ownID+`","groups":[`+groups+`]}`)))
	}
	for cause, content := range map[string]string{
		"empty":           "",
		"cut short":       good[:len(good)/2],
		"checksum":        strings.Replace(good, `"vote_epoch": 7`, `"vote_epoch": 6`, 1),
		"newer format":    `{"format": 4, "state": []}`,
		"hexadecimal":     string(seal(nil, 1, []byte(`{}`))),
		"1 to 65535":      sealed(`{"primary":"a:0"}`),
		"from 0 up":       sealed(`{"primary":"a:1","vote_epoch":-1}`),
		"listed twice":    sealed(`{"primary":"a:1"},{"primary":"a:1"}`),
		`field "mystery"`: sealed(`{"mystery":1}`),
	} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		_, _, err := f.Load()
		wantError(t, err, path, cause)
	}
	must(t, os.Remove(path))
	must(t, os.Symlink("unmounted/s", path))
	_, _, err := f.Load()
	wantError(t, err, path, "cannot be read")
}

func TestEveryTruncationAndFlipIsFound(t *testing.T) {
	good := versionOne(t)
	for i := range good {
		if _, err := decode(good[:i]); err == nil {
			t.Fatalf("the first %d bytes were accepted", i)
		}
		for bit := range 8 {
			flipped := bytes.Clone(good)
			flipped[i] ^= 1 << bit
			if _, err := decode(flipped); err == nil {
				t.Fatalf("a flip of bit %d of byte %d was accepted", bit, i)
			}
		}
	}
}

func checkRoundTrip(t *testing.T, state model.State) {
	t.Helper()
	content, err := new(encoder).encode(state)
	must(t, err)
	if got, err := decode(content); err != nil || !reflect.DeepEqual(got, state) {
		t.Fatalf("%+v came back as %+v, %v", state, got, err)
	}
}

func TestAnyNameRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		name := make([]byte, random.IntN(5))
		for i := range name {
			name[i] = byte(random.Uint32())
		}
		state := sample()
		state.Groups[0].Name, state.Groups[0].Lineage[0].ID = string(name), model.HistoryID(name)
		state.Amendments[1].Group, state.Amendments[1].Values[0] = string(name), model.Secret(name)
		checkRoundTrip(t, state)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(versionOne(f))
	f.Add([]byte(`{"id":"` + ownID + `","groups":[{"name":{"base64":"/w=="},"primary":"[::1]:1","replicas":[{"addr":"a:2"}]}]}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		// Sealing takes the fuzzer past the checksum.
		for _, candidate := range [][]byte{content, seal(nil, 2, content), seal(nil, 3, content)} {
			if state, err := decode(candidate); err == nil {
				checkRoundTrip(t, state)
			}
		}
	})
}

func BenchmarkSave(b *testing.B) {
	f, state := openFile(b, filepath.Join(b.TempDir(), "s")), sample()
	for b.Loop() {
		must(b, f.Save(state))
	}
}
