package config

import (
	"fmt"
	"strings"
	"testing"
)

func wantRefusal(t *testing.T, err error, place, cause string) {
	t.Helper()
	text := fmt.Sprint(err)
	if !strings.HasPrefix(text, place) || !strings.Contains(text, cause) || strings.Contains(text, "hunter2") {
		t.Errorf("got the error %q, want %q at %q and no password", text, cause, place)
	}
}

func TestWrongLines(t *testing.T) {
	for line, cause := range map[string]string{
		"prot 1":                           `did you mean "port"`,
		"sentinel parallel-sync g 1":       `did you mean "parallel-syncs"`,
		"auth-pass g hunter2":              `did you mean "sentinel auth-pass GROUP PASSWORD"`,
		"sentinel requirepass hunter2":     `without "sentinel"`,
		"requirepass=hunter2":              `did you mean "requirepass"`,
		"requirepass my hunter2":           "wrong number of values",
		`requirepass "hunter2`:             "unbalanced quotes",
		"sentinel auth-pass hunter2 g":     "no monitor line",
		"sentinel auth-pass":               "wrong number of values",
		"port 1 # usual":                   "a comment needs a line of its own",
		"requirepass “my hunter2”":         "curly quotes",
		"requirepass = hunter2":            "no = between",
		"port 65536\nport 1":               "from 0 to 65535",
		`bind ""`:                          "wrong number of values",
		"bind 10.0.0.0/8":                  "neither an IP address",
		"dir missing":                      "no such file",
		"state-file ./s.conf":              "in use as the config file",
		"logfile s.conf.state":             "in use as the state file",
		"gossip-port 26379":                "also the supervisor's port",
		"gossip-join a:b":                  "not a number",
		"sentinel myid abc":                "hexadecimal",
		"sentinel parallel-syncs G 1":      "case-sensitive",
		"sentinel failover-timeout g 0":    "from 1 to",
		"sentinel failover-timeout g 5s":   "with no unit",
		monitorLine:                        "already defined at s.conf:1",
		"sentinel monitor h ::1 1 0":       "quorum",
		"sentinel monitor a,b ::1 1 1":     "comma",
		`sentinel monitor "a\nb" ::1 1 1`:  "control character",
		"sentinel monitor h localhost 1 1": "resolve-hostnames yes",
		"user default on #hunter2":         "exactly 64 characters",
		"user app on hunter2":              "rule 2: Syntax error",
		"user app on +get":                 "Unknown command",
		"user app on\naclfile a":           "there is one at s.conf:3",
		"aclfile missing":                  "no such file",

		"sentinel down-after-milliseconds g 31536000001": "from 1 to 31536000000",
		"port 0":                                   "nothing to listen on",
		"tls-port 26379":                           "also the port without TLS",
		"tls-port 1":                               "needs tls-cert-file",
		"tls-replication yes":                      "needs tls-ca-cert-file",
		"tls-protocols SSLv3":                      "is not TLSv1",
		"tls-prot 1":                               `did you mean "tls-port"`,
		"unixsocketperm 1777":                      "octal",
		"syslog-facility daemon":                   "local0 to local7",
		"rename-command CONFIG hunter2":            "no such command",
		"rename-command shutdown PING":             "another command",
		"sentinel known-replica g db 1":            "resolve-hostnames yes",
		"sentinel notification-script g missing":   "no such file",
		"sentinel client-reconfig-script g s.conf": "permission denied",
		"sentinel rename-command CONFIG hunter2":   "wrong number of values",
	} {
		_, err := loadText(t, "s.conf", monitorLine+line)
		wantRefusal(t, err, "s.conf:2: ", cause)
	}
}

func TestWrongFlags(t *testing.T) {
	for flags, cause := range map[string]string{
		"--requirepass --hunter2": "wrong number of values",
		"--requirepass:hunter2":   `did you mean "requirepass"`,
		"--requirepas=hunter2":    `did you mean "requirepass"`,
	} {
		_, err := LoadSupervisor(strings.Fields(flags))
		wantRefusal(t, err, "flag --requirepas", cause)
	}
}

func TestWrongYAML(t *testing.T) {
	const start = "groups:\n  - name: g\n    host: ::1\n    port: 1\n"
	for line, cause := range map[string]string{
		"    quorum: true":                        "not a whole number",
		"    qourum: 2":                           `did you mean "quorum"`,
		"    port: 2":                             "given twice",
		"    quorum: [1]":                         "single value",
		"    quorum: 1: 2":                        "not valid YAML",
		"    <<: &loop {<<: *loop}":               "nested more than",
		"    <<: {auth-pass: a,hunter2}":          "holds a comma",
		"requirepass: *hunter2":                   "no anchor",
		"---\nport: 1":                            "second YAML document",
		"    <<: {quorum: 1, parallel-syncs: -1}": "from 1 to",
	} {
		_, err := loadText(t, "s.yaml", start+line)
		wantRefusal(t, err, "s.yaml:5: ", cause)
	}
	for line, cause := range map[string]string{
		"requirepass: #hunter2":        "the value is missing",
		"requirepass: &hunter2":        "the value is missing",
		"requirepass: !hunter2":        "tags are not allowed",
		"\tloglevel: debug":            "tab",
		"dir:\u00a0.\nloglevel: debug": "no-break space",
		"log_format: json":             `did you mean "log-format"`,
		"auth-pass: hunter2":           "belongs in an item of groups",
		"groups: {g: {port: 1}}":       "must be a list",
		"groups: [{name: g}]":          "has no host",
		"groups: [hunter2]":            "key: value",
	} {
		_, err := loadText(t, "s.yaml", "port: 1\n"+line)
		wantRefusal(t, err, "s.yaml:2: ", cause)
	}
}

func TestYAMLAliasesAreBounded(t *testing.T) {
	text := "hz: &a0 {port: 1}\nsave:\n"
	for i := range 12 {
		text += fmt.Sprintf("  - &a%d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	_, err := loadText(t, "s.yaml", text+"<<: *a12")
	wantRefusal(t, err, "s.yaml:", "aliases written out")
}
