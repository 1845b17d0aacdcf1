package server_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// expectShown reads a monitor's next lines, each without its time and with "addr" for the client's address.
func (w *wire) expectShown(lines ...string) {
	w.t.Helper()
	for _, want := range lines {
		if got := regexp.MustCompile(`^\+\d+\.\d{6} (\[\d+ )127\.0\.0\.1:\d+`).ReplaceAllString(w.line(), "+0.000000 ${1}addr"); !strings.HasSuffix(got, " "+want) {
			w.t.Fatalf("got %.200q, want %q", got, want)
		}
	}
}

func TestMonitorsOwnLinesFollowItsReply(t *testing.T) {
	w := openWire(t, startAlone(t))
	w.send("MONITOR", "MULTI").expect("+OK", "+OK").expectShown(`[0 addr] "MULTI"`)
	w.send("PING", "PING", "EXEC").expect("+QUEUED", "+QUEUED", "*2", "+PONG", "+PONG").expectShown(`"PING"`, `"PING"`, `"EXEC"`)
}

func TestMonitorThatDoesNotReadIsClosed(t *testing.T) {
	node := startAlone(t, "client-output-buffer-limit pubsub 256kb 0 0")
	openWire(t, node).send("MONITOR").expect("+OK")
	value := strings.Repeat("x", 100<<10)
	testbed.Eventually(t, "the monitor to be closed", func() bool {
		node.Do("SET", "k", value)
		return node.Info("client_output_buffer_limit_disconnections") == "1"
	})
}

func TestPasswordsOfFailedCommandsAreRedacted(t *testing.T) {
	node := startAlone(t, "slowlog-log-slower-than 0")
	monitor, w := openWire(t, node).send("MONITOR").expect("+OK"), openWire(t, node)
	commands := []string{
		"AUTH a b hunter2", "HELLO 9 AUTH u hunter2", "HELLO 3 AUTH hunter2", "HELLO AUTH u hunter2", "MIGRATE h 1 k 0 1 nope auth hunter2",
		"MIGRATE h 1 k AUTH2 u hunter2", "CONFIG SET requirepas hunter2", "CONFIG SET timeout requirepass hunter2", "CONFIG SET PrimaryAuth hunter2 x y",
		"CONFIG SET tls-key-file-pass hunter2 tls-client-key-file-pass hunter2", "ACL SETUSER u nope >hunter2", "ACL DRYRUN nobody AUTH hunter2",
		"COMMAND GETKEYS AUTH hunter2",
	}
	for w.send(commands...).send("ECHO end"); w.line() != "end"; {
	}
	var shown string
	for !strings.Contains(shown, "ECHO") {
		shown += monitor.line() + "\n"
	}
	logged := fmt.Sprintln(node.Do("SLOWLOG", "GET", -1).Val())
	if strings.Contains(shown+logged, "hunter2") || strings.Count(logged, "(redacted)") < len(commands) || !strings.Contains(shown, "(redacted)") {
		t.Errorf("MONITOR showed\n%sand SLOWLOG has %s", shown, logged)
	}
}

