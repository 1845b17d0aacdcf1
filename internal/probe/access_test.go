package probe

import (
	"fmt"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestPasswordRotatedNodeByNode(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		early, late := testbed.Start(t, kind, "requirepass old"), testbed.Start(t, kind, "requirepass old")
		r := newRig(t, model.Credentials{Password: "old"})
		r.WatchNode(nodeAt(late.Port))
		r.wantChannel(true)
		r.wantNode(request(late.Port, model.Ping), model.Answered)
		early.Do("CONFIG", "SET", "requirepass", "new")
		r.wantNode(request(early.Port, model.Ping), model.Denied)

		r.SetNodeAccess(group, model.Credentials{Password: "new"}, nil)
		r.wantNode(request(early.Port, model.Ping), model.Answered)
		r.wantNode(request(late.Port, model.Ping), model.Denied)
		late.Do("PUBLISH", model.HelloChannel, "wake up")
		r.wantChannel(false)

		late.Do("CONFIG", "SET", "requirepass", "new")
		r.wantNode(request(late.Port, model.Ping), model.Answered)
		r.wantChannel(true)
	})
}

func TestLoginIsRetriedOnAnOpenNode(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		server := testbed.Start(t, kind)
		r := newRig(t, model.Credentials{User: "picket", Password: "secret"})
		if reply := r.wantNode(request(server.Port, model.Inspect), model.Answered); !strings.HasPrefix(reply.Detail, "the login is refused") {
			t.Fatalf("detail %q", reply.Detail)
		}
		server.Do("ACL", "SETUSER", "picket", "on", ">secret", "+@all")
		if reply := r.wantNode(request(server.Port, model.Inspect), model.Answered); reply.Detail != "" {
			t.Fatalf("detail %q", reply.Detail)
		}
		if users := fmt.Sprint(server.Do("CLIENT", "KILL", "USER", "picket").Val()); users != "1" {
			t.Fatalf("%s connections are logged in", users)
		}
	})
}

func TestUnchangedAccessKeepsConnections(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Redis, "requirepass secret")
	login := model.Credentials{Password: "secret"}
	r := newRig(t, login)
	r.wantNode(request(server.Port, model.Ping), model.Answered)
	server.Do("CONFIG", "SET", "requirepass", "other") // Only a connection that is kept stays logged in.
	r.SetNodeAccess(group, login, nil)
	r.SetNodeAccess("another", model.Credentials{Password: "x"}, nil)
	r.wantNode(request(server.Port, model.Ping), model.Answered)
}

func TestPeerLoginChanges(t *testing.T) {
	eachSentinel(t, func(t *testing.T, kind testbed.Kind) {
		sentinel := testbed.Start(t, kind, "requirepass secret", "user peer on >other allchannels +@all")
		ping := model.PeerRequest{Peer: local(sentinel.Port), Op: model.Identify}
		r := newRig(t, model.Credentials{User: "peer", Password: "other"})
		r.wantPeer(ping, model.Answered)
		r.SetPeerLogin(model.Credentials{Password: "wrong"})
		r.wantPeer(ping, model.Rejected)
		r.SetPeerLogin(model.Credentials{Password: "secret"})
		r.wantPeer(ping, model.Answered)
	})
}

func renameAll(prefix string) (config []string, renames map[string]model.Secret) {
	renames = map[string]model.Secret{}
	for _, command := range strings.Fields("auth client config exec info multi ping publish script slaveof subscribe") {
		renames[command] = model.Secret(prefix + command)
		config = append(config, fmt.Sprintf("rename-command %s %s%s", command, prefix, command))
	}
	return config, renames
}

func TestEveryCommandCanBeRenamed(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		config, renames := renameAll("hunter2")
		server := testbed.Start(t, kind, append(config, "user picket on >secret allchannels +@all", "replicaof 127.0.0.1 0")...)
		r := newRig(t, model.Credentials{})
		r.SetNodeAccess(group, model.Credentials{User: "picket", Password: "secret"}, renames)
		r.WatchNode(nodeAt(server.Port))
		r.wantChannel(true)
		for _, op := range []model.NodeOp{model.Ping, model.Vet, model.Announce, model.Pause, model.Unpause, model.Park, model.Promote} {
			if reply := r.wantNode(request(server.Port, op), model.Answered); reply.Detail != "" {
				t.Errorf("op %d: %s", op, reply.Detail)
			}
		}
		r.wantChannel(false)
		testbed.Eventually(t, "the rewrite", func() bool { return !savedAsReplica(t, server) })
		if reply := r.wantNode(request(server.Port, model.KillScript), model.Rejected); !strings.HasPrefix(reply.Detail, "NOTBUSY") || r.logs.Len() > 0 {
			t.Fatalf("detail %q, warnings %v", reply.Detail, r.logs.All())
		}
	})
}

func TestNewNamesStaySecret(t *testing.T) {
	eachNode(t, func(t *testing.T, kind testbed.Kind) {
		// CLIENT's new name leads to a command without its subcommands, whose error quotes that name in capitals.
		server := testbed.Start(t, kind, "rename-command OBJECT hunter2client")
		_, renames := renameAll("hunter2")
		renames["info"] = model.Secret(strings.Repeat("hunter2", 30))
		delete(renames, "slaveof")
		r := newRig(t, model.Credentials{})
		r.SetNodeAccess(group, model.Credentials{Password: "hunter2"}, renames)
		var said string
		for _, op := range []model.NodeOp{model.Ping, model.Inspect, model.KillScript, model.Announce, model.Pause, model.Promote} {
			said += r.wantNode(request(server.Port, op), model.Rejected).Detail + "\n"
		}
		testbed.Eventually(t, "a warning", func() bool { return r.logs.FilterMessageSnippet("CONFIG REWRITE").Len() == 1 })
		said += fmt.Sprint(r.logs.All())
		if strings.Contains(strings.ToLower(said), "hunter2") || !strings.Contains(said, "INFO (renamed)") || !strings.Contains(said, "Try CLIENT (renamed) HELP") {
			t.Fatal(said)
		}
	})
}

func TestPeerUnderMinimalACL(t *testing.T) {
	const peerACL = "user peer on >secret resetchannels &__sentinel__:hello +ping +publish +client|setname " +
		"+sentinel|myid +sentinel|master +sentinel|get-master-addr-by-name +sentinel|is-master-down-by-addr"
	eachKind(t, func(t *testing.T, kind testbed.Kind) {
		primary := testbed.Port(t)
		peer := testbed.Start(t, kind, monitor(primary), "requirepass other", peerACL)
		r := newRig(t, model.Credentials{User: "peer", Password: "secret"})
		r.wantPeer(model.PeerRequest{Peer: local(peer.Port), Op: model.Identify}, model.Answered)
		r.wantPeer(consentRequest(peer.Port), model.Answered)
		if reply := r.wantPeer(ask(peer.Port, primary, 5, ownID), model.Answered); reply.Answer.Vote.For != ownID || reply.View.Primary != local(primary) {
			t.Fatalf("vote: %+v", reply)
		}
		greet := model.PeerRequest{Peer: local(peer.Port), Op: model.Greet, Hello: helloFrom(ownID, "")}
		greet.Hello.Group = "unknown"
		r.wantPeer(greet, model.Answered)
	}, testbed.RedisSentinel, testbed.ValkeySentinel, testbed.PicketSupervisor)
}
