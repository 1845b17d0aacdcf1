package bus

import (
	"encoding/binary"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/slot"
)

const (
	signature  = "RCmb"
	version    = 1
	headerSize = 2256
	rumourSize = 104
	ipSize     = 46
	// reservedSize is a run of zeros in the header.
	reservedSize      = 30
	extensionHeadSize = 8
)

// The extensions that Picket knows. Type 4 means one thing to Redis and another to Valkey, so it is never sent or read.
const (
	extensionHostname = iota
	extensionName
	extensionBan
	extensionShard
)

// encoder appends big-endian fields.
type encoder []byte

func (e *encoder) u16(n uint16) { *e = binary.BigEndian.AppendUint16(*e, n) }
func (e *encoder) u32(n uint32) { *e = binary.BigEndian.AppendUint32(*e, n) }
func (e *encoder) u64(n uint64) { *e = binary.BigEndian.AppendUint64(*e, n) }

// text pads with zeros, and cuts what does not fit.
func (e *encoder) text(text string, size int) {
	*e = append(*e, make([]byte, size)...)
	copy((*e)[len(*e)-size:], text)
}

func (e *encoder) slots(set *slot.Set) {
	for _, word := range set {
		*e = binary.LittleEndian.AppendUint64(*e, word)
	}
}

// Encode returns the packet's bytes.
func (p *Packet) Encode() []byte {
	e := make(encoder, 0, headerSize+4*rumourSize)
	var rumours, extensions int
	var body encoder
	switch b := p.Body.(type) {
	case *Heartbeat:
		rumours, extensions = len(b.Gossip), body.heartbeat(b)
	case Fail:
		body.text(string(b.Node), model.IDLength)
	case Update:
		body.u64(uint64(b.ConfigEpoch))
		body.text(string(b.Owner), model.IDLength)
		body.slots(b.Slots)
	case Publish:
		body.u32(uint32(len(b.Channel)))
		body.u32(uint32(len(b.Message)))
		body = append(append(body, b.Channel...), b.Message...)
	}
	e.text(signature, len(signature))
	e.u32(uint32(headerSize + len(body)))
	e.u16(version)
	e.u16(p.Port)
	e.u16(uint16(p.Body.Type()))
	e.u16(uint16(rumours))
	e.u64(uint64(p.CurrentEpoch))
	e.u64(uint64(p.ConfigEpoch))
	e.u64(uint64(p.Offset))
	e.text(string(p.Sender), model.IDLength)
	e.slots(p.Slots)
	e.text(string(p.Primary), model.IDLength)
	e.text(p.IP, ipSize)
	e.u16(uint16(extensions))
	e.text("", reservedSize)
	e.u16(p.TLSPort)
	e.u16(p.BusPort)
	e.u16(uint16(p.Flags))
	var state byte
	if p.ClusterDown {
		state = 1
	}
	return append(append(e, state, byte(p.Marks), byte(p.Marks>>8), byte(p.Marks>>16)), body...)
}

func (e *encoder) heartbeat(b *Heartbeat) (extensions int) {
	for _, r := range b.Gossip {
		e.text(string(r.ID), model.IDLength)
		e.u32(r.PingSent)
		e.u32(r.PongReceived)
		e.text(r.IP, ipSize)
		e.u16(r.Port)
		e.u16(r.BusPort)
		e.u16(uint16(r.Flags))
		e.u16(r.TLSPort)
		e.u16(0)
	}
	extension := func(kind uint16, data string) {
		padded := (len(data) + 7) &^ 7
		e.u32(uint32(extensionHeadSize + padded))
		e.u16(kind)
		e.u16(0)
		e.text(data, padded)
		extensions++
	}
	if b.Hostname != "" {
		extension(extensionHostname, b.Hostname+"\x00")
	}
	if b.Name != "" {
		extension(extensionName, b.Name+"\x00")
	}
	for _, ban := range b.Bans {
		extension(extensionBan, string(binary.BigEndian.AppendUint64([]byte(ban.ID), uint64(ban.Left/time.Second))))
	}
	if b.Shard != "" {
		extension(extensionShard, string(b.Shard))
	}
	return extensions
}
