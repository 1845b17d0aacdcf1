package gossip

import (
	"bytes"

	"github.com/picket-ha/picket/internal/model"
)

// A letter goes to one member. Its envelope's body is the sender's ID, and then bytes that this package does not read.
const (
	kindLetter   = 'L'
	letterHeader = 2 + model.IDLength

	// maxLetterBytes is within what memberlist takes.
	maxLetterBytes = 16 << 20
	// Letters that fit a packet have a queue of their own, so that the queues' memory is bounded.
	maxQueuedNotes   = 256
	maxQueuedParcels = 4
	maxParcelsAtOnce = 16
)

// Letter is what one supervisor has sent to this one.
type Letter struct {
	From model.SupervisorID
	Body []byte
}

// Letters returns the queues of the letters that fit a packet, and of the longer ones. Whatever finds one full is dropped.
func (g *Gossip) Letters() (notes, parcels <-chan Letter) { return g.inbox.notes, g.inbox.parcels }

// Send posts a letter to a live member, and may lose it. One goroutine calls it, and stops before Close.
func (g *Gossip) Send(to model.SupervisorID, body []byte) {
	member, data := g.roster.find(string(to)), g.seal(body)
	switch {
	case member == nil:
	case len(data) <= maxBroadcastBytes:
		_ = g.list.SendBestEffort(member, data)
	case len(g.posting) < cap(g.posting):
		if _, busy := g.postingTo.LoadOrStore(to, struct{}{}); busy {
			return
		}
		g.posting <- struct{}{}
		g.running.Go(func() {
			_ = g.list.SendReliable(member, data)
			g.postingTo.Delete(to)
			<-g.posting
		})
	}
}

// SendToAll is Send for every live member.
func (g *Gossip) SendToAll(body []byte) {
	for _, member := range g.roster.others() {
		g.Send(model.SupervisorID(member.Name), body)
	}
}

func (g *Gossip) seal(body []byte) []byte {
	return append(append([]byte{envelopeVersion, kindLetter}, g.options.ID...), body...)
}

func isLetter(data []byte) bool { return bytes.HasPrefix(data, []byte{envelopeVersion, kindLetter}) }

func (in inbox) takeLetter(data []byte) {
	if len(data) < letterHeader || len(data) > maxLetterBytes {
		return
	}
	queue := in.notes
	if len(data) > maxBroadcastBytes {
		queue = in.parcels
	}
	if from, err := model.ParseSupervisorID(string(data[2:letterHeader])); err == nil {
		offer(queue, Letter{From: from, Body: bytes.Clone(data[letterHeader:])})
	}
}
