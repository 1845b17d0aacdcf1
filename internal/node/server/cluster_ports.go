package server

import (
	"cmp"
	"slices"

	"github.com/picket-ha/picket/internal/node/socket"
	"github.com/picket-ha/picket/internal/nodetable"
)

// A node has a plain port and a TLS port. With tls-cluster, Redis's bus carries
// the second where it would carry the first, and the cluster's rules keep them as
// they come. nodes.conf always has the plain one first, and a client is told
// the one that is like its own connection.

func (s *Server) ownEndpoint() nodetable.Endpoint {
	cfg, c := s.settings, s.settings.Cluster
	return s.endpointFor(false, nodetable.Endpoint{
		IP: c.AnnounceIP, Port: cmp.Or(c.AnnouncePort, cfg.Port), TLSPort: cmp.Or(c.AnnounceTLSPort, cfg.TLS.Port),
		BusPort: cmp.Or(c.AnnounceBusPort, busPort(cfg)),
	})
}

// endpointFor takes an endpoint as the bus has it, and returns one whose Port is for TLS, or is the plain one.
func (s *Server) endpointFor(secure bool, e nodetable.Endpoint) nodetable.Endpoint {
	if secure != s.settings.TLS.Cluster {
		e.Port, e.TLSPort = e.TLSPort, e.Port
	}
	return e
}

func (s *Server) seenBy(c *client, e nodetable.Endpoint) nodetable.Endpoint {
	return s.endpointFor(socket.IsSecure(c.conn), e)
}

// swapPorts returns a copy of a table in which the two ports have traded places, or else the table itself.
func swapPorts(table nodetable.Table, swap bool) nodetable.Table {
	if swap {
		table.Entries = slices.Clone(table.Entries)
		for i := range table.Entries {
			e := &table.Entries[i]
			e.Port, e.TLSPort = e.TLSPort, e.Port
		}
	}
	return table
}
