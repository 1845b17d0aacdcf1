package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/httpserve"
	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
	"github.com/picket-ha/picket/internal/testbed"
)

// site serves HTTP for a fake supervisor with two healthy groups, each with a primary on port 1 and a replica on 2.
type site struct {
	*testing.T
	fake    *fakeSupervisor
	server  *Server
	handler http.Handler
	url     string
	stuck   atomic.Bool
}

func newSite(t *testing.T, options Options) *site {
	s := &site{T: t, fake: newFake("g", "a/<b>")}
	for _, group := range s.fake.groups {
		group.Primary.InfoAt, group.Primary.Info.Role = 1, model.RolePrimary
		replica := model.NodeStatus{Addr: model.Addr{Host: testbed.Host, Port: 2}, InfoAt: 1}
		replica.Info.Role, replica.Info.LinkUp, replica.Info.Upstream = model.RoleReplica, true, group.Primary.Addr
		peer := model.PeerStatus{HelloAt: 1}
		peer.ID, peer.Addr = peerID, model.Addr{Host: testbed.Host, Port: 3}
		group.Replicas, group.Peers = []model.NodeStatus{replica}, []model.PeerStatus{peer}
	}
	s.server = NewServer(s.fake, options)
	s.handler = s.server.Handler(Web{
		Locate: func(addr model.Addr) model.Addr { return addr },
		Turn: func(context.Context) error {
			if s.stuck.Load() {
				return errors.New("stuck")
			}
			return nil
		},
		AskPeer: func(context.Context, model.Addr) (snapshot.Supervisor, error) {
			return snapshot.Supervisor{Groups: []snapshot.Group{{Name: "g", Primary: snapshot.Node{Addr: "elsewhere:9", Down: true}}}}, nil
		},
	})
	listener, done := loopback(t), make(chan struct{})
	go func() { httpserve.Serve(t.Context(), s.handler, zap.NewNop(), listener); close(done) }()
	t.Cleanup(func() { <-done })
	s.url = "http://" + listener.Addr().String()
	return s
}

func (s *site) emit(group, name, payload string) {
	s.server.options.Journal.Append(model.Event{Name: name, Group: group, Payload: payload}, 0)
}

func (s *site) failOver(group string) {
	s.emit(group, "+sdown", "master "+group+" 127.0.0.1 2")
	s.emit(group, "+switch-master", group+" 127.0.0.1 2 127.0.0.1 1")
}

func (s *site) as(login string) string { return strings.Replace(s.url, "//", "//"+login+"@", 1) }

// want takes a request as "METHOD URL BODY".
func (s *site) want(status int, part, request string, headers ...string) {
	s.Helper()
	words := append(strings.SplitN(request, " ", 3), "")
	if got, text := testbed.Request(s, words[0], words[1], words[2], headers...); got != status || !strings.Contains(text, part) {
		s.Errorf("%.200s: got %d %.300s, want %d with %s", request, got, text, status, part)
	}
}

func usersOf(t *testing.T, lines ...string) (users []acl.User) {
	for _, line := range lines {
		user, err := Catalog().ParseUser(strings.Fields(line))
		if err != nil {
			t.Fatal(err)
		}
		users = append(users, user)
	}
	return users
}

func TestReadingOverHTTP(t *testing.T) {
	s := newSite(t, Options{})
	s.failOver("g")
	get := "GET " + s.url
	s.want(200, `"groups":[{"name":"a/\u003cb\u003e"`, get+"/v1/groups?group=a*")
	s.want(200, `{"name":"a/\u003cb\u003e"`, get+"/v1/groups/a%2F%3Cb%3E")
	s.want(404, "no group named", get+"/v1/groups/G")
	s.want(200, `{"group":"g","primary":false,"addr":"127.0.0.1:2"`, get+"/v1/nodes")
	s.want(200, `"primary":"elsewhere:9","down":["elsewhere:9"]`, get+"/v1/supervisors")
	s.want(200, `"outcome":"switched"`, get+"/v1/history?group=g")
	s.want(200, `{"failovers":[]}`, get+"/v1/history?group=other")
	s.want(400, "32 patterns", get+"/v1/groups?"+strings.Repeat("group=a&", maxPatterns+1))
	s.want(400, "not the ID of an event", get+"/v1/events?after=yesterday")
	s.want(431, "", get+"/healthz", "Cookie: "+strings.Repeat("x", 32<<10))
}

