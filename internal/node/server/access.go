package server

import (
	"strings"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/session"
)

// access is the node's users, and what checks clients against them.
type access struct {
	catalog acl.Catalog
	users   acl.Users
	// open says that the default user needs no login.
	open bool
	log  *acl.Log
	// needs goes by the commands' IDs. places and keys are room for one check.
	needs  []keyNeeds
	places []int
	keys   []acl.Key
}

// login is who a client is. The zero value is the node itself: its primary's stream, or its AOF.
type login struct {
	user acl.User
	// restricted spares a user who may do everything all other checks.
	restricted    bool
	authenticated bool
}

func (s *Server) openAccess() error {
	a := &s.access
	var commands []acl.Command
	for _, cmd := range s.table.All() {
		commands = append(commands, acl.Command{Name: cmd.Name, Categories: categories(cmd), Follows: ruledBy(cmd.Name)})
		a.needs = append(a.needs, needsOf(cmd))
	}
	a.catalog, a.log = acl.NewCatalog(commands), acl.NewLog(s.settings.Access.LogLength)
	a.catalog.OpenChannels = s.settings.Access.OpenChannels
	users, warnings, err := s.settings.Users(a.catalog)
	for _, warning := range warnings {
		s.logger.Warn(warning)
	}
	a.users, a.open = users, users.Open()
	return err
}

// reconfigureAccess follows CONFIG SET, or a reload, which brings users.
func (s *Server) reconfigureAccess(before settings.Access, users acl.Users) {
	a, now := &s.access, s.settings.Access
	a.catalog.OpenChannels = now.OpenChannels
	a.log.Resize(now.LogLength)
	if users != nil {
		a.users = users
		s.usersChanged()
	} else if now.Password != before.Password {
		a.users[acl.DefaultName] = a.users[acl.DefaultName].WithPassword(string(now.Password))
		s.usersChanged()
	}
}

// usersChanged gives each client its user's new rights. It closes those whose user is gone, or may no longer hear what they subscribe to.
func (s *Server) usersChanged() {
	s.access.open = s.access.users.Open()
	for _, c := range s.clients {
		if c.kind == primaryClient {
			continue
		}
		user, exists := s.access.users[c.user.Name()]
		if c.become(user); !c.closing && (!exists || !c.mayKeepListening()) {
			s.dismiss(c)
		}
	}
}

func (l *login) become(user acl.User) { l.user, l.restricted = user, !user.Unrestricted() }

// logOut makes a client the default user, as it is when it connects.
func (s *Server) logOut(c *client) {
	c.become(s.access.users[acl.DefaultName])
	c.authenticated = s.access.open
}

func (c *client) loggedIn() bool { return c.authenticated || c.server.access.open }

func (c *client) mayKeepListening() bool {
	for kind, names := range c.subscriptions {
		for name := range names {
			if !c.user.Hears(name, topicKind(kind) == byPattern) {
				return false
			}
		}
	}
	return true
}

// logIn takes the arguments of AUTH. When it fails, an earlier login stays.
func (s *Server) logIn(c *client, via []byte, args [][]byte) error {
	users := s.access.users
	name, password, err := session.ParseAuth(args, users[acl.DefaultName].NoPassword())
	if err != nil {
		return err
	}
	if !users[name].Accepts(password) {
		s.logDenial(c, name, acl.Denial{Reason: acl.BadLogin, Object: string(via)}, c.context())
		return session.ErrWrongPassword
	}
	c.become(users[name])
	c.authenticated = true
	return nil
}

// check says whether a user may run a command, which has been resolved.
func (a *access) check(user acl.User, r request) (denial acl.Denial, allowed bool) {
	if r.command.Flags&command.NoAuth != 0 {
		return denial, true
	}
	return a.catalog.Check(user, a.ask(r))
}

// permits is check for a client. It logs nothing.
func (s *Server) permits(c *client, r request) bool {
	if !c.restricted {
		return true
	}
	_, allowed := s.access.check(c.user, r)
	return allowed
}

// hidesKeys reports whether a restricted client's SORT must not read keys that it does not name.
func (s *Server) hidesKeys(c *client, r request) bool {
	return strings.HasPrefix(r.command.Name, "sort") && !s.access.catalog.ReadsAnyKey(c.user, s.access.ask(r))
}

// authorize returns, and logs, the refusal of a restricted client's command.
func (s *Server) authorize(c *client, r request) error {
	denial, allowed := s.access.check(c.user, r)
	if allowed {
		return nil
	}
	if s.logDenial(c, c.user.Name(), denial, c.context()); c.inScript {
		return command.Error("ERR ACL failure in script: " + denial.Brief(c.user.Name()))
	}
	return command.Error(denial.Refusal(c.user.Name()))
}

// authorizeQueued is authorize at EXEC, since rights may have gone while the command was queued.
func (s *Server) authorizeQueued(c *client, r request) bool {
	denial, allowed := s.access.check(c.user, r)
	if allowed {
		return true
	}
	s.logDenial(c, c.user.Name(), denial, acl.InTransaction)
	text := "NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
		"This command is no longer allowed for the following reason: no permission to " + map[acl.Reason]string{
		acl.BadCommand: "execute the command or subcommand", acl.BadKey: "touch the specified keys",
		acl.BadChannel: "access one of the channels used as arguments",
	}[denial.Reason]
	s.stats.countError(text)
	c.reply.Error(text)
	return false
}

// denyBlocked answers a blocked client that has lost the right to its command, and reports whether it did.
func (s *Server) denyBlocked(c *client, r request) bool {
	err := s.authorize(c, r)
	if err != nil {
		s.stats.commands[r.command.ID].rejected++
		s.stats.countError(err.Error())
		c.reply.Error(err.Error())
		s.resume(c)
	}
	return err != nil
}

func (c *client) context() acl.Context {
	switch {
	case c.inScript:
		return acl.InScript
	case c.transaction.open:
		return acl.InTransaction
	default:
		return acl.TopLevel
	}
}

func (s *Server) logDenial(c *client, user string, denial acl.Denial, context acl.Context) {
	s.access.log.Add(s.now, denial, context, user, strings.TrimSuffix(c.describe(), "\n"))
}

func (s *Server) accessInfo(r *report) {
	log := s.access.log
	r.number("acl_access_denied_auth", log.Total(acl.BadLogin))
	r.number("acl_access_denied_cmd", log.Total(acl.BadCommand))
	r.number("acl_access_denied_key", log.Total(acl.BadKey))
	r.number("acl_access_denied_channel", log.Total(acl.BadChannel))
}
