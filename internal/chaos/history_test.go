package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// Clients share a few keys, and move on to fresh ones to keep each key's history short.
	keysOfEachType, commandsPerKeySet = 2, 1000
	// never is when a command of unknown outcome is taken to end: it may run at any later time.
	never time.Duration = math.MaxInt64
)

type verb string

const (
	get  verb = "GET"
	set  verb = "SET"
	del  verb = "DEL"
	incr verb = "INCR"
)

// operation is a command that ran, or may have. A key takes either SET and DEL, or INCR, and an absent one reads as 0.
type operation struct {
	client string
	verb   verb
	key    string
	// value is what SET wrote, or what GET or INCR returned.
	value      int64
	start, end time.Duration
}

func (o operation) unknown() bool { return o.end == never }

func (o operation) command() string {
	if o.verb == set {
		return fmt.Sprintf("SET %s %d", o.key, o.value)
	}
	return string(o.verb) + " " + o.key
}

// history gathers what all clients saw.
type history struct {
	began time.Time

	mu       sync.Mutex
	drawn    int64
	byKey    map[string][]operation
	refusals map[string]int
	// garbled has the replies that their command cannot have.
	garbled []string
}

func newHistory() *history {
	return &history{began: time.Now(), byKey: map[string][]operation{}, refusals: map[string]int{}}
}

func (h *history) now() time.Duration { return time.Since(h.began) }

// clock returns a moment as the servers' logs show it.
func (h *history) clock(at time.Duration) string {
	if at == never {
		return "unknown"
	}
	return h.began.Add(at).Format("15:04:05.000000")
}

func (h *history) draw(random *rand.Rand, mayWrite bool) operation {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.drawn++
	o := operation{verb: set, key: "register", value: h.drawn}
	if random.IntN(2) == 0 {
		o = operation{verb: incr, key: "counter"}
	}
	if !mayWrite || random.IntN(3) == 0 {
		o.verb = get
	}
	o.key = fmt.Sprintf("%s:%d:%d", o.key, h.drawn/commandsPerKeySet, random.IntN(keysOfEachType))
	return o
}

// drawIn is draw for a cluster. It puts the key in a tag's slot, and deletes too, since a move could uncover an old copy.
func (h *history) drawIn(tag string, random *rand.Rand, mayWrite bool) operation {
	o := h.draw(random, mayWrite)
	// A busy key's old copy would soon be overwritten, so half of the commands go to the ballast.
	if o.key = tag + o.key; random.IntN(2) == 0 {
		if o.key = ballastKey(tag, random.IntN(ballastKeys)); o.verb == incr {
			o.verb, o.value = del, 0
		}
	} else if o.verb == set && random.IntN(3) == 0 {
		o.verb, o.value = del, 0
	}
	return o
}

// record takes a command's reply, which is nil if none came, and reports whether it is known to have run.
func (h *history) record(o operation, r *reply) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	var err error
	switch {
	case r == nil && o.verb == get:
		return false
	case r == nil:
		o.end = never
	case r.refused:
		code, _, _ := strings.Cut(r.text, " ")
		h.refusals[code]++
		h.byKey[o.key] = slices.Grow(h.byKey[o.key], 1) // The final read must see that it did not run.
		return false
	case o.verb == get:
		o.value, err = strconv.ParseInt(cmp.Or(r.text, "0"), 10, 64)
	case o.verb == incr:
		o.value, err = strconv.ParseInt(r.text, 10, 64)
	case o.verb == del:
		_, err = strconv.ParseBool(r.text)
	case r.text != "OK":
		err = strconv.ErrSyntax
	}
	if err != nil {
		h.garbled = append(h.garbled, fmt.Sprintf("%s: %s got %+v", o.client, o.command(), *r))
		return false
	}
	h.byKey[o.key] = append(h.byKey[o.key], o)
	return r != nil
}

// keys and summary are for when the clients have stopped.
func (h *history) keys() []string { return slices.Sorted(maps.Keys(h.byKey)) }

func (h *history) summary() string {
	var reads, writes, unknown int
	for _, operations := range h.byKey {
		for _, o := range operations {
			switch {
			case o.unknown():
				unknown++
			case o.verb == get:
				reads++
			default:
				writes++
			}
		}
	}
	return fmt.Sprintf("%d keys, %d reads, %d acknowledged writes, %d writes of unknown outcome, refusals %v",
		len(h.byKey), reads, writes, unknown, h.refusals)
}
