package api

import (
	"context"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/resp"
)

// sender empties an outbox into its connection.
//
// It is the sender that waits for votes, not the goroutine that runs commands.
// That one goes on submitting a peer's pipelined questions, so that one disk
// sync covers them all, where waiting in turn would cost a sync for each.
type sender struct {
	conn       net.Conn
	supervisor Supervisor
	patience   patience
	sent       *atomic.Int64
	out        resp.Writer
}

func (s *sender) run(ctx context.Context, from *outbox) error {
	var next parcel
	for {
		var open bool
		if next, open = from.exchange(next); !open {
			return nil
		}
		if err := s.send(ctx, next); err != nil {
			return err
		}
	}
}

func (s *sender) send(ctx context.Context, p parcel) error {
	if len(p.late) == 0 {
		return s.write(p.ready.Buf)
	}
	copied := 0
	for _, late := range p.late {
		s.out.Buf = append(s.out.Buf, p.ready.Buf[copied:late.at]...)
		s.out.Protocol, copied = late.protocol, late.at
		if late.answer == nil {
			writeView(&s.out, s.supervisor, late.group)
			continue
		}
		answer, err := s.await(ctx, late.answer)
		if err != nil {
			return err
		}
		late.write(&s.out, answer)
	}
	s.out.Buf = append(s.out.Buf, p.ready.Buf[copied:]...)
	return s.flush()
}

// await sends the earlier replies first, unless the answer is already there.
func (s *sender) await(ctx context.Context, pending <-chan model.Answer) (model.Answer, error) {
	select {
	case answer := <-pending:
		return answer, nil
	default:
	}
	if err := s.flush(); err != nil {
		return model.Answer{}, err
	}
	select {
	case answer := <-pending:
		return answer, nil
	case <-time.After(s.patience.answer):
		return model.Answer{}, dropNoAnswer
	case <-ctx.Done():
		return model.Answer{}, ctx.Err()
	}
}

func (s *sender) flush() error {
	defer s.out.Reset()
	return s.write(s.out.Buf)
}

func (s *sender) write(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if err := s.conn.SetWriteDeadline(time.Now().Add(s.patience.write)); err != nil {
		return err
	}
	n, err := s.conn.Write(data)
	s.sent.Add(int64(n))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return dropNotReading
	}
	return err
}
