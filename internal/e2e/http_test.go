package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/testbed"
)

func withHTTP(port int) []string {
	return []string{fmt.Sprint("http-port ", port+testbed.HTTPOffset)}
}

func (s *supervisor) url(path string) string { return testbed.URL(s.Port, path) }

func decode[T any](t testing.TB, text string) (document T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		t.Fatalf("%v in %.500s", err, text)
	}
	return document
}

func TestTheRecordOfAFailover(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	posted := make(chan string, 16)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		signature := hmac.New(sha256.New, []byte("hook-key"))
		if signature.Write(body); r.Header.Get("Picket-Signature") == fmt.Sprintf("sha256=%x", signature.Sum(nil)) {
			posted <- string(body)
		}
	}))
	t.Cleanup(receiver.Close)
	d := deploy(t, layout{configFor: withHTTP, supervisorConfig: []string{"webhook " + receiver.URL + "/token +switch-master", "webhook-key hook-key"}})
	s := d.supervisors[0]
	stream := testbed.OpenStream(t, s.url("/v1/events"))
	follower := testbed.Run(t, testbed.Picket(t), "events", "--follow", "--json", "--event", "+switch-master", "--event", "st*", "--supervisor", s.Addr())
	awaitFollowed := func(name string, times int) {
		testbed.Eventually(t, "picket events to show "+name, func() bool { return strings.Count(follower.Log(), `"name":"`+name) == times })
	}
	awaitFollowed(journal.Start, 1)
	promoted := d.failOver()
	leader := d.awaitLeader()
	for range d.supervisors {
		testbed.Eventually(t, "a signed webhook", func() bool { return len(posted) > 0 })
		wantEqual(t, "the primary in the webhook", decode[journal.Event](t, <-posted).Addr, promoted.publicAddr())
	}

	stream.Next()
	stream.Close()
	wantEqual(t, "the exit code", s.Terminate(), 0)
	s.start()
	missed := testbed.OpenStream(t, s.url("/v1/events"), "Last-Event-ID: "+stream.LastID).Until(journal.Start)
	if !slices.Contains(missed, "+switch-master") || slices.Contains(missed, journal.Gap) || !slices.Contains(missed, journal.Stop) {
		t.Errorf("across a clean restart, a reader gets %q", missed)
	}
	awaitFollowed(journal.Start, 2)
	awaitFollowed("+switch-master", 1)
	s.Kill()
	s.start()
	missed = testbed.OpenStream(t, s.url("/v1/events"), "Last-Event-ID: "+stream.LastID).Until(journal.Gap)
	if !slices.Contains(missed, "+switch-master") || !slices.Contains(missed, journal.Gap) {
		t.Errorf("across a crash, a reader gets %q", missed)
	}

	type history struct{ Failovers []journal.Failover }
	_, text := testbed.Request(t, http.MethodGet, leader.url("/v1/history"), "")
	for _, told := range []history{decode[history](t, text), decode[history](t, d.mustOperate("history", "--json"))} {
		wantEqual(t, "the count of failovers", len(told.Failovers), 1)
		f := told.Failovers[0]
		wantEqual(t, "the failover", fmt.Sprint(f.Outcome, f.Led, f.PrimaryDown, f.From, f.To), fmt.Sprint(journal.Switched, true, true, d.primary.publicAddr(), promoted.publicAddr()))
		var phases []journal.PhaseName
		for _, phase := range f.Phases {
			phases = append(phases, phase.Name)
		}
		wantEqual(t, "its phases", fmt.Sprint(phases), "[agree elect select promote announce repoint]")
	}
	wantContains(t, "the history", d.mustOperate("history", "--steps"), promoted.publicAddr()+" replaced "+d.primary.publicAddr())
}

