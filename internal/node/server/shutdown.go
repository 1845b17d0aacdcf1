package server

import (
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/session"
)

const errShutdown command.Error = "ERR Errors trying to SHUTDOWN. Check logs."

// shutdown is a stop that is waiting, with writes paused, for the replicas to catch up.
type shutdown struct {
	save, force bool
	// torn says that memory holds half of a script's writes.
	torn     bool
	deadline time.Time
	askers   []*client
}

func (s *Server) shutdownCommand(c *client, call *command.Call) error {
	options, err := session.ParseShutdown(call.Args[1:])
	switch {
	case err != nil:
		return err
	case options.Abort && s.shutdown == nil:
		return session.ErrNoShutdown
	case options.Abort:
		s.abortShutdown()
		return replyOK(call)
	}
	s.startShutdown(options.Save || !options.NoSave && len(s.settings.SaveRules) > 0, options.Now, options.Force)
	s.shutdown.askers = append(s.shutdown.askers, c)
	s.startWait(c, &wait{}, 0)
	s.after(0, s.advanceShutdown) // By then the client's earlier replies are on their way.
	return nil
}

// signalled takes SIGTERM or SIGINT. A second one does not wait for the replicas.
func (s *Server) signalled() {
	s.manager.Stopping() // SHUTDOWN may yet be aborted, so that is reported only at its end.
	s.startShutdown(len(s.settings.SaveRules) > 0, s.shutdown != nil, false)
	s.advanceShutdown()
}

func (s *Server) startShutdown(save, now, force bool) {
	if s.shutdown == nil {
		s.logger.Info("shutting down")
		s.shutdown = &shutdown{deadline: s.now.Add(s.settings.ShutdownTimeout)}
		s.reviewPause()
		s.askLaggards()
	}
	if s.shutdown.save, s.shutdown.force = save, force; now {
		s.shutdown.deadline = s.now
	}
}

func (s *Server) advanceShutdown() {
	plan := s.shutdown
	if plan == nil || s.lifetime.Err() != nil {
		return
	}
	if lagging := s.onlineReplicas() - s.replicasHolding(s.stream.settled); lagging > 0 {
		if s.now.Before(plan.deadline) {
			return
		}
		s.logger.Warn("stopping before all replicas have caught up", zap.Int("lagging", lagging))
	}
	s.stream.wantsAcks = false // Or the replicas would hold more than the files do.
	if !s.loading {            // Saving now would put part of the data in place of all of it.
		if s.disk.Logging() {
			s.disk.Append(nil, 0, 0)
		}
		err := s.finishFiles(plan)
		saved := err == nil && (plan.save || s.disk.Logging())
		if err != nil && !plan.force {
			s.logger.Error("not stopping, because the data could not be saved; SHUTDOWN NOSAVE FORCE stops anyway", zap.Error(err))
			s.manager.Stuck("not stopping, because the data could not be saved: " + err.Error())
			s.abortShutdown()
			return
		}
		diskHost{s}.Logged()
		if s.durable != nil {
			s.durable.Quiesce(true) // Nothing may follow what was saved.
			s.stepMember()
			s.stopMember(saved)
		}
	}
	s.logger.Info("stopped")
	s.stop()
}

func (s *Server) finishFiles(plan *shutdown) error {
	if plan.torn {
		return s.disk.FinishLog()
	}
	return s.disk.Finish(plan.save)
}

func (s *Server) abortShutdown() {
	for _, c := range s.shutdown.askers {
		if c.waiting != nil {
			c.reply.Error(string(errShutdown))
			s.resume(c)
		}
	}
	s.shutdown = nil
	s.reviewPause()
}
