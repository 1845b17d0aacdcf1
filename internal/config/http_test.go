package config

import (
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/webhook"
)

func TestHTTPInEachForm(t *testing.T) {
	want := HTTP{Port: 8080, Bind: []string{"10.0.0.1"}, WebhookKey: "k", Webhooks: []webhook.Hook{
		{URL: "https://a.example/x?y=1", Events: []string{"+sdown", "-sdown"}}, {URL: "http://b.example", Events: []string{"*"}},
	}}
	same(t, mustLoad(t, "s.conf", "HTTP-PORT 8080\r\nhttp-bind\t10.0.0.1\r\nwebhook-key k\r\nwebhook \"https://a.example/x?y=1\" +sdown -sdown\r\nwebhook http://b.example *\r\n").HTTP, want)
	same(t, mustLoad(t, "s.yaml", "http-bind: 10.0.0.1\nwebhook-key: k\nwebhook:\n  - https://a.example/x?y=1 +sdown -sdown\n  - http://b.example *\n", "--http-port", "8080").HTTP, want)
	same(t, mustLoad(t, "s.conf", "http-port 8080").HTTP.Bind, []string{"127.0.0.1", "-::1"})
}

func TestWrongHTTPLines(t *testing.T) {
	for text, cause := range map[string]string{
		"http-port 26379":         "also the supervisor's port",
		"http-port 27379":         "gossip-port",
		"webhook a.example/token": "http:// or https://",
	} {
		_, err := loadText(t, "s.conf", text)
		if wantRefusal(t, err, "s.conf:1", cause); strings.Contains(err.Error(), "token") {
			t.Errorf("%v quotes the URL", err)
		}
	}
}
