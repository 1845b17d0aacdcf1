package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/httpserve"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
	"github.com/picket-ha/picket/internal/tlsconf"
)

func transportRows() []row {
	path := func(name string, at func(*Settings) *string) row {
		return row{name, "", 0, field(text(redisconf.ParsePath), at)}
	}
	return []row{
		{"unixsocket", "", fixed, kept("unixsocket", redisconf.ParsePath)},
		{"unixsocketperm", "0", fixed, field(permissions(), func(s *Settings) *fs.FileMode { return &s.UnixSocketMode })},
		{"tls-port", "0", fixed, field(number[uint16](0, math.MaxUint16), func(s *Settings) *uint16 { return &s.TLS.Port })},
		{"tls-replication", "no", 0, field(yesNo(), func(s *Settings) *bool { return &s.TLS.Replication })},
		{"tls-cluster", "no", fixed, field(yesNo(), func(s *Settings) *bool { return &s.TLS.Cluster })},
		{"http-port", "0", fixed | neverAdded, field(number[uint16](0, math.MaxUint16), func(s *Settings) *uint16 { return &s.HTTPPort })},
		{"http-bind", httpserve.DefaultBind, fixed | neverAdded | list, field(bindList(), func(s *Settings) *[]string { return &s.HTTPBind })},
		{"http-tls", "no", fixed | neverAdded, field(yesNo(), func(s *Settings) *bool { return &s.TLS.HTTP })},
		path("tls-cert-file", func(s *Settings) *string { return &s.TLS.CertFile }),
		path("tls-key-file", func(s *Settings) *string { return &s.TLS.KeyFile }),
		path("tls-client-cert-file", func(s *Settings) *string { return &s.TLS.ClientCertFile }),
		path("tls-client-key-file", func(s *Settings) *string { return &s.TLS.ClientKeyFile }),
		path("tls-ca-cert-file", func(s *Settings) *string { return &s.TLS.CAFile }),
		path("tls-ca-cert-dir", func(s *Settings) *string { return &s.TLS.CADir }),
		{"tls-key-file-pass", "", 0, field(secret(), func(s *Settings) *model.Secret { return &s.TLS.KeyPassword })},
		{"tls-client-key-file-pass", "", 0, field(secret(), func(s *Settings) *model.Secret { return &s.TLS.ClientKeyPassword })},
		{"tls-auth-clients", "yes", 0, field(authClients(), func(s *Settings) *tlsconf.AuthClients { return &s.TLS.AuthClients })},
		{"tls-protocols", "", 0, verbatim("tls-protocols", tlsconf.ParseProtocols, func(s *Settings) *tlsconf.Protocols { return &s.TLS.Protocols })},
		{"tls-ciphers", "", 0, verbatim("tls-ciphers", tlsconf.ParseCiphers, func(s *Settings) *tlsconf.Ciphers { return &s.TLS.Ciphers })},
		refuse("tls-auth-clients-user", "off", "a certificate logs no client in; use AUTH"),
	}
}

// verbatim keeps a value in a field, and shows it as it was given.
func verbatim[T any](name string, parse func(string) (T, error), at func(*Settings) *T) value {
	return value{
		set: func(s *Settings, given string) (err error) {
			s.texts[name] = given
			*at(s), err = parse(given)
			return err
		},
		get: func(s *Settings) string { return s.texts[name] },
	}
}

func authClients() format[tlsconf.AuthClients] {
	return format[tlsconf.AuthClients]{func(given string) (tlsconf.AuthClients, error) {
		auth, err := tlsconf.ParseAuthClients(given)
		if err != nil {
			return auth, notAmong("no", "yes", "optional")
		}
		return auth, nil
	}, tlsconf.AuthClients.String}
}

func permissions() format[fs.FileMode] {
	return format[fs.FileMode]{func(given string) (fs.FileMode, error) {
		mode, err := strconv.ParseUint(given, 8, 9)
		if err != nil {
			return 0, errors.New("argument must be an octal number from 0 to 777")
		}
		return fs.FileMode(mode), nil
	}, func(mode fs.FileMode) string { return strconv.FormatUint(uint64(mode), 8) }}
}

// finishTransport checks that the node can be reached, and that its TLS directives fit together.
func (l *loader) finishTransport() error {
	l.UnixSocket = l.inDir(l.texts["unixsocket"])
	switch {
	case l.Port == 0 && l.TLS.Port == 0 && l.UnixSocket == "":
		return l.errorAt("port", errors.New("nowhere to listen: port is 0, and there is no tls-port or unixsocket"))
	case l.Port != 0 && l.Port == l.TLS.Port:
		return l.errorAt("tls-port", errors.New("must differ from port; use port 0 to serve TLS alone"))
	case l.HTTPPort != 0 && (l.HTTPPort == l.Port || l.HTTPPort == l.TLS.Port):
		return l.errorAt("http-port", errors.New("must differ from port and tls-port"))
	}
	for _, name := range []string{"tls-ciphersuites", "tls-dh-params-file"} {
		if l.texts[name] != "" {
			l.Warnings = append(l.Warnings, l.errorAt(name, errors.New("has no effect")).Error())
		}
	}
	switch err := l.TLS.Check(); {
	case err == nil:
		return nil
	case l.TLS.Port != 0:
		return l.errorAt("tls-port", err)
	case l.TLS.Cluster:
		return l.errorAt("tls-cluster", err)
	case l.TLS.HTTP:
		return l.errorAt("http-tls", err)
	default:
		return l.errorAt("tls-replication", err)
	}
}

// LoadTLS reads the certificates. Relative paths start from dir.
func (s *Settings) LoadTLS() (*tlsconf.Holder, error) {
	t := s.TLS
	for _, path := range []*string{&t.CertFile, &t.KeyFile, &t.ClientCertFile, &t.ClientKeyFile, &t.CAFile, &t.CADir} {
		*path = s.inDir(*path)
	}
	return tlsconf.Load(t)
}

// ReloadTLS follows Set. It reads the certificates again if a pair names a tls-* directive, changed
// or not, and otherwise returns the current ones. The error's text is the whole reply.
func (s *Settings) ReloadTLS(pairs [][2]string, current *tlsconf.Holder) (*tlsconf.Holder, error) {
	name := tlsName(pairs)
	if name == "" {
		return current, nil
	}
	fresh, err := s.LoadTLS()
	if err != nil {
		return nil, setFailed(name, tlsFailed(err))
	}
	return fresh, nil
}

// tlsName returns the first tls-* directive among the pairs, if there is one.
func tlsName(pairs [][2]string) string {
	for _, pair := range pairs {
		if name := strings.ToLower(pair[0]); strings.HasPrefix(name, "tls-") {
			return name
		}
	}
	return ""
}

func tlsFailed(cause error) error {
	return fmt.Errorf("%w: %w", redisError("Unable to update TLS configuration"), cause)
}

// ReplicationPort is where the node would serve replicas that are set up like itself.
func (s *Settings) ReplicationPort() uint16 {
	if s.TLS.Replication && s.TLS.Port != 0 {
		return s.TLS.Port
	}
	return s.Port
}

// ClusterPort is the clients' port that the cluster knows the node by.
func (s *Settings) ClusterPort() uint16 {
	if s.TLS.Cluster {
		return s.TLS.Port
	}
	return s.Port
}
