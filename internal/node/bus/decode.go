package bus

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

const (
	// MaxControl bounds a packet that carries no client's message. It has room for gossip about the largest cluster.
	MaxControl = 2 << 20
	// maxNumber leaves epochs and offsets room to grow without wrapping.
	maxNumber = 1 << 62
	// maxBan is far above the minute that a ban lasts.
	maxBan     = time.Hour
	prefixSize = 14
	knownFlags = nodetable.NoFailover<<1 - 1
)

// ErrMalformed marks the errors that are a packet's fault, and not the link's.
var ErrMalformed = errors.New("malformed packet")

// Read takes one packet from a link. maxMessage bounds one that carries a client's message.
func Read(link io.Reader, maxMessage int) (*Packet, error) {
	prefix := make([]byte, prefixSize, headerSize+4*rumourSize+bytes.MinRead)
	if _, err := io.ReadFull(link, prefix); err != nil {
		return nil, err
	}
	size, limit := int64(binary.BigEndian.Uint32(prefix[4:])), MaxControl
	if kind := Type(binary.BigEndian.Uint16(prefix[12:])); kind == TypePublish || kind == TypeShardPublish || kind == TypeModule {
		limit = max(limit, maxMessage)
	}
	switch {
	case string(prefix[:len(signature)]) != signature:
		return nil, fmt.Errorf("%w: it starts with %q, not %q", ErrMalformed, prefix[:len(signature)], signature)
	case size < headerSize || size > int64(limit):
		return nil, fmt.Errorf("%w: its length is %d, not from %d to %d", ErrMalformed, size, headerSize, limit)
	}
	data := bytes.NewBuffer(prefix)
	if _, err := io.CopyN(data, link, size-prefixSize); err != nil {
		return nil, err
	}
	p, err := decode(data.Bytes())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return p, nil
}

// decoder takes big-endian fields. After an error they are all zero.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) take(size int) []byte {
	if size < 0 || size > len(d.rest) {
		d.fail(errors.New("it is shorter than its fields"))
	}
	if d.err != nil {
		return nil
	}
	taken := d.rest[:size:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *decoder) unsigned(size int) (n uint64) {
	for _, b := range d.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (d *decoder) u16() uint16 { return uint16(d.unsigned(2)) }
func (d *decoder) u32() uint32 { return uint32(d.unsigned(4)) }

func (d *decoder) number() int64 {
	n := d.unsigned(8)
	if n > maxNumber {
		d.fail(fmt.Errorf("the epoch or offset %d is out of range", n))
	}
	return int64(n)
}

func (d *decoder) text(size int) string {
	text, _, _ := bytes.Cut(d.take(size), []byte{0})
	if !nodetable.IsPlainText(string(text)) {
		d.fail(fmt.Errorf("%.64q is no ID, address or name", text))
	}
	return string(text)
}

func (d *decoder) id() nodetable.ID {
	id, err := nodetable.ParseID[nodetable.ID](string(d.take(model.IDLength)))
	d.fail(err)
	return id
}

func (d *decoder) optionalID() nodetable.ID {
	if len(d.rest) > 0 && d.rest[0] == 0 {
		d.take(model.IDLength)
		return ""
	}
	return d.id()
}

func (d *decoder) slots() *slot.Set {
	var set slot.Set
	for i, data := 0, d.take(slot.Count/8); len(data) > 0; i, data = i+1, data[8:] {
		set[i] = binary.LittleEndian.Uint64(data)
	}
	return &set
}

func decode(data []byte) (*Packet, error) {
	d, p := &decoder{rest: data[8:]}, &Packet{}
	if got := d.u16(); got != version {
		return nil, fmt.Errorf("its version is %d, not %d", got, version)
	}
	p.Port = d.u16()
	kind, rumours := Type(d.u16()), int(d.u16())
	p.CurrentEpoch, p.ConfigEpoch, p.Offset = model.Epoch(d.number()), model.Epoch(d.number()), model.Offset(d.number())
	p.Sender, p.Slots, p.Primary, p.IP = d.id(), d.slots(), d.optionalID(), d.text(ipSize)
	extensions := int(d.u16())
	d.take(reservedSize)
	p.TLSPort, p.BusPort, p.Flags = d.u16(), d.u16(), nodetable.Flags(d.u16())&knownFlags
	p.ClusterDown = d.unsigned(1) != 0
	p.Marks = Marks(d.unsigned(1) | d.unsigned(1)<<8 | d.unsigned(1)<<16)
	switch kind {
	case TypePing, TypePong, TypeMeet:
		p.Body = d.heartbeat(kind, rumours, extensions)
	case TypeFail:
		p.Body = Fail{d.id()}
	case TypePublish, TypeShardPublish:
		channel, message := int(d.u32()), int(d.u32())
		p.Body = Publish{kind == TypeShardPublish, d.take(channel), d.take(message)}
	case TypeUpdate:
		p.Body = Update{ConfigEpoch: model.Epoch(d.number()), Owner: d.id(), Slots: d.slots()}
	case TypeVoteRequest:
		p.Body = VoteRequest{}
	case TypeVote:
		p.Body = Vote{}
	case TypePauseRequest:
		p.Body = PauseRequest{}
	default:
		p.Body, d.rest = Other{kind}, nil
	}
	if len(d.rest) > 0 {
		d.fail(fmt.Errorf("it has %d bytes after its last field", len(d.rest)))
	}
	return p, d.err
}

func (d *decoder) heartbeat(kind Type, rumours, extensions int) *Heartbeat {
	b := &Heartbeat{Kind: kind}
	for ; rumours > 0 && d.err == nil; rumours-- {
		r := Rumour{ID: d.id(), PingSent: d.u32(), PongReceived: d.u32()}
		r.IP, r.Port, r.BusPort = d.text(ipSize), d.u16(), d.u16()
		r.Flags, r.TLSPort = nodetable.Flags(d.u16())&knownFlags, d.u16()
		d.u16()
		b.Gossip = append(b.Gossip, r)
	}
	for ; extensions > 0 && d.err == nil; extensions-- {
		size, kind, _ := int(d.u32()), d.u16(), d.u16()
		if size%8 != 0 {
			d.fail(fmt.Errorf("an extension's length, %d, is no multiple of 8", size))
		}
		data := &decoder{rest: d.take(size - extensionHeadSize)}
		b.extend(kind, data)
		d.fail(data.err)
	}
	return b
}

func (b *Heartbeat) extend(kind uint16, d *decoder) {
	switch kind {
	case extensionHostname:
		b.Hostname = d.text(len(d.rest))
	case extensionName:
		// Redis allows more in a name than nodes.conf can hold. It is only a label, so the link is kept.
		if b.Name = d.text(len(d.rest)); d.err != nil {
			b.Name, d.err = "", nil
		}
	case extensionBan:
		b.Bans = append(b.Bans, Ban{d.id(), time.Duration(min(d.unsigned(8), uint64(maxBan/time.Second))) * time.Second})
	case extensionShard:
		b.Shard = nodetable.ShardID(d.id())
	}
}
