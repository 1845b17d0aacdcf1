package server_test

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestGoRedisWithDefaultOptions(t *testing.T) {
	ctx, client := t.Context(), redis.NewClient(&redis.Options{Addr: startAlone(t).Addr()})
	defer func() { _ = client.Close() }()
	subscription := client.Subscribe(ctx, "c")
	defer func() { _ = subscription.Close() }()
	if _, err := subscription.Receive(ctx); err != nil {
		t.Fatal(err)
	}
	err := client.Watch(ctx, func(tx *redis.Tx) error {
		_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error {
			return errors.Join(p.HSet(ctx, "h", "f", "v").Err(), p.Publish(ctx, "c", "m").Err())
		})
		return err
	}, "h")
	if err != nil {
		t.Fatal(err)
	}
	if message, err := subscription.ReceiveMessage(ctx); err != nil || message.Payload != "m" {
		t.Errorf("the message is %v, %v", message, err)
	}
	if fields, err := client.HGetAll(ctx, "h").Result(); err != nil || fields["f"] != "v" {
		t.Errorf("HGETALL gives %v, %v", fields, err)
	}
	if info, err := client.ClientInfo(ctx).Result(); err != nil || info.Resp != 3 || !strings.HasPrefix(info.LibName, "go-redis") {
		t.Errorf("CLIENT INFO gives %+v, %v", info, err)
	}
	if commands, err := client.Command(ctx).Result(); err != nil || !commands["get"].ReadOnly {
		t.Errorf("COMMAND gives %d commands, %v", len(commands), err)
	}
}

func TestRedisToolsRunCleanly(t *testing.T) {
	node := startAlone(t)
	for _, test := range []struct{ command, input, want string }{
		{"redis-cli", "SET k v\nGET k\n", "OK\nv\n"},
		{"redis-cli -3 --scan", "", "k\n"},
		{"redis-cli --pipe", "SET a 1\r\nSET b 2\r\n", "errors: 0, replies: 2"},
		{"redis-benchmark -q -n 200 -c 5 -P 4 -t ping,set,get,incr,lpush,rpop,sadd,hset,spop,zadd,zpopmin,lrange_100,mset", "", "MSET (10 keys): "},
	} {
		words := strings.Fields(test.command)
		tool := exec.CommandContext(t.Context(), testbed.Binary(t, words[0]), append([]string{"-h", testbed.Host, "-p", strconv.Itoa(node.Port)}, words[1:]...)...)
		var complaints strings.Builder
		tool.Stdin, tool.Stderr = strings.NewReader(test.input), &complaints
		if output, err := tool.Output(); err != nil || complaints.Len() > 0 || !strings.Contains(string(output), test.want) {
			t.Errorf("%s: %v\n%s%s", test.command, err, output, complaints.String())
		}
	}
	if count := node.Info("total_error_replies"); count != "0" {
		t.Errorf("the tools got %s errors", count)
	}
}
