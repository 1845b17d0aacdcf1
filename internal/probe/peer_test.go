package probe

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func eachSentinel(t *testing.T, test func(*testing.T, testbed.Kind)) {
	eachKind(t, test, testbed.RedisSentinel, testbed.ValkeySentinel)
}

func monitor(port int) string {
	return fmt.Sprintf("sentinel monitor %s %s %d 2", group, testbed.Host, port)
}

func ask(peer, primary int, epoch model.Epoch, candidate model.SupervisorID) model.PeerRequest {
	return model.PeerRequest{
		Peer: local(peer), Op: model.Ask, Group: group,
		Question: model.Question{Primary: local(primary), Epoch: epoch, Candidate: candidate},
	}
}

func TestRealSentinel(t *testing.T) {
	eachSentinel(t, func(t *testing.T, kind testbed.Kind) {
		primary := testbed.Port(t)
		sentinel := testbed.Start(t, kind, monitor(primary), "requirepass secret")
		ping := model.PeerRequest{Peer: local(sentinel.Port), Op: model.Identify}
		newRig(t, model.Credentials{}).wantPeer(ping, model.Rejected)
		newRig(t, model.Credentials{Password: "wrong"}).wantPeer(ping, model.Rejected)

		r := newRig(t, model.Credentials{Password: "secret"})
		who := model.Identity{Kind: model.KindSentinel, ID: model.SupervisorID(fmt.Sprint(sentinel.Do("SENTINEL", "MYID").Val()))}
		if got := r.wantPeer(ping, model.Answered).Identity; got != who {
			t.Fatalf("identity %+v, want %+v", got, who)
		}
		for _, candidate := range []model.SupervisorID{ownID, otherID} {
			reply := r.wantPeer(ask(sentinel.Port, primary, 5, candidate), model.Answered)
			if reply.Answer.Vote != (model.Vote{Epoch: 5, For: ownID}) || reply.View != (model.View{Primary: local(primary)}) || reply.Identity != who {
				t.Fatalf("vote: %+v", reply)
			}
		}
		unknown := ask(sentinel.Port, 1, 6, ownID)
		unknown.Group = "unknown"
		if reply := r.wantPeer(unknown, model.Answered); reply.View != (model.View{}) || reply.Answer != (model.Answer{}) {
			t.Fatalf("unknown group: %+v", reply)
		}
		greet := model.PeerRequest{Peer: local(sentinel.Port), Op: model.Greet, Hello: helloFrom(ownID, "")}
		greet.Hello.From.Addr.Port, greet.Hello.Primary = uint16(testbed.Port(t)), local(primary)
		r.wantPeer(greet, model.Answered)
		if peers := fmt.Sprint(sentinel.Do("SENTINEL", "SENTINELS", group).Val()); !strings.Contains(peers, string(ownID)+" ip "+testbed.Host) {
			t.Fatalf("peers: %s", peers)
		}
		sentinel.Kill()
		r.wantPeer(ping, model.Refused)
	})
}

func TestIdentityFollowsTheProcess(t *testing.T) {
	t.Parallel()
	port, r := testbed.Port(t), newRig(t, model.Credentials{Password: "needless"})
	ping := model.PeerRequest{Peer: local(port), Op: model.Identify}
	for _, id := range []model.SupervisorID{otherID, ownID} {
		sentinel := testbed.New(t, testbed.RedisSentinel, port, "sentinel myid "+string(id))
		sentinel.Start()
		if got := r.wantPeer(ping, model.Answered).Identity.ID; got != id {
			t.Fatalf("ID %s, want %s", got, id)
		}
		sentinel.Kill()
	}
	testbed.New(t, testbed.Redis, port).Start()
	r.wantPeer(ping, model.Rejected)
}

func TestViewThroughASentinelsFailover(t *testing.T) {
	eachSentinel(t, func(t *testing.T, kind testbed.Kind) {
		old := testbed.Start(t, testbed.Redis)
		heir := testbed.Start(t, testbed.Redis, old.ReplicaOf())
		// A second replica keeps the Sentinel repointing for long enough to be seen.
		spare := testbed.Start(t, testbed.Redis, old.ReplicaOf(), "replica-priority 0")
		testbed.Eventually(t, "the copies", func() bool { return heir.Info("master_link_status")+spare.Info("master_link_status") == "upup" })
		sentinel := testbed.Start(t, kind, monitor(old.Port))
		testbed.Retry(t, func() error { return sentinel.Client().Do(t.Context(), "SENTINEL", "FAILOVER", group).Err() })
		r, seen := newRig(t, model.Credentials{}), map[model.Activity]bool{}
		primaryOf := map[model.Epoch]model.Addr{0: local(old.Port), 1: local(heir.Port)}
		testbed.Eventually(t, "the failover to end", func() bool {
			r.SendToPeers([]model.PeerRequest{ask(sentinel.Port, old.Port, 0, "")})
			reply := next(t, r.fromPeer)
			if reply.Outcome != model.Answered {
				return false
			}
			if seen[reply.View.Activity] = true; reply.View.Primary != primaryOf[reply.View.ConfigEpoch] {
				t.Fatalf("view %+v", reply.View)
			}
			return reply.View.Activity == model.Idle
		})
		if !seen[model.Promoting] || !seen[model.Repointing] {
			t.Fatalf("saw only %v", seen)
		}
	})
}

