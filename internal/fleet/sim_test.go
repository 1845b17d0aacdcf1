package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// The simulator runs this package's rules and wire format on 2 to 5 supervisors. Messages are lost, repeated and
// reordered, clocks are wrong, supervisors are away for long, saves fail, and state is wiped or restored from a backup.
//
// Checked at each step:
//   - No supervisor takes back an add whose removal it has had.
//   - A group that has failed over is stopped only if there has been a removal.
//   - An add that arrives does not start a group at a primary which the sender has replaced.
//   - Each running group has the options of its supervisor's set.
//
// Checked after healing: the sets are equal and within their bounds; no change was lost
// without cause; and every supervisor runs the added groups, and no removed one.

type simGroup struct {
	// added is the address that names the data. Its nodes are that, and the next two ports.
	added, primary model.Addr
	failovers      int
	options        map[string]model.Secret
	// apart is set once the group has been kept against a conflicting add.
	apart bool
}

// disk is all that a supervisor keeps. It is replaced whole, as in a save.
type disk struct {
	set    Set
	groups map[string]simGroup
	// buried holds the adds that it has had, and then seen removed.
	buried map[model.Stamp]bool
}

type simSupervisor struct {
	disk
	backup disk
	author model.Author
	skew   int64
	away   bool
}

type packet struct {
	from, to *simSupervisor
	data     []byte
	// stale lists the addresses that the sender knew to be replaced.
	stale map[string]model.Addr
}

type world struct {
	random      *rand.Rand
	bounds      Bounds
	now         int64
	supervisors []*simSupervisor
	network     []packet
	lossy       bool
	// said holds every change, and removals the latest one of each group.
	said     []model.Change
	removals map[string]model.Stamp
	// wiped is set once a change may have gone with a disk.
	wiped   bool
	reached map[string]int
	err     error
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func pick[T any](w *world, from []T) T { return from[w.random.IntN(len(from))] }

func (w *world) fail(format string, args ...any) { w.err = cmp.Or(w.err, fmt.Errorf(format, args...)) }

func nodesOf(added model.Addr) []model.Addr {
	return []model.Addr{added, {Host: added.Host, Port: added.Port + 1}, {Host: added.Host, Port: added.Port + 2}}
}

func (s *simSupervisor) running(name string) Running {
	group, found := s.groups[name]
	if !found {
		return Running{}
	}
	return Running{Primary: group.primary, Nodes: nodesOf(group.added), Rooted: group.failovers > 0}
}

func storm(seed uint64) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), bounds: DefaultBounds(), now: 1 << 30, lossy: true, removals: map[string]model.Stamp{}, reached: map[string]int{}}
	if seed%2 == 0 {
		w.bounds.Tombstones = 1 + w.random.IntN(2)
	}
	if seed%8 == 1 {
		w.bounds.Authors = 2
	}
	for range 2 + w.random.IntN(4) {
		blank := disk{set: Set{Bounds: w.bounds}}
		w.supervisors = append(w.supervisors, &simSupervisor{disk: blank, backup: blank, author: model.Author(w.random.Uint64()), skew: w.random.Int64N(200) - 100})
	}
	for step := 0; step < 400 && w.err == nil; step++ {
		w.now += w.random.Int64N(3)
		switch s, draw := pick(w, w.supervisors), w.random.IntN(100); {
		case draw < 12:
			w.command(s)
		case draw < 16:
			w.failOver(s)
		case draw < 19:
			s.away = !s.away
		case draw < 21:
			w.restart(s, seed%3 == 0)
		case draw < 35:
			w.offer(s)
		case len(w.network) > 0:
			w.deliver(w.random.IntN(len(w.network)))
		}
	}
	w.heal()
	return w
}

func (w *world) restart(s *simSupervisor, mishaps bool) {
	switch s.author = model.Author(w.random.Uint64()); {
	case !mishaps || w.chance(0.4):
		s.backup = s.disk
	case w.chance(0.5):
		s.disk, w.wiped = s.backup, true
	default:
		s.disk, w.wiped = disk{set: Set{Bounds: w.bounds}}, true
	}
}

