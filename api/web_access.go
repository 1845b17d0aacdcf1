package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/httpserve"
)

// admitRequest gives a request the rights that its user has on the port.
func (w *web) admitRequest(r *http.Request, right string) error {
	if right == "" {
		return nil
	}
	changes := r.Method != http.MethodGet && r.Method != http.MethodHead
	if changes && new(http.CrossOriginProtection).Check(r) != nil {
		return failure{http.StatusForbidden, "a page of another site may not change anything"}
	}
	user, err := w.userOf(r)
	switch {
	case err != nil:
		return err
	case !user.NoPassword():
	case changes:
		// The port may be guarded by a certificate, an address or a socket's mode, none of which holds here.
		return failure{http.StatusForbidden, "a change over HTTP needs a user with a password; set requirepass, or add a user"}
	case w.options.ProtectedMode && !httpserve.IsLocal(r):
		return failure{http.StatusForbidden, "protected-mode admits only this machine until the supervisor has a password"}
	case httpserve.MayBeRebound(r):
		return failure{http.StatusForbidden, "with no password, this address answers only to localhost or an IP address as Host"}
	}
	if changes && w.commands.byWord["sentinel"] == nil {
		return failure{http.StatusForbidden, "rename-command has hidden SENTINEL"}
	}
	if err := w.checkRight(user, right, "addr="+r.RemoteAddr+" http"); err != nil {
		return failure{http.StatusForbidden, err.Error()}
	}
	return nil
}

func (w *web) userOf(r *http.Request) (acl.User, error) {
	users := w.accounts.current()
	name, password, given := r.BasicAuth()
	name = cmp.Or(name, acl.DefaultName)
	switch {
	case !given && users.Open(), given && users[name].Accepts([]byte(password)):
		return users[name], nil
	case given:
		w.accounts.log.Add(time.Now(), acl.Denial{Reason: acl.BadLogin, Object: "AUTH"}, acl.TopLevel, name, "addr="+r.RemoteAddr+" http")
	}
	return acl.User{}, failure{http.StatusUnauthorized, "this needs one of the supervisor's users and its password, by basic authentication"}
}

// checkRight takes the events for a subscription to every channel, as well as a command.
func (s *Server) checkRight(user acl.User, command, client string) error {
	request := acl.Request{Command: command}
	if command == eventsCommand {
		request.Channels, request.Patterns = [][]byte{[]byte("*")}, true
	}
	denial, allowed := s.accounts.catalog.Check(user, request)
	if allowed {
		return nil
	}
	s.accounts.log.Add(time.Now(), denial, acl.TopLevel, user.Name(), client)
	return denial.Refusal(user.Name())
}