func TestSlowCommandIsOnEveryRecord(t *testing.T) {
	node, ctx := startAlone(t, "enable-debug-command yes", "latency-monitor-threshold 20", "latency-tracking-info-percentiles 100"), t.Context()
	node.Do("DEBUG", "SLEEP", "0.02")
	matches := func(pattern string, args ...any) (first int) {
		t.Helper()
		text := fmt.Sprint(node.Do(args...).Val())
		found := regexp.MustCompile(pattern).FindStringSubmatch(text)
		if found == nil {
			t.Fatalf("%v gives %s", args, text)
		}
		first, _ = strconv.Atoi(found[1])
		return first
	}
	micros := matches(`(\d+) \[DEBUG SLEEP 0.02\]`, "SLOWLOG", "GET")
	if worst := matches(`\[command \d+ \d+ (\d+)\]`, "LATENCY", "LATEST"); micros < 20_000 || worst < micros/1000 {
		t.Errorf("the slow log has %d µs, and the latency monitor %d ms", micros, worst)
	}
	if got := matches(`usec_debug\|sleep:p100=(\d+)`, "INFO", "latencystats"); got < micros || got > micros+micros/30 {
		t.Errorf("INFO has %d µs for %d", got, micros)
	}
	if bound := matches(`histogram_usec\W+(?:map\[)?(\d+)\W1\]`, "LATENCY", "HISTOGRAM", "debug"); bound < micros || bound > micros*21/10 {
		t.Errorf("%d µs are in the range up to %d", micros, bound)
	}
	matches(`\[\d+ (\d+)\]`, "LATENCY", "HISTORY", "command")
	matches(`^command - high (\d+) ms`, "LATENCY", "GRAPH", "command")
	matches(`command: spikes in (\d+) .*\n.*SLOWLOG`, "LATENCY", "DOCTOR")
	matches(`^(1)$`, "LATENCY", "RESET", "command", "nope")

	node.Do("CONFIG", "SET", "latency-tracking", "no")
	node.Do("CONFIG", "RESETSTAT")
	node.Do("PING")
	matches(`^(map)?\[\]$`, "LATENCY", "HISTOGRAM")
	if _, err := node.Client().SlowLogGet(ctx, -1).Result(); err != nil {
		t.Errorf("go-redis cannot read the slow log: %v", err)
	}
}

func TestInfoCountsClientsByWhatTheyDo(t *testing.T) {
	node := startAlone(t)
	openWire(t, node).send("WATCH a b", "CLIENT TRACKING on BCAST PREFIX a PREFIX b", "BLPOP l 1000").expect("+OK", "+OK")
	openWire(t, node).send("BLPOP m 0")
	openWire(t, node).send("SUBSCRIBE a b")
	openWire(t, node).send("MULTI", "ECHO "+strings.Repeat("x", 948)).expect("+OK", "+QUEUED")
	for _, pair := range strings.Fields(`blocked_clients=2 clients_in_timeout_table=1 watching_clients=1 pubsub_clients=1
		tracking_clients=1 tracking_total_prefixes=2 client_recent_max_input_buffer=1000`) {
		field, want, _ := strings.Cut(pair, "=")
		awaitField(t, node, field, want)
	}
}

func TestInfoCountsReadsWritesAndTimeOverTheLimit(t *testing.T) {
	node := startAlone(t)
	figure := func(name string) (n int) {
		if _, err := fmt.Sscan(node.Info(name), &n); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		return n
	}
	w := openWire(t, node)
	for _, name := range []string{"total_reads_processed", "total_writes_processed"} {
		before := figure(name)
		for range 10 {
			w.send("PING").expect("+PONG")
		}
		if grown := figure(name) - before; grown < 10 {
			t.Errorf("%s grew by %d", name, grown)
		}
	}
	awaitField(t, node, "total_eviction_exceeded_time", "0")
	w.send("CONFIG SET maxmemory 1").expect("+OK")
	testbed.Eventually(t, "time over the limit", func() bool { return figure("current_eviction_exceeded_time") > 0 })
	w.send("CONFIG SET maxmemory 0").expect("+OK")
	awaitField(t, node, "current_eviction_exceeded_time", "0")
	if figure("total_eviction_exceeded_time") == 0 {
		t.Error("the total was lost")
	}
}

func TestInfoEstimatesTheMeanTTL(t *testing.T) {
	node := startAlone(t)
	w, commands := openWire(t, node), []string{"CLIENT REPLY OFF", "SET forever 1"}
	for i := range 2000 {
		commands = append(commands, fmt.Sprintf("SET %d 1 EX %d", i, 10_000+i*7919%2000*10))
	}
	w.send(commands...).send("CLIENT REPLY ON").expect("+OK")
	var mean int
	if _, err := fmt.Sscanf(node.Info("db0"), "keys=2001,expires=2000,avg_ttl=%d", &mean); err != nil || mean < 19e6 || mean > 21e6 {
		t.Errorf("INFO has %s, want a mean near 20,000 s", node.Info("db0"))
	}
}
