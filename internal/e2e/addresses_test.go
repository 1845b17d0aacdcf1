package e2e

import (
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/statefile"
	"github.com/picket-ha/picket/internal/testbed"
)

// deployByName has supervisors monitor localhost, while the nodes know each other as 127.0.0.1.
func deployByName(t *testing.T, kind testbed.Kind, announce string) *deployment {
	t.Helper()
	d := deployNodes(t, layout{nodeKind: kind, supervisorConfig: []string{"sentinel resolve-hostnames yes", "sentinel announce-hostnames " + announce}})
	d.primary.publicHost = "localhost"
	for range 3 {
		d.addSupervisor()
	}
	return d
}

func TestNodeKnownByNameAndAddressIsOneNode(t *testing.T) {
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		for announce, told := range map[string]string{"no": testbed.Host, "yes": "localhost"} {
			t.Run("announce-hostnames "+announce, func(t *testing.T) {
				d := deployByName(t, kind, announce)
				for _, s := range d.supervisors {
					for _, n := range d.replicas {
						s.configure(t, groupSetting("known-replica", "localhost "+strconv.Itoa(n.Port)))
					}
					s.configure(t, groupSetting("known-replica", testbed.Host+" "+strconv.Itoa(d.primary.Port)))
					s.start()
				}
				for _, n := range d.nodes() {
					n.publicHost = told
				}
				d.awaitHealthy()
				wantEachListedOnce(d)
				wantEqual(t, "the count of role changes on the primary", d.primary.roleChanges(), 0)
				d.wantNoPromotion()

				d.regroup(d.failOver())
				wantEachListedOnce(d)
				wantEqual(t, "the count of role changes on the new primary", d.primary.roleChanges(), 1)
				for _, n := range d.replicas {
					wantEqual(t, "the host that "+n.String()+" was told to follow", n.Info("master_host"), told)
				}
			})
		}
	})
}

func wantEachListedOnce(d *deployment) {
	d.t.Helper()
	d.awaitRounds(d.primary)
	for _, s := range d.supervisors {
		wantEqual(d.t, "the primary named by "+s.String(), s.primaryPort(d.group), d.primary.publicPort)
		wantEqual(d.t, "the count of replicas at "+s.String(), s.status(d.group)["num-slaves"], "2")
	}
}

// No test can change what the resolver says, so the name is swapped for another
// while the supervisors are stopped, in their config files and in what they saved.
func TestNameThatNoLongerResolvesKeepsItsLastAddress(t *testing.T) {
	gone := strings.Repeat("x", 64) + ".invalid" // The label is too long for DNS, so no query is sent.
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		d := deployByName(t, kind, "no")
		d.primary.publicHost = testbed.Host
		for _, s := range d.supervisors {
			s.start()
		}
		d.awaitHealthy()
		for _, s := range d.supervisors {
			s.Terminate()
			must(t, os.WriteFile(s.ConfigPath, []byte(strings.ReplaceAll(s.config, "localhost", gone)), 0o600))
			renameSavedPrimary(t, s.statePath(), gone)
		}
		for _, s := range d.supervisors {
			s.start()
		}
		d.awaitHealthy()
		d.awaitRounds(d.primary)
		d.wantNoPromotion()
		d.failOver()
	})
}

func renameSavedPrimary(t *testing.T, path, name string) {
	t.Helper()
	file, err := statefile.Open(path)
	must(t, err)
	state, _, err := file.Load()
	must(t, err)
	wantEqual(t, "the count of saved names", len(state.Hosts), 1)
	wantEqual(t, "the saved name", state.Hosts[0], model.Host{Name: "localhost", IP: testbed.Host})
	state.Hosts[0].Name, state.Groups[0].Configured.Host, state.Groups[0].Primary.Host = name, name, name
	must(t, file.Save(state))
	must(t, file.Close())
}

func TestFailoverOverIPv6(t *testing.T) {
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skipf("this machine has no IPv6 loopback: %v", err)
	}
	must(t, listener.Close())
	overEachNode(t, func(t *testing.T, kind testbed.Kind) {
		bind := []string{"bind ::1 " + testbed.Host}
		d := deploy(t, layout{nodeKind: kind, host: "::1", nodeConfig: bind, supervisorConfig: bind})
		for _, fields := range d.supervisors[0].list("SENTINELS", d.group) {
			wantEqual(t, "a peer's address", fields["ip"], "::1")
		}
		promoted := d.failOver()
		wantLeaderEvents(d, d.awaitLeader(), promoted)
		d.regroup(promoted)
	})
}
