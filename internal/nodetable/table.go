// Package nodetable reads and writes a cluster's table of nodes, as the reply
// to CLUSTER NODES and as nodes.conf. It is pure.
package nodetable

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/slot"
)

// ID names a node of a cluster.
type ID string

// ShardID names a primary and its replicas, through their failovers.
type ShardID string

// ParseID accepts model.IDLength digits and lower-case letters, as Redis does.
func ParseID[T ID | ShardID](text string) (T, error) {
	valid := len(text) == model.IDLength
	for i := 0; valid && i < len(text); i++ {
		valid = text[i] >= '0' && text[i] <= '9' || text[i] >= 'a' && text[i] <= 'z'
	}
	if !valid {
		return "", fmt.Errorf("ID %.64q is not %d digits and lower-case letters", text, model.IDLength)
	}
	return T(text), nil
}

// Flags have the values that they have on the bus.
type Flags uint16

// The flags.
const (
	Primary Flags = 1 << iota
	Replica
	// Suspected is PFAIL, one node's own finding, and Failed is a majority's.
	Suspected
	Failed
	Myself
	Handshake
	NoAddress
	// Meet: its handshake starts with a MEET.
	Meet
	// HadReplicas marks a primary to which a spare replica may migrate.
	HadReplicas
	NoFailover
)

var flagNames = []struct {
	flag Flags
	name string
}{
	{Myself, "myself"}, {Primary, "master"}, {Replica, "slave"}, {Suspected, "fail?"}, {Failed, "fail"},
	{Handshake, "handshake"}, {NoAddress, "noaddr"}, {NoFailover, "nofailover"},
}

// Has reports whether any of the given flags is set.
func (f Flags) Has(wanted Flags) bool { return f&wanted != 0 }

func (f Flags) String() string {
	var names []string
	for _, known := range flagNames {
		if f.Has(known.flag) {
			names = append(names, known.name)
		}
	}
	if len(names) == 0 {
		return "noflags"
	}
	return strings.Join(names, ",")
}

// Endpoint is where a node listens. IP is empty until it is known.
// On a bus with TLS, and in CLUSTER NODES for a client with TLS, Port and TLSPort trade places.
type Endpoint struct {
	IP                     string
	Port, TLSPort, BusPort uint16
}

// Addr returns the address for clients.
func (e Endpoint) Addr() model.Addr { return model.Addr{Host: e.IP, Port: e.Port} }

// BusAddr returns the address for other nodes.
func (e Endpoint) BusAddr() model.Addr { return model.Addr{Host: e.IP, Port: e.BusPort} }

// OpenSlot is a slot that is migrating to Peer, or being imported from it.
type OpenSlot struct {
	Slot      slot.Slot
	Importing bool
	Peer      ID
}

// Entry is one node's line.
type Entry struct {
	ID ID
	Endpoint
	Hostname string
	// Name and Shard are in nodes.conf, and not in CLUSTER NODES.
	Name  string
	Shard ShardID
	Flags Flags
	// Primary is the node that a replica follows.
	Primary ID
	// PingSent and PongReceived are in Unix milliseconds, or 0.
	PingSent, PongReceived int64
	ConfigEpoch            model.Epoch
	Connected              bool
	Slots                  []slot.Range
	// Open is known only of the node whose table this is.
	Open []OpenSlot
}

// Table is what one node knows of its cluster.
type Table struct {
	Entries []Entry
	// The epochs are in nodes.conf, and not in CLUSTER NODES.
	CurrentEpoch, LastVoteEpoch model.Epoch
}

// Myself returns the entry of the node whose table this is, or nil.
func (t Table) Myself() *Entry {
	for i := range t.Entries {
		if t.Entries[i].Flags.Has(Myself) {
			return &t.Entries[i]
		}
	}
	return nil
}

// Listing returns the reply to CLUSTER NODES.
func (t Table) Listing() []byte {
	var text []byte
	for _, e := range t.Entries {
		text = append(e.appendTo(text, false), '\n')
	}
	return text
}

// File returns nodes.conf.
func (t Table) File() []byte {
	var text []byte
	for _, e := range t.Entries {
		if !e.Flags.Has(Handshake) {
			text = append(e.appendTo(text, true), '\n')
		}
	}
	return fmt.Appendf(text, "vars currentEpoch %d lastVoteEpoch %d\n", t.CurrentEpoch, t.LastVoteEpoch)
}

// String returns the entry's line of CLUSTER NODES, without its end.
func (e Entry) String() string { return string(e.appendTo(nil, false)) }

func (e Entry) appendTo(text []byte, forFile bool) []byte {
	text = fmt.Appendf(text, "%s %s:%d@%d", e.ID, e.IP, e.Port, e.BusPort)
	if e.Hostname != "" || forFile {
		text = append(append(text, ','), e.Hostname...)
	}
	if forFile {
		if e.Name != "" {
			text = append(append(text, ",nodename="...), e.Name...)
		}
		text = strconv.AppendInt(append(text, ",tls-port="...), int64(e.TLSPort), 10)
		if e.Shard != "" {
			text = append(append(text, ",shard-id="...), e.Shard...)
		}
	}
	primary, link := e.Primary, "disconnected"
	if primary == "" {
		primary = "-"
	}
	if e.Connected {
		link = "connected"
	}
	text = fmt.Appendf(text, " %v %s %d %d %d %s", e.Flags, primary, e.PingSent, e.PongReceived, e.ConfigEpoch, link)
	for _, r := range e.Slots {
		text = append(append(text, ' '), r.String()...)
	}
	for _, open := range e.Open {
		arrow := migratingArrow
		if open.Importing {
			arrow = importingArrow
		}
		text = fmt.Appendf(text, " [%d%s%s]", open.Slot, arrow, open.Peer)
	}
	return text
}

const migratingArrow, importingArrow = "->-", "-<-"

// IsPlainText reports whether an address or a name can stand in a table, a reply or a log as it is.
func IsPlainText(text string) bool {
	return len(text) <= maxText && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`,="'\@`, r)
	})
}

const maxText = 256