func TestViewThatMovesIsNotBelieved(t *testing.T) {
	t.Parallel()
	var named atomic.Int32
	port := scripted(t, func(command string) string {
		switch strings.Fields(command + " none")[1] {
		case "is-master-down-by-addr":
			return "*3\r\n:0\r\n$1\r\n*\r\n:0\r\n"
		case "MASTER":
			return array("ip", testbed.Host, "port", "9", "config-epoch", "4", "failover-state", "reconf_slaves")
		case "GET-MASTER-ADDR-BY-NAME":
			return array(testbed.Host, fmt.Sprint(min(named.Add(1), 2)))
		default:
			return "-ERR Unknown sentinel subcommand 'x'\r\n"
		}
	})
	r := newRig(t, model.Credentials{})
	r.wantPeer(ask(port, 9, 0, ""), model.Rejected)
	reply := r.wantPeer(ask(port, 9, 0, ""), model.Answered)
	if reply.View != (model.View{Primary: local(2), ConfigEpoch: 4, Activity: model.Repointing}) || reply.Identity != (model.Identity{Kind: model.KindSentinel}) {
		t.Fatalf("%+v", reply)
	}
}

func TestPicketPeerAndMalformedAnswers(t *testing.T) {
	t.Parallel()
	who := model.Identity{Kind: model.KindPicket, ID: otherID, GossipPort: 7}
	view := model.View{Primary: local(9), ConfigEpoch: 2, CurrentEpoch: 3, Activity: model.Waiting}
	answers := make(chan string, 1)
	port := scripted(t, func(command string) string {
		if strings.Contains(command, "is-master-down-by-addr") {
			return <-answers
		}
		return array(model.ViewFields(who, view)...)
	})
	r := newRig(t, model.Credentials{})
	for _, bad := range []string{
		"*2\r\n:1\r\n+*\r\n", "*3\r\n:2\r\n+*\r\n:0\r\n", "*3\r\n:1\r\n+bob\r\n:1\r\n", "*3\r\n:1\r\n+*\r\n:-1\r\n",
		"*3\r\n:1\r\n:1\r\n:1\r\n", array("1", "*", "0"), "-ERR no\r\n", "*-1\r\n",
	} {
		answers <- bad
		r.wantPeer(ask(port, 9, 3, ownID), model.Rejected)
	}
	answers <- "*3\r\n:1\r\n$1\r\n*\r\n:3\r\n"
	reply := r.wantPeer(ask(port, 9, 3, ownID), model.Answered)
	if reply.Identity != who || reply.View != view || reply.Answer != (model.Answer{Down: true, Vote: model.Vote{Epoch: 3}}) {
		t.Fatalf("%+v", reply)
	}
}

func TestManyRequestsShareOneConnectionAndOneFailure(t *testing.T) {
	t.Parallel()
	sentinel := testbed.Start(t, testbed.RedisSentinel)
	r := newRig(t, model.Credentials{})
	requests := make([]model.PeerRequest, 1000)
	for i := range requests {
		requests[i] = ask(sentinel.Port, 1, model.Epoch(i), ownID)
	}
	wantAll := func(outcome model.Outcome) {
		r.SendToPeers(requests)
		for _, q := range requests {
			if reply := next(t, r.fromPeer); reply.Request != q || reply.Outcome != outcome {
				t.Fatalf("epoch %d: %+v", q.Question.Epoch, reply)
			}
		}
	}
	wantAll(model.Answered)
	if n := strings.Count(clientList(sentinel), "name=sentinel-aaaaaaaa-cmd"); n != 1 {
		t.Fatalf("%d connections", n)
	}
	sentinel.Freeze()
	wantAll(model.Lost)
	sentinel.Thaw()
	wantAll(model.Answered)
	r.UnwatchPeer(local(sentinel.Port))
	testbed.Eventually(t, "the connection to close", func() bool { return !strings.Contains(clientList(sentinel), "aaaaaaaa-cmd") })
}

func TestBatchLength(t *testing.T) {
	votes := slices.Repeat([]model.PeerRequest{ask(1, 1, 1, ownID), ask(1, 1, 1, "")}, maxBatchRequests)
	if sentinel, picket := batchLength(votes, model.KindSentinel), batchLength(votes, model.KindPicket); sentinel != 2*maxSentinelVotes || picket != maxBatchRequests {
		t.Fatalf("%d for a Sentinel, %d for Picket", sentinel, picket)
	}
}

func consentRequest(peer int) model.PeerRequest {
	return model.PeerRequest{Peer: local(peer), Op: model.Ask, Group: group, Question: model.Question{Group: group, Forget: otherID}}
}

func TestSentinelNeverConsents(t *testing.T) {
	eachSentinel(t, func(t *testing.T, kind testbed.Kind) {
		primary := testbed.Port(t)
		sentinel := testbed.Start(t, kind, monitor(primary))
		reply := newRig(t, model.Credentials{}).wantPeer(consentRequest(sentinel.Port), model.Answered)
		if reply.Answer.Consents || reply.View.Primary != local(primary) {
			t.Fatalf("%+v", reply)
		}
	})
}

func TestConsent(t *testing.T) {
	t.Parallel()
	view := model.View{Primary: local(1), Forgotten: model.Roll(ownID)}
	for answer, want := range map[string]bool{":1\r\n": true, ":0\r\n": false, ":2\r\n": false} {
		port := scripted(t, func(command string) string {
			if command == "SENTINEL PICKET-CONSENT g "+string(otherID) {
				return answer
			}
			return array(model.ViewFields(model.Identity{ID: otherID}, view)...)
		})
		if reply := newRig(t, model.Credentials{}).wantPeer(consentRequest(port), model.Answered); reply.Answer.Consents != want || reply.View != view {
			t.Errorf("%q gave %+v", answer, reply)
		}
	}
}
