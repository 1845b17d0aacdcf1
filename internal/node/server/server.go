package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/backlog"
	"github.com/picket-ha/picket/internal/node/collector"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/persist"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/node/socket"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/systemd"
	"github.com/picket-ha/picket/internal/tlsconf"
)

// Server is one data node.
type Server struct {
	logger  *zap.Logger
	table   *command.Table
	runID   string
	started time.Time
	// current is the settings, for goroutines that do not hold the lock.
	current atomic.Pointer[settings.Settings]
	// certificates goes with current, and handshakes counts those that the node is answering.
	certificates atomic.Pointer[tlsconf.Holder]
	handshakes   atomic.Int64
	// lifetime ends, by stop, when the node has finished shutting down.
	lifetime context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup
	buffers  socket.Buffers
	manager  *systemd.Manager
	// ticks counts the rounds of periodic work.
	ticks atomic.Uint64

	mu          sync.Mutex
	settings    *settings.Settings
	filed       filed
	claims      claims
	keyspace    *store.Keyspace
	disk        *persist.Manager
	loading     bool
	hasAllCores bool
	// now is the time of the running batch, and elapsed a reading of the monotonic clock from its last command.
	now     time.Time
	elapsed time.Duration
	// nowElapsed is what elapsed was at now.
	nowElapsed time.Duration

	clients      map[int64]*client
	lastClientID int64
	// caller is the client whose command is running, and call that command.
	caller *client
	call   command.Call
	// replayer runs the AOF's commands.
	replayer *client

	access   access
	effects  effects
	output   output
	blocking blocking
	watchers map[dbKey][]*client
	topics   topics
	pause    pause
	expiry   expiry
	memory   memory
	stats    stats

	observers observers
	caches    caches

	transfers transfers
	scripts   scripts

	history  *backlog.Backlog
	stream   stream
	upstream *upstream
	handover *handover
	durable  *durable
	cluster  *clustered
	stored   stored
	shutdown *shutdown
}

// Run serves until SHUTDOWN, or until a signal has led to a clean stop. The lock is not held.
func Run(cfg *settings.Settings, logger *zap.Logger, heap *collector.Collector, process Process) error {
	s := newServer(cfg, logger)
	s.memory.collector, s.manager = heap, process.Manager
	certificates, err := cfg.LoadTLS()
	if err != nil {
		return err
	}
	s.certificates.Store(certificates)
	if err := s.openAccess(); err != nil {
		return err
	}
	s.noteFile(process.Args)
	defer s.claims.keepOnly(nil)
	if err := s.claims.await(cfg); err != nil {
		return err
	}
	if err := s.readRecord(); err != nil {
		return err
	}
	var listeners []net.Listener
	if cfg.Cluster.Enabled {
		defer s.closeCluster()
		if err := s.openCluster(); err != nil {
			return err
		}
		listeners = s.cluster.listeners
	}
	doors, err := s.openDoors()
	for _, door := range doors {
		listeners = append(listeners, door)
	}
	if err == nil {
		err = s.startWeb()
	}
	if err != nil {
		closeAll(listeners)
		return err
	}
	for _, door := range doors {
		s.workers.Go(func() { s.accept(door, door.serve) })
	}
	s.lock()
	s.steerCores()
	s.unlock()
	s.beginService(process)
	if err = s.disk.Load(s.lifetime); err == nil {
		s.lock()
		s.finishLoading()
		s.unlock()
		process.Ready()
		s.runReloads(process.Reloads)
	} else if s.lifetime.Err() != nil {
		err = nil // It was told to stop while it loaded.
	}
	s.stop()
	s.manager.Stopping()
	closeAll(listeners)
	s.lock()
	for _, c := range s.clients {
		s.kill(c)
	}
	s.unlock()
	s.disk.Close()
	s.transfers.pool.Close()
	s.workers.Wait()
	return err
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close()
	}
}

// newKeyspace needs no lock.
func (s *Server) newKeyspace() *store.Keyspace { return persist.NewKeyspace(s.current.Load()) }

