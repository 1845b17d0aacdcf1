package server

import (
	"slices"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/node/command"
)

func (s *Server) accessCommands() []command.Command {
	const group, own = "server", command.NoScript | anyState | command.Dataless
	const admin = own | command.Admin
	entry := s.entries(group)
	listing := func(text func(acl.User) string) clientHandler {
		return func(s *Server, _ *client, call *command.Call) error {
			s.access.users.WriteEach(call.Reply, text)
			return nil
		}
	}
	return []command.Command{withHelp(command.Command{
		Name: "acl", Arity: -2, Group: group, Summary: "Inspect and change users.",
		Subcommands: []command.Command{
			entry("acl|cat", -2, own, "List the categories, or the commands in one.", (*Server).listCategories),
			entry("acl|deluser", -3, admin, "Delete users, and close their connections.", (*Server).deleteUsers),
			entry("acl|dryrun", -4, admin, "Say whether a user may run a command.", (*Server).dryRun),
			entry("acl|genpass", -2, own, "Make a random password.", func(_ *Server, _ *client, call *command.Call) error {
				return acl.WritePassword(call.Reply, call.Args)
			}),
			entry("acl|getuser", 3, admin, "Describe a user.", func(s *Server, _ *client, call *command.Call) error {
				s.access.users.WriteUser(call.Reply, string(call.Args[2]))
				return nil
			}),
			entry("acl|list", 2, admin, "Show every user as a line of an aclfile.", listing(acl.User.Line)),
			entry("acl|load", 2, admin, "Replace the users with those of the aclfile.", (*Server).loadUsers),
			entry("acl|log", -2, admin, "Show or clear the latest refusals.", func(s *Server, _ *client, call *command.Call) error {
				return s.access.log.Answer(call.Reply, call.Args, s.now)
			}),
			entry("acl|save", 2, admin, "Write the users to the aclfile.", (*Server).saveUsers),
			entry("acl|setuser", -3, admin, "Make or change a user.", (*Server).setUser),
			entry("acl|users", 2, admin, "List the users' names.", listing(acl.User.Name)),
			entry("acl|whoami", 2, own, "Show this connection's user.", func(_ *Server, c *client, call *command.Call) error {
				call.Reply.BulkString(c.user.Name())
				return nil
			}),
		},
	})}
}

func (s *Server) listCategories(_ *client, call *command.Call) error {
	return acl.WriteCategories(call.Reply, call.Args, func(category string) (names []string) {
		for _, cmd := range s.table.All() {
			if slices.Contains(categories(cmd), category) {
				names = append(names, cmd.Name)
			}
		}
		return names
	})
}

func (s *Server) setUser(_ *client, call *command.Call) error {
	if err := s.access.users.Set(s.access.catalog, string(call.Args[2]), texts(call.Args[3:])); err != nil {
		return acl.NotSet(err)
	}
	s.usersChanged()
	return replyOK(call)
}

func (s *Server) deleteUsers(_ *client, call *command.Call) error {
	deleted, err := s.access.users.Delete(texts(call.Args[2:]))
	if err == nil {
		s.usersChanged()
		call.Reply.Int(int64(len(deleted)))
	}
	return err
}

func (s *Server) loadUsers(_ *client, call *command.Call) error {
	if s.settings.Access.File == "" {
		return acl.ErrNoFile
	}
	users, err := s.access.catalog.ReadFile(s.settings.Access.File)
	if err != nil {
		return acl.NotLoaded(err)
	}
	if warning := acl.Omission(users); warning != "" {
		s.logger.Warn(warning)
	}
	s.access.users = acl.NewUsers(users...)
	s.usersChanged()
	return replyOK(call)
}

func (s *Server) saveUsers(_ *client, call *command.Call) error {
	if s.settings.Access.File == "" {
		return acl.ErrNoFile
	}
	if err := acl.WriteFile(s.settings.Access.File, s.access.users.Sorted()); err != nil {
		s.logger.Warn("cannot write the aclfile", zap.Error(err))
		return acl.ErrNotSaved
	}
	return replyOK(call)
}

func (s *Server) dryRun(_ *client, call *command.Call) error {
	user, exists := s.access.users[string(call.Args[2])]
	args := call.Args[3:]
	cmd, err := resolve(request{s.table.Find(args[0]), args})
	switch {
	case !exists:
		return acl.NotFound("User", call.Args[2])
	case cmd == nil:
		return acl.NotFound("Command", args[0])
	case err != nil:
		return err
	}
	if denial, allowed := s.access.check(user, request{cmd, args}); !allowed {
		call.Reply.BulkString(denial.Explain(user.Name()))
		return nil
	}
	return replyOK(call)
}
