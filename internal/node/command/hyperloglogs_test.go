package command

import (
	"bytes"
	"testing"
)

func TestEstimateIsCachedOnlyWhereWritesMayRun(t *testing.T) {
	for expiry, caches := range map[Expiry]bool{Reap: true, Ignore: true, Hide: false} {
		n := newHashSetNode("PFADD h a b")
		before := bytes.Clone(n.bytes("h"))
		n.call.Expiry = expiry
		_ = n.run("PFCOUNT h")
		if string(n.call.Reply.Buf) != ":2\r\n" || bytes.Equal(n.bytes("h"), before) == caches || (len(n.replicated) > 0) != caches {
			t.Errorf("under %d, PFCOUNT gave %q and replicated %q", expiry, n.call.Reply.Buf, n.replicated)
		}
	}
}
