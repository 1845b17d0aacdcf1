package config

import (
	"fmt"

	"github.com/picket-ha/picket/internal/httpserve"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
	"github.com/picket-ha/picket/internal/webhook"
)

const maxWebhooks = 16

// HTTP configures the API, and the webhooks. TLS says whether the port is secure.
type HTTP struct {
	// Port is 0 when it is off.
	Port       uint16
	Bind       []string
	Webhooks   []webhook.Hook
	WebhookKey model.Secret
}

func httpSettings() []setting {
	return []setting{
		{name: "http-port", usage: "PORT", picketOnly: true, apply: store(portFrom(0), func(d *draft) *uint16 { return &d.HTTP.Port })},
		{name: "http-bind", usage: "ADDRESS...", fallback: httpserve.DefaultBind, picketOnly: true, apply: applyHTTPBind},
		{name: "http-tls", usage: "yes|no", picketOnly: true, apply: store(parseSwitch, func(d *draft) *bool { return &d.TLS.HTTP })},
		{name: "webhook", usage: "URL [EVENT]...", repeat: adds, secret: true, picketOnly: true, apply: applyWebhook},
		{name: "webhook-key", usage: "PASSPHRASE", secret: true, picketOnly: true, apply: store(parseSecret, func(d *draft) *model.Secret { return &d.HTTP.WebhookKey })},
	}
}

func applyHTTPBind(d *draft, e entry) error {
	d.HTTP.Bind = e.values
	return redisconf.CheckBind(e.values)
}

func applyWebhook(d *draft, e entry) error {
	if len(d.HTTP.Webhooks) == maxWebhooks {
		return fmt.Errorf("there may be at most %d", maxWebhooks)
	}
	hook, err := webhook.Parse(e.values[0], e.values[1:])
	d.HTTP.Webhooks = append(d.HTTP.Webhooks, hook)
	return err
}

func (d *draft) settleHTTP() error {
	if port := d.HTTP.Port; port != 0 && (port == d.Port || port == d.TLS.Port || port == d.Gossip.Port) {
		return d.given.last("http-port").wrap(fmt.Errorf("%d is also the supervisor's port or its gossip-port", port))
	}
	return nil
}
