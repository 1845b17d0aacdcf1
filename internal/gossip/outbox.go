package gossip

import "sync"

const (
	// maxBroadcastBytes fits one packet. A longer hello travels only with the periodic state.
	maxBroadcastBytes = 1200
	// transmissions is how many packets carry each broadcast.
	transmissions = 8
)

// outbox holds at most one broadcast for each group.
type outbox struct {
	mutex   sync.Mutex
	byGroup map[string]*broadcast
}

type broadcast struct {
	message []byte
	left    int
}

func (o *outbox) put(group string, message []byte) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.byGroup == nil {
		o.byGroup = map[string]*broadcast{}
	}
	delete(o.byGroup, group)
	if len(message) <= maxBroadcastBytes {
		o.byGroup[group] = &broadcast{message: message, left: transmissions}
	}
}

// take fills a packet that has room bytes left, where each message costs overhead more.
func (o *outbox) take(overhead, room int) [][]byte {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	var messages [][]byte
	for group, waiting := range o.byGroup {
		if room -= overhead + len(waiting.message); room < 0 {
			break
		}
		messages = append(messages, waiting.message)
		if waiting.left--; waiting.left == 0 {
			delete(o.byGroup, group)
		}
	}
	return messages
}
