package api

import (
	"net/http"

	"github.com/picket-ha/picket/internal/dashboard"
)

func (w *web) scrape(out http.ResponseWriter, r *http.Request) error {
	w.Metrics.Serve(out, r, w.describeGroups(w.supervisor.Groups()).Groups)
	return nil
}

// pages are not part of the OpenAPI file. The first needs a login so that the browser asks for it once, and keeps it for the rest.
func pages() []route {
	files := responder{serve: func(out http.ResponseWriter, r *http.Request) error {
		dashboard.Serve(out, r)
		return nil
	}}
	return []route{
		{method: http.MethodGet, path: "/{$}", right: "sentinel|picket-status", responder: files},
		{method: http.MethodGet, path: "/dashboard/{file}", responder: files},
	}
}
