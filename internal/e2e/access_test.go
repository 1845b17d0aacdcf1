package e2e

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestMissingPermissionIsReportedBeforehand(t *testing.T) {
	overStockNodes(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{
			nodeKind: kind, nodeConfig: []string{"user watcher on >watcher-secret &* +@all -slaveof -replicaof -config|rewrite"},
			supervisorConfig: []string{groupSetting("auth-user", "watcher"), groupSetting("auth-pass", "watcher-secret")},
		})
		for _, n := range d.replicas {
			d.awaitWarning(n.Addr() + ": SLAVEOF is denied by the ACL")
		}
		for _, n := range d.nodes() {
			n.Do("ACL", "SETUSER", "watcher", "+slaveof", "+replicaof")
		}
		for _, n := range d.replicas {
			d.awaitWarning(n.Addr() + ": CONFIG REWRITE is denied by the ACL")
		}
		promoted := d.failOver()
		wantContains(t, "the config file that could not be rewritten", readFile(t, promoted.ConfigPath), d.primary.ReplicaOf())
	})
}

func TestWrongPasswordIsNotADeath(t *testing.T) {
	overStockNodes(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{
			nodeKind: kind, nodeConfig: []string{"requirepass old-secret", "masterauth old-secret"},
			supervisorConfig: []string{groupSetting("auth-pass", "old-secret")},
		})
		for i, n := range d.nodes() {
			n.Do("CONFIG", "SET", "requirepass", "new-secret", "masterauth", "new-secret")
			n.UsePassword("new-secret")
			n.Do("CLIENT", "KILL", "TYPE", "normal")
			d.awaitWarning(n.Addr() + ": it turns this supervisor away")
			if i == 0 {
				d.awaitRounds(d.replicas[0])
			}
		}
		d.tell("SET", d.name, "auth-pass", "new-secret")
		testbed.Retry(t, func() error {
			if status := d.mustOperate("status"); strings.Contains(status, "warning") {
				return errors.New(status)
			}
			return nil
		})
		for _, s := range d.supervisors {
			s.events.wantNone("+sdown master", "+sdown slave")
		}
		d.failOver()
		for _, s := range d.supervisors {
			wantEqual(t, "a password in the log", strings.Contains(s.Log(), "-secret"), false)
		}
	})
}

func TestRenamedCommandsAreSentByTheirNewNames(t *testing.T) {
	overStockNodes(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{
			nodeKind: kind, nodeConfig: []string{"rename-command SLAVEOF follow", `rename-command REPLICAOF ""`, "rename-command CONFIG settings"},
			supervisorConfig: []string{groupSetting("rename-command", "slaveof follow")},
		})
		d.awaitWarning("CONFIG REWRITE is unknown or renamed")
		d.tell("SET", d.name, "rename-command", "CONFIG", "settings")
		promoted := d.failOver()
		testbed.Eventually(t, "the replica to rewrite its config file", func() bool {
			return strings.Contains(readFile(t, d.otherReplica(promoted).ConfigPath), promoted.ReplicaOf())
		})
	})
}

// pingWith makes a new connection, which shows this certificate.
func pingWith(t *testing.T, s *supervisor, certificate testbed.Certificate) error {
	options := s.Options()
	options.TLSConfig = certificate.ClientConfig()
	client := redis.NewClient(options)
	defer func() { _ = client.Close() }()
	return client.Ping(t.Context()).Err()
}

func TestCertificatesAreReloadedOnSIGHUP(t *testing.T) {
	overStockNodes(t, func(t *testing.T, kind testbed.Kind) {
		d := deploy(t, layout{nodeKind: kind, authority: testbed.NewAuthority(t)})
		d.layout.authority = testbed.NewAuthority(t)
		renewed := d.layout.authority.Issue("renewed")
		for _, n := range d.nodes() {
			renewed.Overwrite(n.certificate)
			n.Do("CONFIG", "SET", "tls-cert-file", renewed.CertFile, "tls-key-file", renewed.KeyFile, "tls-ca-cert-file", renewed.CAFile)
			n.UseTLS(renewed.ClientConfig())
		}
		for _, s := range d.supervisors {
			renewed.Overwrite(s.certificate)
			must(t, pingWith(t, s, s.certificate))
			s.Signal(syscall.SIGHUP)
			testbed.Retry(t, func() error { return pingWith(t, s, renewed) })
			wantEqual(t, "the old certificate's acceptance", pingWith(t, s, s.certificate) == nil, false)
			s.UseTLS(renewed.ClientConfig())
		}

		// No link to a node or a peer may date from the old certificates.
		for _, n := range d.nodes() {
			n.Do("CLIENT", "KILL", "TYPE", "normal")
		}
		for _, s := range d.supervisors {
			wantEqual(t, "links from peers", s.Do("CLIENT", "KILL", "TYPE", "normal").Val().(int64) >= 2, true)
		}
		d.awaitHealthy()
		promoted := d.failOver()
		wantContains(t, "picket status", d.mustOperate("status"), fmt.Sprint("primary ", promoted.Addr()))
	})
}

func TestClientWithoutACertificateIsRefused(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	s := deployNodes(t, layout{priorities: []int{}, authority: testbed.NewAuthority(t)}).addSupervisor()
	s.start()
	anonymous := s.certificate.ClientConfig()
	anonymous.Certificates = nil
	s.UseTLS(anonymous)
	wantEqual(t, "the success of PING", s.Client().Ping(t.Context()).Err() == nil, false)
	must(t, pingWith(t, s, s.certificate))
}
