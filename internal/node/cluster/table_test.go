package cluster

import (
	"math/rand/v2"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/nodetable"
)

// The sample has a failed primary, a vote, open slots in both directions, names, and a replica that never stands.
func TestStoredTableStillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/nodes.conf")
	if err != nil {
		t.Fatal(err)
	}
	table, err := nodetable.Parse(string(text))
	if err != nil {
		t.Fatal(err)
	}
	if string(table.File()) != string(text) {
		t.Fatalf("it is read as\n%s", table.File())
	}
	own := table.Myself()
	config := Config{NodeTimeout: time.Second, Endpoint: own.Endpoint, Hostname: own.Hostname, Name: own.Name}
	m, err := Start(1, config, table, rand.New(rand.NewPCG(1, 1)))
	if err != nil {
		t.Fatal(err)
	}
	stored := m.Stored()
	for i := range stored.Entries {
		// A restart forgets its links and times, and works the flag out again.
		got, was := &stored.Entries[i], table.Entries[i]
		got.PingSent, got.PongReceived, got.Connected = was.PingSent, was.PongReceived, was.Connected
		got.Flags &^= nodetable.HadReplicas
	}
	if !reflect.DeepEqual(stored, table) {
		t.Errorf("the node would save\n%s", stored.File())
	}
	if move, open := m.Move(7); !open || move.Importing || move.Shard != table.Entries[3].Shard {
		t.Errorf("slot 7 is open as %+v", move)
	}
}
