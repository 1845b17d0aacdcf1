package supervisor

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/fleet"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/statefile"
	"github.com/picket-ha/picket/internal/testbed"
)

const sharedKey = "gossip-key a-long-shared-passphrase"

func add(t *testing.T, group string) string {
	return fmt.Sprintf("sentinel picket-add %s %s %d 2", group, testbed.Host, testbed.Port(t))
}

// say returns the stamp of a shared change.
func (r *rig) say(command string) string {
	r.t.Helper()
	stamp := r.ask(command)
	_, err := model.ParseStamp(stamp)
	must(r.t, err)
	return stamp
}

func (r *rig) awaitHeard(stamp string) {
	r.t.Helper()
	r.await("sentinel picket-receipt g "+stamp, `"heard":true`)
}

func TestSentinelsOwnCommandsStayLocal(t *testing.T) {
	t.Parallel()
	first := newRig(t).start()
	second := newRig(t, "gossip-join "+first.gossipAddr()).start()
	second.awaitHeard(first.say(add(t, "g")))
	first.say(add(t, "h"))
	second.await("role", "[g h]")
	second.want("sentinel set g quorum 5", "OK")
	second.want("sentinel remove h", "OK")
	second.want(fmt.Sprintf("sentinel monitor own %s %d 1", testbed.Host, testbed.Port(t)), "OK")

	first.say("sentinel picket-set h parallel-syncs 4")
	second.awaitHeard(first.say("sentinel picket-set g parallel-syncs 4"))
	second.restart()
	first.awaitHeard(second.say("sentinel picket-set g failover-timeout 777"))
	first.want("role", "[sentinel [g h]]")
	first.want("sentinel master g", "quorum 2")
	second.want("role", "[sentinel [g own]]")
	second.want("sentinel master g", "quorum 5")
	second.want("sentinel master g", "parallel-syncs 4")
}

func TestRemovalAndReturnReachOneThatWasAway(t *testing.T) {
	t.Parallel()
	lines := monitor(testbed.Host, testbed.Port(t))
	first := newRig(t, lines).start()
	first.say("sentinel picket-remove g")
	port := testbed.Port(t)
	stamp := first.say(fmt.Sprintf("sentinel picket-add g %s %d 3", testbed.Host, port))
	// So many take more than a packet.
	for i := range 30 {
		stamp = first.say(fmt.Sprintf("sentinel picket-add %s-%d %s %d 2", strings.Repeat("n", 50), i, testbed.Host, port))
	}
	second := newRig(t, lines, "sentinel parallel-syncs g 9", "gossip-join "+first.gossipAddr()).start()
	second.awaitHeard(stamp)
	for range 2 {
		second.want("sentinel get-master-addr-by-name g", fmt.Sprint(port))
		second.want("sentinel master g", "parallel-syncs 1")
		second.want("info sentinel", "sentinel_masters:31")
		second.restart()
	}
}

func TestBadSharedChangesLeaveNoTrace(t *testing.T) {
	t.Parallel()
	r := newRig(t, monitor(testbed.Host, testbed.Port(t)), "sentinel deny-scripts-reconfig no").start()
	for command, refusal := range map[string]string{
		"sentinel picket-set g quorum 7 notification-script /bin/true": "never shared",
		"sentinel picket-set g quorum 7 parallel-syncs 5s":             `parallel-syncs cannot be "5s"`,
		"sentinel picket-set g quorum 7 quorum 8":                      "twice",
		"sentinel picket-set g quorum 7 paused":                        "no value",
		"sentinel picket-set g quorum 7 auth-pass secret":              "only with a gossip-key",
		"sentinel picket-set g qorum 7":                                "the options are quorum",
		"sentinel picket-set h quorum 7":                               "No such master",
		"sentinel picket-remove h":                                     "No such master",
		"sentinel picket-add h db.test 1 2":                            "resolve-hostnames",
		"sentinel picket-add h 127.0.0.1 1 0":                          "quorum cannot be",
		"sentinel picket-add a,b 127.0.0.1 1 2":                        "comma",
		add(t, "g"):                                                    "Duplicate",
	} {
		r.want(command, refusal)
	}
	r.want("sentinel flushconfig", "OK") // No save is under way when the disk breaks.
	repair := r.breakDisk()
	r.want("sentinel picket-set g quorum 7", "Failed to save")
	repair()
	r.want("sentinel flushconfig", "OK")
	if saved, _, err := statefile.Read(r.path("state/file")); err != nil || len(saved.Shared.Seen)+len(saved.Amendments) > 0 {
		t.Errorf("the state holds %+v, %v", saved, err)
	}
}

func TestGossipChangesNoMoreThanThePortWould(t *testing.T) {
	t.Parallel()
	open := newRig(t).start()
	stamp := open.say(add(t, "g"))
	guarded := newRig(t, "user default on nopass allchannels +@all -sentinel|remove", "gossip-join "+open.gossipAddr()).start()
	guarded.awaitLog("changes to groups are not being shared")
	guarded.want("sentinel picket-receipt g "+stamp, `"heard":false,"problem":"this supervisor does not let everyone`)
	guarded.want(add(t, "h"), "gossip-key")
	guarded.want("role", "[sentinel []]")

	newRig(t, "gossip-port 0").start().want(add(t, "g"), "gossip is off")
	limited := newRig(t, sharedKey, "user default on nopass allchannels +@all -sentinel|set").start()
	limited.want(add(t, "g")+" paused yes", "NOPERM")
	limited.say(add(t, "g"))
}

// No command can put a script into the set, so this one is planted in a state file.
func TestAScriptIsNeverTakenFromAnotherSupervisor(t *testing.T) {
	t.Parallel()
	sender := newRig(t)
	set, stamp := fleet.Set{Bounds: fleet.DefaultBounds()}.Say(time.Now().UnixMilli(), 1, fleet.Command{
		Group: "g", Options: []fleet.Option{{Name: "notification-script", Value: "/bin/true"}, {Name: "quorum", Value: "7"}},
	})
	file, err := statefile.Open(sender.path("state/file"))
	must(t, err)
	must(t, file.Save(model.State{ID: newID(), Shared: set.Shared}))
	must(t, file.Close())
	r := newRig(t, monitor(testbed.Host, testbed.Port(t)), "sentinel deny-scripts-reconfig no", "gossip-join "+sender.start().gossipAddr()).start()
	r.await("sentinel picket-receipt g "+stamp.String(), `"heard":true,"problem":"notification-script is never shared`)
	if fields := r.ask("sentinel master g"); strings.Contains(fields, "/bin/true") || !strings.Contains(fields, "quorum 7") {
		t.Errorf("the group has %s", fields)
	}
}
