package tlsconf

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"
)

// Ciphers are the suites allowed up to TLS 1.2. Nil allows all that Go deems secure.
type Ciphers []uint16

// suiteWords holds, for each suite that Go deems secure, OpenSSL's name and the classes that it is in.
func suiteWords() map[uint16]string {
	const (
		all    = " ALL DEFAULT HIGH ECDH ECDHE EECDH kECDHE kEECDH"
		rsa    = all + " aRSA"
		ecdsa  = all + " aECDSA ECDSA"
		gcm    = " AES AESGCM TLSv1.2"
		cbc    = " AES CBC SHA SHA1 TLSv1 TLSv1.0"
		chacha = " CHACHA20 TLSv1.2"
	)
	return map[uint16]string{
		tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256:         "ECDHE-RSA-AES128-GCM-SHA256 AES128" + rsa + gcm,
		tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384:         "ECDHE-RSA-AES256-GCM-SHA384 AES256" + rsa + gcm,
		tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA:            "ECDHE-RSA-AES128-SHA AES128" + rsa + cbc,
		tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA:            "ECDHE-RSA-AES256-SHA AES256" + rsa + cbc,
		tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256:   "ECDHE-RSA-CHACHA20-POLY1305" + rsa + chacha,
		tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256:       "ECDHE-ECDSA-AES128-GCM-SHA256 AES128" + ecdsa + gcm,
		tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384:       "ECDHE-ECDSA-AES256-GCM-SHA384 AES256" + ecdsa + gcm,
		tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA:          "ECDHE-ECDSA-AES128-SHA AES128" + ecdsa + cbc,
		tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA:          "ECDHE-ECDSA-AES256-SHA AES256" + ecdsa + cbc,
		tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256: "ECDHE-ECDSA-CHACHA20-POLY1305" + ecdsa + chacha,
	}
}

// ParseCiphers reads tls-ciphers, an OpenSSL cipher list such as "DEFAULT:!MEDIUM".
// As in OpenSSL, an unknown word matches no suite. The order has no effect.
func ParseCiphers(text string) (Ciphers, error) {
	rules := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(":,; ", r) })
	if len(rules) == 0 {
		return nil, nil
	}
	var ciphers Ciphers
	for id, words := range suiteWords() {
		if allows(rules, strings.Fields(words)) {
			ciphers = append(ciphers, id)
		}
	}
	if ciphers == nil {
		return nil, errors.New("it leaves no cipher that Picket has: those are ECDHE with AES-GCM, ChaCha20 or AES-CBC and SHA-1")
	}
	slices.Sort(ciphers)
	return ciphers, nil
}

func allows(rules, suite []string) (allowed bool) {
	for _, rule := range rules {
		classes, _, _ := strings.Cut(strings.TrimLeft(rule, "!-+"), "@")
		if slices.ContainsFunc(strings.Split(classes, "+"), func(class string) bool { return !slices.Contains(suite, class) }) {
			continue
		}
		switch rule[0] {
		case '!':
			return false
		case '-':
			allowed = false
		case '+': // This only moves it to the end.
		default:
			allowed = true
		}
	}
	return allowed
}
