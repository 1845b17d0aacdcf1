package probe

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
)

// The limits on one reply. The largest real ones are an INFO of some
// kilobytes and a SENTINEL MASTER of some fifty elements.
const (
	maxReplyBytes    = 1 << 20
	maxReplyElements = 1024
	maxReplyDepth    = 4
	// maxHeaderBytes fits a sign, 19 digits and CRLF.
	maxHeaderBytes = 22
)

var errTornReply = errors.New("connection broke or stalled in the middle of a reply")

// guardedConn lets only well-framed RESP2 of a bounded size through, because
// go-redis allocates whatever length a server claims.
type guardedConn struct {
	net.Conn
	framing framing
	failure error
	closed  atomic.Bool
}

// Guard makes a connection safe for go-redis to read RESP2 from, in replies of up to maxBytes.
func Guard(conn net.Conn, maxBytes int) net.Conn {
	return &guardedConn{Conn: conn, framing: framing{maxBytes: maxBytes}}
}

// GuardLarge is Guard for replies of up to maxElements.
func GuardLarge(conn net.Conn, maxBytes, maxElements int) net.Conn {
	return &guardedConn{Conn: conn, framing: framing{maxBytes: maxBytes, maxElements: maxElements}}
}

func (g *guardedConn) Read(p []byte) (int, error) {
	if g.failure != nil {
		return 0, g.failure
	}
	n, err := g.Conn.Read(p)
	if g.failure = g.framing.follow(p[:n]); g.failure != nil {
		return 0, g.failure
	}
	// After a timeout go-redis forgets the half that it has read, and would
	// take the rest of a payload for a new reply, with unchecked lengths.
	if err != nil && g.framing.replyBytes > 0 {
		g.failure = errTornReply
		return n, g.failure
	}
	return n, err
}

func (g *guardedConn) Close() error {
	g.closed.Store(true)
	return g.Conn.Close()
}

// framing follows a stream of replies without keeping them.
type framing struct {
	// kind is the type byte of the line being read, or 0 between lines.
	kind      byte
	header    [maxHeaderBytes]byte
	headerLen int
	// payload counts the bytes of a bulk string, with its CRLF, that are still to come.
	payload int
	// missing counts the elements still to come in each open array.
	missing [maxReplyDepth]int
	depth   int

	replyBytes, replyElements int
	// These take the place of maxReplyBytes and maxReplyElements, if they are set.
	maxBytes, maxElements int
}

func (f *framing) limit() int { return cmp.Or(f.maxBytes, maxReplyBytes) }

func (f *framing) elementLimit() int { return cmp.Or(f.maxElements, maxReplyElements) }

func (f *framing) follow(data []byte) error {
	for len(data) > 0 {
		used, elementEnded, err := f.step(data)
		if err != nil {
			return err
		}
		data = data[used:]
		if f.replyBytes += used; f.replyBytes+f.payload > f.limit() {
			return nonsense(fmt.Sprintf("reply is longer than %d bytes", f.limit()))
		}
		if elementEnded {
			f.endElement()
		}
	}
	return nil
}

func (f *framing) step(data []byte) (used int, elementEnded bool, err error) {
	if f.payload > 0 {
		used = min(f.payload, len(data))
		f.payload -= used
		return used, f.payload == 0, nil
	}
	if f.kind == 0 {
		switch f.kind = data[0]; f.kind {
		case '+', '-', ':', '$', '*':
			return 1, false, nil
		default:
			return 0, false, nonsense(fmt.Sprintf("reply starts with %q, which is not RESP2", data[:1]))
		}
	}
	end := bytes.IndexByte(data, '\n')
	if used = end + 1; end < 0 {
		used = len(data)
	}
	if f.kind != '+' && f.kind != '-' {
		if f.headerLen+used > maxHeaderBytes {
			return 0, false, nonsense("number in a reply is too long")
		}
		f.headerLen += copy(f.header[f.headerLen:], data[:used])
	}
	if end < 0 {
		return used, false, nil
	}
	elementEnded, err = f.endLine()
	return used, elementEnded, err
}

func (f *framing) endLine() (elementEnded bool, err error) {
	kind, header := f.kind, f.header[:f.headerLen]
	f.kind, f.headerLen = 0, 0
	if kind == '+' || kind == '-' {
		return true, nil
	}
	digits := bytes.TrimSuffix(header, []byte("\r\n"))
	claim, err := strconv.ParseInt(string(digits), 10, 64)
	switch {
	case err != nil:
		return false, nonsense(fmt.Sprintf("%q in a reply is not a number", string(digits)))
	case kind == ':' || string(digits) == "-1" || kind == '*' && claim == 0:
		return true, nil
	case claim < 0:
		return false, nonsense("reply claims a negative length")
	case kind == '$':
		f.payload = int(min(claim, int64(f.limit()))) + len("\r\n")
		return false, nil
	case claim > int64(f.elementLimit()-f.replyElements):
		return false, nonsense(fmt.Sprintf("reply claims more than %d elements", f.elementLimit()))
	case f.depth == maxReplyDepth:
		return false, nonsense(fmt.Sprintf("reply nests deeper than %d arrays", maxReplyDepth))
	}
	f.replyElements += int(claim)
	f.missing[f.depth] = int(claim)
	f.depth++
	return false, nil
}

func (f *framing) endElement() {
	for ; f.depth > 0; f.depth-- {
		if f.missing[f.depth-1]--; f.missing[f.depth-1] > 0 {
			return
		}
	}
	f.replyBytes, f.replyElements = 0, 0
}
