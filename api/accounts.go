package api

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/session"
)

// accounts holds the users.
type accounts struct {
	catalog acl.Catalog
	log     *acl.Log
	// changing is held through a whole change, disk included. Only other changes wait for it.
	changing sync.Mutex
	// mu comes before the locks of the registry, a client and the hub. Logins
	// hold it, so that none slips between a user's deletion and its clients' closing.
	mu    sync.RWMutex
	users acl.Users
}

func newAccounts(options Options) *accounts {
	a := &accounts{catalog: Catalog(), log: acl.NewLog(options.ACLLogLength), users: acl.NewUsers(options.Users...)}
	a.catalog.OpenChannels = options.OpenChannels
	return a
}

// current returns users that no one changes.
func (a *accounts) current() acl.Users {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.users
}

func (a *accounts) find(name string) (user acl.User, exists bool) {
	user, exists = a.current()[name]
	return user, exists
}

// Open reports whether a client needs no login. ACL commands and ReplaceUsers can change that.
func (s *Server) Open() bool { return s.accounts.current().Open() }

// ReplaceUsers puts in force the users that change returns, unless it fails. ACL commands wait meanwhile.
func (s *Server) ReplaceUsers(change func() ([]acl.User, error)) error {
	s.accounts.changing.Lock()
	defer s.accounts.changing.Unlock()
	users, err := change()
	if err == nil {
		s.replaceUsers(acl.NewUsers(users...), nil)
	}
	return err
}

// reloadUsers replaces the users with those of the aclfile. After an error, nothing has changed.
func (s *Server) reloadUsers(caller *client) error {
	s.accounts.changing.Lock()
	defer s.accounts.changing.Unlock()
	users, err := s.accounts.catalog.ReadFile(s.options.ACLFile)
	if err == nil {
		s.replaceUsers(acl.NewUsers(users...), caller)
	}
	return err
}

// changeUsers lets edit change a copy of the users, and saves the directives that it returns before they apply.
// With an aclfile nothing is saved until ACL SAVE, as in Redis.
func (c *client) changeUsers(ctx context.Context, edit func(users acl.Users) (lines [][]string, err error)) error {
	s := c.server
	s.accounts.changing.Lock()
	defer s.accounts.changing.Unlock()
	users := maps.Clone(s.accounts.users)
	lines, err := edit(users)
	if err != nil || len(lines) == 0 {
		return err
	}
	if s.options.ACLFile == "" {
		// A client that leaves meanwhile must not leave the change saved and yet not applied.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.patience.answer)
		defer cancel()
		switch err := s.options.Controls.SaveUsers(ctx, lines); {
		case errors.Is(err, context.DeadlineExceeded):
			return refusal("ERR the change was not saved in time and is not in force, but a restart may bring it in")
		case err != nil:
			return err
		}
	}
	s.replaceUsers(users, c)
	return nil
}

// replaceUsers closes the clients whose user is gone, or may no longer hear what they subscribe to.
func (s *Server) replaceUsers(users acl.Users, caller *client) {
	s.accounts.mu.Lock()
	defer s.accounts.mu.Unlock()
	s.accounts.users = users
	for _, c := range s.clients.all() {
		if user, exists := users[c.look().user]; !exists || !c.mayKeepListening(user) {
			c.dismiss(caller)
		}
	}
}

// mayKeepListening may be called from any goroutine.
func (c *client) mayKeepListening(user acl.User) bool {
	c.server.hub.mu.Lock()
	subscribed := [topicKinds][]string{}
	for kind, names := range c.subscriptions.names {
		subscribed[kind] = slices.Collect(maps.Keys(names))
	}
	c.server.hub.mu.Unlock()
	for kind := range topicKinds {
		if slices.ContainsFunc(subscribed[kind], func(name string) bool { return !user.Hears(name, kind == byPattern) }) {
			return false
		}
	}
	return true
}

// logIn takes the arguments of AUTH. It leaves an earlier login in place when it fails, as Redis does.
func (c *client) logIn(args [][]byte) error {
	a := c.server.accounts
	a.mu.RLock()
	defer a.mu.RUnlock()
	name, password, err := session.ParseAuth(args, a.users[acl.DefaultName].NoPassword())
	if err != nil {
		return err
	}
	if !a.users[name].Accepts(password) {
		a.log.Add(time.Now(), acl.Denial{Reason: acl.BadLogin, Object: string(c.words[0])}, acl.TopLevel, name, c.describe())
		return session.ErrWrongPassword
	}
	c.edit(func(p *profile) { p.user = name })
	c.markLoggedIn()
	return nil
}

func (c *client) markLoggedIn() {
	c.loggedIn = true
	c.input.SetLimits(inputLimits(true))
}

func (c *client) authorize(entry *command, args [][]byte) error {
	if !c.loggedIn && c.server.Open() {
		c.markLoggedIn()
	}
	if entry.traits&beforeLogin != 0 {
		return nil
	}
	if !c.loggedIn {
		return refusal("NOAUTH Authentication required.")
	}
	a, name := c.server.accounts, c.profile.user
	user, _ := a.find(name)
	denial, allowed := a.catalog.Check(user, entry.request(args))
	if allowed {
		return nil
	}
	a.log.Add(time.Now(), denial, acl.TopLevel, name, c.describe())
	return denial.Refusal(name)
}
