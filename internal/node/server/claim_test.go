package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestTwoNodesDoNotShareTheirFiles(t *testing.T) {
	t.Parallel()
	const refusal = " is in use by another node"
	first := testbed.Start(t, testbed.PicketNode, "durability majority", "appendonly yes")
	dir := fmt.Sprintf("dir %q", first.Dir)
	for line, file := range map[string]string{"durability majority": "dump.rdb", "appendonly yes": "appendonly.aof"} {
		second := testbed.New(t, testbed.PicketNode, testbed.Port(t), dir, line)
		if second.Launch(); second.Wait() != 1 || !strings.Contains(second.Log(), file+refusal) {
			t.Errorf("with %s, a second node says: %s", line, second.Log())
		}
	}
	testbed.Start(t, testbed.PicketNode, dir, "durability majority", "dbfilename own.rdb", "appendonly yes", "appendfilename own.aof")

	cache := testbed.Start(t, testbed.PicketNode, dir, "save 3600 1")
	if err := cache.Client().ConfigSet(t.Context(), "appendonly", "yes").Err(); err == nil || !strings.Contains(err.Error(), "appendonly.aof"+refusal) {
		t.Errorf("CONFIG SET appendonly: %v", err)
	}
	first.Kill()
	cache.Do("CONFIG", "SET", "appendonly", "yes")
}
