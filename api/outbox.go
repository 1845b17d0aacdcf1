package api

import (
	"context"
	"sync"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/resp"
)

// lateReply is a reply that is written only when its turn comes: the answer to
// a question or, if answer is nil, the view of a group.
type lateReply struct {
	answer <-chan model.Answer
	write  func(*resp.Writer, model.Answer)
	group  string

	at       int // Its place among the parcel's bytes.
	protocol resp.Protocol
}

// debt measures output that has not reached the socket.
type debt struct{ replyBytes, eventBytes, lateReplies int }

// parcel is the output that gathered while the sender was busy.
type parcel struct {
	ready resp.Writer
	late  []lateReply
	debt  debt
}

// outbox is a connection's output, in order. Its lock is never held during I/O,
// so adding to it does not wait for the client.
type outbox struct {
	hangUp context.CancelCauseFunc

	mu      sync.Mutex
	changed sync.Cond
	next    parcel
	sending debt
	closed  bool
}

func newOutbox(hangUp context.CancelCauseFunc) *outbox {
	o := &outbox{hangUp: hangUp}
	o.changed.L = &o.mu
	return o
}

// addReplies also sets the protocol of what follows them, so that events change
// their form exactly at the reply to HELLO.
func (o *outbox) addReplies(replies []byte, protocol resp.Protocol) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.next.ready.Protocol = protocol
	if len(replies) > 0 {
		o.next.ready.Buf = append(o.next.ready.Buf, replies...)
		o.next.debt.replyBytes += len(replies)
		o.changed.Broadcast()
	}
}

func (o *outbox) addLate(reply lateReply) {
	o.mu.Lock()
	defer o.mu.Unlock()
	reply.at, reply.protocol = len(o.next.ready.Buf), o.next.ready.Protocol
	o.next.late = append(o.next.late, reply)
	o.next.debt.lateReplies++
	o.next.debt.replyBytes += len(reply.group)
	o.changed.Broadcast()
}

// addEvent drops a subscriber that is too far behind. Skipping an event instead
// would leave it believing in an old primary; a new connection makes it ask again.
func (o *outbox) addEvent(words ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	if o.next.debt.eventBytes+o.sending.eventBytes > maxUnsentEvents {
		o.closed = true
		o.hangUp(dropSlowSubscriber)
		return
	}
	w := &o.next.ready
	before := len(w.Buf)
	w.Push(len(words))
	w.BulkStrings(words...)
	o.next.debt.eventBytes += len(w.Buf) - before
	o.changed.Broadcast()
}

func (o *outbox) awaitRoom() { o.awaitDebt(maxLateReplies, maxUnsentReplies) }

func (o *outbox) awaitLateReplies() { o.awaitDebt(0, maxUnsentReplies) }

func (o *outbox) awaitSent() { o.awaitDebt(0, 0) }

func (o *outbox) awaitDebt(lateReplies, replyBytes int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for !o.closed && (o.next.debt.lateReplies+o.sending.lateReplies > lateReplies ||
		o.next.debt.replyBytes+o.sending.replyBytes > replyBytes) {
		o.changed.Wait()
	}
}

// exchange takes back a parcel that has been sent, and waits for the next one.
// It reports false once the outbox is closed and empty.
func (o *outbox) exchange(sent parcel) (parcel, bool) {
	sent.ready.Reset()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sending = debt{}
	o.changed.Broadcast()
	for o.next.debt == (debt{}) {
		if o.closed {
			return parcel{}, false
		}
		o.changed.Wait()
	}
	next := o.next
	o.sending = next.debt
	o.next = parcel{ready: resp.Writer{Buf: sent.ready.Buf, Protocol: next.ready.Protocol}}
	return next, true
}

// close ends every wait. What was already added can still be sent.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.changed.Broadcast()
}

// unsent counts the bytes that have not reached the socket.
func (o *outbox) unsent() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.next.ready.Buf) + o.sending.replyBytes + o.sending.eventBytes
}
