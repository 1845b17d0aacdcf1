package persist

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

var killRounds = flag.Int("kill-rounds", 10, "how many times TestKillLosesNothingAcknowledged kills the node")

func awaitInfo(t *testing.T, s *testbed.Server, field, want string) {
	t.Helper()
	testbed.Eventually(t, field+":"+want, func() bool { return s.Info(field) == want })
}

func startLoaded(t *testing.T, s *testbed.Server) *testbed.Server {
	t.Helper()
	s.Start()
	awaitInfo(t, s, "loading", "0")
	return s
}

// serverIn runs a server that keeps its files in dir.
func serverIn(t *testing.T, dir string, kind testbed.Kind, config ...string) *testbed.Server {
	t.Helper()
	return startLoaded(t, testbed.New(t, kind, testbed.Port(t), append(config, "dir "+strconv.Quote(dir), "enable-debug-command yes")...))
}

func stopCleanly(t *testing.T, s *testbed.Server) {
	t.Helper()
	if code := s.Terminate(); code != 0 {
		t.Fatalf("%s exited with %d", s, code)
	}
}

// writeVariety uses each type, and commands that are logged in another form than they are sent.
func writeVariety(t *testing.T, s *testbed.Server, tag string) {
	t.Helper()
	commands := []string{
		"SET @s v EX 9000", "INCRBY @n 12345", "INCRBYFLOAT @f 1.5", "SET @e v", "EXPIRE @e 9000", "SETEX @x 9000 v",
		"GETSET @e w", "GETEX @x PERSIST", "RPUSH @l a 1 " + strings.Repeat("long", 5000), "BLPOP @l 0",
		"SADD @ints 1 2 3", "SADD @set a b c", "SPOP @set", "HSET @h a 1 b 2", "HINCRBYFLOAT @h a 0.5", "ZADD @z 1.5 a inf b",
		"MULTI", "SET @t 0", "SELECT 5", "SET @t 5", "EXEC", "SET @gone 1", "GETDEL @gone", "SELECT 0",
	}
	conn := s.Client().Conn()
	defer func() { _ = conn.Close() }()
	for _, command := range commands {
		var args []any
		for word := range strings.FieldsSeq(strings.ReplaceAll(command, "@", tag)) {
			args = append(args, word)
		}
		if err := conn.Do(t.Context(), args...).Err(); err != nil {
			t.Fatalf("%.40s on %s: %v", command, s, err)
		}
	}
}

// contents describes every key with commands that all servers answer alike.
func contents(t *testing.T, s *testbed.Server) map[string]string {
	t.Helper()
	ctx, all := t.Context(), map[string]string{}
	conn := s.Client().Conn()
	defer func() { _ = conn.Close() }()
	for _, db := range []int{5, 0} {
		must(t, conn.Select(ctx, db).Err())
		for _, key := range conn.Keys(ctx, "*").Val() {
			all[fmt.Sprint(db, "/", key)] = fmt.Sprint(
				conn.PExpireTime(ctx, key).Val(), conn.Get(ctx, key).Val(), conn.LRange(ctx, key, 0, -1).Val(),
				conn.SMembersMap(ctx, key).Val(), conn.HGetAll(ctx, key).Val(), conn.ZRangeWithScores(ctx, key, 0, -1).Val())
		}
	}
	return all
}

func TestFilesPassToAndFromRealServers(t *testing.T) {
	for _, peer := range []testbed.Kind{testbed.Redis, testbed.Valkey} {
		for name, config := range map[string][]string{
			"rdb":          {"save 3600 1"},
			"aof":          {"appendonly yes"},
			"aof commands": {"appendonly yes", "aof-use-rdb-preamble no", "aof-timestamp-enabled yes"},
		} {
			t.Run(string(peer)+" "+name, func(t *testing.T) {
				dir, want := t.TempDir(), map[string]string{}
				for turn, kind := range []testbed.Kind{peer, testbed.PicketNode, testbed.PicketNode, peer, testbed.PicketNode} {
					own := config
					if kind == testbed.PicketNode {
						own = config[:1]
					}
					s := serverIn(t, dir, kind, own...)
					if got := contents(t, s); !maps.Equal(got, want) || len(got) != 12*2*turn {
						t.Fatalf("turn %d: %s loaded\n%.60q, want\n%.60q", turn, kind, got, want)
					}
					writeVariety(t, s, fmt.Sprint("before", turn))
					// In the other turns, one server adds to the increment of another.
					if turn%2 == 0 {
						s.Do("BGREWRITEAOF")
						awaitInfo(t, s, "aof_rewrite_in_progress", "0")
					}
					writeVariety(t, s, fmt.Sprint("after", turn))
					want = contents(t, s)
					stopCleanly(t, s)
				}
			})
		}
	}
}

func TestRealServersSkipBatchAnnotations(t *testing.T) {
	for _, peer := range []testbed.Kind{testbed.Redis, testbed.Valkey} {
		files := readTree(t, "testdata/sample")
		files[firstIncrName] += batch(strings.Repeat("n", maxNote), "SELECT 0", "APPEND base !")
		s := serverIn(t, files.writeTo(t, t.TempDir()), peer, "appendonly yes", "aof-load-truncated no")
		if got := s.Do("GET", "base").Val(); got != "kept!" {
			t.Errorf("%s loaded %q", peer, got)
		}
	}
}

