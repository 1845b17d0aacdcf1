package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// checkMetrics has promtool read a scrape, requires that the manual lists its names, and returns it.
func checkMetrics(t testing.TB, url string) string {
	t.Helper()
	_, text := testbed.Request(t, http.MethodGet, url, "")
	must(t, testbed.Promtool(t, text, "check", "metrics"))
	manual := readFile(t, "../../docs/monitoring.md")
	for _, match := range regexp.MustCompile(`(?m)^# TYPE (\S+)`).FindAllStringSubmatch(text, -1) {
		name, ours := strings.CutPrefix(match[1], "picket_")
		if !ours || !strings.HasPrefix(name, "process_") && !strings.Contains(manual, "`"+strings.TrimPrefix(name, "node_")+"`") {
			t.Errorf("the manual lacks %s", match[1])
		}
	}
	return text
}

func TestMetricsFollowAFailover(t *testing.T) {
	picketOnly(t)
	testbed.Binary(t, "promtool")
	t.Parallel()
	d := deploy(t, layout{configFor: withHTTP})
	series := func(name string) string { return fmt.Sprintf(`picket_%s{group=%q}`, name, d.name) }
	ofNode := func(name string, n *node) string {
		return fmt.Sprintf(`picket_group_%s{group=%q,node=%q}`, name, d.name, n.publicAddr())
	}
	const switches = `picket_failovers_total{group="orders",outcome="switched"}`
	url, slow := d.supervisors[0].url("/metrics"), d.replicas[0]
	testbed.AwaitMetrics(t, url, map[string]float64{
		series("group_up"): 1, series("group_quorum_margin"): 1, series("group_replicas_linked"): 2, switches: 0, ofNode("replica_lag_bytes", slow): 0,
	})

	// A paused replica answers INFO, and applies nothing.
	slow.Do("CLIENT", "PAUSE", testbed.Patience.Milliseconds(), "WRITE")
	d.primary.Do("SET", "large", strings.Repeat("x", 50_000))
	testbed.Eventually(t, "the lag to show", func() bool { return testbed.Scrape(t, url)[ofNode("replica_lag_bytes", slow)] >= 50_000 })
	slow.Do("CLIENT", "UNPAUSE")

	promoted := d.failOver()
	leader := d.awaitLeader()
	for _, s := range d.supervisors {
		testbed.AwaitMetrics(t, s.url("/metrics"), map[string]float64{
			switches: 1, fmt.Sprintf(`picket_failover_duration_seconds_count{led="%t"}`, s == leader): 1,
			ofNode("node_primary", promoted): 1, ofNode("node_up", d.primary): 0, series("group_replicas_linked"): 1,
		})
	}
	values := testbed.Scrape(t, leader.url("/metrics"))
	for _, phase := range []string{"agree", "elect", "select", "promote", "announce", "repoint"} {
		wantEqual(t, "the count of "+phase, values[`picket_failover_phase_duration_seconds_count{phase="`+phase+`"}`], 1)
	}
	d.supervisors[1].Kill()
	d.supervisors[2].Kill()
	promoted.Kill()
	testbed.AwaitMetrics(t, url, map[string]float64{series("group_up"): 0, series("group_quorum_margin"): -1})

	for _, name := range []string{"caf\xe9", "caf\xe8", `"caf\xe9"} 1`} {
		d.supervisors[0].Do("SENTINEL", "MONITOR", name, testbed.Host, slow.Port, 2)
	}
	testbed.AwaitMetrics(t, url, map[string]float64{
		`picket_group_epoch{group="\"caf\\xe9\", not UTF-8"}`: 0, `picket_group_epoch{group="\"caf\\xe8\", not UTF-8"}`: 0,
		`picket_group_epoch{group="\"caf\\xe9\"} 1"}`: 0,
	})
	wantRuledMetrics(t, checkMetrics(t, url), `picket_(group|failover)\w+`)
}

// wantRuledMetrics requires that a scrape has the metrics of this pattern that the alert rules use.
func wantRuledMetrics(t testing.TB, scrape, pattern string) {
	t.Helper()
	for _, name := range regexp.MustCompile(pattern).FindAllString(readFile(t, "../../deploy/alerts.yml"), -1) {
		if !strings.Contains(scrape, "# TYPE "+name+" ") {
			t.Errorf("an alert uses %s, which no scrape has", name)
		}
	}
}

func startNodeWithHTTP(t testing.TB, config ...string) *testbed.Server {
	port := testbed.Port(t)
	server := testbed.New(t, testbed.PicketNode, port, append(withHTTP(port), config...)...)
	server.Start()
	return server
}

func awaitReply(t testing.TB, url string, status int, words string, headers ...string) {
	t.Helper()
	testbed.Retry(t, func() error {
		if got, text := testbed.Request(t, http.MethodGet, url, "", headers...); got != status || !strings.Contains(text, words) {
			return fmt.Errorf("%s answers %d %.200q, want %d %q", url, got, text, status, words)
		}
		return nil
	})
}

