package acl

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

// realCommands reads a reply to COMMAND.
func realCommands(reply []any) (commands []Command) {
	for _, entry := range reply {
		fields := entry.([]any)
		command := Command{Name: fields[0].(string)}
		for _, category := range fields[6].([]any) {
			command.Categories = append(command.Categories, category.(string)[1:])
		}
		commands = append(append(commands, command), realCommands(fields[9].([]any))...)
	}
	return commands
}

func arguments(head string, words []string) (args []any) {
	for _, word := range append(strings.Fields(head), words...) {
		args = append(args, word)
	}
	return args
}

func requestOf(line string) Request {
	words := bytes.Fields([]byte(line))
	request := Request{Command: string(words[0]), Args: words[1:], Patterns: string(words[0]) == "psubscribe"}
	switch request.Command {
	case "subscribe", "psubscribe":
		request.Channels = request.Args
	case "publish":
		request.Channels = request.Args[:1]
	}
	return request
}

func TestRulesAgreeWithRedis(t *testing.T) {
	client := testbed.Start(t, testbed.RedisSentinel).Client()
	table, err := client.Do(t.Context(), "command").Slice()
	if err != nil {
		t.Fatal(err)
	}
	catalog, random := NewCatalog(realCommands(table)), rand.New(rand.NewPCG(3, 4))
	user := parse(t, catalog, "u")
	client.Do(t.Context(), "acl", "setuser", "u")
	for range 600 {
		rules := randomRules(random)
		got, want := "", ""
		next, err := catalog.Apply(user, rules)
		if mistake, ok := errors.AsType[ruleError](err); ok {
			got, next = mistake.reply(), user
		}
		if err := client.Do(t.Context(), arguments("acl setuser u", rules)...).Err(); err != nil {
			want = err.Error()
		}
		lines := client.ACLList(t.Context()).Val()
		if got != want || !slices.Contains(lines, next.Line()) {
			t.Fatalf("%q after %q:\n got %q, %q\nwant %q, %q", rules, user.Line(), got, next.Line(), want, lines)
		}
		user = next
		compareRights(t, client, catalog, user)
	}
}

func compareRights(t *testing.T, client *redis.Client, catalog Catalog, user User) {
	lines := []string{
		"ping", "ping x", "ping y", "info CPU", "role", "client|id", "client|kill a", "sentinel|master g", "sentinel|help",
		"publish a m", "subscribe a b1", "subscribe b a c", "psubscribe b*", "psubscribe b",
	}
	pipe := client.Pipeline()
	for _, line := range lines {
		pipe.Do(t.Context(), arguments("acl dryrun u "+strings.Replace(line, "|", " ", 1), nil)...)
	}
	replies, err := pipe.Exec(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range lines {
		got := "OK"
		if denial, allowed := catalog.Check(user, requestOf(line)); !allowed {
			got = fmt.Sprintf("the '%s' %s", denial.Object, denial.Reason)
		}
		if want := replies[i].(*redis.Cmd).String(); !strings.HasSuffix(want, got) {
			t.Fatalf("%s:\n got %s\nwant %s", user.Line(), got, want)
		}
	}
}