func (w *world) command(s *simSupervisor) {
	command := Command{Group: fmt.Sprint("g", w.random.IntN(5))}
	option := Option{Name: pick(w, []string{"paused", "quorum"}), Value: model.Secret(fmt.Sprint(len(w.said)))}
	switch _, exists := s.groups[command.Group]; {
	case !exists:
		command.Primary, command.Options = model.Addr{Host: "10.0.0.1", Port: uint16(10 + 10*w.random.IntN(2))}, []Option{option}
	case w.chance(0.4):
		command.Remove = true
	default:
		command.Options = []Option{option}
	}
	removed := s.set.Removed(command.Group) && command.Primary != model.Addr{}
	next, stamp := s.set.Say(w.now+s.skew, s.author, command)
	for _, change := range next.Changes {
		if change.Stamp == stamp {
			w.said = append(w.said, change)
		}
	}
	if command.Remove && stamp.After(w.removals[command.Group]) {
		w.removals[command.Group] = stamp
	}
	w.install(s, next, nil, nil)
	group, exists := s.groups[command.Group]
	if exists == command.Remove || exists && group.options[option.Name] != option.Value {
		w.fail("a command had no effect where it was said: %+v", command)
	}
	if removed && len(group.options) > 1 {
		w.fail("%s inherited an option from before it was added", command.Group)
	}
}

func (w *world) failOver(s *simSupervisor) {
	if len(s.groups) == 0 {
		return
	}
	name := pick(w, slices.Sorted(maps.Keys(s.groups)))
	group := s.groups[name]
	group.primary, group.failovers = nodesOf(group.added)[1+group.failovers%2], group.failovers+1
	s.groups = maps.Clone(s.groups)
	s.groups[name] = group
}

func (w *world) send(from, to *simSupervisor, m Message) {
	p := packet{from: from, to: to, data: m.Encode(), stale: map[string]model.Addr{}}
	for name, group := range from.groups {
		if group.primary != group.added {
			p.stale[name] = group.added
		}
	}
	w.network = append(w.network, p)
}

func (w *world) offer(s *simSupervisor) {
	for _, other := range w.supervisors {
		if other != s && len(s.set.Seen) > 0 && (!w.lossy || w.chance(0.5)) {
			w.send(s, other, Message{Kind: Offer, Digest: s.set.Digest()})
		}
	}
}

func (w *world) deliver(index int) {
	p := w.network[index]
	if !w.lossy || w.chance(0.9) {
		w.network = slices.Delete(w.network, index, index+1)
	}
	if w.lossy && (p.from.away || p.to.away || w.chance(0.1)) {
		return
	}
	m, err := Decode(p.data)
	switch s := p.to; {
	case err != nil:
		w.fail("a message was refused: %v", err)
	case m.Kind == Tell:
		if m.Update.Whole {
			w.reached["a whole set"]++
		}
		w.install(s, s.set.Merge(m.Update), m.Update.Primaries, p.stale)
	case m.Digest == s.set.Digest():
	case m.Kind == Offer:
		w.send(s, p.from, Message{Kind: Ask, Digest: s.set.Digest(), Seen: s.set.Seen})
	default:
		if update, needed := s.set.Answer(m.Seen, m.Digest, s.running); needed {
			w.send(s, p.from, Message{Kind: Tell, Update: update})
		}
	}
}

// install does what the driver does with a new set.
func (w *world) install(s *simSupervisor, next Set, primaries, stale map[string]model.Addr) {
	saved := disk{set: next, groups: map[string]simGroup{}, buried: map[model.Stamp]bool{}}
	maps.Copy(saved.groups, s.groups)
	maps.Copy(saved.buried, s.buried)
	for _, action := range Plan(s.set, next, primaries, s.running) {
		w.act(saved.groups, action, stale[action.Group])
	}
	for _, name := range Differing(s.set, next) {
		was, is := s.set.definition(name), next.definition(name)
		if was.isAdded() && !is.isAdded() {
			saved.buried[was.added.Stamp] = true
		}
		if is.isAdded() && saved.buried[is.added.Stamp] && w.exact() {
			w.fail("%s was resurrected", name)
		}
		if group, runs := saved.groups[name]; runs && !group.apart && !maps.Equal(group.options, valuesOf(is.options)) {
			w.fail("%s runs with other options than its definition has", name)
		}
	}
	if stale == nil || !w.lossy || w.chance(0.95) {
		s.disk = saved
	}
}

