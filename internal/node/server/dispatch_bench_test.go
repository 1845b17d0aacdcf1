package server

import (
	"bytes"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/resp"
)

// BenchmarkDispatch times a command with no socket, so that the cost of observing it stands out.
func BenchmarkDispatch(b *testing.B) {
	for _, setup := range []string{"CONFIG SET latency-tracking no", "CONFIG SET latency-tracking yes", "CLIENT TRACKING on"} {
		for _, line := range []string{"GET k", "SET k v"} {
			b.Run(setup+"/"+line, func(b *testing.B) {
				s := newServer(settings.Default(), zap.NewNop())
				c := &client{server: s, id: 1, reply: resp.Writer{Protocol: resp.RESP2}}
				if err := s.openAccess(); err != nil {
					b.Fatal(err)
				}
				s.logOut(c)
				s.loading = false
				parse := func(text string) request {
					args := bytes.Fields([]byte(text))
					return request{s.table.Find(args[0]), args}
				}
				s.lock()
				defer s.unlock()
				for _, text := range []string{"CONFIG SET slowlog-log-slower-than 100000000", setup, "SET k v"} {
					s.dispatch(c, parse(text))
				}
				if got := string(c.reply.Buf); got != strings.Repeat("+OK\r\n", 3) {
					b.Fatalf("the set-up gave %q", got)
				}
				for r := parse(line); b.Loop(); c.reply.Reset() {
					s.dispatch(c, r)
				}
			})
		}
	}
}
