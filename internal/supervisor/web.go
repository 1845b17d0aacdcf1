package supervisor

import (
	"context"
	"net"
	"sync"

	"github.com/picket-ha/picket/api"
	"github.com/picket-ha/picket/internal/httpserve"
	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator"
	"github.com/picket-ha/picket/internal/operator/snapshot"
	"github.com/picket-ha/picket/internal/tlsconf"
	"github.com/picket-ha/picket/internal/webhook"
)

// startWebhooks comes before the first event.
func (l *loop) startWebhooks(ctx context.Context, workers *sync.WaitGroup) {
	cfg, after := l.config.Load().HTTP, l.journal.Last()
	for _, hook := range cfg.Webhooks {
		sender := webhook.Sender{Hook: hook, Key: cfg.WebhookKey, Supervisor: l.Identity().ID, FirstRetry: webhook.FirstRetry, Logger: l.logger}
		workers.Go(func() { sender.Run(ctx, l.journal, after) })
	}
}

func (l *loop) serveHTTP(ctx context.Context, server *api.Server, certificates *tlsconf.Holder, listeners []net.Listener) {
	if len(listeners) == 0 {
		return
	}
	clientOf := func(peer model.Addr) operator.Client {
		login := l.config.Load().PeerLogin
		return operator.Client{Supervisors: []model.Addr{l.resolver.locate(peer)}, User: login.User, Password: login.Password, TLS: certificates.Client()}
	}
	httpserve.Serve(ctx, server.Handler(api.Web{
		Turn:   func(ctx context.Context) error { return l.call(ctx, func(model.Time) error { return nil }) },
		Locate: l.resolver.locate,
		AskPeer: func(ctx context.Context, peer model.Addr) (snapshot.Supervisor, error) {
			return clientOf(peer).Snapshot(ctx, l.resolver.locate(peer))
		},
		AskHistory: func(ctx context.Context, peer model.Addr) ([]journal.Failover, error) {
			history, err := clientOf(peer).History(ctx, journal.Filter{})
			return history.Failovers, err
		},
		Metrics: l.metrics,
	}), l.logger, listeners...)
}