// startHAProxy runs the example, with the deployment's addresses for its own.
func (d *deployment) startHAProxy() (primary, replicas int) {
	primary, replicas = testbed.Port(d.t), testbed.Port(d.t)
	changes := []string{"mymaster", d.name, "127.0.0.1:6400", testbed.Addr(primary), "127.0.0.1:6401", testbed.Addr(replicas)}
	for i, n := range d.nodes() {
		changes = append(changes, fmt.Sprintf("10.0.0.%d:6379", i+1), n.Addr(),
			fmt.Sprintf("10.0.1.%d port 28379", i+1), fmt.Sprint(testbed.Host, " port ", d.supervisors[i].Port+testbed.HTTPOffset))
	}
	config := strings.NewReplacer(changes...).Replace(readFile(d.t, "../../deploy/haproxy.cfg"))
	for line := range strings.Lines(config) {
		if !strings.HasPrefix(line, "#") && strings.Contains(line, "10.0.") {
			d.t.Fatalf("this line would send traffic off the machine: %s", line)
		}
	}
	path := filepath.Join(d.t.TempDir(), "haproxy.cfg")
	must(d.t, os.WriteFile(path, []byte(config), 0o600))
	testbed.Run(d.t, testbed.Binary(d.t, "haproxy"), "-db", "-n", "256", "-f", path)
	return primary, replicas
}

func TestHAProxyFollowsThePrimary(t *testing.T) {
	picketOnly(t)
	testbed.Binary(t, "haproxy")
	t.Parallel()
	d := deploy(t, layout{configFor: withHTTP, supervisorConfig: []string{"user operator on >secret +@all"}})
	primary, replicas := d.startHAProxy()
	awaitOnly := func(port int, nodes ...*node) {
		t.Helper()
		testbed.Retry(t, func() error {
			for range 12 { // More than a round of the balancer.
				client := redis.NewClient(&redis.Options{Addr: testbed.Addr(port), MaxRetries: -1, DialerRetries: 1})
				reached, err := client.ConfigGet(t.Context(), "port").Result()
				if _ = client.Close(); !slices.ContainsFunc(nodes, func(n *node) bool { return fmt.Sprint(n.Port) == reached["port"] }) {
					return fmt.Errorf("HAProxy leads to %v (%w)", reached, err)
				}
			}
			return nil
		})
	}
	awaitOnly(primary, d.primary)
	awaitOnly(replicas, d.replicas...)
	promoted := d.failOver()
	other := d.otherReplica(promoted)
	awaitOnly(primary, promoted)
	awaitOnly(replicas, other)

	d.awaitLeader()
	d.supervisors[0].Kill()
	url := strings.Replace(d.supervisors[1].url("/v1/groups/"+d.name+"/switchover"), "//", "//operator:secret@", 1)
	status, text := testbed.Request(t, http.MethodPost, url, `{"to": "`+other.publicAddr()+`"}`)
	wantEqual(t, "the status of "+text, status, http.StatusOK)
	wantContains(t, "the reply", text, `"primary":{"addr":"`+other.publicAddr())
	awaitOnly(primary, other)
	awaitOnly(replicas, promoted)
}

func TestHTTPOverTLS(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	authority, port := testbed.NewAuthority(t), testbed.Port(t)
	testbed.NewSecure(t, testbed.PicketSupervisor, port, authority.Issue("supervisor"), append(withHTTP(port), "http-tls yes")...).Start()
	anonymous := authority.Issue("anonymous").ClientConfig()
	anonymous.Certificates = nil
	for want, transport := range map[bool]*http.Transport{
		true: {TLSClientConfig: authority.Issue("reader").ClientConfig()}, false: {TLSClientConfig: anonymous},
	} {
		response, err := (&http.Client{Transport: transport}).Get(strings.Replace(testbed.URL(port, "/v1/groups"), "http", "https", 1))
		if err == nil {
			must(t, response.Body.Close())
		}
		wantEqual(t, fmt.Sprint("success, with the error ", err), err == nil && response.StatusCode == http.StatusOK, want)
	}
}
