package probe

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/sleep"
)

const (
	// quietTime is the silence after which a subscriber pings, and after which
	// again it gives up. Hellos come more often, so a healthy one never pings.
	quietTime       = 3 * time.Second
	firstRetryDelay = 10 * time.Millisecond
	maxRetryDelay   = time.Second
	maxRushedWaits  = 10
)

// listen keeps the node's hello channel subscribed for as long as it is watched.
func (n *node) listen() {
	var delay time.Duration
	var lastBreak time.Time
	for sleep.For(n.life, delay) {
		delay = min(max(2*delay, firstRetryDelay), maxRetryDelay)
		if n.subscribe() {
			// A server that drops each subscription at once is not redialled in a tight loop.
			if time.Since(lastBreak) > maxRetryDelay {
				delay = 0
			}
			lastBreak = time.Now()
		} else if n.links.reaches(model.HushedPace) {
			n.awaitPong()
		}
		// Each promotion breaks some subscriptions, and redialling them would delay the next.
		for waits := 0; waits < maxRushedWaits && n.links.reaches(model.RushedPace) && sleep.For(n.life, maxRetryDelay); waits++ {
			delay = rand.N(maxRetryDelay) // They must not all return at once.
		}
	}
}

// awaitPong leaves it to the PINGs to find out when a dead node is back, which halves the dials of a large outage.
func (n *node) awaitPong() {
	select {
	case <-n.ponged: // It may be from before the failure.
	default:
	}
	select {
	case <-n.ponged:
	case <-n.life.Done():
	}
}

// subscribe reads one connection to its end, and reports whether the subscription was ever up.
func (n *node) subscribe() bool {
	ctx, cancel := context.WithTimeout(n.life, quietTime)
	defer cancel()
	s, err := n.endpoint.connect(ctx, n.life, "pubsub")
	if err != nil {
		return false
	}
	defer s.close()
	if s.run(ctx) != nil {
		return false
	}
	if s.wire.tell(s.access.spell("SUBSCRIBE"), model.HelloChannel) != nil {
		return false
	}
	if first, err := s.wire.receive(quietTime); err != nil || first.kind != "subscribe" {
		return false
	}
	n.reportChannel(true)
	n.readHellos(s)
	n.reportChannel(false)
	return true
}

func (n *node) reportChannel(subscribed bool) {
	if n.life.Err() == nil {
		n.links.sink.ChannelChanged(n.key, subscribed)
	}
}

func (n *node) readHellos(s *session) {
	for pinged := false; ; {
		wait := quietTime
		if !pinged && n.links.reaches(model.HushedPace) {
			wait += model.HushFactor * model.HelloPeriod
		}
		received, err := s.wire.receive(wait)
		switch {
		case !s.current():
			return
		case err == nil:
			pinged = false
			n.forward(received)
		case errors.Is(err, os.ErrDeadlineExceeded) && !pinged && s.wire.tell(s.access.spell("PING")) == nil:
			pinged = true
		default:
			return
		}
	}
}

func (n *node) forward(received push) {
	if received.kind != "message" || received.channel != model.HelloChannel {
		return
	}
	if hello, err := model.ParseHello(received.payload); err == nil && hello.From.ID != n.links.options.ID && n.life.Err() == nil {
		n.links.sink.Heard(hello)
	}
}