// exact is false where authors are dropped, which gives up all but convergence.
func (w *world) exact() bool { return w.bounds.Authors == DefaultBounds().Authors }

func valuesOf(options []model.Change) map[string]model.Secret {
	values := map[string]model.Secret{}
	for _, option := range options {
		if option.Value != "" {
			values[option.Name] = option.Value
		}
	}
	return values
}

func (w *world) act(groups map[string]simGroup, action Action, stale model.Addr) {
	group, runs := groups[action.Group]
	if action.Stop {
		if group.failovers > 0 && w.removals[action.Group] == (model.Stamp{}) {
			w.fail("an add undid a failover of %s", action.Group)
		}
		delete(groups, action.Group)
		runs = false
	}
	switch start := action.Start; {
	case action.Conflict != model.Addr{}:
		w.reached["a conflict"]++
		group.apart = true
	case start == model.Addr{}:
	case runs:
		w.fail("%s was started twice", action.Group)
	case start == stale:
		w.fail("%s was started at a replaced primary", action.Group)
	default:
		group, runs = simGroup{added: model.Addr{Host: start.Host, Port: start.Port / 10 * 10}, primary: start}, true
		if group.primary != group.added {
			w.reached["a start after a failover"]++
		}
	}
	if !runs {
		return
	}
	options := map[string]model.Secret{}
	maps.Copy(options, group.options)
	for _, option := range action.Options {
		if options[option.Name] = option.Value; option.Value == "" {
			delete(options, option.Name)
		}
	}
	group.options = options
	groups[action.Group] = group
}

func (w *world) heal() {
	w.lossy = false
	for range 2 * len(w.supervisors) {
		for _, s := range w.supervisors {
			w.offer(s)
		}
		for len(w.network) > 0 {
			w.deliver(w.random.IntN(len(w.network)))
		}
	}
	final := w.supervisors[0].set
	for _, s := range w.supervisors {
		if !slices.Equal(s.set.Changes, final.Changes) || !slices.Equal(s.set.Seen, final.Seen) {
			w.fail("the sets did not converge")
		}
		for i := range 5 {
			name := fmt.Sprint("g", i)
			group, runs := s.groups[name]
			if added := s.set.definition(name).added; runs != s.set.Added(name) || runs && !group.apart && group.added != addressOf(added) {
				w.fail("%s does not run as it is defined", name)
			}
		}
	}
	w.checkFinal(final)
}

func (w *world) checkFinal(final Set) {
	tombstones := 0
	for _, change := range final.Changes {
		if change.Name == tombstone {
			tombstones++
		} else if w.bounds == DefaultBounds() && !w.wiped && w.removals[change.Group].After(change.Stamp) {
			w.fail("%s was resurrected", change.Group)
		}
	}
	if tombstones > w.bounds.Tombstones || len(final.Seen) > w.bounds.Authors {
		w.fail("the set is past its bounds")
	}
	if len(w.removals) > tombstones {
		w.reached["a dropped tombstone"]++
	}
	for _, change := range w.said {
		outdone := slices.ContainsFunc(w.said, func(other model.Change) bool {
			return byRegister(other, change) == 0 && other.Stamp.After(change.Stamp)
		})
		kept := holds(final.Changes, change)
		switch {
		case w.wiped && !Covers(final.Seen, change.Stamp) || change.Name == tombstone || w.removals[change.Group].After(change.Stamp):
		case !outdone && !kept:
			w.fail("a change to %s was lost", change.Group)
		case outdone && kept && !w.wiped && w.removals[change.Group] == model.Stamp{}:
			w.fail("a change to %s beat a later one", change.Group)
		}
	}
}
