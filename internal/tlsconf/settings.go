package tlsconf

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/model"
)

// Settings are the tls-* directives. The zero value is Redis's default: no TLS.
type Settings struct {
	// HTTP is http-tls.
	HTTP bool
	// Port is tls-port, or 0.
	Port uint16
	// Replication puts TLS on the links to nodes and peers.
	Replication bool
	// Cluster puts it on a node's bus and on MIGRATE.
	Cluster bool

	CertFile, KeyFile string
	KeyPassword       model.Secret
	// The client certificate, if there is one, takes the other's place on outgoing links.
	ClientCertFile, ClientKeyFile string
	ClientKeyPassword             model.Secret

	CAFile, CADir string
	AuthClients   AuthClients
	Protocols     Protocols
	Ciphers       Ciphers
}

// Check reports a directive that the others need and that is missing. It reads no file.
func (s Settings) Check() error {
	switch {
	case !s.inUse():
		return nil
	case s.Cluster && s.CertFile == "":
		return errors.New("tls-cluster needs tls-cert-file and tls-key-file")
	case s.Port != 0 && s.CertFile == "":
		return errors.New("tls-port needs tls-cert-file and tls-key-file")
	case s.HTTP && s.CertFile == "":
		return errors.New("http-tls needs tls-cert-file and tls-key-file")
	case (s.CertFile == "") != (s.KeyFile == ""):
		return errors.New("tls-cert-file and tls-key-file need each other")
	case (s.ClientCertFile == "") != (s.ClientKeyFile == ""):
		return errors.New("tls-client-cert-file and tls-client-key-file need each other")
	case s.CAFile != "" || s.CADir != "":
		return nil
	case s.Replication:
		return errors.New("tls-replication needs tls-ca-cert-file or tls-ca-cert-dir")
	case s.Cluster:
		return errors.New("tls-cluster needs tls-ca-cert-file or tls-ca-cert-dir")
	case s.AuthClients != AuthNo && s.Port == 0:
		return errors.New("http-tls needs tls-ca-cert-file or tls-ca-cert-dir, unless tls-auth-clients is no")
	case s.AuthClients != AuthNo:
		return errors.New("tls-port needs tls-ca-cert-file or tls-ca-cert-dir, unless tls-auth-clients is no")
	default:
		return nil
	}
}

func (s Settings) inUse() bool { return s.Port != 0 || s.Replication || s.Cluster || s.HTTP }

// AuthClients says whether a client must show a certificate.
type AuthClients uint8

// The values of tls-auth-clients.
const (
	AuthYes AuthClients = iota
	AuthNo
	AuthOptional
)

func authNames() []string { return []string{AuthYes: "yes", AuthNo: "no", AuthOptional: "optional"} }

// ParseAuthClients reads tls-auth-clients.
func ParseAuthClients(text string) (AuthClients, error) {
	index := slices.Index(authNames(), strings.ToLower(text))
	if index < 0 {
		return 0, fmt.Errorf("%.64q is not yes, no or optional", text)
	}
	return AuthClients(index), nil
}

func (a AuthClients) String() string { return authNames()[a] }

func (a AuthClients) policy() tls.ClientAuthType {
	return []tls.ClientAuthType{
		AuthYes: tls.RequireAndVerifyClientCert, AuthNo: tls.NoClientCert, AuthOptional: tls.VerifyClientCertIfGiven,
	}[a]
}

// Protocols is a range of TLS versions. The zero value is 1.2 and 1.3.
type Protocols struct{ oldest, newest uint16 }

// ParseProtocols reads tls-protocols, such as "TLSv1.2 TLSv1.3".
func ParseProtocols(text string) (Protocols, error) {
	var versions []uint16
	for word := range strings.FieldsSeq(text) {
		index := slices.Index([]string{"tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3"}, strings.ToLower(word))
		if index < 0 {
			return Protocols{}, fmt.Errorf("%.64q is not TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3", word)
		}
		versions = append(versions, tls.VersionTLS10+uint16(index))
	}
	if len(versions) == 0 {
		return Protocols{}, nil
	}
	slices.Sort(versions)
	versions = slices.Compact(versions)
	span := Protocols{oldest: versions[0], newest: versions[len(versions)-1]}
	if int(span.newest-span.oldest) >= len(versions) {
		return Protocols{}, errors.New("the versions must be consecutive")
	}
	return span, nil
}
