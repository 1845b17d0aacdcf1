package config

import (
	"fmt"
	"io"

	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/model"
)

// Supervisor is a supervisor's whole configuration. Every path in it is
// absolute or empty, so nothing depends on changing to Dir.
type Supervisor struct {
	// File is empty when there is no config file.
	File string
	Port uint16
	// Bind holds IP addresses, host names, "*" and "::*". A leading "-" marks one as optional.
	Bind          []string
	ProtectedMode bool
	Daemonize     bool
	Dir           string
	PidFile       string
	// LogFile is empty for standard output.
	LogFile    string
	LogLevel   logging.Level
	LogJSON    bool
	MaxClients int
	// PasswordHashes has the SHA-256 of each password of the default user. Empty means no password.
	PasswordHashes [][32]byte
	// PeerLogin logs in to other supervisors.
	PeerLogin model.Credentials
	// AnnounceHost, an IP address, and AnnouncePort are zero unless they were set.
	AnnounceHost string
	AnnouncePort uint16
	StateFile    string
	Gossip       Gossip
	// Groups are in the order of their monitor lines.
	Groups []Group
	// Seed is the state that Redis Sentinel left in the file. It has an entry
	// for each of Groups, in the same order. Its ID is empty if the file has none.
	Seed     model.State
	Warnings []string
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
}