func TestAppendonlyOnANodeWithOnlyAnRDB(t *testing.T) {
	for _, live := range []bool{false, true} {
		dir := t.TempDir()
		s := serverIn(t, dir, testbed.PicketNode)
		writeVariety(t, s, "key")
		want := contents(t, s)
		s.Do("SAVE")
		if live {
			s.Do("CONFIG", "SET", "appendonly", "yes")
			awaitInfo(t, s, "aof_rewrite_in_progress", "0")
		} else {
			s.Kill()
			s = serverIn(t, dir, testbed.PicketNode, "appendonly yes")
		}
		s.Kill()
		s = serverIn(t, dir, testbed.PicketNode, "appendonly yes", "dbfilename absent.rdb")
		if got := contents(t, s); len(got) == 0 || !maps.Equal(got, want) {
			t.Errorf("by CONFIG SET %t: the AOF holds %.60q, want %.60q", live, got, want)
		}
	}
}

func TestNodeRefusesToStartOnDamage(t *testing.T) {
	snapshot := readTree(t, "testdata/sample")["appendonlydir/appendonly.aof.1.base.rdb"]
	for name, files := range map[string]tree{
		"dump.rdb":   {"dump.rdb": strings.Replace(snapshot, "kept", "kepT", 1)},
		"1.incr.aof": {manifestName: oneIncrement, firstIncrName: encode("SET k v", "LPUSH k v")},
	} {
		dir := files.writeTo(t, t.TempDir())
		s := testbed.New(t, testbed.PicketNode, testbed.Port(t), "dir "+strconv.Quote(dir), "appendonly yes", "save 1 1")
		s.Launch()
		if code := s.Wait(); code == 0 || !strings.Contains(s.Log(), filepath.Base(name)) || !strings.Contains(s.Log(), "offset") {
			t.Errorf("exit code %d, log %s", code, s.Log())
		}
		if got := readTree(t, dir); !maps.Equal(got, files) {
			t.Errorf("the files became %q", got)
		}
	}
}

// counter is a client whose transactions each add one to a number and to a list.
type counter struct {
	key          string
	acknowledged atomic.Int64
}

func (c *counter) run(ctx context.Context, client *redis.Client) {
	for {
		var count *redis.IntCmd
		_, err := client.TxPipelined(ctx, func(p redis.Pipeliner) error {
			count = p.Incr(ctx, c.key)
			return p.RPush(ctx, c.key+":list", "x").Err()
		})
		if err != nil {
			return
		}
		c.acknowledged.Store(count.Val())
	}
}

func (c *counter) check(t *testing.T, client *redis.Client) {
	t.Helper()
	count, err := client.Get(t.Context(), c.key).Int64()
	if !errors.Is(err, redis.Nil) {
		must(t, err)
	}
	length, acknowledged := client.LLen(t.Context(), c.key+":list").Val(), c.acknowledged.Load()
	if count != length || count < acknowledged || count > acknowledged+1 {
		t.Fatalf("%s is %d and its list has %d, after %d were acknowledged", c.key, count, length, acknowledged)
	}
	c.acknowledged.Store(count)
}

func TestKillLosesNothingAcknowledged(t *testing.T) {
	const fillerKeys = 5000
	dir := t.TempDir()
	s := serverIn(t, dir, testbed.PicketNode, "appendonly yes", "appendfsync always")
	_, err := s.Client().Pipelined(t.Context(), func(p redis.Pipeliner) error {
		for i := range fillerKeys {
			p.Set(t.Context(), fmt.Sprint("filler:", i), strings.Repeat("v", 100), 0)
		}
		return nil
	})
	must(t, err)
	counters := []*counter{{key: "a"}, {key: "b"}, {key: "c"}, {key: "d"}, {key: "e"}, {key: "f"}}
	random, interrupted := rand.New(rand.NewPCG(1, 2)), 0
	for range *killRounds {
		var clients sync.WaitGroup
		client, goal := s.Client(), counters[0].acknowledged.Load()+1+random.Int64N(150)
		for _, c := range counters {
			clients.Go(func() { c.run(t.Context(), client) })
		}
		clients.Go(func() {
			// Both are refused while one is running. Only the end of the node stops this.
			for client.Ping(t.Context()).Err() == nil {
				client.BgRewriteAOF(t.Context())
				client.Do(t.Context(), "BGSAVE", "SCHEDULE")
			}
		})
		testbed.Eventually(t, "writes", func() bool { return counters[0].acknowledged.Load() >= goal })
		s.Kill()
		clients.Wait()
		if strings.Contains(fmt.Sprint(filepath.Glob(dir+"/*/"+temporaryPrefix+"*")), temporaryPrefix) {
			interrupted++
		}
		startLoaded(t, s)
		for _, c := range counters {
			c.check(t, s.Client())
		}
		if keys := s.Client().DBSize(t.Context()).Val(); keys < fillerKeys+2 {
			t.Fatalf("only %d keys are left", keys)
		}
	}
	t.Logf("%d rounds, %d of them in a rewrite; the first client made %d transactions", *killRounds, interrupted, counters[0].acknowledged.Load())
	s.Kill()
	serverIn(t, dir, testbed.PicketNode) // The RDB must load too.
}
