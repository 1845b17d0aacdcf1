package up

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestAReaderFollowsASwitchover(t *testing.T) {
	s := newSite(t)
	p := s.start(s.argv()...)
	url := func(path string) string { return testbed.URL(int(s.supervisors[0]), path) }
	s.require(strings.Contains(p.Log(), url("/")), "the dashboard is not named")
	operate := func(args ...string) string {
		run := testbed.Run(t, slices.Concat([]string{testbed.Picket(t)}, args, []string{"--supervisor", address(s.supervisors[0]).String()})...)
		s.require(run.Wait() == 0, run.Log())
		return run.Log()
	}

	steady, fickle := testbed.OpenStream(t, url("/v1/events")), testbed.OpenStream(t, url("/v1/events"))
	operate("switchover", "--to", address(s.nodes[1]).String())
	fickle.Next()
	fickle.Close()
	first, _ := steady.Next()
	s.require(first != "" && steady.LastID == fickle.LastID, "the readers did not start alike")
	seen := steady.Until("+switch-master")
	s.require(slices.Contains(seen, "+switch-master"), fmt.Sprint("the stream shows only ", seen))

	resumed := testbed.OpenStream(t, url("/v1/events"), "Last-Event-ID: "+fickle.LastID)
	s.require(slices.Equal(resumed.Until("+switch-master"), seen) && resumed.LastID == steady.LastID, "the reader that came back missed something")
	_, data := testbed.OpenStream(t, url("/v1/events?event=%2Bswitch-master&after="+fickle.LastID)).Next()
	primary, event := address(s.nodes[1]).String(), journal.Event{}
	s.require(json.Unmarshal([]byte(data), &event) == nil && event.Addr == primary, "the event is "+data)
	status := operate("status")
	s.require(regexp.MustCompile(regexp.QuoteMeta(primary)+` +primary|primary +`+regexp.QuoteMeta(primary)).MatchString(status), status)
	p.Terminate()
}

func TestChooseHTTPPorts(t *testing.T) {
	check := func(port uint16) error {
		if port == 28380 {
			return errors.New("taken")
		}
		return nil
	}
	for supervisors, want := range map[Ports]Ports{
		{26379, 26380, 26381}: {28379, 0, 28381},
		{4379, 63535, 63536}:  {0, 65535, 0},
		{1000, 3000, 3001}:    {0, 5000, 5001},
	} {
		got, notes := chooseHTTPPorts(supervisors, []uint16{6379}, check)
		if off := len(slices.DeleteFunc(slices.Clone(want[:]), func(p uint16) bool { return p != 0 })); got != want || len(notes) != off {
			t.Errorf("for %v: got %v and %q, want %v", supervisors, got, notes, want)
		}
	}
}
