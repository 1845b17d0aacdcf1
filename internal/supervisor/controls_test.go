package supervisor

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestChangesShowAtOnceAndOutliveARestart(t *testing.T) {
	t.Parallel()
	node := testbed.Start(t, testbed.Redis, "requirepass hunter2")
	r := newRig(t, monitor(testbed.Host, testbed.Port(t))).start()
	r.want(fmt.Sprintf("sentinel monitor added %s %d 2", testbed.Host, node.Port), "OK")
	r.want("sentinel set added auth-pass hunter2 parallel-syncs 3 quorum 0 failover-timeout 5", "Invalid argument '0'")
	r.want("sentinel remove g", "OK")
	r.want("sentinel config set announce-port 1234 loglevel nothing", "OK")
	r.logs.TakeAll()
	for range 2 {
		r.want("role", "[sentinel [added]]")
		r.want("sentinel master added", "quorum 2 failover-timeout 180000 parallel-syncs 3")
		r.want("sentinel config get announce-port", "1234")
		r.await("sentinel master added", "runid "+node.Info("run_id"))
		if r.want("sentinel reset *", "1"); r.logs.Len() > 0 {
			t.Errorf("loglevel nothing let %q through", r.logs.All()[0].Message)
		}
		r.restart()
	}
}

func TestAChangeThatCannotBeSavedLeavesNoTrace(t *testing.T) {
	t.Parallel()
	port := testbed.Port(t)
	r := newRig(t, fmt.Sprintf("sentinel monitor g %s %d 2", testbed.Host, port)).start()
	r.want("sentinel set g quorum 3", "OK")
	repair := r.breakDisk()
	for _, command := range []string{
		"flushconfig", "reset g", "remove g", "config set announce-port 1234", fmt.Sprintf("monitor added %s %d 2", testbed.Host, port), "set g quorum 4",
	} {
		r.want("sentinel "+command, string(errUnsaved))
	}
	repair()
	r.awaitLog("can be written again")
	for range 2 {
		r.want("role", "[sentinel [g]]")
		r.want("sentinel master g", "quorum 3")
		r.want("sentinel config get announce-port", "[announce-port 0]")
		if r.logged("+reset-master") {
			t.Error("the refused RESET was applied")
		}
		r.restart()
	}
}

func TestStartingWithoutAWritableStateFile(t *testing.T) {
	t.Parallel()
	node := testbed.Start(t, testbed.Redis)
	r := newRig(t, monitor(testbed.Host, node.Port))
	repair := r.breakDisk()
	r.start().awaitLog("will not vote or lead")
	r.awaitPrimary(node)
	r.want("sentinel flushconfig", string(errUnsaved))
	repair()
	r.want("sentinel flushconfig", "OK")
}

func TestConcurrentChangesAreAllKept(t *testing.T) {
	t.Parallel()
	r, port := newRig(t).start(), testbed.Port(t)
	var clients sync.WaitGroup
	for i := range 8 {
		clients.Go(func() {
			for _, command := range []string{"monitor g%d %s %d 2", "remove g%[1]d", "monitor g%d %s %d 3"} {
				if got := r.ask("sentinel " + fmt.Sprintf(command, i, testbed.Host, port)); got != "OK" {
					t.Errorf("%s: %s", command, got)
				}
			}
		})
	}
	clients.Wait()
	for range 2 {
		if got := strings.Count(r.ask("sentinel masters"), "quorum 3"); got != 8 {
			t.Fatalf("%d groups, want 8", got)
		}
		r.restart()
	}
}

func TestARemovedGroupWakesItsReadersAndStaysGone(t *testing.T) {
	b, statuses := newBoard(""), []*model.GroupStatus{{Settings: model.Settings{Name: "g"}}}
	if b.add("g"); len(b.Groups()) > 0 {
		t.Error("a group is shown before its first snapshot")
	}
	b.post(statuses)
	_, changed := b.Group("g")
	b.remove("g")
	b.post(statuses)
	if status, _ := b.Group("g"); status != nil || len(b.Groups()) > 0 || !isClosed(changed) {
		t.Errorf("status %v, readers woken %t", status, isClosed(changed))
	}
}

