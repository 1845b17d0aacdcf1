package api

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestACLMatchesSentinel(t *testing.T) {
	t.Parallel()
	sentinel := testbed.Start(t, testbed.RedisSentinel)
	ours := start(t, NewServer(newFake(), Options{Controls: newControls(), ACLLogLength: 128}))
	script := `acl;acl x;acl whoami;acl list;acl cat x;acl cat a b;acl cat read;acl genpass 0;acl genpass 4097;acl genpass x;` +
		`acl genpass 1 2;acl log x;acl log 1 2;acl log -1;acl save;acl load;acl deluser default;acl deluser x;acl getuser x;` +
		`acl setuser "a b";acl setuser u +get;acl setuser u (+ping;acl users;` +
		`acl setuser u on >pw %R~k &a &b* +subscribe +psubscribe +unsubscribe +acl +publish +sentinel|masters (+info|none ~x);` +
		`acl getuser u;acl getuser default;acl list;acl dryrun x ping;acl dryrun u x;acl dryrun u role x;acl dryrun u client;` +
		`acl dryrun u client x;acl dryrun u ping;acl dryrun u auth x;acl dryrun u subscribe a c;acl dryrun u sentinel masters;` +
		`auth u no;auth u pw;acl whoami;ping;ping;role x;info none;info cpu;sentinel masters;sentinel myid;subscribe a c;psubscribe b?;` +
		`publish c x;publish a x;acl log;acl log 1;acl log RESET;acl log;acl setuser u off;acl whoami;auth u pw;acl log reset;` +
		`acl deluser u u x;`
	compare(t, ours, sentinel.Addr(), steps(script), steps("hello 3;"+script),
		steps("hello 3;acl setuser u on nopass +@all &a;auth u x;subscribe a;acl setuser u &b;acl setuser u resetchannels;"),
		steps("acl setuser default >pw;ping"), steps("ping;auth no;auth pw;acl setuser default off;ping"), steps("ping;auth pw;hello"))
	w := dial(t, start(t, NewServer(newFake(), Options{})))
	if first, second := w.send("acl genpass").read(), w.send("acl genpass").read(); first == second || !strings.HasPrefix(first, "$64|") {
		t.Errorf("got the passwords %s and %s", first, second)
	}
	w.send("acl genpass 9").wantPart("$3|")
}

func TestLostRightsCloseClients(t *testing.T) {
	addr := start(t, NewServer(newFake(), Options{Controls: newControls()}))
	admin := dial(t, addr)
	admin.send("acl setuser u on nopass +@all &a &b*").want("+OK|")
	logIn := func(command string) *wire {
		w := dial(t, addr).send("auth u x", command)
		w.want("+OK|")
		w.read()
		return w
	}
	idle, onChannel, onPattern := logIn("ping"), logIn("subscribe b1"), logIn("psubscribe b*")
	admin.send("acl setuser u resetchannels &b?").want("+OK|")
	onPattern.want(closed)
	onChannel.send("ping").wantPart("pong")
	admin.send("acl deluser u").want(":1|")
	onChannel.want(closed)
	idle.want(closed)
}

func TestUsersAreSavedBeforeTheyApply(t *testing.T) {
	controls := newControls()
	w := dial(t, start(t, NewServer(newFake(), Options{Controls: controls})))
	w.send("acl setuser u on +ping", "acl setuser u ~refused", "acl setuser u +x", "acl deluser x").want("+OK|", "-NO refused|")
	w.wantPart("Unknown command")
	w.want(":0|")
	w.send("acl list").wantPart("|user u on sanitize-payload resetchannels -@all +ping|")
	w.send("acl deluser u").want(":1|")
	controls.want(t, "users[[u on sanitize-payload resetchannels -@all +ping]]",
		"users[[u on sanitize-payload ~refused resetchannels -@all +ping]]", "users[[u]]")
	for i := range maxUsers - 1 {
		w.send(fmt.Sprint("acl setuser u", i)).want("+OK|")
	}
	w.send("acl setuser more", "acl setuser u0 on").want("-ERR there may be 1024 users|", "+OK|")
}

func TestACLFile(t *testing.T) {
	controls, path := newControls(), filepath.Join(t.TempDir(), "users.acl")
	server := NewServer(newFake(), Options{Controls: controls, ACLFile: path})
	addr := start(t, server)
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w := dial(t, addr)
	w.send("acl setuser u on >pw +@all", "acl save", "acl deluser u", "acl load").want("+OK|", "+OK|", ":1|", "+OK|")
	user := dial(t, addr).send("auth u pw")
	user.want("+OK|")
	write("user default off\nuser v +x\n")
	w.send("acl load").wantPart("-ERR "+path+":2: rule 1", "no change")
	if user.send("ping").want("+PONG|"); !server.Open() {
		t.Error("part of a bad file applied")
	}
	write("user default on >pw +@all\n")
	if w.send("acl load").want("+OK|"); server.Open() || len(controls.calls) > 0 {
		t.Errorf("got open %v, and %d saves to the state", server.Open(), len(controls.calls))
	}
	user.want(closed)
	if err := os.RemoveAll(filepath.Dir(path)); err != nil {
		t.Fatal(err)
	}
	w.send("acl save").wantPart("-ERR There was an error trying to save")
}

func TestASentinelPeersRightsSuffice(t *testing.T) {
	peer, err := Catalog().ParseUser(strings.Fields("peer on >pw +sentinel|is-master-down-by-addr"))
	if err != nil {
		t.Fatal(err)
	}
	fake := newFake("g")
	w := dial(t, start(t, NewServer(fake, Options{Users: []acl.User{peer}, Controls: newControls()})))
	w.send("auth peer pw", "sentinel picket-consent g "+peerID).want("+OK|")
	receive(t, fake.questions).answer <- model.Answer{}
	w.want(":0|")
	w.send("sentinel picket-view").wantPart(ownID)
	w.send("sentinel picket-status").wantPart("-NOPERM")
	w.send("sentinel picket-forget g " + peerID).wantPart("-NOPERM")
}

func TestTakesAnyHello(t *testing.T) {
	for rules, want := range map[string]bool{
		"nopass +publish &__sentinel__:hello": true, "nopass +ping &*": false, "nopass +@all": false, ">pw +@all &*": false,
	} {
		user, err := Catalog().ParseUser(strings.Fields("default on " + rules))
		if err != nil || NewServer(newFake(), Options{Users: []acl.User{user}}).TakesAnyHello() != want {
			t.Errorf("%s: want %v, got the other or %v", rules, want, err)
		}
	}
	if NewServer(newFake(), Options{Renames: []Rename{{"publish", "secret"}}}).TakesAnyHello() {
		t.Error("a renamed PUBLISH is not open to anyone")
	}
}

func TestRightsLostDuringAPauseCount(t *testing.T) {
	fake := newFake("g")
	addr := start(t, NewServer(fake, Options{Controls: newControls()}))
	admin, peer := dial(t, addr), dial(t, addr)
	admin.send("acl setuser peer on nopass +publish &*", "client pause 1000000 write").want("+OK|", "+OK|")
	peer.send("auth peer x", "publish __sentinel__:hello 127.0.0.1,2,"+peerID+",5,g,127.0.0.1,1,4").want("+OK|")
	testbed.Eventually(t, "the hello to be held", func() bool { return strings.Contains(admin.send("client list").read(), "flags=b") })
	admin.send("acl setuser peer -publish", "client unpause").want("+OK|", "+OK|")
	if peer.wantPart("-NOPERM"); len(fake.hellos) > 0 {
		t.Error("the hello reached the supervisor")
	}
}
