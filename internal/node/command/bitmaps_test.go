package command

import (
	"errors"
	"testing"
)

func (n *hashSetNode) bytes(key string) []byte {
	entry, _ := n.call.DB.Find([]byte(key))
	return entry.Bytes()
}

func TestSetBitCopiesALongStringOnlyForASnapshot(t *testing.T) {
	n := newHashSetNode()
	n.call.MaxString = 1 << 20
	_ = n.run("SETBIT b 800000 1")
	first := n.bytes("b")
	if _ = n.run("SETBIT b 0 1"); &n.bytes("b")[0] != &first[0] {
		t.Error("SETBIT copied the string")
	}
	snapshot, _ := n.call.Keyspace.Snapshot()
	_ = n.run("SETBIT b 1 1")
	second := n.bytes("b")
	if _ = n.run("BITFIELD b SET u1 2 1"); &n.bytes("b")[0] != &second[0] || second[0] != 0xe0 {
		t.Error("a snapshot cost more than one copy")
	}
	if records, _ := snapshot.Next(); len(records) != 1 || records[0].Bytes[0] != 0x80 {
		t.Error("SETBIT changed what a snapshot holds")
	}
}

func TestBitOffsetsStayWithinTheLongestString(t *testing.T) {
	n := newHashSetNode()
	n.call.MaxString = 100
	for line, want := range map[string]error{
		"SETBIT b 799 1":                             nil,
		"SETBIT b 800 1":                             errBitOffset,
		"BITFIELD b SET u8 #100 1":                   errBitOffset,
		"BITFIELD b SET i64 #288230376151711744 1":   errBitOffset,
		"BITFIELD b INCRBY i8 9223372036854775807 1": errBitOffset,
	} {
		if err := n.run(line); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", line, err, want)
		}
	}
	if n.call.Expiry = Ignore; n.run("SETBIT b 800 1") != nil {
		t.Error("a replica refused what its primary took")
	}
}

func TestBitFieldThatOnlyGrowsIsReplicated(t *testing.T) {
	n := newHashSetNode()
	n.call.MaxString = 100
	if _ = n.run("BITFIELD b OVERFLOW FAIL SET u2 80 9"); len(n.bytes("b")) != 11 || len(n.replicated) != 1 {
		t.Errorf("left %d bytes, and replicated %q", len(n.bytes("b")), n.replicated)
	}
}
