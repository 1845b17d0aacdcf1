package server

// steerCores takes the second core for work that would hold the first up: a goroutine that computes, or waits for the disk.
func (s *Server) steerCores() {
	saving := s.keyspace.Snapshots() > s.stats.runningCopies // A copy takes turns with the clients.
	wanted := s.loading || saving || s.disk.Logging() || s.settings.TLS.Port != 0 ||
		s.upstream != nil && s.upstream.state != linkUp
	if wanted == s.hasAllCores || s.memory.collector == nil {
		return
	}
	if s.hasAllCores = wanted; wanted {
		s.memory.collector.Cores.Take()
	} else {
		s.memory.collector.Cores.Leave()
	}
}
