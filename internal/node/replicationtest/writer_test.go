package replicationtest

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

// writer sends pipelines of writes that show if they are lost, doubled or run in the wrong database.
type writer struct {
	primary *node
	// acknowledged is the last reply to INCR counter.
	acknowledged atomic.Int64
	cancel       context.CancelFunc
	done         chan struct{}
	err          error
}

// startWriter returns once writes are flowing. They end with stop, or at the first error.
func (n *node) startWriter() *writer {
	n.t.Helper()
	ctx, cancel := context.WithCancel(n.t.Context())
	w, conn := &writer{primary: n, cancel: cancel, done: make(chan struct{})}, n.session()
	go func() {
		defer close(w.done)
		pace := time.NewTicker(5 * time.Millisecond)
		defer pace.Stop()
		for round := 0; w.err == nil && ctx.Err() == nil; round++ {
			w.err = w.write(conn.Pipeline(), round)
			<-pace.C
		}
	}()
	n.t.Cleanup(func() { <-w.done })
	w.advance()
	return w
}

func (w *writer) write(pipe redis.Pipeliner, round int) error {
	ctx, text := w.primary.t.Context(), strconv.Itoa(round)
	pipe.Do(ctx, "SELECT", 0)
	counter := pipe.Incr(ctx, "counter")
	for _, args := range [][]any{
		{"SET", fmt.Sprintf("key:%d", round*37%5000), text, "EX", 3600},
		{"DEL", fmt.Sprintf("key:%d", round*41%5000)},
		{"MULTI"},
		{"DECR", "balance"},
		{"SELECT", 1 + round%3},
		{"INCR", "balance"},
		{"RPUSH", "list", text},
		{"EXEC"},
		{"APPEND", "log", text + "\r\n"},
		{"HINCRBY", "hash", round % 7, 1},
		{"SADD", "set", text, "x" + text},
		{"SPOP", "set"},
		{"ZINCRBY", "scores", 1.5, round % 5},
	} {
		pipe.Do(ctx, args...)
	}
	_, err := pipe.Exec(ctx)
	if counter.Err() == nil {
		w.acknowledged.Store(counter.Val())
	}
	return err
}

// advance waits for some more writes.
func (w *writer) advance() {
	t, target := w.primary.t, w.acknowledged.Load()+10
	t.Helper()
	testbed.Eventually(t, "more writes", func() bool {
		select {
		case <-w.done:
			t.Fatalf("the writes ended: %v", w.err)
		default:
		}
		return w.acknowledged.Load() >= target
	})
}

// stop requires that every write succeeded.
func (w *writer) stop() {
	w.primary.t.Helper()
	w.cancel()
	<-w.done
	must(w.primary.t, w.err)
}

// wantKept requires that a node holds exactly the acknowledged writes.
func (w *writer) wantKept(n *node) {
	n.t.Helper()
	wantEqual(n.t, "the counter on "+n.String(), n.get("counter"), strconv.FormatInt(w.acknowledged.Load(), 10))
}
