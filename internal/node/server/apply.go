package server

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/resp"
)

// applier runs the primary's stream.
type applier struct {
	*link
	client *client
	input  *resp.Reader
	args   [][]byte
	keys   [][]byte
	// batch is parsed without the lock and applied with it.
	batch []streamed
	// open is a transaction whose EXEC has yet to come, and text its bytes. None of it counts until then.
	open []request
	text []byte
}

// streamed is a command with the bytes that it came as.
type streamed struct {
	request
	text []byte
}

func (l *link) applyStream(ctx context.Context, hangUp func()) error {
	s, u := l.server, l.upstream
	limits := resp.DefaultLimits()
	limits.MaxBulk = max(limits.MaxBulk, s.current.Load().MaxBulk)
	limits.MaxCommand = max(limits.MaxCommand, s.current.Load().MaxQueryBuffer) * 2 // A command may grow as it is replicated.
	a := &applier{link: l, input: resp.NewReader(limits)}
	err := l.locked(ctx, func() (err error) {
		if err = s.mayTake(u); err != nil {
			return err
		}
		if a.client, err = s.addClient(l.conn, primaryClient); err == nil {
			if u.joined {
				s.durable.Linked()
			}
			a.client.hangUp, a.client.db = hangUp, max(s.stream.db, 0)
			u.client, u.state, u.followed, u.problem = a.client, linkUp, true, ""
			s.endHandover()
			s.acknowledge(u)
		}
		return err
	})
	for err == nil {
		switch err = a.parse(); {
		case err != nil:
		case len(a.batch) > 0:
			err = l.locked(ctx, a.applyBatch)
		default:
			err = a.input.Fill(l.reader)
		}
	}
	return err
}

func (a *applier) parse() error {
	a.batch, a.args, a.keys = a.batch[:0], a.args[:0], a.keys[:0]
	for len(a.batch) < maxBatch {
		text, start := a.input.Buffered(), len(a.args)
		args, size, err := a.input.Next(a.args)
		if err != nil {
			return unusable{fmt.Errorf("the primary's stream is malformed: %w", err)}
		}
		if size == 0 {
			break
		}
		next := streamed{request{args: args[start:len(args):len(args)]}, text[:size]}
		if a.args = args; len(next.args) > 0 {
			next.command = a.server.table.Find(next.args[0])
		}
		if len(next.args) > 1 && next.command != nil && next.command.Keys.First == 1 {
			a.keys = append(a.keys, next.args[1])
		}
		a.batch = append(a.batch, next)
	}
	return nil
}

func (a *applier) applyBatch() error {
	s, c := a.server, a.client
	if err := s.mayTake(a.upstream); err != nil {
		return err
	}
	c.activeAt = s.now
	s.keyspace.DB(c.db).Prefetch(a.keys)
	s.begin(c)
	defer func() { s.caller = nil }()
	for _, next := range a.batch {
		s.stats.replicationBytesIn += int64(len(next.text))
		if err := a.apply(next); errors.Is(err, errRejoin) {
			return err
		} else if err != nil {
			return unusable{fmt.Errorf("cannot apply the primary's stream after offset %d, and will ask for a full copy: %w", s.history.Offset(), err)}
		}
	}
	s.makeRoom(command.Write)
	s.serveBlocked()
	return nil
}

func (a *applier) apply(next streamed) error {
	s, name := a.server, ""
	if next.command != nil {
		name = next.command.Name
	}
	switch inTransaction := len(a.text) > 0; {
	case name == "exec" && inTransaction:
		err := a.applyUnit(append(a.text, next.text...), a.open...)
		a.open, a.text = nil, nil
		return err
	case name == "multi" && !inTransaction, len(next.args) == 0 && inTransaction:
		a.text = append(a.text, next.text...)
		return nil
	case len(next.args) == 0:
		return a.applyUnit(next.text)
	case name == "replconf" && !inTransaction:
		if len(next.args) > 1 && command.Is(next.args[1], "getack") {
			a.upstream.synced.asked = s.history.Offset()
			s.acknowledge(a.upstream)
		}
		return a.applyUnit(next.text)
	case name == "ping" && !inTransaction && s.durable != nil && !isSlotsEntry(next.args):
		var err error
		if s.durable.entry, err = readEntry(a.upstream, next.args); err != nil {
			return err
		}
		return a.applyUnit(next.text)
	}
	r, err := s.replayable(next.request)
	if err != nil {
		return err
	}
	if len(a.text) > 0 {
		a.open, a.text = append(a.open, request{r.command, cloneArgs(r.args)}), append(a.text, next.text...)
		return nil
	}
	return a.applyUnit(next.text, r)
}

// applyUnit runs commands, and only then counts their bytes and passes them on.
func (a *applier) applyUnit(text []byte, requests ...request) error {
	s := a.server
	defer s.endUnit()
	for i, r := range requests {
		a.client.lastCommand = r.command
		err := s.replay(a.client, r)
		switch {
		case err == nil:
		case (!s.readOnly() || s.evictsAsReplica()) && r.command.Name != "select":
			s.logger.Warn("a command from the primary failed; this replica takes writes or evicts keys of its own, so it goes on", zap.Error(err))
		case i > 0:
			// Half a transaction is no state of the primary's history.
			s.dropReplicas()
			s.history.Reset(newHistoryID(), 0)
			if d := s.durable; d != nil {
				d.unsynced, d.noted = nil, 0
				d.Spoiled()
			}
			return err
		default:
			return err
		}
	}
	s.stream.db = a.client.db
	s.feed(text)
	return nil
}
