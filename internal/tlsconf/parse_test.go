package tlsconf

import (
	"crypto/tls"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestProtocols(t *testing.T) {
	for text, want := range map[string]Protocols{
		"": {}, "TLSv1.3\ttlsv1.2 TLSv1.2": {tls.VersionTLS12, tls.VersionTLS13}, "TLSv1": {tls.VersionTLS10, tls.VersionTLS10},
	} {
		if got, err := ParseProtocols(text); err != nil || got != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for text, part := range map[string]string{"SSLv3": "SSLv3", "TLSv1.1 TLSv1.3": "consecutive"} {
		_, err := ParseProtocols(text)
		wantError(t, err, part)
	}
}

func TestCipherListsAgreeWithOpenSSL(t *testing.T) {
	program := testbed.Binary(t, "openssl")
	classes := strings.Fields("ALL HIGH MEDIUM aNULL MD5 ECDHE EECDH kRSA aRSA RSA ECDSA AES AES128 AES256 AESGCM CHACHA20 CBC SHA1 SHA256 SHA384 " +
		"TLSv1.2 ECDHE+AESGCM EECDH+aRSA+AES256 ECDHE-RSA-AES128-GCM-SHA256 ECDHE-ECDSA-AES256-SHA nonsense")
	lists := []string{"DEFAULT:!MEDIUM", "HIGH:!aNULL:!MD5:@STRENGTH", "DEFAULT@SECLEVEL=2", "RC4"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		list := classes[random.IntN(len(classes))]
		for range random.IntN(5) {
			list += []string{":", ",", " ", ":!", ":-", ":+"}[random.IntN(6)] + classes[random.IntN(len(classes))]
		}
		lists = append(lists, list)
	}
	for _, list := range lists {
		output, _ := exec.Command(program, "ciphers", list).Output() // It fails on a list that matches nothing.
		theirs := strings.Split(strings.TrimSpace(string(output)), ":")
		ours, _ := ParseCiphers(list)
		for id, words := range suiteWords() {
			if name := strings.Fields(words)[0]; slices.Contains(ours, id) != slices.Contains(theirs, name) {
				t.Errorf("%q: OpenSSL differs on %s", list, name)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("DEFAULT:!MEDIUM:-:+:@")
	f.Add("TLSv1.2 TLSv1.3")
	f.Fuzz(func(t *testing.T, text string) {
		if ciphers, err := ParseCiphers(text); err == nil && ciphers == nil && strings.Trim(text, ":,; ") != "" {
			t.Fatal("a list was taken for the default")
		}
		if span, err := ParseProtocols(text); err == nil && (span.oldest > span.newest || span.newest > tls.VersionTLS13) {
			t.Fatalf("got %v", span)
		}
	})
}
