package clustersim

import (
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/bus"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// gossipTo gives a host a member's heartbeat that tells of a third node.
func (w *world) gossipTo(h, member, about *host) {
	self := member.Myself()
	p := &bus.Packet{
		Header: bus.Header{Sender: self.ID, Endpoint: self.Endpoint, Flags: self.Flags, ConfigEpoch: self.Epoch(), Slots: self.Slots()},
		Body:   &bus.Heartbeat{Kind: bus.TypePong, Gossip: []bus.Rumour{{ID: about.id, Endpoint: about.endpoint(), Flags: nodetable.Replica}}},
	}
	w.inject(h, member, p)
}

// askInEpoch gives a voter a replica's forced request in a chosen epoch. Stock replicas all choose the next one.
func (w *world) askInEpoch(voter, replica *host, epoch model.Epoch) {
	self := replica.Myself()
	w.inject(voter, replica, &bus.Packet{Body: bus.VoteRequest{}, Header: bus.Header{
		Sender: self.ID, Flags: self.Flags, Primary: self.Primary.ID, Marks: bus.Forced,
		CurrentEpoch: epoch, ConfigEpoch: self.Epoch(), Slots: self.Primary.Slots(),
	}})
}

func (w *world) inject(h, member *host, p *bus.Packet) {
	for _, link := range h.Links() {
		if link.Accepted && link.Node == member.id {
			h.input(func() { h.receive(link.ID, p) })
			return
		}
	}
	w.failf("%v has no link from %v", h, member)
}

// strangersPackets has every type but MEET, each saying what would do the most harm to the first two shards.
func strangersPackets(stranger nodetable.ID, n []*host) (packets []*bus.Packet) {
	all := slot.SetOf(slot.Range{Last: slot.Count - 1})
	gossip := []bus.Rumour{
		{ID: n[2].id, Endpoint: nodetable.Endpoint{IP: "10.9.9.9", Port: 1, BusPort: 2}, Flags: nodetable.Failed},
		{ID: stranger, Endpoint: n[0].endpoint(), Flags: nodetable.Primary},
	}
	bans := []bus.Ban{{ID: n[2].id, Left: time.Minute}}
	primary := bus.Header{Sender: stranger, Flags: nodetable.Primary, CurrentEpoch: 99, ConfigEpoch: 99, Slots: all}
	replica := primary
	replica.Flags, replica.Primary, replica.Marks = nodetable.Replica, n[0].id, bus.Forced
	for _, body := range []bus.Body{
		&bus.Heartbeat{Kind: bus.TypePing, Gossip: gossip, Bans: bans}, &bus.Heartbeat{Kind: bus.TypePong, Gossip: gossip, Bans: bans},
		bus.Fail{Node: n[0].id}, bus.Fail{Node: n[2].id}, bus.Update{Owner: n[2].id, ConfigEpoch: 99, Slots: all},
		bus.Publish{Channel: []byte("news")}, bus.Vote{},
	} {
		packets = append(packets, &bus.Packet{Header: primary, Body: body})
	}
	return append(packets, &bus.Packet{Header: replica, Body: bus.VoteRequest{}}, &bus.Packet{Header: replica, Body: bus.PauseRequest{}})
}
