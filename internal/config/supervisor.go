package config

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"

	"github.com/picket-ha/picket/api"
	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/tlsconf"
)

// Supervisor is a supervisor's whole configuration. Every path in it is
// absolute or empty, so nothing depends on changing to Dir. It comes from
// LoadSupervisor, and its methods return a changed copy.
type Supervisor struct {
	// File is empty when there is no config file.
	File string
	// Port is 0 when only TLS or the Unix socket is served.
	Port uint16
	TLS  tlsconf.Settings
	// UnixSocket is empty for none. A UnixSocketMode of 0 leaves its mode to the umask.
	UnixSocket     string
	UnixSocketMode fs.FileMode
	// Bind holds IP addresses, host names, "*" and "::*". A leading "-" marks one as optional.
	Bind          []string
	ProtectedMode bool
	Daemonize     bool
	Dir           string
	PidFile       string
	// LogFile is empty for standard output.
	LogFile  string
	LogLevel logging.Level
	LogJSON  bool
	// Syslog is nil unless it is enabled.
	Syslog     *logging.Syslog
	MaxClients int
	// Renames are for the supervisor's own port.
	Renames []api.Rename
	// Users always include the default one. With an ACLFile, they are what it held at load.
	Users        []acl.User
	ACLFile      string
	ACLLogLength int
	// OpenChannels is acl-pubsub-default allchannels.
	OpenChannels bool
	// PeerLogin logs in to other supervisors.
	PeerLogin model.Credentials
	// AnnounceHost, an IP address or a name, and AnnouncePort are zero unless they were set.
	AnnounceHost string
	AnnouncePort uint16
	// ResolveNames allows host names, and AnnounceNames tells others the names in place of their addresses.
	ResolveNames, AnnounceNames bool
	DenyScriptsReconfig         bool
	StateFile                   string
	Gossip                      Gossip
	HTTP                        HTTP
	// Groups are in the order of their monitor lines.
	Groups []Group
	// Seed is the state that Redis Sentinel left in the file. It has an entry
	// for each of Groups, in the same order. Its ID is empty if the file has none.
	Seed model.State
	// Amendments are the run-time changes that the values above include, at most one per setting.
	// They must be saved, and given to Amend at the next start.
	Amendments []model.Amendment
	Warnings   []string

	source *source
}

// MainPort is where peers reach the supervisor: the TLS port if they dial with TLS, or if there is no other.
func (s Supervisor) MainPort() uint16 {
	if s.TLS.Replication {
		return cmp.Or(s.TLS.Port, s.Port)
	}
	return cmp.Or(s.Port, s.TLS.Port)
}

// Announced is the address for hellos. Its Host is empty unless announce-ip is set.
func (s Supervisor) Announced() model.Addr {
	return model.Addr{Host: s.AnnounceHost, Port: cmp.Or(s.AnnouncePort, s.MainPort())}
}

// Gossip configures memberlist.
type Gossip struct {
	// Port is 0 when gossip is off.
	Port uint16
	// PortGiven tells the operator's choice of Port from the default.
	PortGiven bool
	// Join holds host:port or a bare host. Names are not resolved.
	Join []string
	// Key is nil or 32 bytes.
	Key Key
}

// Key is an encryption key. It prints as asterisks.
type Key []byte

// Format hides the key from every fmt verb.
func (Key) Format(out fmt.State, _ rune) { _, _ = io.WriteString(out, model.Secret("").String()) }

// MarshalText hides the key from structured logs.
func (Key) MarshalText() ([]byte, error) { return model.Secret("").MarshalText() }

// Group is one monitored primary with its replicas.
type Group struct {
	model.Settings
	// Login logs in to the group's nodes.
	Login model.Credentials
	// Renames maps a command, in upper case, to the name by which the nodes know it.
	Renames map[string]model.Secret
}
