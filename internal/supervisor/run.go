package supervisor

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	mathrand "math/rand/v2"
	"os"
	"sync"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/decide"
	"github.com/picket-ha/picket/internal/httpserve"
	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/metrics"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/probe"
	"github.com/picket-ha/picket/internal/script"
	"github.com/picket-ha/picket/internal/statefile"
	"github.com/picket-ha/picket/internal/systemd"
	"github.com/picket-ha/picket/internal/tlsconf"
	"github.com/picket-ha/picket/internal/version"
)

// Options are what a supervisor needs of its process.
type Options struct {
	Logger *zap.Logger
	// LogLevel is the Logger's, for SENTINEL CONFIG SET to change.
	LogLevel *logging.LevelVar
	Lookup   Lookup
	// Each signal on Reloads has the configuration read again.
	Reloads <-chan os.Signal
	Manager *systemd.Manager
	// Ready is called once the supervisor is listening.
	Ready func()
	// Paced, unless nil, is told of each change of pace. It must not block.
	Paced func(model.Pace)
}

// Run supervises until ctx ends or a client sends SHUTDOWN.
func Run(ctx context.Context, cfg config.Supervisor, options Options) error {
	file, err := statefile.Open(cfg.StateFile)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	saved, _, err := file.Load()
	if err != nil {
		return err
	}
	cfg = cfg.Amend(saved.Amendments)
	options.LogLevel.Set(cfg.LogLevel)
	for _, warning := range cfg.Warnings {
		options.Logger.Warn(warning)
	}
	state := decide.Restore(cfg.Seed, saved, newID())
	state.Amendments = cfg.Amendments
	return serve(ctx, cfg, state, file, options)
}

func serve(ctx context.Context, cfg config.Supervisor, state model.State, file *statefile.File, options Options) (err error) {
	certificates, err := tlsconf.Load(cfg.TLS)
	if err != nil {
		return err
	}
	listeners, err := openListeners(ctx, cfg, certificates)
	defer closeAll(listeners)
	if err != nil {
		return err
	}

	webListeners, err := httpserve.Open(ctx, cfg.HTTP.Bind, cfg.HTTP.Port, certificates.HTTPServer())
	defer closeAll(webListeners)
	if err != nil {
		return err
	}
	events := journal.Open(cfg.StateFile+".events", options.Logger)
	defer events.Close()

	ctx, stop := context.WithCancel(ctx)
	l := newLoop(ctx, cfg, state, certificates, options)
	l.journal = events.Journal
	var workers sync.WaitGroup
	defer l.links.Close()
	defer l.lookups.Wait()
	defer workers.Wait()
	defer stop()
	controls := &controls{
		loop: l, logLevel: options.LogLevel, life: ctx, stop: stop, turn: make(chan struct{}, 1), periods: defaultPeriods(),
	}
	shared := newSharing(controls, state.Shared)
	server := newServer(cfg, controls, shared)
	l.publish = server.Publish
	l.logger.Info("supervising", zap.String("version", version.String()), zap.String("id", string(state.ID)),
		zap.Uint16("port", cfg.MainPort()), zap.String("state-file", cfg.StateFile))
	l.startWebhooks(ctx, &workers)
	deadline, _ := l.flush(ctx) // No crash point has been set yet.
	if err := l.startGossip(ctx, &workers, listeners, server, shared); err != nil {
		return err
	}
	workers.Go(func() { l.runSaves(file.Save) })
	workers.Go(func() { events.Keep(ctx) })
	workers.Go(func() { l.serveHTTP(ctx, server, certificates, webListeners) })
	workers.Go(func() { options.Manager.Watch(ctx, func() bool { return l.turns(ctx) }) })
	served := make(chan error, 1)
	workers.Go(func() { served <- server.Serve(ctx, listeners...); stop() })
	workers.Go(func() {
		// Scripts inherit standard error, which a daemon gives up when it is ready.
		options.Ready()
		options.Manager.Ready("supervising")
		workers.Go(func() { reloader{controls, options, certificates, server}.run(ctx) })
		l.scripts.Run(ctx)
	})
	defer options.Manager.Stopping()
	if err := l.run(ctx, deadline); err != nil {
		return err
	}
	return <-served
}

func newLoop(ctx context.Context, cfg config.Supervisor, state model.State, certificates *tlsconf.Holder, options Options) *loop {
	l := &loop{
		board: newBoard(state.ID), inbox: make(chan input, inboxSize), stopped: ctx.Done(), saves: make(chan model.State, 1),
		resolver: newResolver(options.Lookup, state.Hosts, options.Logger),
		spread:   func(model.Hello) {}, logger: options.Logger, askers: map[model.Ticket]chan<- model.Answer{},
		shards: map[string]string{}, metrics: metrics.NewSupervisor(), paced: options.Paced,
	}
	l.config.Store(&cfg)
	l.announce(cfg.Announced())
	l.scripts = script.New(script.Options{Dir: cfg.Dir, Report: l.emit, Logger: l.logger})
	l.links = probe.New(probe.Options{ID: state.ID, TLS: certificates.Client(), Locate: l.resolver.locate, Logger: l.logger}, l)
	l.links.SetPeerLogin(cfg.PeerLogin)
	groups := make([]model.Settings, len(cfg.Groups))
	for i, group := range cfg.Groups {
		groups[i] = group.Settings
		if group.Cluster == "" {
			l.add(group.Name)
		}
		l.setAccess(group)
	}
	l.core = decide.New(l.Now(), decide.Config{
		Announce: cfg.Announced(), ResolveNames: cfg.ResolveNames, AnnounceNames: cfg.AnnounceNames,
		Groups: groups, State: state, Seed: mathrand.Uint64(),
	})
	return l
}

func (l *loop) setAccess(group config.Group) {
	l.links.SetNodeAccess(group.Name, group.Login, group.Renames)
	for shard, cluster := range l.shards {
		if cluster == group.Name {
			l.links.SetNodeAccess(shard, group.Login, group.Renames)
		}
	}
}

func newID() model.SupervisorID {
	var raw [model.IDLength / 2]byte
	_, _ = rand.Read(raw[:]) // It never fails.
	return model.SupervisorID(hex.EncodeToString(raw[:]))
}
