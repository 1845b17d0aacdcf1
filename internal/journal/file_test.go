package journal

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"go.uber.org/zap"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sample(t testing.TB) []byte {
	text, err := os.ReadFile("testdata/picket-events-1")
	must(t, err)
	return text
}

func openText(t *testing.T, text []byte) *File {
	path := filepath.Join(t.TempDir(), "events")
	must(t, os.WriteFile(path, text, 0o600))
	f := Open(path, zap.NewNop())
	t.Cleanup(f.release)
	return f
}

func TestTheReleasedFormatOpens(t *testing.T) {
	f := openText(t, sample(t))
	events, failovers := readAll(f.Journal, ID{}), f.Failovers(Filter{})
	if len(events) != bytes.Count(sample(t), []byte("\n")) || slices.ContainsFunc(events, func(e Event) bool { return e.Name == Gap }) {
		t.Errorf("got the events %v", events)
	}
	if len(failovers) != 2 || failovers[0].Outcome != Switched || failovers[1].Outcome != Switched || failovers[0].From != failovers[1].To {
		t.Errorf("got the failovers %+v", failovers)
	}
}

func TestAFileThatCannotBeReadIsKept(t *testing.T) {
	for _, text := range [][]byte{{}, []byte(`{"format":"picket-events-2"}` + "\n"), append(sample(t), "junk\n"...)} {
		f := openText(t, text)
		if kept, err := os.ReadFile(f.path + ".unread"); err != nil || !bytes.Equal(kept, text) {
			t.Errorf("%.40q was not set aside: %v", text, err)
		}
		events := readAll(f.Journal, ID{})
		wantNames(t, events[len(events)-2:], "gap start")
	}
}

func TestEventsOutliveAFolderThatIsAway(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "late")
	f := Open(filepath.Join(folder, "events"), zap.NewNop())
	tell(f.Journal, "+x")
	must(t, os.Mkdir(folder, 0o700))
	f.Close()
	f = Open(f.path, zap.NewNop())
	defer f.Close()
	wantNames(t, readAll(f.Journal, ID{}), "start +x stop start")
}

// A reader resumes from any ID that it was ever given, across clean stops and crashes that cut the file anywhere.
func TestNothingIsMissedInSilence(t *testing.T) {
	for seed := range uint64(20) {
		random, path := rand.New(rand.NewPCG(seed, 0)), filepath.Join(t.TempDir(), "events")
		var given []Event
		var last ID
		crashed := false
		for range 5 {
			f := Open(path, zap.NewNop())
			checkResuming(t, f.Journal, given, crashed)
			synced, err := os.Stat(path)
			must(t, err)
			for range random.IntN(8) {
				if tell(f.Journal, "+x "+strconv.Itoa(len(given))); random.IntN(2) == 0 {
					must(t, f.write())
				}
			}
			if random.IntN(3) == 0 {
				f.Close()
			} else {
				f.release()
				written, err := os.Stat(path)
				must(t, err)
				must(t, os.Truncate(path, synced.Size()+random.Int64N(written.Size()-synced.Size()+1)))
				crashed = true
			}
			given, last = append(given, readAll(f.Journal, last)...), f.Last()
		}
	}
}

func checkResuming(t *testing.T, j *Journal, given []Event, crashed bool) {
	t.Helper()
	for i, from := range given {
		got := readAll(j, from.ID)
		isGap := func(e Event) bool { return e.Name == Gap }
		has := func(events []Event, e Event) bool {
			return slices.ContainsFunc(events, func(other Event) bool { return other.ID == e.ID })
		}
		if slices.ContainsFunc(given[:i+1], func(e Event) bool { return has(got, e) }) {
			t.Fatalf("after %v, an event comes again: %v", from.ID, got)
		}
		missing := slices.ContainsFunc(given[i+1:], func(e Event) bool { return !has(got, e) })
		if told := slices.ContainsFunc(got, isGap); missing && !told || told && !crashed {
			t.Fatalf("after %v, missing is %v, in %v", from.ID, missing, got)
		}
	}
}

func FuzzRestore(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, text []byte) {
		j := newEmpty()
		_ = j.restore(text) // Open goes on with whatever was read.
		tell(j, Start, down, agreed, switched)
		events := readAll(j, ID{})
		wantNames(t, readAll(j, events[len(events)-2].ID), "+switch-master")
		if newest := j.Failovers(Filter{})[0]; newest.Outcome != Switched || len(newest.Steps) != 3 {
			t.Errorf("got %+v", newest)
		}
	})
}
