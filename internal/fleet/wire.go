package fleet

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

const (
	wireVersion = 1

	// MaxSize bounds the Size up to which a supervisor takes commands. Concurrent ones can go past it, so a merge may reach MaxMergedSize.
	MaxSize       = 4 << 20
	MaxMergedSize = 2 * MaxSize
)

// Kind is the step of an exchange.
type Kind byte

// A supervisor offers its digest. One whose own differs asks, and is told what it lacks.
const (
	Offer Kind = 'O'
	Ask   Kind = 'A'
	Tell  Kind = 'T'
)

// Message has a Digest unless it tells, Seen if it asks, and an Update if it tells.
type Message struct {
	Kind   Kind
	Digest Digest
	Seen   []model.Stamp
	Update Update
}

var errBadMessage = errors.New("damaged or unknown message about group definitions")

// Encode writes a version byte, the kind and its fields. A number is a uvarint, and a text or a list follows its length.
func (m Message) Encode() []byte {
	data := []byte{wireVersion, byte(m.Kind)}
	switch m.Kind {
	case Offer:
		data = binary.AppendUvarint(data, uint64(m.Digest))
	case Ask:
		data = appendStamps(binary.AppendUvarint(data, uint64(m.Digest)), m.Seen)
	case Tell:
		data = appendUpdate(data, m.Update)
	}
	return data
}

func appendUpdate(data []byte, u Update) []byte {
	whole := byte(0)
	if u.Whole {
		whole = 1
	}
	data = appendStamps(appendStamps(append(data, whole), u.Base), u.Seen)
	data = binary.AppendUvarint(data, uint64(len(u.Changes)))
	for _, change := range u.Changes {
		data = appendStamp(appendText(appendText(appendText(data, change.Group), change.Name), string(change.Value)), change.Stamp)
	}
	data = binary.AppendUvarint(data, uint64(len(u.Primaries)))
	for _, group := range slices.Sorted(maps.Keys(u.Primaries)) {
		data = appendText(appendText(data, group), u.Primaries[group].String())
	}
	return data
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func appendStamp(data []byte, stamp model.Stamp) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(data, uint64(stamp.At)), uint64(stamp.By))
}

func appendStamps(data []byte, stamps []model.Stamp) []byte {
	data = binary.AppendUvarint(data, uint64(len(stamps)))
	for _, stamp := range stamps {
		data = appendStamp(data, stamp)
	}
	return data
}

// Decode refuses all of a message that has any fault.
func Decode(data []byte) (Message, error) {
	if len(data) < 2 || data[0] != wireVersion {
		return Message{}, errBadMessage
	}
	m, r := Message{Kind: Kind(data[1])}, reader{rest: data[2:]}
	switch m.Kind {
	case Offer:
		m.Digest = Digest(r.number(math.MaxUint64))
	case Ask:
		m.Digest, m.Seen = Digest(r.number(math.MaxUint64)), r.stamps()
	case Tell:
		m.Update = r.update()
	default:
		r.failed = true
	}
	if r.failed || len(r.rest) > 0 {
		return Message{}, errBadMessage
	}
	return m, nil
}

// reader stops at the first fault. Its lists grow by what is there, never by what is claimed.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) require(condition bool) {
	if !condition {
		r.rest, r.failed = nil, true
	}
}

func (r *reader) number(limit uint64) uint64 {
	number, length := binary.Uvarint(r.rest)
	if r.require(length > 0 && number <= limit); r.failed {
		return 0
	}
	r.rest = r.rest[length:]
	return number
}

func (r *reader) text() string {
	length := r.number(MaxSize)
	if r.require(length <= uint64(len(r.rest))); r.failed {
		return ""
	}
	text := string(r.rest[:length])
	r.rest = r.rest[length:]
	return text
}

func (r *reader) stamp() model.Stamp {
	stamp := model.Stamp{At: int64(r.number(math.MaxInt64 / 2)), By: model.Author(r.number(math.MaxUint64))}
	r.require(stamp.At > 0)
	return stamp
}

func (r *reader) stamps() (stamps []model.Stamp) {
	for left := r.number(uint64(DefaultBounds().Authors)); left > 0 && !r.failed; left-- {
		stamp := r.stamp()
		r.require(len(stamps) == 0 || byAuthor(stamps[len(stamps)-1], stamp) < 0)
		stamps = append(stamps, stamp)
	}
	return stamps
}

func (r *reader) update() (u Update) {
	u.Whole, u.Base, u.Seen = r.number(1) == 1, r.stamps(), r.stamps()
	for left := r.number(MaxMergedSize / changeFraming); left > 0 && !r.failed; left-- {
		change := model.Change{Group: r.text(), Name: r.text(), Value: model.Secret(r.text()), Stamp: r.stamp()}
		r.require(change.Group != "" && change.Name != "" && (change.Name != address || addressOf(change) != model.Addr{}))
		r.require(len(u.Changes) == 0 || byRegister(u.Changes[len(u.Changes)-1], change) < 0)
		u.Changes = append(u.Changes, change)
	}
	for left := r.number(uint64(len(u.Changes))); left > 0 && !r.failed; left-- {
		group := r.text()
		primary, err := parseAddr(r.text())
		if r.require(err == nil); u.Primaries == nil {
			u.Primaries = map[string]model.Addr{}
		}
		u.Primaries[group] = primary
	}
	return u
}
