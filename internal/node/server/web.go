package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/httpserve"
	"github.com/picket-ha/picket/internal/metrics"
)

// maxLockWait bounds how long a request over HTTP waits for the lock.
const maxLockWait = 5 * time.Second

var errScriptBusy = errors.New("a script is keeping the node busy")

// web serves http-port. One goroutine takes the lock for all requests, so that those that give up leave nothing behind.
type web struct {
	*Server
	turns chan func()
}

// webRefusal is an error with a status other than 503.
type webRefusal struct {
	status int
	text   string
}

func (r webRefusal) Error() string { return r.text }

// startWeb serves http-port, if there is one, for the node's lifetime. The lock is not held.
func (s *Server) startWeb() error {
	cfg := s.current.Load()
	var secure *tls.Config
	if cfg.TLS.HTTP { // CONFIG SET may replace the certificates.
		secure = &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			return s.certificates.Load().HTTPServer().GetConfigForClient(hello)
		}}
	}
	listeners, err := httpserve.Open(s.lifetime, cfg.HTTPBind, cfg.HTTPPort, secure)
	if err != nil || len(listeners) == 0 {
		return err
	}
	w, mux := web{s, make(chan func())}, http.NewServeMux()
	mux.HandleFunc("GET /healthz", w.check(func() error { return nil }))
	mux.HandleFunc("GET /readyz", w.check(s.unreadiness))
	mux.HandleFunc("GET /metrics", w.scrape)
	s.workers.Go(w.takeTurns)
	s.workers.Go(func() { httpserve.Serve(s.lifetime, mux, s.logger, listeners...) })
	return nil
}

func (w web) takeTurns() {
	for {
		select {
		case <-w.lifetime.Done():
			return
		case turn := <-w.turns:
			w.lockForClient(nil)
			if w.lifetime.Err() == nil {
				turn()
			}
			w.unlock()
		}
	}
}

// inTurn runs read under the lock, perhaps while a script is busy. If that fails, it answers the request.
func (w web) inTurn(out http.ResponseWriter, r *http.Request, read func() error) (succeeded bool) {
	ctx, cancel := context.WithTimeout(r.Context(), maxLockWait)
	defer cancel()
	err, result := errors.New("the node is too busy to answer"), make(chan error, 1)
	select {
	case w.turns <- func() { result <- read() }:
	case <-ctx.Done():
	}
	select {
	case err = <-result:
	case <-ctx.Done():
	}
	if err == nil {
		return true
	}
	refusal, _ := errors.AsType[webRefusal](err)
	if refusal.status == http.StatusUnauthorized {
		out.Header().Set("WWW-Authenticate", `Basic realm="picket", charset="UTF-8"`)
	}
	http.Error(out, err.Error(), cmp.Or(refusal.status, http.StatusServiceUnavailable))
	return false
}

func (w web) check(test func() error) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		if w.inTurn(out, r, test) {
			_, _ = io.WriteString(out, "ok\n") // The client may have gone.
		}
	}
}

func (w web) scrape(out http.ResponseWriter, r *http.Request) {
	var sheet metrics.Sheet
	if w.inTurn(out, r, func() error {
		if err := w.admitScrape(r); err != nil {
			return err
		}
		if w.scripts.busy {
			return errScriptBusy
		}
		w.measure(&sheet)
		return nil
	}) {
		sheet.Serve(out, r)
	}
}

// admitScrape lets in those who could run INFO.
func (s *Server) admitScrape(r *http.Request) error {
	a, who := &s.access, "addr="+r.RemoteAddr+" http"
	name, password, given := r.BasicAuth()
	name = cmp.Or(name, acl.DefaultName)
	user := a.users[name]
	switch {
	case given && !user.Accepts([]byte(password)):
		a.log.Add(s.now, acl.Denial{Reason: acl.BadLogin, Object: "AUTH"}, acl.TopLevel, name, who)
		fallthrough
	case !given && !a.open:
		return webRefusal{http.StatusUnauthorized, "this needs one of the node's users and its password, by basic authentication"}
	case !user.NoPassword():
	case s.settings.ProtectedMode && !httpserve.IsLocal(r):
		return webRefusal{http.StatusForbidden, "protected-mode admits only this machine until the node has a password"}
	case httpserve.MayBeRebound(r):
		return webRefusal{http.StatusForbidden, "with no password, this address answers only to localhost or an IP address as Host"}
	}
	if denial, allowed := a.catalog.Check(user, acl.Request{Command: "info"}); !allowed {
		a.log.Add(s.now, denial, acl.TopLevel, name, who)
		return webRefusal{http.StatusForbidden, denial.Explain(name)}
	}
	return nil
}

// unreadiness says why clients should not be sent to this node.
func (s *Server) unreadiness() error {
	switch {
	case s.scripts.busy:
		return errScriptBusy
	case s.loading:
		return errors.New("the node is loading its data")
	case s.shutdown != nil:
		return errors.New("the node is shutting down")
	case s.upstream != nil && s.upstream.state != linkUp:
		return errors.New("the node is a replica, and is not linked to a primary")
	case s.cluster != nil && s.machine().Down(s.clusterTime()):
		return errors.New("the cluster is down")
	case s.durable != nil:
		return s.durable.Refusal(s.durable.now)
	}
	return nil
}