func TestDebug(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.want("sentinel debug", "[INFO-PERIOD 10000 PING-PERIOD 1000 ASK-PERIOD 1000 PUBLISH-PERIOD 2000 DEFAULT-DOWN-AFTER 30000 "+
		"DEFAULT-FAILOVER-TIMEOUT 180000 TILT-TRIGGER 2000 TILT-PERIOD 30000 SLAVE-RECONF-TIMEOUT 10000 "+
		"MIN-LINK-RECONNECT-PERIOD 15000 ELECTION-TIMEOUT 10000 SCRIPT-MAX-RUNTIME 60000 SCRIPT-RETRY-DELAY 30000]")
	r.want("sentinel debug default-down-after 7777 info-period", "ERR Unknown option or number of arguments for SENTINEL DEBUG 'info-period'")
	r.want("sentinel debug Default-Failover-Timeout 8888 ask-period +5", "ERR Invalid argument '+5' for SENTINEL DEBUG 'ask-period'")
	r.want("sentinel debug ask-period 0", "ERR Invalid argument '0'")
	r.want("sentinel debug info-period 9223372036854775807", "OK")
	r.want("sentinel debug", "INFO-PERIOD 9223372036854775807")
	r.want(fmt.Sprintf("sentinel monitor g %s %d 2", testbed.Host, testbed.Port(t)), "OK")
	r.want("sentinel master g", "down-after-milliseconds 7777")
	r.want("sentinel master g", "failover-timeout 8888")
}

func TestScriptsHearOfAFailoverAndARemoval(t *testing.T) {
	t.Parallel()
	nodes := startPair(t)
	r := newRig(t, monitor(testbed.Host, nodes.primary.Port), "sentinel notification-script g hook", "sentinel client-reconfig-script g hook")
	r.write("hook", "#!/bin/sh", `echo "$#: $*" >>calls`, `[ "$1" != -monitor ]`)
	r.start().awaitReplica()
	nodes.primary.Kill()
	r.awaitPrimary(nodes.replica)
	r.want("sentinel debug script-retry-delay 1", "OK")
	r.want("sentinel remove g", "OK")
	r.awaitLog("-script-error " + r.path("hook") + " 0 1")
	r.await("sentinel pending-scripts", "[]")
	calls, err := os.ReadFile(r.path("calls"))
	must(t, err)
	change := fmt.Sprint(testbed.Host, " ", nodes.primary.Port, " ", testbed.Host, " ", nodes.replica.Port)
	for call, want := range map[string]int{
		"2: +monitor master g": 1, "2: +new-epoch 1\n": 1, "2: +switch-master g " + change: 1, "7: ": 1, "7: g leader start " + change: 1,
		"2: -monitor master g": 10, "2: +slave ": 0,
	} {
		if got := strings.Count(string(calls), call); got != want {
			t.Errorf("%d calls of %q, want %d, in:\n%s", got, call, want, calls)
		}
	}
}

func TestSimulatedFailures(t *testing.T) {
	t.Parallel()
	for point, role := range map[string]string{"crash-after-election": "slave", "crash-after-promotion": "master"} {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			nodes := startPair(t)
			r := newRig(t, monitor(testbed.Host, nodes.primary.Port)).start()
			r.awaitReplica()
			r.want("sentinel simulate-failure "+point, "OK")
			nodes.primary.Kill()
			if err := r.awaitEnd(); !errors.Is(err, ErrSimulatedFailure) {
				t.Fatalf("it ended with %v", err)
			}
			if got := nodes.replica.Info("role"); got != role || r.logged("+switch-master") {
				t.Errorf("the replica's role is %s; announced: %t", got, r.logged("+switch-master"))
			}
			r.start().awaitPrimary(nodes.replica)
			if !r.logged(fmt.Sprint("+monitor master g ", testbed.Host, " ", nodes.primary.Port)) {
				t.Error("the new primary had been saved")
			}
		})
	}
}
