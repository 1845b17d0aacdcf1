package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestFunctionPayloadsCrossBothWaysUnlessTheyHoldALibrary(t *testing.T) {
	node := startAlone(t)
	for _, kind := range []testbed.Kind{testbed.Redis, testbed.Valkey} {
		peer := testbed.Start(t, kind)
		peer.Do("FUNCTION", "RESTORE", node.Do("FUNCTION", "DUMP").Val())
		node.Do("FUNCTION", "RESTORE", peer.Do("FUNCTION", "DUMP").Val(), "REPLACE")
		peer.Do("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('f', function() end)")
		err := node.Client().Do(t.Context(), "FUNCTION", "RESTORE", peer.Do("FUNCTION", "DUMP").Val()).Err()
		if !strings.Contains(fmt.Sprint(err), `a function library ("#!lua name=lib"): not supported`) {
			t.Errorf("a library from %s: got %v", kind, err)
		}
	}
}
