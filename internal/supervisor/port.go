package supervisor

import (
	"context"
	"net"

	"github.com/picket-ha/picket/api"
	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/listen"
	"github.com/picket-ha/picket/internal/tlsconf"
	"github.com/picket-ha/picket/internal/version"
)

// openListeners returns those that it has opened, even with an error.
func openListeners(ctx context.Context, cfg config.Supervisor, certificates *tlsconf.Holder) (listeners []net.Listener, err error) {
	if cfg.Port != 0 {
		if listeners, err = listen.Open(ctx, cfg.Bind, cfg.Port); err != nil {
			return nil, err
		}
	}
	if cfg.TLS.Port != 0 {
		secure, err := listen.OpenTLS(ctx, cfg.Bind, cfg.TLS.Port, certificates.Server())
		if err != nil {
			return listeners, err
		}
		listeners = append(listeners, secure...)
	}
	if cfg.UnixSocket != "" {
		local, err := listen.OpenUnix(ctx, cfg.UnixSocket, cfg.UnixSocketMode)
		if err != nil {
			return listeners, err
		}
		listeners = append(listeners, local)
	}
	return listeners, nil
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close()
	}
}

func newServer(cfg config.Supervisor, c *controls, shared *sharing) *api.Server {
	server := api.NewServer(c.loop, api.Options{
		Port: cfg.MainPort(), ConfigFile: cfg.File, Version: version.String(), Controls: c, Fleet: shared,
		Users: cfg.Users, ACLFile: cfg.ACLFile, ACLLogLength: cfg.ACLLogLength, OpenChannels: cfg.OpenChannels, Renames: cfg.Renames,
		ProtectedMode: cfg.ProtectedMode, MaxClients: cfg.MaxClients, Journal: c.loop.journal, Logger: c.loop.logger,
	})
	shared.portIsOpen = server.TakesAnyChange
	return server
}
