package tlsconf

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/youmark/pkcs8"

	"github.com/picket-ha/picket/internal/model"
)

// maxFileBytes is some twenty times a system's whole bundle of CAs.
const maxFileBytes = 4 << 20

func readPEM(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d bytes", path, maxFileBytes)
	}
	return []byte(strings.TrimPrefix(string(content), "\ufeff")), err
}

func loadPair(certFile, keyFile string, password model.Secret) (tls.Certificate, error) {
	if certFile == "" {
		return tls.Certificate{}, nil
	}
	chain, err := readPEM(certFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("TLS certificate: %w", err)
	}
	key, err := readPEM(keyFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("TLS key: %w", err)
	}
	if key, err = decryptKey(key, password); err != nil {
		return tls.Certificate{}, fmt.Errorf("TLS key %s: %w", keyFile, err)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("TLS certificate %s with key %s: %w", certFile, keyFile, err)
	}
	return pair, nil
}

// decryptKey returns a key file without its encryption, if it has any.
func decryptKey(content []byte, password model.Secret) ([]byte, error) {
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "ENCRYPTED PRIVATE KEY" && block.Headers["DEK-Info"] == "" {
			continue
		}
		if password == "" {
			return nil, errors.New("it is encrypted, and no password is given")
		}
		plain, err := decryptBlock(block, []byte(password))
		if err != nil {
			return nil, fmt.Errorf("cannot decrypt it: %w", err)
		}
		return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: plain}), nil
	}
	return content, nil
}

func decryptBlock(block *pem.Block, password []byte) ([]byte, error) {
	if block.Headers["DEK-Info"] != "" {
		return x509.DecryptPEMBlock(block, password) //nolint:staticcheck // OpenSSL 1 writes keys this way.
	}
	key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, password)
	if err != nil {
		return nil, err
	}
	return x509.MarshalPKCS8PrivateKey(key)
}

// loadAuthorities trusts, as OpenSSL does, only those files of the directory that are named by their hash.
func loadAuthorities(file, dir string) (*x509.CertPool, error) {
	var paths []string
	if dir != "" {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("TLS CA directory: %w", err)
		}
		for _, entry := range entries {
			if hashed, _ := filepath.Match(strings.Repeat("[0-9a-f]", 8)+".[0-9]*", entry.Name()); hashed {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
		if paths == nil && file == "" {
			return nil, fmt.Errorf("TLS CA directory %s has no certificate named by its hash; run openssl rehash on it", dir)
		}
	}
	if file != "" {
		paths = append(paths, file)
	}
	pool := x509.NewCertPool()
	for _, path := range paths {
		content, err := readPEM(path)
		if err != nil {
			return nil, fmt.Errorf("TLS CA: %w", err)
		}
		if !pool.AppendCertsFromPEM(content) {
			return nil, fmt.Errorf("TLS CA %s holds no PEM certificate", path)
		}
	}
	return pool, nil
}
