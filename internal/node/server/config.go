package server

import (
	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/tlsconf"
)

func (s *Server) configCommands() []command.Command {
	const group, flags = "server", command.Admin | command.NoScript | anyState | command.Dataless
	entry := s.entries(group)
	return []command.Command{withHelp(command.Command{
		Name: "config", Arity: -2, Group: group, Summary: "Read and change the settings.",
		Subcommands: []command.Command{
			entry("config|get", -3, flags, "Return the settings that match patterns.", (*Server).configGet),
			entry("config|set", -4, flags, "Change settings, all or none.", (*Server).configSet),
			entry("config|rewrite", 2, flags, "Save the settings to the config file.", (*Server).configRewrite),
			entry("config|resetstat", 2, flags, "Zero the counters of INFO.", func(s *Server, _ *client, call *command.Call) error {
				s.stats.reset()
				s.memory.peak = 0
				call.Stats = command.Stats{Changes: call.Stats.Changes}
				return replyOK(call)
			}),
		},
	})}
}

func (s *Server) configGet(_ *client, call *command.Call) error {
	pairs := s.settings.Get(texts(call.Args[2:])...)
	call.Reply.Map(len(pairs))
	for _, pair := range pairs {
		call.Reply.BulkStrings(pair[0], pair[1])
	}
	return nil
}

func (s *Server) configSet(c *client, call *command.Call) error {
	if len(call.Args)%2 != 0 {
		return command.ErrSyntax
	}
	if s.loading {
		return errLoading
	}
	var pairs [][2]string
	for args := call.Args[2:]; len(args) > 0; args = args[2:] {
		pairs = append(pairs, [2]string{string(args[0]), string(args[1])})
	}
	changed, err := s.settings.Set(pairs, c.passes(s.settings.ProtectedConfigs))
	if err != nil {
		return err
	}
	certificates, err := changed.ReloadTLS(pairs, s.certificates.Load())
	if err != nil {
		return err
	}
	return okUnless(call, s.changeSettings(changed, certificates, nil))
}

// changeSettings changes nothing if it fails. With nil for users, they follow requirepass.
func (s *Server) changeSettings(changed *settings.Settings, certificates *tlsconf.Holder, users acl.Users) error {
	defer func() { s.claims.keepOnly(wantedClaims(s.settings)) }()
	if err := s.claims.take(changed); err != nil {
		return command.Error("ERR " + err.Error())
	}
	s.endUnit() // Writes earlier in a transaction come before a new AOF's base, not after it.
	if err := s.changeDurability(changed); err != nil {
		return err
	}
	access := s.settings.Access
	s.useSettings(changed)
	s.reconfigureAccess(access, users)
	s.certificates.Store(certificates)
	if s.cluster != nil {
		s.machine().Reconfigure(s.clusterConfig())
	}
	if s.history.Size() > 0 {
		s.keepBacklog()
	}
	s.disk.Reconfigured()
	diskHost{s}.Logged()
	return nil
}

func (s *Server) configRewrite(_ *client, call *command.Call) error {
	if err := s.rewriteConfig(); err != nil {
		if s.settings.File != "" {
			s.logger.Warn("CONFIG REWRITE failed", zap.Error(err))
		}
		return err
	}
	return replyOK(call)
}

func (s *Server) useSettings(cfg *settings.Settings) {
	s.settings = cfg
	s.current.Store(cfg)
	s.applyEvictionPolicy()
	s.applyObservation()
}
