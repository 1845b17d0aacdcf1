package server_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

// edited is a node whose config file the test edits.
type edited struct {
	*testbed.Server
	t *testing.T
}

func (n edited) file() string {
	text, err := os.ReadFile(n.ConfigPath)
	if err != nil {
		n.t.Fatal(err)
	}
	return string(text)
}

func (n edited) edit(old, replacement string) {
	n.t.Helper()
	n.holds(n.file(), old)
	if err := os.WriteFile(n.ConfigPath, []byte(strings.Replace(n.file(), old, replacement, 1)), 0o600); err != nil {
		n.t.Fatal(err)
	}
	_ = os.Chtimes(n.ConfigPath, time.Time{}, time.Now().Add(-time.Minute)) // Spares the wait for it to rest.
}

func (n edited) reload(outcome string) {
	n.t.Helper()
	before := len(n.Log())
	n.Signal(syscall.SIGHUP)
	testbed.Eventually(n.t, outcome, func() bool { return strings.Contains(n.Log()[before:], outcome) })
}

func (n edited) holds(text, part string) {
	n.t.Helper()
	if !strings.Contains(text, part) {
		n.t.Fatalf("%q lacks %q", text, part)
	}
}

func (n edited) want(part string, command ...any) {
	n.t.Helper()
	n.holds(fmt.Sprint(n.Do(command...).Val()), part)
}

func TestAReloadTakesOnlyWhatWasEdited(t *testing.T) {
	t.Parallel()
	n := edited{testbed.Start(t, testbed.PicketNode, "timeout 100", "maxclients 100", "databases 4", "user old on nopass", "requirepass pw"), t}
	n.Do("CONFIG", "SET", "timeout", 200, "maxclients", 200)
	n.Do("ACL", "SETUSER", "runtime")
	n.edit("maxclients 100\ndatabases 4\nuser old", "maxclients 300\ndatabases 8\nuser new")
	for bad, reason := range map[string]string{
		"requirepass p":                         "half saved",
		"#none\n":                               "no longer asks clients for a password",
		"requirepass pw\nmaxmemory lots\n":      "redis.conf:10: maxmemory",
		"requirepass pw\ndurability majority\n": "CONFIG SET",
	} {
		n.edit("requirepass pw\n", bad)
		n.reload(reason)
		n.want("200", "CONFIG", "GET", "maxclients")
		n.want("[default old runtime]", "ACL", "USERS")
		n.edit(bad, "requirepass pw\n")
	}
	n.reload("takes a restart: databases")
	n.want("300", "CONFIG", "GET", "maxclients")
	n.want("200", "CONFIG", "GET", "timeout")
	n.want("[default new runtime]", "ACL", "USERS")

	n.Do("CONFIG", "REWRITE")
	n.edit("timeout 200", "timeout 100")
	n.reload("takes a restart: databases")
	n.want("100", "CONFIG", "GET", "timeout")
}

func TestARewriteSparesEditsThatAreNotYetInForce(t *testing.T) {
	t.Parallel()
	n := edited{testbed.Start(t, testbed.PicketNode, "databases 4", "timeout 100", "requirepass pw"), t}
	n.edit("databases 4\ntimeout 100\nrequirepass pw", "databases 8\ntimeout 300\nrequirepass other\nuser app on nopass")
	n.Do("REPLICAOF", testbed.Host, 0)
	for range 2 {
		n.Do("CONFIG", "REWRITE")
		n.holds(n.file(), "databases 8\ntimeout 300\nrequirepass other\nuser app on nopass\n")
		n.holds(n.file(), "replicaof")
	}
	if strings.Contains(n.file(), "user default") {
		t.Errorf("requirepass is overridden:\n%s", n.file())
	}
	n.reload("takes a restart: databases")
	n.UsePassword("other")
	n.want("[app default]", "ACL", "USERS")
}

func TestAReloadRenewsCertificates(t *testing.T) {
	t.Parallel()
	old, renewed := testbed.NewAuthority(t).Issue("old"), testbed.NewAuthority(t).Issue("new")
	n := edited{testbed.StartSecure(t, testbed.PicketNode, old), t}
	renewed.Overwrite(old)
	n.reload("reloaded")
	n.UseTLS(renewed.ClientConfig())
	n.want("PONG", "PING")
}