func TestChecksForLoadBalancers(t *testing.T) {
	s := newSite(t, Options{Users: usersOf(t, "default on >secret +@all")})
	get := "GET " + s.url
	roles := get + "/v1/groups/g/roles/"
	s.want(200, "ok", roles+"primary?node=127.0.0.1:1")
	s.want(503, "cannot serve", roles+"primary?node=127.0.0.1:2")
	s.want(200, "ok", roles+"replica", "X-Haproxy-Server-State: UP 2/3; address=127.0.0.1; port=2; name=b/s")
	s.want(503, "cannot serve", roles+"replica?node=127.0.0.1:1")
	s.want(400, "HOST:PORT", roles+"primary")
	s.want(404, "roles are", roles+"leader?node=127.0.0.1:1")
	s.want(200, "ok", get+"/readyz")

	cutOff := func(group *model.GroupStatus) {
		group.Replicas, group.Peers = nil, []model.PeerStatus{{}}
	}
	s.fake.change(0, cutOff)
	s.want(503, "out of date", roles+"primary?node=127.0.0.1:1")
	s.want(200, "ok", get+"/readyz")
	s.fake.change(1, cutOff)
	s.want(503, "cut off", get+"/readyz")
	s.want(200, "ok", get+"/healthz")
	s.stuck.Store(true)
	s.want(503, "decision loop", get+"/healthz")
}

func TestWhoMayDoWhatOverHTTP(t *testing.T) {
	const switchover = "/v1/groups/g/switchover"
	open := newSite(t, Options{ProtectedMode: true})
	open.want(403, "needs a user with a password", "POST "+open.url+switchover)
	open.want(403, "localhost", "GET "+open.url+"/v1/groups", "Host: rebound.example")
	open.want(200, "groups", "GET "+open.url+"/v1/groups", "Host: LOCALHOST:1")
	remote := httptest.NewRecorder() // Its requests are not from loopback.
	open.handler.ServeHTTP(remote, httptest.NewRequest(http.MethodGet, "/v1/groups", nil))
	if remote.Code != http.StatusForbidden {
		t.Errorf("protected-mode gives another machine status %d", remote.Code)
	}

	s := newSite(t, Options{ACLLogLength: 8, Users: usersOf(t, "default on >secret +@all &*", "viewer on >look +sentinel|picket-status +sentinel|picket-events")})
	for _, r := range new(web).routes() {
		if r.right != "" {
			path := strings.ReplaceAll(r.path, "{group}", "g")
			s.want(401, "password", r.method+" "+s.url+path)
			s.want(401, "password", r.method+" "+s.as("default:wrong")+path)
		}
	}
	s.want(200, "groups", "GET "+s.as("viewer:look")+"/v1/groups")
	s.want(403, "channel", "GET "+s.as("viewer:look")+"/v1/events")
	s.want(403, "no permissions", "POST "+s.as("viewer:look")+switchover)
	post := "POST " + s.as(":secret") + switchover
	s.want(403, "another site", post, "Sec-Fetch-Site: cross-site")
	s.want(403, "another site", post, "Origin: https://other.example")
	s.want(409, "has not moved", post)
	s.want(409, "NO {g 10.0.0.1:7 true}", post+` {"to": "10.0.0.1:7", "accept_data_loss": true}`)
	s.want(400, `unknown field \"too\"`, post+` {"too": "10.0.0.1:7"}`)
	s.want(400, "more follows", post+` {} {"to": "10.0.0.1:7"}`)
	s.want(413, "16384 bytes", post+` {"to": "`+strings.Repeat("x", 20<<10))
}

func TestEventStream(t *testing.T) {
	s := newSite(t, Options{})
	wantNames := func(got []string, want ...string) {
		t.Helper()
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	s.emit("g", "+earlier", "")
	all, filtered := testbed.OpenStream(t, s.url+"/v1/events"), testbed.OpenStream(t, s.url+"/v1/events?group=g&event=+switch-*")
	s.failOver("a/<b>")
	s.emit("g", "+note", "one\n\nevent: forged\ndata: two")
	s.failOver("g")
	wantNames(all.Until("+note"), "+sdown", "+switch-master", "+note")
	if name, data := filtered.Next(); name != "+switch-master" || !strings.Contains(data, `"group":"g","subject":"primary","addr":"127.0.0.1:1","from":"127.0.0.1:2"`) {
		t.Errorf("the filter lets through %s", data)
	}
	wantNames(testbed.OpenStream(t, s.url+"/v1/events?after=0", "Last-Event-ID: "+all.LastID).Until("+switch-master"), "+sdown", "+switch-master")
	wantNames(testbed.OpenStream(t, s.url+"/v1/events?after=0").Until("+earlier"), journal.Start, "+earlier")
	wantNames(testbed.OpenStream(t, s.url+"/v1/events?event=+earlier", "Last-Event-ID: another-2").Until("+earlier"), journal.Gap, "+earlier")
}

func TestStreamsAreBoundedAndEndWithTheirUser(t *testing.T) {
	s := newSite(t, Options{Controls: newControls(), Users: usersOf(t, "reader on >pw +@all &*")})
	var last *testbed.Stream
	for range maxStreams {
		last = testbed.OpenStream(t, s.as("reader:pw")+"/v1/events")
	}
	s.want(503, fmt.Sprint(maxStreams, " streams"), "GET "+s.url+"/v1/events")
	dial(t, start(t, s.server)).send("acl deluser reader").want(":1|")
	s.emit("g", "+private", "")
	if names := last.Until("+private"); len(names) > 0 {
		t.Errorf("a deleted user reads %q", names)
	}
}
