package probe

import (
	"strings"
	"sync"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

// wantFindings takes the start of each finding, in order.
func (r *rig) wantFindings(port int, starts ...string) {
	r.t.Helper()
	detail := r.wantNode(request(port, model.Vet), model.Answered).Detail
	findings := strings.FieldsFunc(detail, func(r rune) bool { return r == ';' })
	if len(findings) != len(starts) {
		r.t.Fatalf("got %q, want %q", detail, starts)
	}
	for i, start := range starts {
		if !strings.HasPrefix(strings.TrimSpace(findings[i]), start) {
			r.t.Fatalf("got %q, want %q", detail, starts)
		}
	}
}

func wantUntouched(t *testing.T, server *testbed.Server) {
	t.Helper()
	stats := server.Do("INFO", "commandstats").String()
	for _, command := range []string{"slaveof", "config|rewrite", "client|kill", "client|pause", "publish", "subscribe"} {
		if _, calls, found := strings.Cut(stats, "cmdstat_"+command+":calls="); found && !strings.HasPrefix(calls, "0,") {
			t.Errorf("%s has run: %s", command, stats)
		}
	}
	if role := server.Info("role"); role != "master" {
		t.Errorf("the role is %q", role)
	}
}

func TestVetNamesWhatTheACLDenies(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		server := testbed.Start(t, kind, minimalACL)
		r := newRig(t, model.Credentials{User: "picket", Password: "secret"})
		r.wantFindings(server.Port, "CLIENT PAUSE is denied", "CLIENT UNPAUSE is denied")
		for rule, want := range map[string][]string{
			"+ping":           nil,
			"-slaveof":        {"SLAVEOF is denied by the ACL, so it can be neither promoted"},
			"-config|rewrite": {"CONFIG REWRITE is denied"},
			"-client|kill":    {"CLIENT KILL is denied"},
			"-script":         {"SCRIPT KILL is denied"},
			"-info":           {"INFO is denied"},
			"-exec":           {"EXEC is denied"},
			"-multi":          {"MULTI is denied"},
			"resetchannels":   {"PUBLISH is denied", "SUBSCRIBE is denied"},
		} {
			server.Do("ACL", "SETUSER", "picket", "allchannels", "+@all", rule)
			r.wantFindings(server.Port, want...)
		}
		wantUntouched(t, server)
	})
}

func TestVetNamesWhatIsRenamedAway(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		for _, command := range []string{"MULTI", "EXEC", "SLAVEOF", "CONFIG"} {
			server := testbed.Start(t, kind, "rename-command "+command+" hidden")
			newRig(t, model.Credentials{}).wantFindings(server.Port, command)
			wantUntouched(t, server)
		}
	})
}

func TestVetOnPicketsOwnNode(t *testing.T) {
	t.Parallel()
	for _, durability := range []string{"async", "majority"} {
		server := testbed.Start(t, testbed.PicketNode, "durability "+durability, "requirepass secret")
		role := server.Info("role")
		newRig(t, model.Credentials{}).wantNode(request(server.Port, model.Vet), model.Denied)
		newRig(t, model.Credentials{Password: "secret"}).wantFindings(server.Port)
		if after := server.Info("role"); after != role {
			t.Fatalf("the role went from %q to %q", role, after)
		}
	}
}

func TestVetSendsNothingOutsideATransaction(t *testing.T) {
	t.Parallel()
	var mutex sync.Mutex
	var seen []string
	port := scripted(t, func(command string) string {
		mutex.Lock()
		defer mutex.Unlock()
		if seen = append(seen, command); len(seen) == 1 {
			return "+OK\r\n"
		}
		return "-ERR not now\r\n"
	})
	newRig(t, model.Credentials{}).wantNode(request(port, model.Vet), model.Rejected)
	mutex.Lock()
	defer mutex.Unlock()
	if got := strings.Join(seen, ","); got != "MULTI,EXEC,MULTI" {
		t.Fatalf("sent %s", got)
	}
}
