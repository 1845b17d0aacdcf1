package tlsconf

import (
	"crypto/tls"
	"crypto/x509"
	"sync/atomic"
)

// Holder keeps the certificates that Settings name. Any goroutine may use it.
type Holder struct {
	settings Settings
	loaded   atomic.Pointer[material]
}

// material is one reading of the files.
type material struct {
	server, client tls.Certificate
	authorities    *x509.CertPool
}

// Load checks the settings and reads their files. With TLS off, it reads none.
func Load(settings Settings) (*Holder, error) {
	if err := settings.Check(); err != nil {
		return nil, err
	}
	h := &Holder{settings: settings}
	if err := h.Reload(); err != nil {
		return nil, err
	}
	return h, nil
}

// Reload reads the files again. If it fails, what was loaded before stays in use.
func (h *Holder) Reload() (err error) {
	s := h.settings
	if !s.inUse() {
		return nil
	}
	var fresh material
	if fresh.server, err = loadPair(s.CertFile, s.KeyFile, s.KeyPassword); err != nil {
		return err
	}
	if fresh.client = fresh.server; s.ClientCertFile != "" {
		if fresh.client, err = loadPair(s.ClientCertFile, s.ClientKeyFile, s.ClientKeyPassword); err != nil {
			return err
		}
	}
	if fresh.authorities, err = loadAuthorities(s.CAFile, s.CADir); err != nil {
		return err
	}
	h.loaded.Store(&fresh)
	return nil
}

// Adopt takes the certificates that another Holder has read.
func (h *Holder) Adopt(other *Holder) { h.loaded.Store(other.loaded.Load()) }

// Server returns the configuration for tls-port, or nil if there is none.
func (h *Holder) Server() *tls.Config {
	if h.settings.Port == 0 {
		return nil
	}
	return h.accepting(h.settings.AuthClients)
}

// HTTPServer returns the configuration for http-port, or nil without http-tls.
func (h *Holder) HTTPServer() *tls.Config {
	if !h.settings.HTTP {
		return nil
	}
	return h.accepting(h.settings.AuthClients)
}

// BusServer returns the configuration for a node's bus, or nil without tls-cluster.
// The bus has no login, so it demands a certificate whatever tls-auth-clients says.
func (h *Holder) BusServer() *tls.Config {
	if !h.settings.Cluster {
		return nil
	}
	return h.accepting(AuthYes)
}

func (h *Holder) accepting(auth AuthClients) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config, loaded := h.base(), h.loaded.Load()
		config.Certificates = []tls.Certificate{loaded.server}
		config.ClientAuth, config.ClientCAs = auth.policy(), loaded.authorities
		return config, nil
	}}
}

// Client returns the configuration for outgoing links, or nil without tls-replication.
func (h *Holder) Client() *tls.Config {
	if !h.settings.Replication {
		return nil
	}
	return h.dialling()
}

// ClusterClient returns the configuration for links to a bus and for MIGRATE, or nil without tls-cluster.
func (h *Holder) ClusterClient() *tls.Config {
	if !h.settings.Cluster {
		return nil
	}
	return h.dialling()
}

func (h *Holder) dialling() *tls.Config {
	config := h.base()
	// Go's own check includes the host name, so verifyChain takes its place.
	config.InsecureSkipVerify, config.VerifyConnection = true, h.verifyChain
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &h.loaded.Load().client, nil
	}
	return config
}

func (h *Holder) base() *tls.Config {
	s := h.settings
	return &tls.Config{MinVersion: s.Protocols.oldest, MaxVersion: s.Protocols.newest, CipherSuites: s.Ciphers, SessionTicketsDisabled: true}
}

func (h *Holder) verifyChain(state tls.ConnectionState) error {
	options := x509.VerifyOptions{Roots: h.loaded.Load().authorities, Intermediates: x509.NewCertPool()}
	for _, certificate := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := state.PeerCertificates[0].Verify(options)
	return err
}

// ForCommand returns the configuration that an operator's command dials with. Any
// file may be left out. With no CA it takes the system's, which vouch for
// strangers too, and so it checks the host name as well.
func ForCommand(caFile, certFile, keyFile string) (*tls.Config, error) {
	h := &Holder{settings: Settings{Replication: true, CAFile: caFile, CertFile: certFile, KeyFile: keyFile}}
	if err := h.Reload(); err != nil {
		return nil, err
	}
	config := h.Client()
	if caFile == "" {
		config.InsecureSkipVerify, config.VerifyConnection = false, nil
	}
	return config, nil
}