func newServer(cfg *settings.Settings, logger *zap.Logger) *Server {
	s := &Server{
		runID: randomID(), started: time.Now(), settings: cfg, keyspace: persist.NewKeyspace(cfg), loading: true,
		clients: map[int64]*client{}, watchers: map[dbKey][]*client{}, pause: pause{stalled: map[*client]struct{}{}},
		history: backlog.New(newHistoryID(), 0), claims: claims{},
	}
	s.useSettings(cfg)
	s.logger = logger.WithOptions(zap.IncreaseLevel(zap.LevelEnablerFunc(func(level zapcore.Level) bool {
		return s.current.Load().LogLevel.Enabled(level)
	})))
	for _, warning := range cfg.Warnings {
		s.logger.Warn(warning)
	}
	s.lifetime, s.stop = context.WithCancel(context.Background())
	s.table = command.NewTable(s.commands()...)
	s.stats.commands = make([]commandStats, len(s.table.All()))
	s.call.Host, s.disk = commandHost{s}, persist.New(diskHost{s}, s.logger)
	s.replayer = &client{server: s, kind: replayClient, login: login{authenticated: true}}
	s.stream.db = noDB
	s.blocking.init()
	s.topics.init()
	s.scripts.cache, s.scripts.libraries, s.scripts.idle.L = map[string]cachedScript{}, newLibraries(), &s.mu
	s.effects.reset()
	return s
}

// Commands returns the whole command table, for the manual.
func Commands() []command.Command { return command.NewTable((*Server)(nil).commands()...).Commands() }

func (s *Server) commands() [][]command.Command {
	return [][]command.Command{
		s.sessionCommands(), s.accessCommands(), s.clientCommands(), s.transactionCommands(), s.pubSubCommands(), s.replicationCommands(),
		s.persistenceCommands(), s.infoCommands(), s.configCommands(), s.tableCommands(), s.debugCommands(), s.groupCommands(),
		s.migrateCommands(), s.scriptCommands(), s.functionCommands(), s.clusterCommands(), s.memoryCommands(),
		s.slowLogCommands(), s.latencyCommands(), s.monitorCommands(),
	}
}

// handler adapts a handler that needs the client as well as the call.
func (s *Server) handler(run func(*Server, *client, *command.Call) error) func(*command.Call) error {
	return func(call *command.Call) error { return run(s, s.caller, call) }
}

func (s *Server) finishLoading() {
	s.loading = false
	if s.settings.Durability == settings.Majority {
		s.startMember(s.stored.record, s.stored.ledger)
	}
	switch {
	case s.settings.ReplicaOf != model.Addr{}:
		s.follow(s.settings.ReplicaOf)
	case s.inGroup():
		s.follow(parked) // Only an election makes it a primary again.
	case s.history.Offset() > 0:
		// Replicas may hold more of the saved history than the file did.
		s.branch()
	}
	if s.cluster != nil {
		s.joinBus()
	}
	s.logger.Info("ready to accept connections", zap.Uint16("port", cmp.Or(s.settings.Port, s.settings.TLS.Port)), zap.Int("keys", s.keyCount()),
		zap.Duration("loaded-in", time.Since(s.started)))
}

// lock takes the lock and reads the clock.
func (s *Server) lock() {
	s.mu.Lock()
	for s.scripts.busy {
		s.scripts.idle.Wait()
	}
	s.readClock()
}

func (s *Server) readClock() {
	s.now = time.Now()
	s.elapsed = s.now.Sub(s.started)
	s.nowElapsed = s.elapsed
	s.keyspace.SetClock(s.now.UnixMilli())
	if s.durable != nil {
		s.beginDurableBatch()
	}
}

func (s *Server) keyCount() (keys int) {
	for i := range s.keyspace.Databases() {
		keys += s.keyspace.DB(i).Len()
	}
	return keys
}

// after runs a function under the lock once d has passed. It may run although the timer was stopped.
func (s *Server) after(d time.Duration, run func()) *time.Timer {
	return time.AfterFunc(d, func() {
		s.lock()
		defer s.unlock()
		if s.lifetime.Err() == nil {
			run()
		}
	})
}

func randomID() string {
	var raw [model.IDLength / 2]byte
	_, _ = rand.Read(raw[:]) // It never fails.
	return hex.EncodeToString(raw[:])
}

func newHistoryID() model.HistoryID { return model.HistoryID(randomID()) }
