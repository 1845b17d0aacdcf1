package config

import (
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
	"github.com/picket-ha/picket/internal/tlsconf"
)

func tlsSettings() []setting {
	path := func(name string, field func(*draft) *string) setting {
		return setting{name: name, usage: "PATH", apply: store(redisconf.ParsePath, field)}
	}
	return []setting{
		{name: "tls-port", usage: "PORT", apply: store(portFrom(0), func(d *draft) *uint16 { return &d.TLS.Port })},
		{name: "tls-replication", usage: "yes|no", apply: store(parseSwitch, func(d *draft) *bool { return &d.TLS.Replication })},
		path("tls-cert-file", func(d *draft) *string { return &d.TLS.CertFile }),
		path("tls-key-file", func(d *draft) *string { return &d.TLS.KeyFile }),
		path("tls-client-cert-file", func(d *draft) *string { return &d.TLS.ClientCertFile }),
		path("tls-client-key-file", func(d *draft) *string { return &d.TLS.ClientKeyFile }),
		path("tls-ca-cert-file", func(d *draft) *string { return &d.TLS.CAFile }),
		path("tls-ca-cert-dir", func(d *draft) *string { return &d.TLS.CADir }),
		{name: "tls-key-file-pass", usage: "PASSWORD", apply: store(parseSecret, func(d *draft) *model.Secret { return &d.TLS.KeyPassword })},
		{name: "tls-client-key-file-pass", usage: "PASSWORD", apply: store(parseSecret, func(d *draft) *model.Secret { return &d.TLS.ClientKeyPassword })},
		{name: "tls-auth-clients", usage: "yes|no|optional", apply: store(parseAuthClients, func(d *draft) *tlsconf.AuthClients { return &d.TLS.AuthClients })},
		{name: "tls-protocols", usage: "VERSIONS", apply: store(tlsconf.ParseProtocols, func(d *draft) *tlsconf.Protocols { return &d.TLS.Protocols })},
		{name: "tls-ciphers", usage: "LIST", apply: store(tlsconf.ParseCiphers, func(d *draft) *tlsconf.Ciphers { return &d.TLS.Ciphers })},
		warnAbout("tls-ciphersuites"),
		warnAbout("tls-prefer-server-ciphers", "no"),
		warnAbout("tls-dh-params-file"),
		warnAbout("tls-session-caching", "no"),
		warnAbout("tls-auth-clients-user", "off"),
		warnAbout("tls-auto-reload-interval", "0"),
	}
}

// parseAuthClients takes true and false too, like any other switch.
func parseAuthClients(text string) (tlsconf.AuthClients, error) {
	return tlsconf.ParseAuthClients(strictSwitch(text))
}

// strictSwitch spells true and false as Redis wants them.
func strictSwitch(text string) string {
	if on, err := parseSwitch(text); err == nil {
		return yesOrNo(on)
	}
	return text
}

func (d *draft) settleTLS() error {
	t := &d.TLS
	for _, path := range []*string{&t.CertFile, &t.KeyFile, &t.ClientCertFile, &t.ClientKeyFile, &t.CAFile, &t.CADir} {
		*path = d.inDir(*path)
	}
	err := t.Check()
	switch {
	case err == nil:
		return nil
	case t.Port != 0:
		return d.given.last("tls-port").place.Errorf("%w", err)
	case t.HTTP:
		return d.given.last("http-tls").place.Errorf("%w", err)
	default:
		return d.given.last("tls-replication").place.Errorf("%w", err)
	}
}
