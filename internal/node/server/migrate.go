package server

import (
	"bytes"
	"errors"
	"math"
	"net"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/codec"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/courier"
	"github.com/picket-ha/picket/internal/node/store"
)

const defaultMigrateTimeout = time.Second

func (s *Server) migrateCommands() []command.Command {
	return []command.Command{{
		Name: "migrate", Arity: -6, Flags: command.Write, Keys: command.Keys{First: 3, Last: 3, Step: 1, OptionsAt: migrateOptionsAt},
		Group: "generic", Summary: "Moves or copies keys to another server.", Run: s.handler((*Server).migrate),
	}}
}

// migrateOptionsAt follows MIGRATE host port key db timeout.
const migrateOptionsAt = 6

// migration is what a MIGRATE asks for.
type migration struct {
	target        courier.Target
	timeout       time.Duration
	copy, replace bool
}

func parseMigration(args [][]byte) (m migration, keys [][]byte, err error) {
	keys = args[3:4]
	for options := args[migrateOptionsAt:]; len(options) > 0; {
		used := 1
		switch word := options[0]; {
		case command.Is(word, "copy"):
			m.copy = true
		case command.Is(word, "replace"):
			m.replace = true
		case command.Is(word, "auth") && len(options) > 1:
			m.target.Login, used = &model.Credentials{Password: model.Secret(options[1])}, 2
		case command.Is(word, "auth2") && len(options) > 2:
			m.target.Login, used = &model.Credentials{User: string(options[1]), Password: model.Secret(options[2])}, 3
		case !command.Is(word, "keys"):
			return m, nil, command.ErrSyntax
		case len(args[3]) > 0:
			return m, nil, command.Error("ERR When using MIGRATE KEYS option, the key argument must be set to the empty string")
		default:
			keys, used = options[1:], len(options)
		}
		options = options[used:]
	}
	millis, err := command.Int(args[5])
	if err != nil {
		return m, nil, err
	}
	if m.timeout = defaultMigrateTimeout; millis > 0 {
		m.timeout = time.Duration(min(millis, math.MaxInt32)) * time.Millisecond
	}
	m.target.Addr = net.JoinHostPort(string(args[1]), string(args[2]))
	m.target.DB, err = command.Int(args[4])
	return m, keys, err
}

func (s *Server) migrate(c *client, call *command.Call) error {
	if c.kind != normalClient {
		return command.Error("ERR MIGRATE has no place in a replication stream or an AOF")
	}
	m, keys, err := parseMigration(call.Args)
	if err != nil {
		return err
	}
	m.target.TLS = s.certificates.Load().ClusterClient()
	t := &transfer{migration: m, client: c, db: call.DB, keyspace: s.keyspace, upstream: s.upstream}
	for _, key := range keys {
		if entry, found := call.Read(key); found {
			t.keys = append(t.keys, bytes.Clone(key))
			t.commands = append(t.commands, s.restoreCommand(entry, call.Now, m.replace))
		}
	}
	if len(t.keys) == 0 {
		call.Reply.Simple("NOKEY")
		return nil
	}
	if s.cluster != nil {
		if err := s.prepareHandoff(t, call.CanBlock); err != nil {
			return err
		}
	}
	if call.CanBlock {
		s.launch(t)
		return nil
	}
	// A transaction cannot be parked halfway, so here the whole node waits.
	s.carry(t)
	deleteMigrated(call, t.confirmed())
	if err := t.failure(); err != nil {
		return err
	}
	return replyOK(call)
}

func (s *Server) restoreCommand(entry store.Entry, now int64, replace bool) courier.Command {
	name, ttl := "RESTORE", int64(0)
	if s.settings.Cluster.Enabled {
		name = "RESTORE-ASKING"
	}
	if at := entry.ExpiresAt(); at != store.NoExpiry {
		ttl = max(at-now, 1)
	}
	restore := courier.Command{[]byte(name), bytes.Clone(entry.Key()), command.Digits(ttl), codec.Dump(entry)}
	if replace {
		restore = append(restore, []byte("REPLACE"))
	}
	return restore
}

// carry does the talking. It needs no lock.
func (s *Server) carry(t *transfer) {
	t.replies, t.err = s.transfers.pool.Exchange(s.lifetime, t.target, t.timeout, t.commands)
	t.commands = nil
}

func isOK(reply courier.Reply) bool { return reply.Kind == courier.Status && reply.Text == "OK" }

// confirmed returns the keys that the target has taken over.
func (t *transfer) confirmed() (keys [][]byte) {
	for i, reply := range t.replies {
		if isOK(reply) && !t.copy {
			keys = append(keys, t.keys[i])
		}
	}
	return keys
}

// failure returns the first thing that went wrong with the target, as MIGRATE's reply.
func (t *transfer) failure() error {
	const refused = "ERR Target instance replied with error: "
	for _, reply := range t.replies {
		if reply.Kind == courier.Error {
			return command.Error(refused + reply.Text)
		} else if !isOK(reply) {
			return command.Error("ERR Target instance replied with something other than OK")
		}
	}
	var broken *courier.LinkError
	switch {
	case t.err == nil:
		return nil
	case !errors.As(t.err, &broken):
		return command.Error(refused + t.err.Error())
	case broken.Stage == courier.Connecting:
		return command.Error("IOERR error or timeout connecting to the client")
	default:
		return command.Error("IOERR error or timeout " + string(broken.Stage) + " to target instance")
	}
}

func deleteMigrated(call *command.Call, keys [][]byte) {
	deletion := [][]byte{[]byte("DEL")}
	for _, key := range keys {
		if call.DB.Delete(key) {
			call.Changed(key, command.GenericEvent, "del")
			deletion = append(deletion, key)
		}
	}
	if len(deletion) > 1 {
		call.Replicate(deletion...)
	}
}
