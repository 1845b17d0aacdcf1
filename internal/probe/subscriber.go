package probe

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
)

const (
	subscriberPurpose = "pubsub"
	// quietTime is the silence after which a subscriber pings, and after which
	// again it gives up. Hellos come more often, so a healthy one never pings.
	quietTime       = 3 * time.Second
	firstRetryDelay = 10 * time.Millisecond
	maxRetryDelay   = time.Second
)

// listen keeps the node's hello channel subscribed for as long as it is watched.
func (n *node) listen() {
	var delay time.Duration
	var lastBreak time.Time
	for pause(n.life, delay) {
		delay = min(max(2*delay, firstRetryDelay), maxRetryDelay)
		if n.subscribe() {
			// A server that drops each subscription at once is not redialled in a tight loop.
			if time.Since(lastBreak) > maxRetryDelay {
				delay = 0
			}
			lastBreak = time.Now()
		}
	}
}

// subscribe reads one connection to its end, and reports whether the subscription was ever up.
func (n *node) subscribe() bool {
	ctx, cancel := context.WithTimeout(n.life, quietTime)
	defer cancel()
	s, err := n.endpoint.connect(ctx, n.life, subscriberPurpose)
	if err != nil {
		return false
	}
	defer s.close()
	channel := s.client.Subscribe(ctx)
	defer func() { _ = channel.Close() }()
	if channel.Subscribe(ctx, model.HelloChannel) != nil {
		return false
	}
	first, err := receive(ctx, channel)
	if confirmed, _ := first.(*redis.Subscription); err != nil || confirmed == nil || confirmed.Kind != "subscribe" {
		return false
	}
	n.reportChannel(true)
	n.readHellos(channel)
	n.reportChannel(false)
	return true
}

func (n *node) reportChannel(subscribed bool) {
	if n.life.Err() == nil {
		n.links.sink.ChannelChanged(n.key, subscribed)
	}
}

func (n *node) readHellos(channel *redis.PubSub) {
	for pinged := false; n.life.Err() == nil; {
		received, err := receive(n.life, channel)
		switch {
		case err == nil:
			pinged = false
			n.forward(received)
		case serverSaid(err, "BUSY", "LOADING", "MASTERDOWN"):
			// That answers our ping, and the subscription stands.
			pinged = false
		case errors.Is(err, os.ErrDeadlineExceeded) && !pinged && n.pingChannel(channel) == nil:
			pinged = true
		default:
			return
		}
	}
}

func (n *node) pingChannel(channel *redis.PubSub) error {
	ctx, cancel := context.WithTimeout(n.life, quietTime)
	defer cancel()
	return channel.Ping(ctx)
}

func (n *node) forward(received any) {
	message, isMessage := received.(*redis.Message)
	if !isMessage || message.Channel != model.HelloChannel {
		return
	}
	if hello, err := model.ParseHello(message.Payload); err == nil && hello.From.ID != n.endpoint.self && n.life.Err() == nil {
		n.links.sink.Heard(hello)
	}
}

// receive waits for one message. go-redis panics on an array of the wrong shape.
func receive(ctx context.Context, channel *redis.PubSub) (received any, err error) {
	defer func() {
		if recover() != nil {
			received, err = nil, unexpectedReply("SUBSCRIBE")
		}
	}()
	return channel.ReceiveTimeout(ctx, quietTime)
}
