package api

import (
	"fmt"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

func voteRequest(epoch int) string {
	return fmt.Sprintf("sentinel is-master-down-by-addr 127.0.0.1 1 %d %s", epoch, peerID)
}

func TestPipelinedVotesAreAllSubmittedBeforeAnyAnswer(t *testing.T) {
	const votes = 500
	fake := newFake("g")
	w := dial(t, start(t, NewServer(fake, Options{})))
	for epoch := range votes {
		w.send("ping", voteRequest(epoch), "sentinel picket-view g")
	}
	var pending []asked
	for range votes {
		pending = append(pending, receive(t, fake.questions))
	}
	w.want("+PONG|")
	fake.change(0, func(g *model.GroupStatus) { g.View = model.View{Primary: g.Primary.Addr, CurrentEpoch: 999} })
	for i := votes - 1; i >= 0; i-- {
		q := pending[i].question
		pending[i].answer <- model.Answer{Down: true, Vote: model.Vote{Epoch: q.Epoch, For: q.Candidate}}
	}
	w.send("ping")
	for epoch := range votes {
		w.want(fmt.Sprintf("*3|:1|$40|%s|:%d|", peerID, epoch))
		w.wantPart("|current-epoch|$3|999|")
		w.want("+PONG|")
	}
}

func TestJunkFromAPeerGoesNoFurther(t *testing.T) {
	fake := newFake("g")
	w := dial(t, start(t, NewServer(fake, Options{})))
	for _, args := range []string{"127.0.0.1 1 1 nobody", `127.0.0.1 1 1 ""`, "127.0.0.1 1 -1 *", "127.0.0.1 0 1 *", `"a b" 1 1 *`} {
		w.send("sentinel is-primary-down-by-addr " + args).want("*3|:0|$1|*|:0|")
	}
	hello := "127.0.0.1,2," + peerID + ",5,g,127.0.0.1,1,4"
	w.send("publish __sentinel__:hello "+hello+"x", "publish __sentinel__:hello "+hello).want(":1|", ":1|")
	if len(fake.questions) != 0 || len(fake.hellos) != 1 || (<-fake.hellos).String() != hello {
		t.Error("only the valid hello should reach the supervisor")
	}
	identity := "*4|$2|id|$40|" + ownID + "|$11|gossip-port|$1|7|"
	w.send("sentinel picket-view", "sentinel picket-view unknown").want(identity, identity)
}

func TestAnAnswerThatNeverComesClosesTheConnection(t *testing.T) {
	server := NewServer(newFake(), Options{})
	server.patience.answer = time.Millisecond
	dial(t, start(t, server)).send("ping", voteRequest(1), "role").want("+PONG|", closed)
}

func unsettle(g *model.GroupStatus) { g.Unsettled = true }

func TestDiscoveryWaitsForTheNewPrimary(t *testing.T) {
	fake := newFake("g", "other")
	fake.change(0, unsettle)
	fake.change(1, unsettle)
	server := NewServer(fake, Options{})
	server.patience.hold = time.Hour
	addr := start(t, server)
	var held []*wire
	for _, query := range []string{"get-master-addr-by-name g", "master g", "replicas g", "slaves g", "masters", "master other"} {
		w := dial(t, addr).send("ping", "sentinel "+query)
		w.want("+PONG|")
		held = append(held, w)
	}
	dial(t, addr).send("sentinel sentinels g", "sentinel picket-view g").want("*0|")
	fake.change(0, func(g *model.GroupStatus) { g.Primary.Addr.Port = 2 })
	fake.change(0, func(g *model.GroupStatus) {
		g.Primary.Addr.Port, g.Unsettled = 4321, false
		g.Replicas = []model.NodeStatus{g.Primary}
	})
	for _, w := range held[:5] { // The last is still held at shutdown.
		w.wantPart("|4321|")
	}
}

// countingSupervisor counts the lookups of groups.
type countingSupervisor struct {
	*fakeSupervisor
	lookups chan struct{}
}

func (c countingSupervisor) Group(name string) (*model.GroupStatus, <-chan struct{}) {
	c.lookups <- struct{}{}
	return c.fakeSupervisor.Group(name)
}

// A query looks its group up once, and once more if it was held.
func TestOneBatchIsHeldOnce(t *testing.T) {
	const query = "sentinel get-master-addr-by-name g"
	supervisor := countingSupervisor{newFake("g"), make(chan struct{}, 100)}
	supervisor.change(0, unsettle)
	server := NewServer(supervisor, Options{})
	server.patience.hold = 50 * time.Millisecond
	w := dial(t, start(t, server))
	for batch := 1; batch <= 2; batch++ {
		w.send(query, query, query)
		for range 3 {
			w.want("*2|$9|127.0.0.1|$1|1|")
		}
		if got := len(supervisor.lookups); got != 4*batch {
			t.Fatalf("%d lookups after batch %d", got, batch)
		}
	}
}

func TestABatchThatArrivesInPiecesIsHeldOnce(t *testing.T) {
	const query, reply = "sentinel get-master-addr-by-name g", "*2|$9|127.0.0.1|$1|1|"
	supervisor := countingSupervisor{newFake("g"), make(chan struct{})}
	supervisor.change(0, unsettle)
	server := NewServer(supervisor, Options{})
	server.patience.hold, server.patience.restOfBatch = time.Millisecond, time.Hour
	w := dial(t, start(t, server)).send(query)
	receive(t, supervisor.lookups)
	w.send(query)
	receive(t, supervisor.lookups)
	receive(t, supervisor.lookups)
	w.want(reply, reply) // A second hold would be stuck in a fourth lookup.
}
