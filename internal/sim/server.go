package sim

import (
	"errors"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/backlog"
	"github.com/picket-ha/picket/internal/node/member"
)

// Persistence is how a node keeps its data.
type Persistence uint8

// The ways.
const (
	// SyncAlways is an AOF under appendfsync always.
	SyncAlways Persistence = iota
	// SyncLater is an AOF that lags, as under appendfsync everysec.
	SyncLater
	// SaveOnShutdown keeps only what a clean shutdown saves.
	SaveOnShutdown
)

const (
	cronPeriod = 100 * time.Millisecond
	// maxDrift is how far a node's clock may be from the true rate.
	maxDrift = 0.04
)

// folder is what a server has on disk.
type folder struct {
	record  member.Record
	data    *write
	history model.HistoryID
	// replicaOf is from the last rewrite of its config.
	replicaOf *server
}

// server drives a node's production rules for majority durability, as the real server does.
type server struct {
	process
	world       *World
	host        int
	addr        model.Addr
	priority    int
	persistence Persistence
	clockRate   float64
	disk        folder
	diskFull    bool

	run     model.RunID
	member  *member.Member
	data    *write
	backlog *backlog.Backlog
	// appendedAt is by the true clock.
	appendedAt model.Time
	// copies counts full copies, as a sync that began before one says nothing about it.
	copies  int
	syncing bool

	// upstream is nil on a primary, and on a node that is parked.
	upstream *server
	uplink   *link
	// acknowledged is the last offset sent on the uplink.
	acknowledged model.Offset

	// reign is set while it leads.
	reign     *reign
	downlinks []*link
	held      []heldReply
	drains    []*drain
}

func (w *World) addServers() {
	for host := range w.layout.Nodes {
		n := &server{
			world: w, host: host, addr: nodeAddr(host, 0), priority: model.DefaultPriority,
			persistence: w.layout.Persistence[host%len(w.layout.Persistence)], clockRate: 1 + maxDrift*(2*w.random.Float64()-1),
		}
		if host < len(w.layout.Priorities) {
			n.priority = w.layout.Priorities[host]
		}
		w.servers = append(w.servers, n)
		n.format()
	}
	for _, n := range w.servers[:w.layout.GroupSize] {
		n.start()
	}
}

func (w *World) serverAt(addr model.Addr) *server {
	for _, n := range w.servers {
		if n.addr == addr {
			return n
		}
	}
	return nil
}

// format leaves the server as it was first installed.
func (n *server) format() {
	n.disk = folder{record: member.Record{Node: model.Token[model.NodeID](n.world.random.Uint64())}}
	if n.host > 0 {
		n.disk.replicaOf = n.world.servers[0]
	}
}

func (n *server) clock() model.Time { return model.Time(float64(n.world.now) * n.clockRate) }

// later runs work in this life of the server, and then does what has become due.
func (n *server) later(d time.Duration, work func()) {
	life := n.life
	n.world.after(d, func() {
		if n.life == life {
			n.handle(work)
		}
	})
}

func (n *server) handle(work func()) {
	if n.frozen {
		n.take(func() { n.handle(work) })
	} else if n.running {
		work()
		n.settle()
	}
}

func (n *server) start() {
	w := n.world
	if n.running {
		return
	}
	n.running, n.run, n.data, n.upstream, n.syncing = true, model.RunID(w.newID()), n.disk.data, n.disk.replicaOf, false
	n.backlog = backlog.New(model.HistoryID(w.newID()), pick(w.random, 2, 16, 1024))
	if n.data != nil {
		n.backlog.Reset(n.disk.history, n.data.end())
	}
	config := member.Config{Run: n.run, GroupSize: w.layout.GroupSize, SyncsEveryWrite: n.persistence == SyncAlways}
	n.member = member.Start(n.clock(), config, n.disk.record, n.data.lastLedger(), n.data.end())
	w.logf("start %v: %+v", n.addr, n.member.Status(n.clock()))
	n.handle(n.cron)
	w.exploit()
}

func (n *server) cron() {
	if n.persistence == SyncLater && n.world.chance(0.2) {
		n.store()
	}
	n.dial()
	n.later(cronPeriod, n.cron)
}

func (n *server) store() { n.disk.data, n.disk.history = n.data, n.backlog.ID() }

// crash loses what was not synced, unless only the process died and the kernel wrote the rest.
func (n *server) crash() {
	if !n.running {
		return
	}
	n.world.logf("crash %v", n.addr)
	if n.persistence != SaveOnShutdown && n.world.chance(0.2) {
		n.store()
	}
	n.exit()
}

