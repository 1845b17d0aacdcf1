package api

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// fakeControls notes each call, and refuses any that holds the word "refused" or "broken".
type fakeControls struct {
	calls  chan string
	points atomic.Uint32
	runs   []model.ScriptRun
}

func newControls() *fakeControls { return &fakeControls{calls: make(chan string, 2*maxUsers)} }

func (f *fakeControls) note(call string) error {
	switch f.calls <- call; {
	case strings.Contains(call, "refused"):
		return model.Rejection("NO refused")
	case strings.Contains(call, "broken"):
		return errors.New("broken")
	}
	return nil
}

func (f *fakeControls) want(t *testing.T, calls ...string) {
	t.Helper()
	for _, want := range calls {
		if got := receive(t, f.calls); got != want {
			t.Fatalf("got the call %q, want %q", got, want)
		}
	}
}

func (f *fakeControls) Monitor(_ context.Context, group, host, port, quorum string) error {
	return f.note(fmt.Sprint("monitor", []string{group, host, port, quorum}))
}

func (f *fakeControls) Remove(_ context.Context, group string) error {
	return f.note("remove " + group)
}

func (f *fakeControls) Set(_ context.Context, group string, words []string) error {
	return f.note(fmt.Sprint("set ", group, words))
}

func (f *fakeControls) Reset(_ context.Context, groups []string) error {
	return f.note(fmt.Sprint("reset", groups))
}

func (f *fakeControls) Forget(_ context.Context, group string, voter model.SupervisorID) error {
	return f.note(fmt.Sprint("forget ", group, " ", voter))
}

func (f *fakeControls) SetConfig(_ context.Context, words []string) error {
	return f.note(fmt.Sprint("config", words))
}

func (f *fakeControls) SetDebug(_ context.Context, words []string) error {
	return f.note(fmt.Sprint("debug", words))
}

func (f *fakeControls) SaveUsers(_ context.Context, lines [][]string) error {
	return f.note(fmt.Sprint("users", lines))
}

func (f *fakeControls) Examine(_ context.Context, groups []string) (string, error) {
	return "", f.note(fmt.Sprint("examine ", groups))
}

func (*fakeControls) Config() [][2]string {
	return [][2]string{
		{"resolve-hostnames", "no"}, {"announce-hostnames", "no"}, {"announce-ip", ""}, {"announce-port", "0"},
		{"sentinel-user", ""}, {"sentinel-pass", ""}, {"loglevel", "notice"},
	}
}

func (f *fakeControls) Flush(context.Context) error             { return f.note("flush") }
func (*fakeControls) Debug() [][2]string                        { return [][2]string{{"PING-PERIOD", "1000"}} }
func (f *fakeControls) CrashPoints() model.CrashPoints          { return model.CrashPoints(f.points.Load()) }
func (f *fakeControls) SetCrashPoints(points model.CrashPoints) { f.points.Store(uint32(points)) }
func (f *fakeControls) Scripts() []model.ScriptRun              { return f.runs }
func (f *fakeControls) Shutdown()                               { f.calls <- "shutdown" }

func TestChangesReachControls(t *testing.T) {
	controls := newControls()
	w := dial(t, start(t, NewServer(newFake("g1", "g2", "h"), Options{Controls: controls})))
	for _, c := range []struct{ command, reply, call string }{
		{"monitor G h 1 2", "+OK|", "monitor[G h 1 2]"},
		{"remove g1", "+OK|", "remove g1"},
		{"remove refused", "-NO refused|", "remove refused"},
		{"remove broken", "-ERR broken|", "remove broken"},
		{"set h Quorum 1 x", "+OK|", "set h[Quorum 1 x]"},
		{"reset g?", ":2|", "reset[g1 g2]"},
		{"config SET a b c", "+OK|", "config[a b c]"},
		{"debug ping-period 5", "+OK|", "debug[ping-period 5]"},
		{"flushconfig", "+OK|", "flush"},
	} {
		w.send("sentinel " + c.command).want(c.reply)
		controls.want(t, c.call)
	}
	w.send("sentinel reset G*", "sentinel debug").want(":0|", "*2|$11|PING-PERIOD|$4|1000|")
	w.send("ping", "shutdown nosave now").want("+PONG|")
	controls.want(t, "shutdown")
	dial(t, start(t, NewServer(newFake(), Options{}))).send("shutdown").want("-ERR this supervisor takes no changes|")
}

