package api

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

// listed returns the bulk strings of a flat reply, in order of name.
func listed(w *wire, command string) []string {
	w.send(command)
	var count int
	if _, err := fmt.Fscanf(w.reader, "*%d\r\n", &count); err != nil {
		w.t.Fatal(err)
	}
	names := make([]string, count)
	for i := range names {
		_, name, _ := strings.Cut(w.read(), "|")
		names[i] = strings.TrimSuffix(name, "|")
	}
	slices.Sort(names)
	return names
}

func TestCommandTableMatchesSentinel(t *testing.T) {
	t.Parallel()
	sentinel, valkey := testbed.Start(t, testbed.RedisSentinel), testbed.Start(t, testbed.ValkeySentinel)
	ours := start(t, NewServer(newFake(), Options{Controls: newControls()}))
	picket, theirs := dial(t, ours), dial(t, sentinel.Addr())
	for _, command := range []string{
		"command list", "command list filterby pattern *|S*", "command list filterby aclcat ADMIN",
		"acl cat slow", "acl cat fast", "acl cat dangerous", "acl cat connection", "acl cat pubsub",
	} {
		got := slices.DeleteFunc(listed(picket, command), func(name string) bool { return ruledBy(name) != "" })
		if want := listed(theirs, command); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", command, got, want)
		}
	}
	all := listed(picket, "command list")
	for _, name := range listed(dial(t, valkey.Addr()), "command list") {
		if !slices.Contains(all, name) {
			t.Errorf("Valkey's %s is missing", name)
		}
	}
	script := "command count;command x;command info x a|b|c ping|x client|id|x;command docs x;command list x;command list filterby x y;" +
		"command list filterby module a;command getkeys x;command getkeys ping;command getkeys client x;command getkeysandflags publish a b"
	for _, name := range listed(theirs, "command list") {
		// Redis lists subcommands in no fixed order, and its FAILOVER has no options.
		if !slices.Contains([]string{"acl", "client", "command", "sentinel", "sentinel|failover"}, name) {
			script += ";command info " + name
		}
	}
	compare(t, ours, sentinel.Addr(), steps(script), steps("hello 3;"+script))
	picket.send("command").wantPart("*15|*10|$3|acl|:-2|*0|", "|sentinel|picket-view|:-2|")
	picket.send("command docs client x").wantPart("*2|$6|client|*6|$7|summary|", "|group|$10|connection|$11|subcommands|*34|$14|client|caching|*4|")
	if commands, err := redisClient(t, ours).Command(t.Context()).Result(); err != nil || commands["publish"].Arity != 3 {
		t.Errorf("go-redis read COMMAND as %v, %v", commands, err)
	}
}

func redisClient(t *testing.T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestAdminCommandsMatchSentinel(t *testing.T) {
	t.Parallel()
	sentinel := testbed.Start(t, testbed.RedisSentinel)
	script := strings.ReplaceAll("info-cache;info-cache x;config;config get;config set a;config x a;config get *;config get x;"+
		"config get LogLevel ANNOUNCE-* announce-ip;set g a;monitor g;remove;reset x;failover x;flushconfig;pending-scripts;"+
		"simulate-failure;simulate-failure HELP;simulate-failure crash-after-promotion;simulate-failure crash-after-election x", ";", ";sentinel ")
	script = "sentinel " + script + ";info sentinel;shutdown x;shutdown save nosave;shutdown abort;shutdown abort now"
	compare(t, start(t, NewServer(newFake(), Options{Controls: newControls()})), sentinel.Addr(), steps(script), steps("hello 3;"+script))
}

func TestRenamesMatchSentinel(t *testing.T) {
	t.Parallel()
	sentinel := testbed.Start(t, testbed.RedisSentinel, "rename-command publish a", "rename-command A Tell", `rename-command role ""`, "rename-command command c")
	renames := []Rename{{"publish", "a"}, {"A", "Tell"}, {"role", ""}, {"command", "c"}}
	if err := CheckRenames(renames); err != nil {
		t.Fatal(err)
	}
	compare(t, start(t, NewServer(newFake(), Options{Renames: renames, Controls: newControls()})), sentinel.Addr(),
		steps("publish;a;tell;TELL a b;role;command count;c count;c x;c count x;c info tell publish;acl setuser u +tell;"+
			"acl setuser u +publish +role &*;acl dryrun u tell a b;acl dryrun u publish a b;acl dryrun u c count"))
	for _, bad := range [][]Rename{{{"config", "x"}}, {{"info", "PING"}}, {{"info", ""}, {"info", "x"}}, {{"client|id", "x"}}, {{"info", strings.Repeat("x", 200)}}} {
		if CheckRenames(bad) == nil {
			t.Errorf("%q passed", bad)
		}
	}
}
