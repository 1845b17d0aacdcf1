package gossip

import (
	"bytes"
	"time"

	"github.com/hashicorp/memberlist"
	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
)

// What arrives beyond these bounds is dropped; the periodic exchange repairs it.
const (
	maxQueuedBroadcasts = 1024
	maxQueuedStates     = 8
	maxQueuedChanges    = 256
	// maxStateWait is how long an exchange waits for our hellos before it goes ahead without.
	maxStateWait = time.Second
)

// inbox stands between memberlist's goroutines and the Sink.
type inbox struct {
	broadcasts, states chan []byte
	changes            chan model.SupervisorID
	stateRequests      chan chan<- []byte
	notes, parcels     chan Letter
}

func newInbox() inbox {
	return inbox{
		broadcasts: make(chan []byte, maxQueuedBroadcasts), states: make(chan []byte, maxQueuedStates),
		changes: make(chan model.SupervisorID, maxQueuedChanges), stateRequests: make(chan chan<- []byte),
		notes: make(chan Letter, maxQueuedNotes), parcels: make(chan Letter, maxQueuedParcels),
	}
}

func offer[T any](queue chan<- T, value T) {
	select {
	case queue <- value:
	default:
	}
}

func (g *Gossip) serveSink() {
	for g.life.Err() == nil {
		select {
		case <-g.life.Done():
		case data := <-g.inbox.broadcasts:
			g.open(data)
		case data := <-g.inbox.states:
			g.open(data)
		case id := <-g.inbox.changes:
			g.sink.LivenessChanged(id)
		case answer := <-g.inbox.stateRequests:
			answer <- encodeHellos(g.sink.Hellos(), g.identity.host())
		}
	}
}

func (g *Gossip) open(data []byte) {
	opened, err := decode(data)
	if err != nil {
		g.options.Logger.Debug("ignored a gossip message", zap.Error(err))
		return
	}
	if opened.leaving != "" && opened.leaving != g.options.ID {
		g.sink.LivenessChanged(opened.leaving)
	}
	for _, hello := range opened.hellos {
		if hello.From.ID != g.options.ID && g.life.Err() == nil {
			g.sink.Heard(hello)
		}
	}
}

// delegate takes memberlist's calls, some of them under its locks.
type delegate struct{ *Gossip }

func (delegate) NodeMeta(int) []byte { return nil }

func (d delegate) NotifyMsg(data []byte) {
	if isLetter(data) {
		d.inbox.takeLetter(data)
	} else if len(data) <= maxBroadcastBytes {
		offer(d.inbox.broadcasts, bytes.Clone(data))
	}
}

func (d delegate) GetBroadcasts(overhead, limit int) [][]byte { return d.outbox.take(overhead, limit) }

func (d delegate) LocalState(bool) []byte {
	answer := make(chan []byte, 1)
	requests, timeout := d.inbox.stateRequests, time.After(maxStateWait)
	for {
		select {
		case requests <- answer:
			requests = nil
		case state := <-answer:
			return state
		case <-timeout:
			return nil
		case <-d.life.Done():
			return nil
		}
	}
}

func (d delegate) MergeRemoteState(data []byte, _ bool) {
	if len(data) <= maxEnvelopeBytes {
		offer(d.inbox.states, bytes.Clone(data))
	}
}

func (d delegate) NotifyJoin(member *memberlist.Node) {
	d.roster.add(member)
	d.noteChange(member)
}

func (d delegate) NotifyLeave(member *memberlist.Node) {
	d.roster.remove(member)
	d.noteChange(member)
}

// NotifyUpdate is about metadata, which we do not use.
func (delegate) NotifyUpdate(*memberlist.Node) {}

func (d delegate) noteChange(member *memberlist.Node) {
	if id, err := model.ParseSupervisorID(member.Name); err == nil && id != d.options.ID {
		offer(d.inbox.changes, id)
	}
}
