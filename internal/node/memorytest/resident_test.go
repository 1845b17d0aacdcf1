package memorytest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// shape is a kind of key: its command, how many elements it has, and the range of their sizes.
type shape struct {
	command           string
	elements          int
	smallest, largest int
}

type writer struct {
	*node
	random *rand.Rand
	filler []byte
	keys   int
	args   [][]byte
}

func newWriter(n *node) *writer {
	return &writer{node: n, random: rand.New(rand.NewPCG(1, 2)), filler: make([]byte, 1<<20)}
}

// between is uniform in the logarithm, so each doubling is as likely as another.
func (w *writer) between(least, most int) int {
	return int(float64(least) * math.Pow(float64(most)/float64(least), w.random.Float64()))
}

// addKey returns the bytes of the key and its elements.
func (w *writer) addKey(s shape) (size int) {
	w.keys++
	w.args = append(w.args[:0], strconv.AppendInt([]byte("key:"), int64(w.keys), 10))
	if s.command == "XADD" {
		return w.addEntries(w.args[0], s)
	}
	for i := range w.between(1, s.elements+1) {
		element := w.filler[:w.between(s.smallest, s.largest)]
		if s.command == "SADD" || s.command == "ZADD" {
			element = strconv.AppendInt(slices.Clip(element), int64(i), 10)
		}
		if s.command == "HSET" || s.command == "ZADD" {
			w.args = append(w.args, strconv.AppendInt(nil, int64(i), 10))
		}
		w.args = append(w.args, element)
	}
	w.add(s.command, w.args...)
	for _, arg := range w.args {
		size += len(arg)
	}
	return size
}

func (w *writer) addEntries(key []byte, s shape) (size int) {
	for range w.between(1, s.elements+1) {
		value := w.filler[:w.between(s.smallest, s.largest)]
		w.add(s.command, key, []byte("*"), []byte("field"), value)
		size += len(value)
	}
	return size + len(key)
}

// write makes new keys, and gives each shape an equal share of the bytes.
func (w *writer) write(bytes int, shapes ...shape) {
	for written := make([]int, len(shapes)); slices.Min(written) < bytes/len(shapes); {
		next := slices.Index(written, slices.Min(written))
		if written[next] += w.addKey(shapes[next]); len(w.queue.Buf) > 128<<10 {
			w.flush()
		}
	}
	w.flush()
}

// hasRaceDetector says that the node is built with it too, and holds several times the memory for its sake.
func hasRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// held is the process's resident memory, or with the race detector what its allocators have mapped.
func (n *node) held(field string) int {
	if hasRaceDetector() {
		return n.number("allocator_resident")
	}
	return n.status(field)
}

func TestResidentMemoryStaysNearTheLimit(t *testing.T) {
	var (
		short, medium, long = shape{"SET", 1, 16, 256}, shape{"SET", 1, 256, 16 << 10}, shape{"SET", 1, 16 << 10, 256 << 10}
		hashes, lists       = shape{"HSET", 50, 8, 100}, shape{"RPUSH", 200, 8, 200}
		sets, sorted        = shape{"SADD", 300, 8, 60}, shape{"ZADD", 300, 8, 60}
	)
	// Each phase of a load writes an equal part of ten times the limit.
	loads := map[string][][]shape{
		"strings":  {{short, medium, long}},
		"types":    {{short, medium, long, hashes, lists, sets, sorted}},
		"streams":  {{{"XADD", 100, 100, 4000}}},
		"shifting": {{short}, {long}, {hashes}, {medium}, {sorted, sets}, {short}, {lists}, {medium}},
	}
	limit, policies := *megabytesFlag<<20, []string{"allkeys-lru", "allkeys-random"}
	if limit == 0 {
		t.Parallel()
		limit, policies = 4<<20, policies[:1]
		loads = map[string][][]shape{"small": {{medium}, {long}, {medium, {"RPUSH", 20, 500, 2000}}, {long, medium}}}
	}
	for name, phases := range loads {
		for _, policy := range policies {
			t.Run(name+"/"+policy, func(t *testing.T) {
				w := newWriter(start(t, testbed.PicketNode, fmt.Sprint("maxmemory ", limit), "maxmemory-policy "+policy))
				allowed := limit * 3 / 2
				if name == "shifting" { // Strings fill new slabs while the last collections still pin the heap.
					allowed = limit * 5 / 2
				}
				if *megabytesFlag == 0 { // The fixed costs dwarf a small limit.
					allowed += w.held("VmRSS") + 12<<20
				}
				for _, shapes := range phases {
					w.write(10*limit/len(phases), shapes...)
					t.Logf("after %v: peak of %.2f times the limit", shapes, float64(w.held("VmHWM"))/float64(limit))
				}
				if peak, used := w.held("VmHWM"), w.number("used_memory"); peak > allowed || used > limit+limit/50 || used < limit*9/10 {
					t.Errorf("it held up to %d bytes, and may hold %d; it uses %d of %d", peak, allowed, used, limit)
				}
			})
		}
	}
}

func TestDeletedDataGivesItsMemoryBack(t *testing.T) {
	size, shapes := 24<<20, []shape{{"SET", 1, 4000, 4001}, {"SET", 1, 40 << 10, 100 << 10}}
	if *megabytesFlag > 0 {
		size, shapes = *megabytesFlag<<20, append(shapes, shape{"SET", 1, 16, 256}, shape{"HSET", 50, 8, 100})
	}
	// Every tenth key stays, so that hardly a page empties by itself.
	most := func(command string, args ...[]byte) func(*writer) {
		return func(w *writer) {
			for i := range w.keys {
				if i%10 != 0 {
					w.add(command, append([][]byte{fmt.Append(nil, "key:", i)}, args...)...)
				}
				if w.queued == 10_000 {
					w.flush()
				}
			}
			w.flush()
		}
	}
	t.Parallel()
	for name, remove := range map[string]func(*writer){
		"DEL": most("DEL"), "expiry": most("PEXPIRE", []byte("1")), "FLUSHALL": func(w *writer) { w.Do("FLUSHALL") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWriter(start(t, testbed.PicketNode))
			empty := w.held("VmRSS")
			w.write(size, shapes...)
			full := w.held("VmRSS")
			wanted := size * 3 / 4
			if *megabytesFlag > 0 {
				wanted = (full - empty) * 4 / 5
			}
			remove(w)
			testbed.Retry(t, func() error {
				if left := w.held("VmRSS"); full-left < wanted {
					return fmt.Errorf("it held %d bytes when empty and %d when full, and still holds %d", empty, full, left)
				}
				return nil
			})
			t.Logf("it held %d MiB when empty and %d when full, and now %d", empty>>20, full>>20, w.held("VmRSS")>>20)
		})
	}
}
