package server

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/picket-ha/picket/internal/atomicfile"
	"github.com/picket-ha/picket/internal/listen"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/node/shardlog"
	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/slot"
)

// clustered drives the cluster's rules. The server has none unless cluster-enabled is set.
type clustered struct {
	*cluster.Machine
	lockFile  *os.File
	listeners []net.Listener
	// running is set once the data has loaded. Until then the node is off the bus.
	running bool
	// touched says that the machine has had input since its last step.
	touched bool
	timer   *time.Timer
	due     model.Time

	bus  busState
	term clusterTerm
	log  shardlog.Log
	// followed is the primary that the table last named, and syncedShard the shard whose stream the node last had.
	followed    followed
	syncedShard nodetable.ShardID
	heardAt     time.Time
	paused      bool

	saveFailedAt time.Time
}

// followed is zero for a primary.
type followed struct {
	id   nodetable.ID
	addr model.Addr
}

// openCluster reads nodes.conf, which stays locked until closeCluster.
func (s *Server) openCluster() (err error) {
	cl, path := &clustered{bus: busState{links: map[cluster.LinkID]*busLink{}, dropped: dropNone}}, s.settings.Cluster.ConfigFile
	s.cluster, s.call.Clustered = cl, true
	// The file itself is replaced at each save, and a lock would stay with the old one.
	if cl.lockFile, err = os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return err
	}
	if err := unix.Flock(int(cl.lockFile.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return fmt.Errorf("%s is in use by another node; give each its own cluster-config-file: %w", path, err)
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	table, err := nodetable.Parse(string(text))
	if err == nil {
		err = s.startMachine(swapPorts(table, s.settings.TLS.Cluster))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := s.saveTable(); err != nil {
		return err
	}
	cl.listeners, err = listen.Open(s.lifetime, s.settings.Bind, busPort(s.settings))
	return err
}

func (s *Server) startMachine(table nodetable.Table) (err error) {
	random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	s.cluster.Machine, err = cluster.Start(s.clusterTime(), s.clusterConfig(), table, random)
	return err
}

// closeCluster runs without the lock, after the workers have ended.
func (s *Server) closeCluster() {
	if cl := s.cluster; cl.lockFile != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if cl.running {
			cl.timer.Stop()
			_ = s.saveTable()
		}
		_ = cl.lockFile.Close()
	}
}

func busPort(cfg *settings.Settings) uint16 {
	return cmp.Or(cfg.Cluster.Port, cfg.ClusterPort()+nodetable.BusOffset)
}

func (s *Server) clusterConfig() cluster.Config {
	cfg, c := s.settings, s.settings.Cluster
	return cluster.Config{
		NodeTimeout: c.NodeTimeout, Hostname: c.AnnounceHostname, Name: c.AnnounceName,
		Endpoint:       s.ownEndpoint(),
		ValidityFactor: c.ValidityFactor, MigrationBarrier: c.MigrationBarrier, ReplPingPeriod: cfg.ReplPingPeriod,
		AllowMigration: c.AllowReplicaMigration, FullCoverage: c.RequireFullCoverage, NoFailover: c.NoFailover,
		Durable: cfg.Durability == settings.Majority,
	}
}

// joinBus follows the loading of the data. The machine starts again, so that its waits count from now.
func (s *Server) joinBus() {
	cl := s.cluster
	_ = s.startMachine(cl.Table()) // It has been started from this table before.
	cl.running, cl.timer = true, s.after(0, func() { cl.due, cl.touched = 0, true })
	m, db := s.machine(), s.keyspace.DB(0)
	for each := range slot.Slot(slot.Count) {
		if !s.inGroup() && db.CountInSlot(each) > 0 {
			m.Adopt(each)
		}
	}
	s.followTable()
	for _, listener := range cl.listeners {
		s.workers.Go(func() { s.accept(listener, s.serveBus) })
	}
	s.logger.Info("on the cluster bus", zap.String("id", string(m.Myself().ID)), zap.Uint16("bus-port", busPort(s.settings)))
}

func (s *Server) clusterTime() model.Time { return model.Time(s.elapsed) + 1 }

// machine returns the cluster's rules, ready for an input. They take their step when the lock is released.
func (s *Server) machine() *cluster.Machine {
	cl := s.cluster
	if !cl.running {
		return cl.Machine
	}
	local := cluster.Local{Wall: s.now, Offset: s.history.Offset(), HasKeys: s.keyCount() > 0, Member: s.inGroup()}
	if u := s.upstream; u != nil {
		if local.Followed = u.followed && u.addr == cl.followed.addr; local.Followed {
			cl.syncedShard = cl.Myself().Shard
		}
		if u.client != nil {
			cl.heardAt = u.client.activeAt
		}
	} else {
		cl.syncedShard, cl.heardAt = cl.Myself().Shard, s.now
	}
	local.Synced, local.Silence = cl.syncedShard == cl.Myself().Shard, s.now.Sub(cl.heardAt)
	local.Confirmed, local.Committed = s.termState()
	cl.Observe(s.clusterTime(), local)
	cl.touched = true
	return cl.Machine
}

// stepCluster does what the rules ask for after any change. It runs each time that the lock is released, and never inside a command.
func (s *Server) stepCluster() {
	cl := s.cluster
	if !cl.running || s.lifetime.Err() != nil {
		return
	}
	s.reviewTerm()
	s.releasePublishes()
	s.advanceHandoff()
	if !cl.touched && !cl.AwaitsCommit() && !s.awaitsElection() {
		return
	}
	s.followTable()
	s.logHoldings()
	next := s.machine().Step()
	s.followTable()
	s.logHoldings()
	s.endUnit()
	if cl.Unsaved() && s.now.Sub(cl.saveFailedAt) >= saveRetry {
		_ = s.saveTable() // Until it succeeds the machine sends nothing.
	}
	s.perform(cl.Take())
	if cl.touched = false; next != cl.due {
		cl.due = next
		cl.timer.Reset(next.Sub(model.Time(time.Since(s.started))))
	}
}

func (s *Server) perform(out cluster.Output) {
	cl := s.cluster
	s.performOnBus(out)
	for _, message := range out.Deliver {
		if message.Sharded {
			s.deliver(byShard, string(message.Channel), message.Channel, message.Message)
		} else {
			s.publish(message.Channel, message.Message)
		}
	}
	if out.Lost != nil {
		s.dropLost(out.Lost)
	}
	if out.Rerouted {
		s.reroute()
	}
	if cl.Paused() != cl.paused {
		cl.paused = cl.Paused()
		s.reviewPause()
	}
	for _, event := range out.Events {
		s.logger.Info(string(event.Kind), zap.String("node", string(event.Node)), zap.Stringer("epoch", event.Epoch))
	}
}

// saveTable keeps the lock while it waits for the disk.
func (s *Server) saveTable() error {
	cl, path := s.cluster, s.settings.Cluster.ConfigFile
	if err := atomicfile.Replace(path, swapPorts(cl.Stored(), s.settings.TLS.Cluster).File(), 0o644); err != nil {
		if cl.saveFailedAt.IsZero() {
			s.logger.Error("this node is silent on the cluster bus until it can save its table", zap.Error(err))
		}
		cl.saveFailedAt = s.now
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	cl.saveFailedAt = time.Time{}
	cl.Saved()
	return nil
}

// followTable makes replication agree with the table. It acts only on a change:
// supervisors tell a group's members of a new primary before the bus does.
func (s *Server) followTable() {
	cl, wanted := s.cluster, followed{}
	if self := cl.Myself(); self.Primary != nil && self.Primary.IP != "" {
		wanted = followed{self.Primary.ID, s.endpointFor(s.settings.TLS.Replication, self.Primary.Endpoint).Addr()}
	} else if self.Is(nodetable.Replica) {
		wanted.addr = parked
	}
	was := cl.followed
	if cl.followed = wanted; wanted == was {
		return
	}
	switch {
	case s.leading():
		cl.term.proof = s.reveal()
	case wanted == followed{} && !s.inGroup():
		if s.upstream != nil {
			s.lead()
		}
		cl.Inherit(cl.log.Moves)
		if whole, holds := cl.log.Whole(); holds {
			s.logChange(whole) // The replicas have just emptied theirs.
		}
	case wanted == followed{}, s.upstream != nil && s.upstream.addr == wanted.addr:
	default:
		s.reroute() // Blocked clients get a redirection, which is better than the error that follow gives.
		s.follow(wanted.addr)
		if !s.inGroup() && was.id != "" && was.id != wanted.id {
			cl.log = shardlog.Log{} // A stock primary would never close its slots.
		}
	}
}
