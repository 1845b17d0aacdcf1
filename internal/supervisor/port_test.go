package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestTLSOnEveryLinkAndItsReload(t *testing.T) {
	t.Parallel()
	certificate := testbed.NewAuthority(t).Issue("old")
	onlyTLS := func(port int) string {
		return fmt.Sprint(strings.Join(certificate.Directives(), "\n"), "\nport 0\ntls-replication yes\ntls-port ", port)
	}
	nodePort := testbed.Port(t)
	testbed.New(t, testbed.Redis, nodePort, onlyTLS(nodePort)).Launch()
	var r *rig
	for range 2 {
		port := testbed.Port(t)
		r = newRig(t, onlyTLS(port), monitor(testbed.Host, nodePort))
		r.port = port
		r.start().client = r.dial(func(o *redis.Options) { o.TLSConfig = certificate.ClientConfig() })
	}
	r.await("sentinel sentinels g", "flags sentinel link")

	renewed := testbed.NewAuthority(t).Issue("new")
	must(t, os.WriteFile(certificate.CertFile, []byte("half written"), 0o600))
	r.reloads <- syscall.SIGHUP
	r.awaitLog("stays in use: TLS")
	r.client = r.dial(func(o *redis.Options) { o.TLSConfig = certificate.ClientConfig() })
	r.want("ping", "PONG")
	renewed.Overwrite(certificate)
	r.reloads <- syscall.SIGHUP
	r.awaitLog("reloaded")
	r.client = r.dial(func(o *redis.Options) { o.TLSConfig = renewed.ClientConfig() })
	r.want("ping", "PONG")
}

func TestTheACLFileIsReloaded(t *testing.T) {
	t.Parallel()
	r := newRig(t, "aclfile users")
	r.write("users", "user first on >secret +ping")
	r.start().want("acl users", "first")
	r.write("users", "user second on nonsense")
	r.reloads <- syscall.SIGHUP
	r.awaitLog("cannot reload")
	r.want("acl users", "first")
	r.write("users", "user second on >secret +ping")
	r.reloads <- syscall.SIGHUP
	r.await("acl users", "second")
}

func TestAUnixSocketAloneWithARenamedShutdown(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "socket") // A socket's path must be short.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "s")
	r := newRig(t, "port 0", "unixsocket "+socket, "rename-command shutdown halt").start()
	r.client = r.dial(func(o *redis.Options) { o.Network, o.Addr = "unix", socket })
	r.want("shutdown", "unknown command")
	r.ask("halt")
	must(t, r.awaitEnd())
	if _, err := os.Stat(socket); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the socket is left behind: %v", err)
	}
}
