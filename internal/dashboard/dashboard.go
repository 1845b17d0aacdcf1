// Package dashboard holds the page that a supervisor serves at /.
//
// The files are served as they are written, and load nothing from elsewhere.
// The page only reads, through the routes of docs/http.md. Text reaches it
// through dom.js alone, which makes text nodes and parses no markup.
package dashboard

import (
	"embed"
	"net/http"
)

//go:embed index.html dashboard
var files embed.FS

// Serve answers requests for / and for /dashboard/FILE.
func Serve(out http.ResponseWriter, request *http.Request) {
	http.FileServerFS(files).ServeHTTP(out, request)
}
