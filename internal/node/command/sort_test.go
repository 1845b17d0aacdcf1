package command

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestStoreKeyIsDeclared(t *testing.T) {
	table := NewTable()
	for line, want := range map[string][]int{
		"SORT k":                               {1},
		"SORT store STORE":                     {1},
		"SORT k LIMIT 0 1 store d":             {1, 6},
		"SORT k STORE by STORE store ALPHA":    {1, 5},
		"SORT k BY store GET store ALPHA":      {1},
		"GEORADIUS k 1 1 1 m STORE a STORE b":  {1, 9},
		"GEORADIUS k 1 1 1 m STOREDIST get":    {1, 7},
		"GEORADIUSBYMEMBER k store 1 m ASC":    {1},
		"GEORADIUSBYMEMBER k by 1 m STORE get": {1, 6},
	} {
		args := bytes.Fields([]byte(line))
		if got, _ := table.Find(args[0]).KeyPlaces(nil, args); !slices.Equal(got, want) {
			t.Errorf("%s has keys at %v, want %v", line, got, want)
		}
	}
}

func TestSortPatternsStayWithinTheSlotAndTheUsersKeys(t *testing.T) {
	for _, test := range []struct {
		options           string
		inCluster, hidden bool // whether it is allowed there
	}{
		{"BY nosort", true, true},
		{"GET #", true, false},
		{"BY {k}:* GET x{k}*->{f}", true, false},
		{"BY w*", false, false},
		{"GET {other}*", false, false},
		{"GET *{k}", false, false},
		{"GET {k*}", false, false},
		{"GET k*", false, false},
		{"GET {}{k}*", false, false},
	} {
		for _, expiry := range []Expiry{Reap, Ignore} {
			clustered, restricted := newHashSetNode(), newHashSetNode()
			clustered.call.Clustered, restricted.call.SomeKeysHidden = true, true
			for n, want := range map[*hashSetNode]bool{clustered: test.inCluster, restricted: test.hidden} {
				n.call.Expiry = expiry
				if err := n.run("SORT k " + test.options); (err == nil) != (want || expiry == Ignore) {
					t.Errorf("%s gave %v (cluster: %t, expiry: %d)", test.options, err, n.call.Clustered, expiry)
				}
			}
		}
	}
}

func TestSortTakesRedis72sWeights(t *testing.T) {
	n := newHashSetNode("RPUSH l a b c", "SET a 1")
	n.call.SetString([]byte("b"), []byte(" -1"), 0)
	n.call.SetString([]byte("c"), nil, 0)
	_ = n.run("SORT l BY * STORE d")
	if got := strings.Join(n.replicated, "; "); got != "DEL d; RPUSH d b c a" {
		t.Errorf("replicated %q", got)
	}
}

func TestScriptsSeeAnUnsortedSetInOrder(t *testing.T) {
	n := newHashSetNode("SADD s c a b")
	n.call.CanBlock = false
	if err := n.run("SORT s BY nosort LIMIT 0 2"); err != nil || string(n.call.Reply.Buf) != "*2\r\n$1\r\na\r\n$1\r\nb\r\n" {
		t.Errorf("got %q, %v", n.call.Reply.Buf, err)
	}
}
