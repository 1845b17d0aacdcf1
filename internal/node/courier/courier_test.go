package courier

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func pipeline(lines ...string) (commands []Command) {
	for _, line := range lines {
		commands = append(commands, bytes.Fields([]byte(line)))
	}
	return commands
}

func newPool(t *testing.T) *Pool {
	t.Parallel()
	p := &Pool{}
	t.Cleanup(p.Close)
	return p
}

func exchange(t *testing.T, p *Pool, target Target, lines ...string) []Reply {
	t.Helper()
	replies, err := p.Exchange(t.Context(), target, testbed.Patience, pipeline(lines...))
	if err != nil {
		t.Fatal(err)
	}
	return replies
}

func TestEveryKindOfReply(t *testing.T) {
	p, long := newPool(t), strings.Repeat("x", 5*chunkSize)
	got := exchange(t, p, Target{Addr: testbed.Start(t, testbed.Redis).Addr()}, "SET k "+long, "MGET k none", "DEL k", "EXEC")
	want := []Reply{
		{Kind: Status, Text: "OK"}, {Kind: Array, Elements: []Reply{{Kind: Bulk, Text: long}, {Kind: Null}}},
		{Kind: Integer, Text: "1"}, {Kind: Error, Text: "ERR EXEC without MULTI"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %.100v", got)
	}
}

func TestNothingRunsAfterARefusedGreeting(t *testing.T) {
	p, server := newPool(t), testbed.Start(t, testbed.Redis)
	for _, target := range []Target{{DB: 99}, {Login: &model.Credentials{User: "nobody", Password: "x"}}} {
		target.Addr = server.Addr()
		_, err := p.Exchange(t.Context(), target, testbed.Patience, pipeline("SET k 1"))
		if keys := server.Do("DBSIZE").Val(); !errors.As(err, new(Refusal)) || keys != int64(0) || p.Idle() != 0 {
			t.Errorf("got %v, %v keys and %d idle connections", err, keys, p.Idle())
		}
	}
}

func TestConnectionsAreReusedReplacedAndBounded(t *testing.T) {
	p, server := newPool(t), testbed.Start(t, testbed.Redis, "databases 100")
	id := func(db int64) string { return exchange(t, p, Target{Addr: server.Addr(), DB: db}, "CLIENT ID")[0].Text }
	first := id(0)
	if id(1) == first || id(0) != first {
		t.Error("a connection must be reused, and for its own database only")
	}
	server.Do("CLIENT", "KILL", "ID", first)
	id(0)
	for db := range int64(100) {
		id(db)
	}
	if p.Sweep(time.Now().Add(-time.Hour)); p.Idle() != maxIdleLinks {
		t.Errorf("%d connections are kept", p.Idle())
	}
	p.Sweep(time.Now().Add(2 * idleLimit))
	testbed.Eventually(t, "the connections to close", func() bool { return server.Info("connected_clients") == "1" })
}

func TestAFailureComesWithTheRepliesBeforeIt(t *testing.T) {
	p, server := newPool(t), testbed.Start(t, testbed.Redis)
	target := Target{Addr: server.Addr()}
	exchange(t, p, target, "PING")
	replies, err := p.Exchange(t.Context(), target, testbed.Patience, pipeline("INCR n", "QUIT", "PING"))
	if len(replies) != 2 || !errors.As(err, new(*LinkError)) || server.Do("GET", "n").Val() != "1" {
		t.Errorf("got %v and %v, or the pipeline ran twice", replies, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(20*time.Millisecond, cancel).Stop()
	if _, err := p.Exchange(ctx, target, time.Hour, pipeline("BLPOP l 0")); err == nil {
		t.Error("a cancelled exchange succeeded")
	}
	if _, err := p.Exchange(t.Context(), target, 500*time.Millisecond, pipeline("BLPOP l 0")); !errors.Is(err, os.ErrDeadlineExceeded) || p.Idle() != 0 {
		t.Errorf("got %v and %d idle connections", err, p.Idle())
	}
}

func TestBadRepliesAreErrors(t *testing.T) {
	for input, want := range map[string]error{
		"\r\n": errMalformed, "+OK\n": errMalformed, "HTTP/1.1 400\r\n": errMalformed, ":x\r\n": errMalformed, "$-2\r\n": errMalformed,
		"$1\r\nab\r\n": errMalformed, "$9223372036854775807\r\n": errTooLarge, "$60000000\r\nshort": io.EOF, "*60000000\r\n": io.EOF,
		strings.Repeat("*1\r\n", 100): errTooLarge, "+" + strings.Repeat("x", maxLine): errTooLarge,
	} {
		if _, err := readReply(bufio.NewReaderSize(strings.NewReader(input), maxLine)); !errors.Is(err, want) {
			t.Errorf("%.30q: got %v, want %v", input, err, want)
		}
	}
}
