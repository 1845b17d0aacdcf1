package server

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/codec"
	"github.com/picket-ha/picket/internal/node/socket"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/sleep"
)

const (
	// A link that breaks is retried within a second. One whose data cannot be
	// used would cost the primary a snapshot each time, so it slows to a minute.
	firstRetry, slowestRetry                 = 20 * time.Millisecond, time.Second
	firstUnusableRetry, slowestUnusableRetry = 2 * time.Second, time.Minute
	dialTimeout                              = time.Second
	// restartGrace is the supervisors' time to fail over a primary that has come back without its data.
	restartGrace = 3 * time.Second
	linkBuffer   = 64 << 10
)

var errUnrelated = errors.New("the primary has come back with another history; waiting before copying it, in case it is failed over")

// unusable is a copy or a stream that arrived, and that this node cannot take.
type unusable struct{ error }

// link is one connection to the primary. Its methods run without the lock.
type link struct {
	server   *Server
	upstream *upstream
	conn     socket.Conn
	source   io.Reader
	reader   *bufio.Reader
	// broken is the connection's own error, which tells a cut copy from a damaged one.
	broken error
	// keepAliveAt is set while a copy loads, and is when the primary must next be shown a sign of life.
	keepAliveAt time.Time
}

// runUpstream keeps the link up until ctx ends. It runs without the lock.
func (s *Server) runUpstream(ctx context.Context, u *upstream) {
	retry, unusableRetry := firstRetry, firstUnusableRetry
	for {
		started := time.Now()
		err := s.runLink(ctx, u)
		if ctx.Err() != nil {
			return
		}
		s.lock()
		if u.client != nil {
			retry = firstRetry
		}
		s.linkFailed(u, err)
		s.unlock()
		if time.Since(started) > slowestUnusableRetry {
			unusableRetry = firstUnusableRetry
		}
		pause := retry
		retry = min(2*retry, slowestRetry)
		if errors.Is(err, errUnrelated) {
			pause = restartGrace
		} else if errors.As(err, &unusable{}) {
			pause, unusableRetry = unusableRetry, min(2*unusableRetry, slowestUnusableRetry)
		}
		if !sleep.For(ctx, pause) {
			return
		}
	}
}

func (s *Server) linkFailed(u *upstream, err error) {
	if u.client != nil && errors.As(err, &unusable{}) {
		u.needsCopy = true
	}
	s.linkEnded(u)
	if problem := err.Error(); problem != u.problem {
		u.problem = problem
		s.logger.Warn("the link to the primary is down", zap.Stringer("primary", u.addr), zap.Error(err))
	}
	if s.upstream == u && s.handover != nil {
		s.abortHandover("the target did not take over")
	}
}

func (s *Server) runLink(ctx context.Context, u *upstream) error {
	conn, err := dial(ctx, u.addr.String(), dialTimeout, s.certificates.Load().Client())
	if err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	l := &link{server: s, upstream: u, conn: conn}
	if l.source, err = socket.Reader(conn); err != nil {
		return err
	}
	l.reader = bufio.NewReaderSize(l, linkBuffer)
	reply, err := l.handshake(ctx)
	if err != nil {
		return err
	}
	switch words := strings.Fields(reply); {
	case len(words) == 3 && words[0] == "+FULLRESYNC":
		err = l.takeCopy(ctx, model.HistoryID(words[1]), words[2])
	case len(words) > 0 && words[0] == "+CONTINUE":
		err = l.locked(ctx, func() error { return s.resumeStream(words[1:]) })
	default:
		err = fmt.Errorf("the primary answered PSYNC with %.200q", reply)
	}
	if err != nil {
		return err
	}
	return l.applyStream(ctx, hangUp)
}

// locked runs a step under the lock, unless the node has been told to follow another meanwhile.
func (l *link) locked(ctx context.Context, step func() error) error {
	l.server.lock()
	defer l.server.unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	return step()
}

// Read gives up on a primary that is silent for repl-timeout.
func (l *link) Read(p []byte) (int, error) {
	now := time.Now()
	_ = l.conn.SetReadDeadline(now.Add(l.server.current.Load().ReplTimeout))
	if !l.keepAliveAt.IsZero() && now.After(l.keepAliveAt) {
		l.keepAliveAt = now.Add(time.Second / 2)
		_, _ = l.conn.Write([]byte("\n"))
	}
	n, err := l.source.Read(p)
	l.broken = err
	return n, err
}

// line skips the empty lines with which a busy primary shows that it is alive.
func (l *link) line() (string, error) {
	for {
		line, err := l.reader.ReadSlice('\n')
		if text := strings.TrimRight(string(line), "\r\n"); err != nil || text != "" {
			return text, err
		}
	}
}

