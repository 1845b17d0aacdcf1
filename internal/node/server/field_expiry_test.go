package server_test

import (
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestAFieldThatExpiresInFlightDoesNotKeepItsKey(t *testing.T) {
	f := startFlight(t, "DEBUG SET-ACTIVE-EXPIRE 0", "DEL k", "HSET k brief 1 lasting 2", "HPEXPIRE k 1 FIELDS 1 brief")
	f.caller.expect(":1") // The rest of HPEXPIRE's reply.
	f.other.send("DEBUG SET-ACTIVE-EXPIRE 1").expect("+OK")
	awaitField(t, f.node, "expired_subkeys", "1")
	f.letThrough()
	f.caller.expect("+OK")
	f.other.send("EXISTS k").expect(":0")
	openWire(t, f.target).send("HKEYS k").expect("*1", "$7", "lasting")
}

func TestFieldTimesSurviveARestartFromTheAOF(t *testing.T) {
	node := testbed.Start(t, testbed.PicketNode, "appendonly yes")
	// Replaying must not take b for expired, although its first time has long passed by then.
	openWire(t, node).send("HSET h a 1 b 1 c 1", "MULTI", "HPEXPIRE h 1 FIELDS 2 a b", "HINCRBY h b 1", "HEXPIREAT h 4000000000 FIELDS 1 b", "EXEC").
		expect(":3", "+OK", "+QUEUED", "+QUEUED", "+QUEUED", "*3", "*2", ":1", ":1", ":2", "*1", ":1")
	awaitField(t, node, "expired_subkeys", "1")
	node.Terminate()
	node.Start()
	awaitField(t, node, "loading", "0")
	openWire(t, node).send("HEXPIRETIME h FIELDS 3 a b c", "HGET h b").expect("*3", ":-2", ":4000000000", ":-1", "$1", "2")
}