func (n *server) shutDown() {
	if !n.running {
		return
	}
	n.world.logf("shut down %v", n.addr)
	n.store()
	n.member.Stop(true)
	n.saveRecord()
	n.exit()
}

func (n *server) wipe() {
	n.crash()
	n.world.logf("wipe %v", n.addr)
	n.format()
}

func (n *server) exit() {
	n.abdicate()
	n.hangUp()
	n.kill()
	n.drains = nil
	for _, s := range n.world.supervisors {
		s.channelBroke(n.host, 0)
	}
}

// saveRecord may fail, and a save that failed may have been written.
func (n *server) saveRecord() {
	w := n.world
	record, unsaved := n.member.Unsaved()
	if !unsaved || n.diskFull {
		return
	}
	failed := w.chance(w.weather.failedRecords)
	if !failed || w.chance(0.3) {
		n.disk.record = record
	}
	if !failed {
		n.member.Saved(n.clock())
	}
}

// settle does the caller's duties that follow any call to the member.
func (n *server) settle() {
	n.saveRecord()
	switch leading := n.member.State() == member.Leading; {
	case leading && n.reign == nil:
		n.hangUp()
		n.upstream, n.reign = nil, &reign{}
		n.backlog.Branch(model.HistoryID(n.world.newID()))
	case !leading:
		n.abdicate()
	}
	if n.reign != nil {
		n.appendDue()
		n.release()
		if errors.Is(n.member.Refusal(n.clock()), member.ErrStalled) {
			n.dropHeld()
		}
	}
	n.tendUplink()
	n.tendDrains()
}

func (n *server) abdicate() {
	n.reign = nil
	n.dropHeld()
	for len(n.downlinks) > 0 {
		n.downlinks[0].closeAtPrimary()
	}
}

func (n *server) appendDue() {
	for n.world.err == nil {
		ledger, due := n.member.Due(n.clock())
		if !due {
			return
		}
		if n.reign.epoch == 0 {
			n.world.crown(n, ledger)
		}
		if n.world.trace != nil && ledger.String() != n.member.Ledger().String() {
			n.world.logf("%v appends at %d: %v", n.addr, n.data.end()+1, ledger)
		}
		n.apply(n.data.extend(&ledger))
	}
}

// apply appends a byte, whether the server made it or was sent it.
func (n *server) apply(next *write) {
	if next.previous != n.data {
		n.world.fail(errors.New("diverged stream: " + n.addr.String() + " was sent bytes that do not continue its data"))
	}
	n.data, n.appendedAt = next, n.world.now
	n.backlog.Append([]byte{0})
	var ledger *model.Ledger
	if next.isLedger {
		ledger = next.ledger
	}
	n.member.Appended(n.clock(), next.offset, ledger)
	n.sync()
	for _, l := range n.downlinks {
		if l.streaming {
			l.stream(next)
		}
	}
}

// sync makes the data durable under appendfsync always, some time later.
func (n *server) sync() {
	if n.persistence != SyncAlways || n.syncing {
		return
	}
	w := n.world
	data, history, position, copies := n.data, n.backlog.ID(), n.member.Position(), n.copies
	n.syncing = true
	n.later(w.upTo(w.weather.saveTime), func() {
		if n.syncing = false; copies == n.copies {
			n.disk.data, n.disk.history = data, history
			n.member.Synced(n.clock(), position)
		}
		if data != n.data || copies != n.copies {
			n.sync()
		}
	})
}

func (n *server) status() model.Membership { return n.member.Status(n.clock()) }

func (n *server) info() model.NodeInfo {
	info := model.NodeInfo{
		RunID: n.run, Role: model.RolePrimary, Priority: model.DefaultPriority,
		History: n.backlog.ID(), Offset: n.data.end(), Membership: n.status(),
	}
	info.Parent, info.Fork = n.backlog.Parent()
	if n.data != nil && n.data.visible != nil {
		info.Keys = 1
	}
	for _, l := range n.downlinks {
		if l.streaming {
			info.Replicas = append(info.Replicas, l.replica.addr)
		}
	}
	if n.reign != nil || n.upstream == nil && n.member.Group() == "" {
		return info
	}
	info.Role, info.Priority, info.LinkUp = model.RoleReplica, n.priority, n.member.State() == member.Following
	if n.upstream != nil {
		info.Upstream = n.upstream.addr
	}
	if !info.LinkUp {
		info.LinkDownFor = -time.Second
	}
	return info
}