// handshake returns the reply to PSYNC.
func (l *link) handshake(ctx context.Context) (string, error) {
	s, cfg := l.server, l.server.current.Load()
	var steps [][]string
	if login := cfg.PrimaryLogin; login.Password != "" && login.User != "" {
		steps = append(steps, []string{"AUTH", login.User, string(login.Password)})
	} else if login.Password != "" {
		steps = append(steps, []string{"AUTH", string(login.Password)})
	}
	steps = append(steps, []string{"REPLCONF", "listening-port", strconv.Itoa(int(cmp.Or(cfg.AnnouncePort, cfg.ReplicationPort())))})
	if cfg.AnnounceHost != "" {
		steps = append(steps, []string{"REPLCONF", "ip-address", cfg.AnnounceHost})
	}
	// Valkey sends hashes with expiring fields only to a replica of this version.
	// In a cluster it would then also stream slot commands, which the node cannot apply.
	if !cfg.Cluster.Enabled {
		steps = append(steps, []string{"REPLCONF", "version", "9.0.0"})
	}
	if _, err := l.exchange(append(steps, []string{"REPLCONF", "capa", "eof", "capa", "psync2"})...); err != nil {
		return "", err
	}
	if err := l.join(ctx); err != nil {
		return "", err
	}
	psync := []string{"PSYNC", "?", "-1"}
	err := l.locked(ctx, func() error {
		l.upstream.state = linkConnecting
		if hasHistory := s.history.Offset() > 0 || !l.upstream.downSince.IsZero() || s.handover != nil; hasHistory && !l.upstream.needsCopy {
			psync = []string{"PSYNC", string(s.history.ID()), strconv.FormatInt(int64(s.history.Offset())+1, 10)}
		}
		if s.handover != nil {
			psync = append(psync, "FAILOVER")
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return l.exchange(psync)
}

// exchange sends commands together and returns the last reply. An option that the primary does not know is no error.
func (l *link) exchange(commands ...[]string) (reply string, err error) {
	var text []byte
	for _, words := range commands {
		text = appendWords(text, words...)
	}
	if _, err := l.conn.Write(text); err != nil {
		return "", err
	}
	for _, words := range commands {
		if reply, err = l.line(); err != nil {
			return "", err
		}
		if reply[0] == '-' && words[0] == "AUTH" {
			// Only the code: an unknown-command error would repeat the password.
			return "", fmt.Errorf("the primary refused AUTH with %.20q; check masterauth", strings.Fields(reply)[0])
		}
		if reply[0] == '-' && (words[0] != "REPLCONF" || !strings.HasPrefix(reply, "-ERR")) {
			return "", fmt.Errorf("the primary refused %s: %.200s", words[0], reply[1:])
		}
	}
	return reply, nil
}

func (s *Server) resumeStream(newID []string) error {
	if len(newID) > 0 && len(newID[0]) != model.IDLength {
		return fmt.Errorf("the primary's replication ID %.64q is malformed", newID[0])
	}
	if len(newID) > 0 && model.HistoryID(newID[0]) != s.history.ID() {
		s.dropReplicas()
		s.history.Branch(model.HistoryID(newID[0]))
	}
	s.logger.Info("resumed the primary's stream", zap.Int64("offset", int64(s.history.Offset())))
	return nil
}

// takeCopy loads a snapshot beside the current data, which goes on being served, and then swaps the two.
func (l *link) takeCopy(ctx context.Context, id model.HistoryID, offsetText string) error {
	s, u := l.server, l.upstream
	offset, err := strconv.ParseUint(offsetText, 10, 62)
	if err != nil || len(id) != model.IDLength {
		return errors.New("the primary's FULLRESYNC is malformed")
	}
	err = l.locked(ctx, func() error {
		s.endHandover()
		if u.followed && !u.joined && id != s.history.ID() && id != u.doubted && s.keyCount() > 0 {
			u.doubted = id
			return errUnrelated
		}
		u.state = linkCopying
		return nil
	})
	if err != nil {
		return err
	}
	keyspace := s.newKeyspace()
	aux, err := l.readSnapshot(ctx, keyspace)
	if err == nil {
		err = l.locked(ctx, func() error {
			return s.installCopy(keyspace, id, model.Offset(offset), aux)
		})
	}
	if err != nil {
		keyspace.Release()
	}
	return err
}

func (l *link) readSnapshot(ctx context.Context, into *store.Keyspace) (map[string]string, error) {
	header, err := l.line()
	if err != nil {
		return nil, err
	}
	l.keepAliveAt = time.Now().Add(time.Second / 2)
	defer func() { l.keepAliveAt = time.Time{} }()
	source := l.reader
	mark, marked := strings.CutPrefix(header, "$EOF:")
	if !marked {
		size, err := strconv.ParseUint(strings.TrimPrefix(header, "$"), 10, 62)
		if err != nil || header[0] != '$' {
			return nil, fmt.Errorf("the primary sent %.200q in place of a snapshot", header)
		}
		source, mark = bufio.NewReaderSize(io.LimitReader(l.reader, int64(size)), linkBuffer), ""
	}
	aux, err := codec.ReadRDB(ctx, source, into)
	if err == nil {
		// After a sized snapshot there must be nothing, and after a marked one the mark.
		if tail, _ := source.Peek(max(len(mark), 1)); string(tail) != mark {
			err = errors.New("it does not end where the primary said")
		}
		_, _ = source.Discard(len(mark))
	}
	if err != nil && l.broken == nil {
		return nil, unusable{fmt.Errorf("cannot load the primary's snapshot, so the old data stays: %w", err)}
	}
	if err != nil {
		return nil, fmt.Errorf("the full copy was cut short: %w", l.broken)
	}
	return aux, nil
}

func (s *Server) installCopy(keyspace *store.Keyspace, id model.HistoryID, offset model.Offset, aux map[string]string) error {
	ledger, err := model.ParseLedger(aux[auxLedger])
	if err := cmp.Or(s.mayTake(s.upstream), err); err != nil {
		return err
	}
	if err := s.installSlots(aux); err != nil {
		return unusable{err}
	}
	s.dropReplicas()
	s.replaceKeyspace(keyspace)
	s.stats.loadedKeys = s.keyCount()
	s.stream.db = 0
	s.resumeAt(aux)
	s.history.Reset(id, offset)
	s.upstream.needsCopy, s.upstream.synced = false, syncProgress{}
	s.call.Stats.Changes++
	if d := s.durable; d != nil {
		d.unsynced, d.noted = nil, -1
		d.Copied(d.now, ledger, offset)
	}
	s.disk.Replaced()
	s.logger.Info("loaded a full copy", zap.Int("keys", s.keyCount()), zap.Int64("offset", int64(offset)))
	return nil
}
