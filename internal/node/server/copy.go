package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/codec"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/socket"
	"github.com/picket-ha/picket/internal/node/store"
)

const (
	// maxCopies leaves snapshots free for a save and an AOF rewrite. Further replicas try again.
	maxCopies = 2

	errPendingOutput command.Error = "ERR SYNC and PSYNC are invalid with pending output"
	// A replica retries after LOADING. After most other errors it would fall back to SYNC.
	errTooManyCopies command.Error = "LOADING this node is sending as many full copies as it can"
)

// fullCopy is one snapshot on its way to one replica.
type fullCopy struct {
	server   *Server
	conn     socket.Conn
	snapshot *store.Snapshot
	place    map[string]string
	greeting []byte
	endMark  bool
}

func (s *Server) startCopy(c *client, reason string) error {
	if s.stats.runningCopies >= maxCopies {
		return errTooManyCopies
	}
	unsent, reserved := c.out.Reserve()
	if !reserved {
		return errPendingOutput
	}
	snapshot, started := s.keyspace.Snapshot()
	if !started {
		s.kill(c)
		c.out.Release()
		return nil
	}
	if !c.replica.silent {
		c.reply.Simple(fmt.Sprintf("FULLRESYNC %s %d", s.history.ID(), s.history.Offset()))
	}
	job := &fullCopy{
		server: s, conn: c.conn, snapshot: snapshot, place: s.snapshotAux(), greeting: append(unsent, c.reply.Buf...), endMark: c.replica.endMark,
	}
	if s.upstream == nil {
		s.stream.db = noDB // Not every reader of a snapshot knows its aux fields.
	}
	ctx, abort := context.WithCancel(s.lifetime)
	c.replica.state, c.replica.abortCopy = copying, abort
	s.enrol(c)
	s.stats.copies++
	s.stats.runningCopies++
	s.logger.Info("sending a full copy", zap.Stringer("replica", c.replica.addr), zap.String("reason", reason), zap.Int("keys", snapshot.Len()))
	s.workers.Go(func() {
		err := job.send(ctx)
		_ = c.conn.SetWriteDeadline(time.Time{})
		s.lock()
		defer s.unlock()
		s.copySent(c, err)
	})
	return nil
}

func (s *Server) copySent(c *client, err error) {
	s.stats.runningCopies--
	r := &c.replica
	r.state, c.activeAt = loadingCopy, s.now
	switch {
	case err != nil:
		s.logger.Warn("a full copy failed", zap.Stringer("replica", r.addr), zap.Error(err))
		s.kill(c)
	case r.snapshotOnly:
		// It hangs up when it has read everything. Closing first could reset what is unread.
		_ = c.conn.CloseWrite()
	case !c.killed && (!r.endMark || r.hasAcked):
		// After an end mark the replica must speak first, or it could take the stream for more of the snapshot.
		s.startStreaming(c)
	}
}

func (s *Server) startStreaming(c *client) {
	c.replica.state, c.replica.ackedAt = online, s.now
	c.out.Release()
	s.logger.Info("a replica has its full copy", zap.Stringer("replica", c.replica.addr))
}

// Write gives up on a replica that takes nothing for repl-timeout. It runs without the lock.
func (f *fullCopy) Write(data []byte) (int, error) {
	const chunk = 256 << 10
	for sent := 0; sent < len(data); {
		_ = f.conn.SetWriteDeadline(time.Now().Add(f.server.current.Load().ReplTimeout))
		n, err := f.conn.Write(data[sent:min(sent+chunk, len(data))])
		if sent += n; err != nil {
			return sent, err
		}
	}
	return len(data), nil
}

// send runs without the lock. A failed write shows again at the next, and WriteRDB must run to close the snapshot.
func (f *fullCopy) send(ctx context.Context) error {
	_, _ = f.Write(f.greeting)
	if !f.endMark {
		return f.sendSized(ctx)
	}
	mark := randomID()
	_, _ = io.WriteString(f, "$EOF:"+mark+"\r\n")
	if err := codec.WriteRDB(ctx, f, f.snapshot, diskHost{f.server}, f.place); err != nil {
		return err
	}
	_, err := io.WriteString(f, mark)
	return err
}

// sendSized is for a reader that needs the length first, so the snapshot goes through a file.
func (f *fullCopy) sendSized(ctx context.Context) error {
	spool, spoolErr := os.CreateTemp(f.server.current.Load().Dir, "copy-*.rdb")
	if spoolErr == nil {
		defer func() { _ = spool.Close() }()
		_ = os.Remove(spool.Name())
	}
	// A nil file refuses every write.
	if err := codec.WriteRDB(ctx, spool, f.snapshot, diskHost{f.server}, f.place); err != nil {
		return fmt.Errorf("spool the snapshot: %w", cmp.Or(spoolErr, err))
	}
	size, err := spool.Seek(0, io.SeekCurrent)
	if err == nil {
		_, err = fmt.Fprintf(f, "$%d\r\n", size)
	}
	if err == nil {
		_, err = io.Copy(f, io.NewSectionReader(spool, 0, size))
	}
	return err
}
