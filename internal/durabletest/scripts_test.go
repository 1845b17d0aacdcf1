package durabletest

import (
	"sync/atomic"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestScriptsStayWholeThroughAFailover(t *testing.T) {
	t.Parallel()
	g := deploy(t, synced)
	old, _ := g.settle(3)
	old.Do("FUNCTION", "LOAD", `#!lua name=bank
		redis.register_function('transfer', function(keys)
			redis.set_repl(redis.REPL_NONE)
			redis.call('decr', keys[1])
			return redis.call('incr', keys[2])
		end)`)
	var acknowledged atomic.Int64
	accounts, client, ended := []string{"from", "to"}, old.Client(), make(chan struct{})
	go func() {
		defer close(ended)
		for client.FCall(t.Context(), "transfer", accounts).Err() == nil {
			acknowledged.Add(1)
		}
	}()
	testbed.Eventually(t, "some transfers", func() bool { return acknowledged.Load() >= 20 })
	old.Kill()
	<-ended
	g.write()

	primary := g.named()
	to, _ := primary.Do("FCALL", "transfer", 2, "from", "to").Int64()
	if from, _ := primary.Do("GET", "from").Int64(); to <= acknowledged.Load() || from != -to {
		t.Errorf("after %d acknowledged transfers and one more, the accounts hold %d and %d", acknowledged.Load(), from, to)
	}
}