func TestANodesMetricsAndChecks(t *testing.T) {
	picketOnly(t)
	testbed.Binary(t, "promtool")
	t.Parallel()
	primary := startNodeWithHTTP(t, "appendonly yes", "busy-reply-threshold 10")
	replica, lone := startNodeWithHTTP(t, primary.ReplicaOf()), startNodeWithHTTP(t, "cluster-enabled yes", "durability majority")
	url := func(s *testbed.Server, path string) string { return testbed.URL(s.Port, path) }
	awaitReply(t, url(replica, "/readyz"), http.StatusOK, "ok")
	primary.Do("SET", "key", "text")
	wantContains(t, "the error of INCR", fmt.Sprint(primary.Client().Incr(t.Context(), "key").Err()), "not an integer")
	testbed.AwaitMetrics(t, url(primary, "/metrics"), map[string]float64{
		"picket_node_primary": 1, "picket_node_ready": 1, `picket_node_keys{db="0"}`: 1, "picket_node_aof_enabled": 1, "picket_node_replicas": 1,
		`picket_node_commands_total{command="set"}`: 1, `picket_node_command_errors_total{command="incr"}`: 1,
		`picket_node_replica_lag_bytes{replica="` + replica.Addr() + `"}`: 0,
	})
	testbed.AwaitMetrics(t, url(replica, "/metrics"), map[string]float64{"picket_node_primary": 0, "picket_node_link_up": 1})
	testbed.AwaitMetrics(t, url(lone, "/metrics"), map[string]float64{"picket_node_cluster_up": 0, "picket_node_durability_members": 0, "picket_node_ready": 0})
	awaitReply(t, url(lone, "/readyz"), http.StatusServiceUnavailable, "the cluster is down")
	var scrapes string
	for _, s := range []*testbed.Server{primary, replica, lone} {
		scrapes += checkMetrics(t, url(s, "/metrics"))
	}
	wantRuledMetrics(t, scrapes, `picket_node\w+`)

	ended := make(chan error, 1)
	go func() { ended <- primary.Client().Eval(t.Context(), "while true do end", nil).Err() }()
	awaitReply(t, url(primary, "/readyz"), http.StatusServiceUnavailable, "script")
	awaitReply(t, url(primary, "/metrics"), http.StatusServiceUnavailable, "script")
	awaitReply(t, url(primary, "/healthz"), http.StatusOK, "ok")
	primary.Do("SCRIPT", "KILL")
	<-ended
	wantEqual(t, "the exit code", primary.Terminate(), 0)
	awaitReply(t, url(replica, "/readyz"), http.StatusServiceUnavailable, "not linked")

	awaitReply(t, url(replica, "/metrics"), http.StatusForbidden, "Host", "Host: picket.example")
	replica.Do("ACL", "SETUSER", "scraper", "on", ">secret", "+info")
	replica.Do("ACL", "SETUSER", "reader", "on", ">secret", "+get")
	replica.Do("CONFIG", "SET", "requirepass", "other")
	for login, status := range map[string]int{"": 401, "scraper:wrong@": 401, "nobody:secret@": 401, "reader:secret@": 403, "scraper:secret@": 200, ":other@": 200} {
		awaitReply(t, strings.Replace(url(replica, "/metrics"), "//", "//"+login, 1), status, "")
	}
	awaitReply(t, url(replica, "/healthz"), http.StatusOK, "ok")
}

func TestANodesHTTPFollowsItsCertificates(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	old, renewed, port := testbed.NewAuthority(t).Issue("node"), testbed.NewAuthority(t).Issue("node"), testbed.Port(t)
	node := testbed.New(t, testbed.PicketNode, port, append(append(old.Directives(), "http-tls yes"), withHTTP(port)...)...)
	node.Start()
	admits := func(certificate testbed.Certificate) bool {
		client := http.Client{Transport: &http.Transport{TLSClientConfig: certificate.ClientConfig(), DisableKeepAlives: true}}
		response, err := client.Get(strings.Replace(testbed.URL(port, "/metrics"), "http", "https", 1))
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	wantEqual(t, "who is admitted", [2]bool{admits(old), admits(renewed)}, [2]bool{true, false})
	node.Do("CONFIG", "SET", "tls-cert-file", renewed.CertFile, "tls-key-file", renewed.KeyFile, "tls-ca-cert-file", renewed.CAFile)
	wantEqual(t, "who is admitted afterwards", [2]bool{admits(old), admits(renewed)}, [2]bool{false, true})
}

func TestAlertRules(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	const rules, cases = "../../deploy/alerts.yml", "testdata/alerts_test.yml"
	must(t, testbed.Promtool(t, "", "check", "rules", rules))
	must(t, testbed.Promtool(t, "", "test", "rules", cases))
	for _, match := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(readFile(t, rules), -1) {
		wantContains(t, "the cases", readFile(t, cases), "alertname: "+match[1]+"\n")
	}
	if testbed.Promtool(t, "# TYPE picket_commands counter\npicket_commands 1\n", "check", "metrics") == nil {
		t.Error("promtool accepts a counter with no help and no _total")
	}
}
