package codec

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/hash"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestFieldTimesOfPeers(t *testing.T) {
	const times = "[4000000000001 -1 70368744177663]"
	eachPeer(t, func(t *testing.T, kind testbed.Kind) {
		server := testbed.Start(t, kind, "enable-debug-command yes")
		for _, value := range []string{"1", strings.Repeat("x", 99)} {
			run(server, "FLUSHALL; HSET k a "+value+" b 2 c 3; HPEXPIREAT k 4000000000001 FIELDS 1 a; HPEXPIREAT k 70368744177663 FIELDS 1 c")
			keyspace := mustLoad(t, savedBy(t, server))
			entry, _ := keyspace.DB(0).Find([]byte("k"))
			restored, err := Restore([]byte(text(server, "DUMP", "k")))
			if err != nil {
				t.Fatal(err)
			}
			for _, h := range []*hash.Hash{entry.Object().(*hash.Hash), restored.Object.(*hash.Hash)} {
				if a, b, c := h.ExpiresAt([]byte("a")), h.ExpiresAt([]byte("b")), h.ExpiresAt([]byte("c")); a != 4000000000001 || b != 0 || c != hash.MaxExpiry {
					t.Errorf("read the times %d, %d and %d", a, b, c)
				}
			}
			if kind != testbed.Redis {
				continue
			}
			exchangePayloads(t, server, keyspace)
			if got := text(server, "HPEXPIRETIME", "k", "FIELDS", 3, "a", "b", "c"); got != times {
				t.Errorf("Redis read the times %s, want %s", got, times)
			}
			if got, want := fmt.Sprintf("%x", Digest(keyspace)), text(server, "DEBUG", "DIGEST"); got != want {
				t.Errorf("the digest is %s, want %s", got, want)
			}
		}
	})
}

func TestOnlyFieldTimesRaiseTheVersion(t *testing.T) {
	keyspace, h, key := randomKeyspace(t, 1, 10), hash.New(), []byte("timed")
	h.Set(key, key)
	h.SetExpiry(key, 5)
	keyspace.DB(0).SetObject(key, h, 0)
	if file := save(t, keyspace, nil); !bytes.HasPrefix(file, []byte("REDIS0012")) || mustLoad(t, file).DB(0).Timed() != 1 {
		t.Errorf("with a time, the file starts with %.9s or has lost it", file)
	}
	h.Persist(key)
	keyspace.DB(0).Reschedule(key, h)
	if file := save(t, keyspace, nil); !bytes.HasPrefix(file, []byte("REDIS0010")) {
		t.Errorf("without a time, the file starts with %.9s", file)
	}
}
