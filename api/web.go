package api

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/metrics"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

//go:embed openapi.json
var openAPI string

// Web is what the HTTP routes need beyond a Supervisor.
type Web struct {
	// Turn returns once the decision loop has taken a step.
	Turn func(context.Context) error
	// AskPeer reads another supervisor's status.
	AskPeer func(context.Context, model.Addr) (snapshot.Supervisor, error)
	// AskHistory reads another supervisor's failovers.
	AskHistory func(context.Context, model.Addr) ([]journal.Failover, error)
	// Metrics answers /metrics.
	Metrics *metrics.Supervisor
	// Locate returns where an address leads, without waiting for a resolver.
	Locate func(model.Addr) model.Addr
}

// web serves HTTP from the same snapshots, and under the same users, as the port.
type web struct {
	*Server
	Web
	views     peerCache[supervisorView]
	histories peerCache[[]journal.Failover]
	// streams has an element for each reader of /v1/events.
	streams chan struct{}
}

// route is one row of the table from which the server and its OpenAPI file are built.
type route struct {
	method, path string
	// right is the command that a user must be allowed, or empty if the route is open to all.
	right   string
	summary string
	// query names its parameters.
	query []string
	responder
}

// responder carries the types of its bodies, for the OpenAPI file.
type responder struct {
	serve          func(http.ResponseWriter, *http.Request) error
	request, reply reflect.Type
	contentType    string
}

const jsonType = "application/json"

// failure is an error with an HTTP status.
type failure struct {
	status int
	Text   string `json:"error"`
}

func (f failure) Error() string { return f.Text }

func (w *web) routes() []route {
	const get, looks = http.MethodGet, "sentinel|picket-status"
	byGroup := []string{"group"}
	return []route{
		{get, "/healthz", "", "Succeeds while the supervisor is making decisions.", nil, replying(w.health)},
		{get, "/readyz", "", "Succeeds while the supervisor's answers can be trusted.", nil, replying(w.readiness)},
		{get, "/v1/groups", looks, "Lists the groups.", byGroup, replying(w.groups)},
		{get, "/v1/groups/{group}", looks, "Describes a group.", nil, replying(w.group)},
		{get, "/v1/groups/{group}/roles/{role}", "", "Succeeds if a node can serve as the primary, or as a replica.", []string{"node"}, replying(w.checkRole)},
		{http.MethodPost, "/v1/groups/{group}/switchover", "sentinel|failover", "Moves the primary, and waits for the outcome.", nil, taking(w.switchOver)},
		{get, "/v1/nodes", looks, "Lists the nodes.", byGroup, replying(w.nodes)},
		{get, "/v1/supervisors", looks, "Lists the supervisors, and what each one sees.", byGroup, replying(w.supervisors)},
		{get, "/v1/history", historyCommand, "Lists the recent failovers, the newest first.", []string{"group", "with"}, replying(w.history)},
		{get, "/v1/events", eventsCommand, "Streams the events, each as the data of a server-sent event.", []string{"group", "event", "after"},
			responder{serve: w.stream, reply: reflect.TypeFor[journal.Event](), contentType: "text/event-stream"}},
		{get, "/metrics", looks, "Gives the metrics, for Prometheus.", nil, responder{serve: w.scrape, reply: reflect.TypeFor[string](), contentType: "text/plain"}},
		{get, "/v1/openapi.json", "", "Describes these routes.", nil, replying(func(*http.Request) (json.RawMessage, error) { return json.RawMessage(openAPI), nil })},
	}
}

// Handler returns the routes of http-port.
func (s *Server) Handler(needs Web) http.Handler {
	w, mux := &web{Server: s, Web: needs, streams: make(chan struct{}, maxStreams)}, http.NewServeMux()
	for _, r := range append(w.routes(), pages()...) {
		mux.HandleFunc(r.method+" "+r.path, func(out http.ResponseWriter, request *http.Request) {
			err := w.admitRequest(request, r.right)
			if err == nil {
				err = r.serve(out, request)
			}
			if err != nil {
				writeFailure(out, err)
			}
		})
	}
	return mux
}

func writeFailure(out http.ResponseWriter, err error) {
	f, hasStatus := errors.AsType[failure](err)
	if _, rejected := errors.AsType[model.Rejection](err); rejected {
		f = failure{http.StatusConflict, err.Error()}
	} else if !hasStatus {
		f = failure{http.StatusServiceUnavailable, err.Error()}
	}
	if f.status == http.StatusUnauthorized {
		out.Header().Set("WWW-Authenticate", `Basic realm="picket", charset="UTF-8"`)
	}
	writeJSON(out, f.status, f)
}

func writeJSON[T any](out http.ResponseWriter, status int, body T) {
	out.Header().Set("Content-Type", jsonType)
	out.WriteHeader(status)
	_ = json.NewEncoder(out).Encode(body) // The client may have gone.
}

func replying[Reply any](answer func(*http.Request) (Reply, error)) responder {
	return responder{reply: reflect.TypeFor[Reply](), contentType: jsonType, serve: func(out http.ResponseWriter, request *http.Request) error {
		reply, err := answer(request)
		if err == nil {
			writeJSON(out, http.StatusOK, reply)
		}
		return err
	}}
}

// taking is replying for a route with a body, which may be empty.
func taking[Request, Reply any](answer func(*http.Request, Request) (Reply, error)) responder {
	h := replying(func(r *http.Request) (none Reply, _ error) {
		var body Request
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&body)
		if err == nil && decoder.More() {
			err = errors.New("more follows the first value")
		}
		if tooLarge, is := errors.AsType[*http.MaxBytesError](err); is {
			return none, failure{http.StatusRequestEntityTooLarge, fmt.Sprintf("a body may have %d bytes", tooLarge.Limit)}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return none, badRequest("the body: %v", err)
		}
		return answer(r, body)
	})
	h.request = reflect.TypeFor[Request]()
	return h
}

func badRequest(format string, args ...any) error {
	return failure{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}
