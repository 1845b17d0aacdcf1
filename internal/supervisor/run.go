package supervisor

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	mathrand "math/rand/v2"
	"net"
	"sync"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/api"
	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/decide"
	"github.com/picket-ha/picket/internal/listen"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/probe"
	"github.com/picket-ha/picket/internal/statefile"
	"github.com/picket-ha/picket/internal/version"
)

// Run supervises until ctx ends. It calls ready once it is listening.
func Run(ctx context.Context, cfg config.Supervisor, logger *zap.Logger, ready func()) error {
	file, err := statefile.Open(cfg.StateFile)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	saved, _, err := file.Load()
	if err != nil {
		return err
	}
	listeners, err := listen.Open(ctx, cfg.Bind, cfg.Port)
	if err != nil {
		return err
	}
	defer closeAll(listeners)

	ctx, stop := context.WithCancel(ctx)
	l := newLoop(ctx, cfg, decide.Restore(cfg.Seed, saved, newID()), logger)
	var workers sync.WaitGroup
	defer l.links.Close()
	defer workers.Wait()
	defer stop()
	server := api.NewServer(l, api.Options{
		Port: cfg.Port, ConfigFile: cfg.File, Version: version.String(), Users: []acl.User{acl.DefaultUser(cfg.PasswordHashes...)},
		ProtectedMode: cfg.ProtectedMode, MaxClients: cfg.MaxClients, Logger: logger,
	})
	l.publish = server.Publish
	logger.Info("supervising", zap.String("version", version.String()), zap.String("id", string(l.self.ID)),
		zap.Uint16("port", cfg.Port), zap.String("state-file", cfg.StateFile))
	deadline := l.flush()

	members, err := startGossip(cfg, listeners, l)
	if err != nil {
		return err
	}
	if members != nil {
		l.spread, l.identity.GossipPort = members.Spread, cfg.Gossip.Port
		workers.Go(func() { <-ctx.Done(); members.Close() })
	}
	workers.Go(func() { l.runSaves(file.Save) })
	workers.Go(func() { l.run(deadline) })
	ready()
	return server.Serve(ctx, listeners...)
}

func newLoop(ctx context.Context, cfg config.Supervisor, state model.State, logger *zap.Logger) *loop {
	self := model.Voter{ID: state.ID, Addr: model.Addr{Host: cfg.AnnounceHost, Port: cfg.AnnouncePort}}
	if self.Addr.Port == 0 {
		self.Addr.Port = cfg.Port
	}
	groups, logins := make([]model.Settings, len(cfg.Groups)), map[string]model.Credentials{}
	for i, group := range cfg.Groups {
		groups[i], logins[group.Name] = group.Settings, group.Login
	}
	l := &loop{
		board: newBoard(self, groups), inbox: make(chan input, inboxSize), stopped: ctx.Done(), saves: make(chan model.State, 1),
		spread: func(model.Hello) {}, logger: logger, askers: map[model.Ticket]chan<- model.Answer{},
	}
	l.core = decide.New(l.Now(), decide.Config{Announce: self.Addr, Groups: groups, State: state, Seed: mathrand.Uint64()})
	l.links = probe.New(probe.Options{ID: self.ID, Logger: logger}, l)
	l.links.SetPeerLogin(cfg.PeerLogin)
	for group, login := range logins {
		l.links.SetNodeAccess(group, login, nil)
	}
	return l
}

func newID() model.SupervisorID {
	var raw [model.IDLength / 2]byte
	_, _ = rand.Read(raw[:]) // It never fails.
	return model.SupervisorID(hex.EncodeToString(raw[:]))
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close()
	}
}
