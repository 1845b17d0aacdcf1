package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Authority is a certificate authority that lasts for one test.
type Authority struct {
	// File holds its certificate.
	File string

	t    testing.TB
	root tls.Certificate
}

// Certificate is good for a server and for a client. It names no host, as Redis checks none.
type Certificate struct {
	CertFile, KeyFile, CAFile string

	t         testing.TB
	pair      tls.Certificate
	authority *Authority
}

// NewAuthority makes an authority that no other trusts.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	a := &Authority{File: filepath.Join(t.TempDir(), "ca.crt"), t: t}
	a.root = a.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "authority " + rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	writePEM(t, a.File, "CERTIFICATE", a.root.Leaf.Raw)
	return a
}

// Issue makes a certificate with this common name, in a directory of its own.
func (a *Authority) Issue(name string) Certificate {
	a.t.Helper()
	dir := a.t.TempDir()
	c := Certificate{CertFile: filepath.Join(dir, "tls.crt"), KeyFile: filepath.Join(dir, "tls.key"), CAFile: filepath.Join(dir, "ca.crt"), t: a.t, authority: a}
	c.pair = a.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
	c.Overwrite(c)
	return c
}

func (a *Authority) sign(template *x509.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(a.t, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	signer := a.root
	if template.IsCA {
		signer = tls.Certificate{Leaf: template, PrivateKey: key}
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	must(a.t, err)
	leaf, err := x509.ParseCertificate(raw)
	must(a.t, err)
	return tls.Certificate{Certificate: [][]byte{raw}, PrivateKey: key, Leaf: leaf}
}

// Overwrite puts this certificate, its key and its authority in the files of another, as a renewal does.
func (c Certificate) Overwrite(old Certificate) {
	c.t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(c.pair.PrivateKey)
	must(c.t, err)
	writePEM(c.t, old.CertFile, "CERTIFICATE", c.pair.Leaf.Raw)
	writePEM(c.t, old.KeyFile, "PRIVATE KEY", key)
	writePEM(c.t, old.CAFile, "CERTIFICATE", c.authority.root.Leaf.Raw)
}

// Directives returns the config lines that name the files. They turn nothing on.
func (c Certificate) Directives() []string {
	return []string{`tls-cert-file "` + c.CertFile + `"`, `tls-key-file "` + c.KeyFile + `"`, `tls-ca-cert-file "` + c.CAFile + `"`}
}

// ClientConfig shows this certificate, and accepts any server that its authority signed.
func (c Certificate) ClientConfig() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(c.authority.root.Leaf)
	return &tls.Config{
		Certificates: []tls.Certificate{c.pair}, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots})
			return err
		},
	}
}

func writePEM(t testing.TB, path, kind string, content []byte) {
	t.Helper()
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
}
