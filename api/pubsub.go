package api

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/picket-ha/picket/internal/glob"
)

// topicKind says how a subscription's name is compared with a channel.
type topicKind uint8

const (
	byChannel topicKind = iota
	byPattern
	topicKinds
)

// prefix turns "subscribe" into "psubscribe".
func (k topicKind) prefix() string {
	if k == byPattern {
		return "p"
	}
	return ""
}

// subscriptions are one client's.
type subscriptions struct {
	names [topicKinds]map[string]struct{}
	bytes int
}

func (s *subscriptions) count() int { return len(s.names[byChannel]) + len(s.names[byPattern]) }

// admits reports whether all of these names fit within the limits.
func (s *subscriptions) admits(kind topicKind, names [][]byte) bool {
	added, bytes := map[string]bool{}, s.bytes
	for _, name := range names {
		if _, known := s.names[kind][string(name)]; !known && !added[string(name)] {
			added[string(name)] = true
			bytes += len(name)
		}
	}
	return s.count()+len(added) <= maxSubscriptions && bytes <= maxSubscriptionBytes
}

// hub knows who subscribes to what. Its lock comes before an outbox's. A change
// and its confirmation are made under it together, so that no event arrives
// before "subscribe" or after "unsubscribe".
type hub struct {
	mu     sync.Mutex
	topics [topicKinds]map[string]map[*outbox]struct{}
}

func newHub() *hub {
	return &hub{topics: [topicKinds]map[string]map[*outbox]struct{}{{}, {}}}
}

func (h *hub) publish(channel, payload string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for subscriber := range h.topics[byChannel][channel] {
		subscriber.addEvent("message", channel, payload)
	}
	for pattern, subscribers := range h.topics[byPattern] {
		if glob.Match(pattern, channel) {
			for subscriber := range subscribers {
				subscriber.addEvent("pmessage", pattern, channel, payload)
			}
		}
	}
}

func (h *hub) counts() (channels, patterns int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.topics[byChannel]), len(h.topics[byPattern])
}

func (h *hub) leave(subscriber *outbox, own *subscriptions) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for kind := range topicKinds {
		for name := range own.names[kind] {
			h.removeLocked(subscriber, own, kind, name)
		}
	}
}

func (h *hub) addLocked(subscriber *outbox, own *subscriptions, kind topicKind, name string) {
	if _, known := own.names[kind][name]; known {
		return
	}
	if own.names[kind] == nil {
		own.names[kind] = map[string]struct{}{}
	}
	own.names[kind][name] = struct{}{}
	own.bytes += len(name)
	if h.topics[kind][name] == nil {
		h.topics[kind][name] = map[*outbox]struct{}{}
	}
	h.topics[kind][name][subscriber] = struct{}{}
}

func (h *hub) removeLocked(subscriber *outbox, own *subscriptions, kind topicKind, name string) {
	if _, known := own.names[kind][name]; !known {
		return
	}
	delete(own.names[kind], name)
	own.bytes -= len(name)
	delete(h.topics[kind][name], subscriber)
	if len(h.topics[kind][name]) == 0 {
		delete(h.topics[kind], name)
	}
}

func (k topicKind) subscribe(c *client, _ context.Context, names [][]byte) error {
	if !c.subscriptions.admits(k, names) {
		return refusal(fmt.Sprintf("ERR too many subscriptions: a client may have %d, with %d bytes of names in all",
			maxSubscriptions, maxSubscriptionBytes))
	}
	c.changeSubscriptions(k.prefix()+"subscribe", names, func(name string) {
		c.server.hub.addLocked(c.outbox, &c.subscriptions, k, name)
	})
	// The user's rights may have shrunk since they were checked.
	if user, _ := c.server.accounts.find(c.profile.user); !c.mayKeepListening(user) {
		c.dismiss(nil)
	}
	return nil
}

func (k topicKind) unsubscribe(c *client, _ context.Context, names [][]byte) error {
	verb := k.prefix() + "unsubscribe"
	if len(names) == 0 {
		for _, name := range slices.Sorted(maps.Keys(c.subscriptions.names[k])) {
			names = append(names, []byte(name))
		}
	}
	if len(names) == 0 {
		c.reply.Push(3)
		c.reply.BulkString(verb)
		c.reply.Null()
		c.reply.Int(int64(c.subscriptions.count()))
		c.post() // Like any confirmation, it is sent even under CLIENT REPLY OFF.
		return nil
	}
	c.changeSubscriptions(verb, names, func(name string) {
		c.server.hub.removeLocked(c.outbox, &c.subscriptions, k, name)
	})
	return nil
}

func (c *client) changeSubscriptions(verb string, names [][]byte, change func(name string)) {
	c.server.hub.mu.Lock()
	defer c.server.hub.mu.Unlock()
	for _, name := range names {
		change(string(name))
		c.reply.Push(3)
		c.reply.BulkString(verb)
		c.reply.Bulk(name)
		c.reply.Int(int64(c.subscriptions.count()))
	}
	c.post()
}
