package sim

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/picket-ha/picket/internal/decide"
	"github.com/picket-ha/picket/internal/model"
)

const supervisorPort = 26379

var errDisk = errors.New("the disk failed")

// supervisor drives the production decision code, as the real driver does.
type supervisor struct {
	process
	world *World
	host  int
	id    model.SupervisorID

	// monitored is the host that its config file names.
	monitored int
	hosts     []model.Host
	settings  []model.Settings
	paused    bool

	core      *decide.Supervisor
	disk      model.State
	diskFull  bool
	diskDelay time.Duration
	// wakeAt is the earliest wake-up that is on the agenda.
	wakeAt     model.Time
	watching   map[model.Addr]bool
	statuses   map[string]*model.GroupStatus
	askers     map[model.Ticket]func(model.Answer)
	lastTicket model.Ticket
	// events holds all that it has published, in every life.
	events []timedEvent
	// requests counts what it has sent to nodes.
	requests int
	pace     model.Pace
}

type timedEvent struct {
	model.Event
	at model.Time
}

func (s *supervisor) addr() model.Addr {
	return model.Addr{Host: hostIP(s.host), Port: supervisorPort}
}

func (s *supervisor) start() {
	w := s.world
	if s.running {
		return
	}
	w.log("start supervisor " + hostName(s.host) + " " + string(s.id))
	config := decide.Config{
		Announce: model.Addr{Port: supervisorPort}, Seed: w.random.Uint64(),
		ResolveNames: w.layout.Naming != NoNames, AnnounceNames: w.layout.Naming == AnnouncedNames,
	}
	var file model.State
	for group := range w.layout.Groups {
		name, primary := groupName(group), nodeAddr(s.monitored, group)
		if config.ResolveNames {
			primary = named(primary)
		}
		config.Groups = append(config.Groups, model.Settings{
			Name: name, Primary: primary, Quorum: w.layout.Quorum, DownAfter: w.layout.DownAfter,
			CrashDownAfter: cmp.Or(w.layout.CrashDownAfter, w.layout.DownAfter), FailoverTimeout: failoverTimeout,
			ParallelSyncs: max(w.layout.ParallelSyncs, 1), FenceIsolated: w.layout.FenceIsolated, RebootDownAfter: w.layout.RebootDownAfter,
		})
		file.Groups = append(file.Groups, model.GroupState{Name: name, Configured: primary, Primary: primary})
	}
	if seed := nodeAddr(s.host, 0); w.layout.Shards > 0 {
		config.Groups = append(config.Groups, model.Settings{
			Name: clusterName, Cluster: clusterName, Primary: seed, Quorum: w.layout.Quorum, DownAfter: w.layout.DownAfter,
			CrashDownAfter: w.layout.CrashDownAfter, FailoverTimeout: failoverTimeout, ParallelSyncs: 1,
		})
		file.Groups = append(file.Groups, model.GroupState{Name: clusterName, Configured: seed, Primary: seed, Cluster: &model.ClusterState{}})
	}
	for i := range config.Groups {
		config.Groups[i].Paused = s.paused
	}
	s.settings = config.Groups
	config.State, s.hosts = decide.Restore(file, s.disk, s.id), slices.Clone(s.disk.Hosts)
	s.running, s.wakeAt, s.core = true, model.Never, decide.New(w.now, config)
	s.watching, s.statuses, s.askers = map[model.Addr]bool{}, map[string]*model.GroupStatus{}, map[model.Ticket]func(model.Answer){}
	s.flush()
}

func (s *supervisor) crash() {
	s.world.log("crash supervisor " + hostName(s.host))
	s.kill()
	s.watching = nil
}

// input hands something to the decision code, unless the supervisor has restarted since life.
func (s *supervisor) input(life int, tell func(now model.Time)) {
	s.take(func() {
		if s.life == life {
			tell(s.world.now)
			s.flush()
		}
	})
}

func (s *supervisor) hear(hello model.Hello) {
	s.input(s.life, func(now model.Time) { s.core.Heard(now, hello) })
}

func (s *supervisor) sign(hello model.Hello) model.Hello {
	hello.From.Addr.Host = hostIP(s.host)
	return hello
}

func (s *supervisor) channelBroke(host, group int) {
	for _, addr := range []model.Addr{nodeAddr(host, group), named(nodeAddr(host, group))} {
		if !s.watching[addr] {
			continue
		}
		life := s.life
		key := model.NodeKey{Group: groupName(group), Addr: addr}
		s.world.send(host, s.host, func() {
			s.input(life, func(now model.Time) { s.core.ChannelChanged(now, key, false) })
		})
	}
}

func (s *supervisor) flush() {
	w, life := s.world, s.life
	out := s.core.Flush(w.now)
	s.pace = out.Pace
	w.checkPause(s, out)
	for _, change := range out.Shards {
		delete(s.statuses, change.Group)
		delete(w.record.announced, seat{change.Group, s.id})
	}
	for _, status := range out.Statuses {
		s.statuses[status.Settings.Name] = status
	}
	s.narrate(out)
	w.check(s, out)
	if out.Save != nil {
		s.save(*out.Save)
	}
	for _, key := range out.UnwatchNodes {
		delete(s.watching, key.Addr)
	}
	for _, key := range out.WatchNodes {
		s.watching[key.Addr] = true
	}
	for _, answer := range out.Answers {
		s.askers[answer.Ticket](answer.Answer)
		delete(s.askers, answer.Ticket)
	}
	s.requests += len(out.ToNodes)
	for _, request := range out.ToNodes {
		s.callNode(request)
	}
	for _, request := range out.ToPeers {
		s.callPeer(request)
	}
	for _, name := range out.Resolve {
		s.lookUp(name)
	}
	if at := out.Deadline; at < s.wakeAt {
		s.wakeAt = at
		w.after(at.Sub(w.now), func() {
			if s.wakeAt == at {
				s.input(life, func(model.Time) { s.wakeAt = model.Never })
			}
		})
	}
	w.ambush(s, out)
}

func (s *supervisor) narrate(out decide.Output) {
	w := s.world
	for _, event := range out.Events {
		s.events = append(s.events, timedEvent{event, w.now})
		if w.trace != nil {
			w.log(hostName(s.host) + " " + event.Name + " " + event.Payload + " # " + event.Reason)
		}
	}
	for _, notice := range out.Notices {
		w.log(hostName(s.host) + " " + notice.Group + ": " + notice.Text)
	}
}

// save writes the state part-way through its duration, so a crash may keep a
// save that was never reported. A failed save may have been written too.
func (s *supervisor) save(state model.State) {
	w, life := s.world, s.life
	took := w.weather.saveTime/2 + w.upTo(w.weather.saveTime)
	if took += s.diskDelay; w.chance(w.weather.slowSaves) {
		took += w.upTo(2 * time.Second)
	}
	var err error
	if s.diskFull || w.chance(w.weather.failedSaves) {
		err = errDisk
	}
	if err != nil || took > 100*time.Millisecond {
		w.record.diskTrouble[s.id] = w.now.Add(took)
	}
	if err == nil || !s.diskFull && w.chance(0.3) {
		w.after(w.upTo(took), func() {
			if s.life == life {
				w.checkSave(s, state)
				s.disk = state
			}
		})
	}
	w.after(took, func() { s.input(life, func(now model.Time) { s.core.Saved(now, err) }) })
}
