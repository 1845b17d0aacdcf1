package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// expectPart reads one line, and wants it to hold every part.
func (w *wire) expectPart(parts ...string) *wire {
	w.t.Helper()
	line := w.line()
	for _, part := range parts {
		if !strings.Contains(line, part) {
			w.t.Fatalf("got %.300q, want %q in it", line, part)
		}
	}
	return w
}

func TestLostRightsCloseClients(t *testing.T) {
	node := startAlone(t, "user u on nopass +@all ~* &a &b*", "user v on nopass +@all")
	logIn := func(user string) *wire { return openWire(t, node).send("AUTH " + user + " x").expect("+OK") }
	listen := func(verb, name string) *wire {
		return logIn("u").send(verb+" "+name).expect("*3", bulkHeader(verb), verb, bulkHeader(name), name, ":1")
	}
	blocked, killed := logIn("u").send("BLPOP l 0"), logIn("v")
	onChannel, onShard, onPattern := listen("subscribe", "b1"), listen("ssubscribe", "a"), listen("psubscribe", "b*")
	if list := node.Do("CLIENT", "LIST").String(); strings.Count(list, " user=u ") != 4 || strings.Count(list, " user=v ") != 1 {
		t.Errorf("CLIENT LIST gives %s", list)
	}
	admin := openWire(t, node).send("ACL SETUSER u resetchannels &b?", "CLIENT KILL USER v").expect("+OK", ":1")
	for _, w := range []*wire{onShard, onPattern, killed} {
		w.expectClosed()
	}
	admin.send("PUBLISH b1 m", "ACL DELUSER u").expect(":1", ":1")
	onChannel.expect("*3", "$7", "message", "$2", "b1", "$1", "m").expectClosed()
	blocked.expectClosed()

	// What a user has queued behind its own deletion must not run.
	self := logIn("v").send("MULTI", "ACL DELUSER v", "FLUSHALL", "EXEC", "PING")
	self.expect("+OK", "+QUEUED", "+QUEUED", "*2", ":1").expectPart("-NOPERM").expectClosed()
}

// Redis 8.8 does not look at the keys again, so it is no oracle here.
func TestExecChecksKeysAgain(t *testing.T) {
	node := startAlone(t, "user u on nopass +@all ~a ~b", "acllog-max-len 1")
	w := openWire(t, node).send("AUTH u x", "GET c").expect("+OK", "-NOPERM No permissions to access a key")
	w.send("MULTI", "SET a 1", "SET b 1").expect("+OK", "+QUEUED", "+QUEUED")
	node.Do("ACL", "SETUSER", "u", "resetkeys", "~a")
	w.send("EXEC").expect("*2", "+OK").expectPart("-NOPERM ACLs rules changed", "touch the specified keys")
	if log := node.Client().ACLLog(t.Context(), 10).Val(); len(log) != 1 || log[0].Object != "b" || log[0].Context != "multi" {
		t.Errorf("ACL LOG has %+v", log)
	}
	openWire(t, node).send("EXISTS a b").expect(":1")
	awaitField(t, node, "acl_access_denied_key", "2")
}

func TestPicketsOwnCommandsHaveRights(t *testing.T) {
	w := openWire(t, startAlone(t, "user app on +@all -@dangerous ~*", "user writer on +@write ~a*", "user link on +psync", "user boss on +slaveof"))
	const batch = " PICKET IMPORT g 1 s 1 keep a 0 x "
	for question, refused := range map[string]string{
		"app PICKET FENCE a b": "command", "app PICKET REMOVE a": "command", "app" + batch: "command",
		"writer" + batch: "", "writer" + batch + "b 0 x": "'b' key",
		"link PICKET GREET a b": "", "link PICKET PROMOTE a b": "command", "boss PICKET PROMOTE a b": "", "boss PICKET REMOVE a": "command",
	} {
		if w.send("ACL DRYRUN " + question); refused == "" {
			w.expect("+OK")
		} else {
			w.expectPart("$").expectPart("no permissions", refused)
		}
	}
}

func TestACLFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.acl")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("\ufeff# users\r\n\r\nUSER\tstays on >a +ping\r\n")
	node := startAlone(t, "aclfile "+path)
	admin := openWire(t, node).send("ACL SETUSER goes on >b +ping", "ACL SAVE", "ACL DELUSER goes", "ACL LOAD").expect("+OK", "+OK", ":1", "+OK")
	stays, goes := openWire(t, node).send("AUTH stays a").expect("+OK"), openWire(t, node).send("AUTH goes b").expect("+OK")
	write("user default off\nuser stays >hunter2 +nothing\n")
	admin.send("ACL LOAD").expectPart("-ERR "+path+":2: rule 2", "no change")
	goes.send("PING").expect("+PONG")
	openWire(t, node).send("PING").expect("+PONG")

	write("user default on >c +@all\nuser stays on +echo\n")
	admin.send("ACL LOAD").expect("+OK")
	goes.expectClosed()
	stays.send("PING").expectPart("-NOPERM")
	node.Restart()
	admin = openWire(t, node).send("PING", "AUTH c").expect("-NOAUTH Authentication required.", "+OK")
	admin.check(os.RemoveAll(filepath.Dir(path)))
	admin.send("ACL SAVE").expectPart("-ERR There was an error trying to save")
}

func TestEmptyACLFileIsReported(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.acl")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	node := startAlone(t, "aclfile "+path)
	// The file that is saved names the default user, so only the start and the first load warn.
	openWire(t, node).send("ACL LOAD", "ACL SAVE", "ACL LOAD").expect("+OK", "+OK", "+OK")
	node.Terminate()
	if count := strings.Count(node.Log(), "no line for the default user"); count != 2 {
		t.Errorf("got %d warnings in %s", count, node.Log())
	}
}

func TestUsersSurviveARewriteAndDoNotBindTheStreamOrTheAOF(t *testing.T) {
	node := startAlone(t, "appendonly yes", "appendfsync always", "user gone on")
	primary := testbed.Start(t, testbed.PicketNode, "user default off", "user link on >l +psync +replconf", "user admin on >a +@all ~*")
	openWire(t, node).send("ACL SETUSER u on >p +get ~k", "ACL DELUSER gone", "CONFIG SET masteruser link masterauth l",
		"REPLICAOF"+strings.TrimPrefix(primary.ReplicaOf(), "replicaof"), "ACL SETUSER default resetkeys", "CONFIG REWRITE",
	).expect("+OK", ":1", "+OK", "+OK", "+OK", "+OK")
	awaitField(t, node, "master_link_status", "up")
	awaitField(t, node, "aof_rewrite_in_progress", "0")
	openWire(t, primary).send("AUTH admin a", "SET k v", "WAIT 1 0").expect("+OK", "+OK", ":1")
	openWire(t, node).send("AUTH u p", "GET k").expect("+OK", "$1", "v")
	users := node.Do("ACL", "LIST").String()
	primary.Kill()
	node.Terminate()
	node.Start()
	openWire(t, node).send("GET k", "AUTH u p", "GET k").expectPart("-NOPERM").expect("+OK", "$1", "v")
	if again := node.Do("ACL", "LIST").String(); again != users {
		t.Errorf("got %s, want %s", again, users)
	}
}
