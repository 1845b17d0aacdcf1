package memorytest

import (
	"fmt"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// Every tenth collection stays, and they would keep nearly every span of the heap in use.
func TestSurvivorsMoveTogetherUnchanged(t *testing.T) {
	const size = 16 << 20
	t.Parallel()
	w := newWriter(start(t, testbed.PicketNode))
	w.write(size, shape{"HSET", 20, 400, 500}, shape{"SADD", 20, 400, 500}, shape{"ZADD", 200, 400, 500}, shape{"RPUSH", 2, 400, 500})
	w.Do("HSET", "timed", "field", make([]byte, 100))
	w.Do("HEXPIREAT", "timed", 1<<32, "FIELDS", 1, "field")
	full := w.number("allocator_active")
	// In one transaction with the deletions, the digest is sure to come before any move.
	deletion := []any{"DEL"}
	for i := range w.keys {
		if i%10 != 0 {
			deletion = append(deletion, fmt.Sprint("key:", i))
		}
	}
	transaction := w.Client().TxPipeline()
	transaction.Do(t.Context(), deletion...)
	before := transaction.Do(t.Context(), "DEBUG", "DIGEST")
	_, err := transaction.Exec(t.Context())
	w.check(err)
	testbed.Retry(t, func() error {
		if left := w.number("allocator_active"); left > full-size*3/4 {
			return fmt.Errorf("%d of %d bytes are still in spans that are in use", left, full)
		}
		return nil
	})
	if after := w.Do("DEBUG", "DIGEST").Val(); after != before.Val() {
		t.Errorf("the digest changed from %v to %v", before.Val(), after)
	}
	if expiry := fmt.Sprint(w.Do("HEXPIRETIME", "timed", "FIELDS", 1, "field").Val()); expiry != "[4294967296]" {
		t.Errorf("the field expires at %s", expiry)
	}
}
