package testbed

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
)

// URL is that of a path on the http-port that goes with a reserved port.
func URL(port int, path string) string { return "http://" + Addr(port+HTTPOffset) + path }

// open takes headers as "Name: value". The caller closes the body.
func open(t testing.TB, method, url, body string, headers []string) *http.Response {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	must(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	return response
}

// Request takes headers as "Name: value", and a login in the URL.
func Request(t testing.TB, method, url, body string, headers ...string) (status int, reply string) {
	t.Helper()
	response := open(t, method, url, body, headers)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(text)
}

// Stream reads server-sent events as a browser does.
type Stream struct {
	// LastID is what a browser would resume from.
	LastID string
	body   io.Closer
	lines  *bufio.Scanner
}

// OpenStream returns once the server has said where the stream starts.
func OpenStream(t testing.TB, url string, headers ...string) *Stream {
	t.Helper()
	response := open(t, http.MethodGet, url, "", headers) //nolint:bodyclose // Close does.
	s := &Stream{body: response.Body, lines: bufio.NewScanner(response.Body)}
	t.Cleanup(s.Close)
	if kind := response.Header.Get("Content-Type"); kind != "text/event-stream" {
		t.Fatalf("%s answers %s, in %s", url, response.Status, kind)
	}
	return s
}

// Next returns an empty name once the stream has ended.
func (s *Stream) Next() (name, data string) {
	for s.lines.Scan() {
		switch field, value, _ := strings.Cut(s.lines.Text(), ": "); {
		case field == "id":
			s.LastID = value
		case field == "event":
			name = value
		case field == "data":
			data = value
		case field == "" && name != "":
			return name, data
		}
	}
	return "", ""
}

// Until returns the names of the events up to and with the wanted one, or to the end of the stream.
func (s *Stream) Until(wanted string) (names []string) {
	for name, _ := s.Next(); name != ""; name, _ = s.Next() {
		if names = append(names, name); name == wanted {
			break
		}
	}
	return names
}

// Close hangs up.
func (s *Stream) Close() { _ = s.body.Close() }