func TestScriptsAreShown(t *testing.T) {
	controls, fake := newControls(), newFake("g")
	controls.runs = []model.ScriptRun{{Argv: []string{"a", "b"}, PID: 7, Elapsed: time.Second, Tries: 1}, {Argv: []string{"c"}, Delay: time.Minute, Tries: 2}}
	fake.change(0, func(g *model.GroupStatus) { g.Settings.NotificationScript, g.Settings.ReconfigScript = "a", "c" })
	w := dial(t, start(t, NewServer(fake, Options{Controls: controls})))
	w.send("sentinel pending-scripts").want("*2|*10|$4|argv|*2|$1|a|$1|b|$5|flags|$7|running|$3|pid|$1|7|$8|run-time|$4|1000|$9|retry-num|$1|1|" +
		"*10|$4|argv|*1|$1|c|$5|flags|$9|scheduled|$3|pid|$1|0|$9|run-delay|$5|60000|$9|retry-num|$1|2|")
	w.send("info sentinel").wantPart("|sentinel_running_scripts:1|sentinel_scripts_queue_length:2|")
	w.send("sentinel master g").wantPart("*44|", "|notification-script|$1|a|$22|client-reconfig-script|$1|c|")
}

func TestUnlistedMembersAreHiddenAndStillVote(t *testing.T) {
	fake := newFake("g", "h")
	fake.change(0, func(g *model.GroupStatus) {
		g.Primary.Rebooting, g.Primary.ScriptKilled, g.Switching, g.Phase = true, true, true, model.PhasePromotion
		g.Replicas = []model.NodeStatus{{Unlisted: true}, {InfoAt: fake.Now().Add(-time.Second), Info: model.NodeInfo{Text: "x"}}}
		g.Peers = []model.PeerStatus{{Unlisted: true}, {Unlisted: true}}
	})
	w := dial(t, start(t, NewServer(fake, Options{})))
	w.send("sentinel master g").wantPart("|master,failover_in_progress,force_failover,script_kill_sent,master_reboot|",
		"|num-slaves|$1|1|$19|num-other-sentinels|$1|0|")
	w.send("sentinel replicas g").wantPart("*1|*42|")
	w.send("sentinel sentinels g", "sentinel info-cache x g g").want("*0|", "*2|$1|g|*2|*2|:0|$-1|*2|:1000|$1|x|")
	w.send("info sentinel").wantPart("slaves=1,sentinels=1|")
	w.send("sentinel ckquorum g").wantPart("+OK 3 usable")
}

func TestConsent(t *testing.T) {
	fake := newFake("g")
	w := dial(t, start(t, NewServer(fake, Options{})))
	w.send("sentinel picket-consent g "+peerID, "sentinel picket-consent h "+peerID, "sentinel picket-consent g x")
	first, second := receive(t, fake.questions), receive(t, fake.questions)
	if first.question != (model.Question{Group: "g", Forget: peerID}) {
		t.Errorf("asked %+v", first.question)
	}
	second.answer <- model.Answer{}
	first.answer <- model.Answer{Consents: true}
	w.want(":1|", ":0|")
	w.wantPart("-ERR")
}

func TestForgetWaitsForTheOutcome(t *testing.T) {
	for want, outcome := range map[string]func(*model.GroupStatus){
		"+OK|":             func(g *model.GroupStatus) { g.Forgetting, g.Peers = "", nil },
		"-ERR it answers|": func(g *model.GroupStatus) { g.Forgetting, g.ForgetFailure = "", "it answers" },
		"-ERR the removal has not ended yet, and may still succeed|": nil,
	} {
		fake, controls := newFake("g"), newControls()
		fake.change(0, func(g *model.GroupStatus) {
			g.Forgetting, g.Peers = peerID, []model.PeerStatus{{Voter: model.Voter{ID: peerID}}}
		})
		server := NewServer(fake, Options{Controls: controls})
		if outcome == nil {
			server.patience.forget = 3 * snapshotPoll
		}
		w := dial(t, start(t, server)).send("ping", "sentinel picket-forget g "+peerID)
		controls.want(t, "forget g "+peerID)
		w.want("+PONG|")
		if outcome != nil {
			fake.change(0, outcome)
		}
		w.want(want)
	}
}
