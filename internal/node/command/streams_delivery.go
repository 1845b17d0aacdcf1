package command

import (
	"slices"

	"github.com/picket-ha/picket/internal/node/stream"
)

// maxReplicatedIDs bounds the size of a command that tells replicas of pending entries.
const maxReplicatedIDs = 1024

// delivery is one command's work for one consumer. What such a command does
// depends on the clock, so replicas get its outcome. They get all of it, with
// new consumers, delivery counts and the count of entries read: or a group
// would look different, and retry differently, after a failover.
type delivery struct {
	call     *Call
	key      []byte
	stream   *stream.Stream
	group    *stream.Group
	consumer *stream.Consumer

	given   []stream.Pending
	dropped []stream.ID
	// moved says that the group's last ID has changed.
	moved bool
}

// deliverTo creates the consumer if it is new. The stream must be writable.
func (c *Call) deliverTo(key []byte, s *stream.Stream, g *stream.Group, name []byte) delivery {
	consumer := g.Consumer(name)
	if consumer == nil {
		consumer = g.AddConsumer(name, c.Now)
		c.changedQuietly(key, "xgroup-createconsumer")
		c.Replicate([]byte("XGROUP"), []byte("CREATECONSUMER"), key, []byte(g.Name()), name)
	}
	consumer.SeenAt = c.Now
	return delivery{call: c, key: key, stream: s, group: g, consumer: consumer}
}

// claim makes an entry that exists pending for the consumer.
func (d *delivery) claim(p stream.Pending) {
	d.group.Assign(d.consumer, p)
	d.consumer.ActiveAt = d.call.Now
	d.given = append(d.given, p)
}

// drop forgets a deleted entry, if it is pending.
func (d *delivery) drop(id stream.ID) {
	if d.group.Acknowledge(id) {
		d.dropped = append(d.dropped, id)
	}
}

func (d *delivery) replicate() {
	c, group := d.call, []byte(d.group.Name())
	if changes := len(d.given) + len(d.dropped); changes > 0 || d.moved {
		c.Dirtied(max(changes, 1))
	}
	for rest := d.given; len(rest) > 0; {
		rest = rest[d.replicateAlike(group, rest):]
	}
	for ids := range slices.Chunk(d.dropped, maxReplicatedIDs) {
		words := [][]byte{[]byte("XACK"), d.key, group}
		for _, id := range ids {
			words = append(words, id.Append(nil))
		}
		c.Replicate(words...)
	}
	if d.moved {
		c.replicatePlace(d.key, d.group)
	}
}

// replicatePlace tells replicas how far a group has read.
func (c *Call) replicatePlace(key []byte, g *stream.Group) {
	c.Replicate([]byte("XGROUP"), []byte("SETID"), key, []byte(g.Name()), g.Last().Append(nil), []byte("ENTRIESREAD"), Digits(g.Read()))
}

// replicateAlike sends one XCLAIM for the first entries that share a time and a count, and returns how many do.
func (d *delivery) replicateAlike(group []byte, given []stream.Pending) (count int) {
	const otherWords, usualIDText = 11, 16
	first := given[0]
	for count < min(len(given), maxReplicatedIDs) && given[count].DeliveredAt == first.DeliveredAt && given[count].Deliveries == first.Deliveries {
		count++
	}
	words := append(make([][]byte, 0, count+otherWords), []byte("XCLAIM"), d.key, group, []byte(d.consumer.Name()), []byte("0"))
	text := make([]byte, 0, count*usualIDText)
	for _, p := range given[:count] {
		start := len(text)
		text = p.ID.Append(text)
		words = append(words, text[start:])
	}
	d.call.Replicate(append(words,
		[]byte("TIME"), Digits(first.DeliveredAt), []byte("RETRYCOUNT"), Digits(first.Deliveries), []byte("FORCE"), []byte("JUSTID"))...)
	return count
}
