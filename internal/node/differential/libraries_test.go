package differential

import (
	"testing"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

func greeter(name string) string {
	return "#!lua name=" + name + "\nredis.register_function{function_name = '" + name +
		"', flags = {'no-writes'}, callback = function() return 'from " + name + "' end}"
}

func awaitGreeters(t *testing.T, server *testbed.Server, names ...string) {
	t.Helper()
	for _, name := range names {
		testbed.Eventually(t, server.String()+" to have the library "+name, func() bool {
			return server.Client().FCallRO(t.Context(), name, nil).Val() == "from "+name
		})
	}
}

func TestLibrariesCrossBothWays(t *testing.T) {
	t.Parallel()
	for _, kinds := range [][2]testbed.Kind{{testbed.PicketNode, testbed.Redis}, {testbed.Redis, testbed.PicketNode}} {
		primary := startServer(t, kinds[0], "appendonly yes")
		primary.Do("FUNCTION", "LOAD", greeter("copied"))
		replica := startServer(t, kinds[1], primary.ReplicaOf())
		awaitGreeters(t, replica, "copied")
		primary.Do("FUNCTION", "LOAD", greeter("streamed"))
		awaitGreeters(t, replica, "streamed")

		primary.Do("SAVE")
		primary.Terminate()
		for _, appendOnly := range []string{"no", "yes"} {
			reader := startServer(t, kinds[1], "dir "+primary.Dir, "appendonly "+appendOnly)
			awaitGreeters(t, reader, "copied", "streamed")
			reader.Kill()
		}
	}
}

func TestScriptsInAClusterAgreeWithRedis(t *testing.T) {
	t.Parallel()
	start := func(kind testbed.Kind) *connection {
		server := startServer(t, kind, "cluster-enabled yes")
		server.Do("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
		testbed.Eventually(t, "the cluster", func() bool { return server.Client().Exists(t.Context(), "a").Err() == nil })
		return connect(t, server, resp.RESP2)
	}
	p := scriptPair{start(testbed.PicketNode), start(testbed.Redis)}
	for _, header := range words("", "#!lua\n", "#!lua flags=allow-cross-slot-keys\n", "#!lua flags=no-cluster\n") {
		for _, body := range words("redis.call('incr', 'a') return redis.call('incr', 'b')", "return redis.call('mget', 'a', 'b')",
			"return redis.call('mget', 'a', '{a}b')", "return redis.call('get', 'b')", "return redis.call('select', 1)") {
			for _, keys := range [][]string{{"0"}, {"1", "a"}, {"2", "a", "b"}} {
				p.compare(false, join(words("EVAL", header+body), keys)...)
			}
		}
	}
}
