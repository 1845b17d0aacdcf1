package operator

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestReadingOptions(t *testing.T) {
	options, err := ParseOptions([]string{"quorum", "3", "auth-user=a=b", "auth-pass", "", "paused="})
	if want := []string{"quorum", "3", "auth-user", "a=b", "auth-pass", "", "paused", ""}; err != nil || !slices.Equal(options.Words, want) {
		t.Errorf("got %q, %v", options.Words, err)
	}
	for _, args := range [][]string{{"auth-pass", "x"}, {"AUTH-PASS=x"}} {
		_, err = ParseOptions(args)
		wantFailure(t, err, exitError, "--auth-pass-file")
	}
	_, err = ParseOptions([]string{"quorum"})
	wantFailure(t, err, exitError, "no value")
}

func TestAChangeThatDoesNotSpreadIsNoSuccess(t *testing.T) {
	t.Parallel()
	first := testbed.Start(t, testbed.PicketSupervisor, "sentinel resolve-hostnames yes")
	joined := testbed.Start(t, testbed.PicketSupervisor, "gossip-join "+testbed.Addr(first.Port+testbed.GossipOffset))
	deaf := testbed.Start(t, testbed.PicketSupervisor, "gossip-port 0")
	apart := testbed.Start(t, testbed.PicketSupervisor)
	with := func(other *testbed.Server) Client {
		return Client{Supervisors: []model.Addr{addrOf(first), addrOf(other)}, Timeout: testbed.Patience}
	}
	want := func(spread Spread, err error) func(code int, text string) {
		return func(code int, text string) {
			t.Helper()
			wantParts(t, fmt.Sprint(spread, err), "on 1 of 2 supervisors", text)
			wantFailure(t, spread.Err(), code)
		}
	}
	named := model.Addr{Host: "localhost", Port: uint16(testbed.Port(t))}
	want(with(joined).AddGroup(t.Context(), "g", named, 2, Options{}))(exitRefused, "resolve-hostnames")
	want(with(deaf).PauseGroup(t.Context(), "g"))(exitUnknown, "gossip is off")
	hasty := with(apart)
	hasty.Timeout = 100 * time.Millisecond
	want(hasty.RemoveGroup(t.Context(), "g"))(exitUnknown, "gossip-join")

	_, err := hasty.ResumeGroup(t.Context(), "g")
	wantFailure(t, err, exitError, `named "g"`)
}

func TestWhatCountsAsLoopback(t *testing.T) {
	for addr, want := range map[string]bool{"127.0.0.2:1": true, "[::1]:1": true, "localhost:1": true, "localhost.example:1": false, "192.0.2.1:1": false} {
		if isLoopback(addr) != want {
			t.Errorf("%s: want %v", addr, want)
		}
	}
}
