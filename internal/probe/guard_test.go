package probe

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

func oversizedReplies() []string {
	return []string{
		"$99999999999\r\n", "*99999999999\r\n", "%99999999999\r\n", "$-2\r\n", "$" + strings.Repeat("0", 30),
		"*2\r\n*1023\r\n", "*2\r\n+OK\r\n$1048570\r\n", strings.Repeat("*1\r\n", maxReplyDepth+1),
		"+" + strings.Repeat("x", maxReplyBytes), "HTTP/1.1 400 Bad Request\r\n",
	}
}

func TestJunkServerIsRejected(t *testing.T) {
	t.Parallel()
	for _, junk := range append(oversizedReplies(), "*0\r\n", "$-1\r\n", "+what\r\n") {
		port := scripted(t, func(string) string { return junk })
		r := newRig(t, model.Credentials{})
		for op := model.Ping; op <= model.Follow; op++ {
			r.wantNode(request(port, op), model.Rejected)
		}
		r.wantPeer(model.PeerRequest{Peer: local(port)}, model.Rejected)
		r.Close()
	}
}

func randomReply(random *rand.Rand, depth int) string {
	leaves := []string{"+OK\r\n", "-ERR $9\r\n", ":-9223372036854775808\r\n", "$-1\r\n", "*-1\r\n", "*0\r\n", "$0\r\n\r\n", "$12\r\n*999999999\r\n\r\n"}
	if depth == maxReplyDepth || random.IntN(2) == 0 {
		return leaves[random.IntN(len(leaves))]
	}
	return "*2\r\n" + randomReply(random, depth+1) + randomReply(random, depth+1)
}

func TestFramingFindsEachReplysEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var f framing
	for range 5000 {
		reply := randomReply(random, 0)
		for rest := []byte(reply); len(rest) > 0; {
			n := 1 + random.IntN(len(rest))
			err := f.follow(rest[:n])
			if rest = rest[n:]; err != nil || (f.replyBytes == 0) != (len(rest) == 0) {
				t.Fatalf("%q with %d bytes left: %v, %+v", reply, len(rest), err, f)
			}
		}
	}
}

func TestTimeoutWithinAReplyIsFinal(t *testing.T) {
	for sent, want := range map[string]error{"$2\r\nab\r\n": os.ErrDeadlineExceeded, "$20\r\nab\r\n": errTornReply} {
		near, far := net.Pipe()
		go func() { _, _ = io.WriteString(far, sent) }()
		conn, buffer := &guardedConn{Conn: near}, make([]byte, 64)
		if _, err := conn.Read(buffer); err != nil {
			t.Fatal(err)
		}
		_ = conn.SetReadDeadline(time.Unix(1, 0))
		if _, err := conn.Read(buffer); !errors.Is(err, want) {
			t.Errorf("after %q: %v", sent, err)
		}
	}
}

func FuzzFraming(f *testing.F) {
	f.Add([]byte(subscribed), uint8(5))
	f.Add([]byte("$99999999999\r\n"), uint8(3))
	f.Fuzz(func(t *testing.T, data []byte, at uint8) {
		var whole, split framing
		cut := min(int(at), len(data))
		wholeErr, splitErr := whole.follow(data), split.follow(data[:cut])
		if splitErr == nil {
			splitErr = split.follow(data[cut:])
		}
		if (wholeErr == nil) != (splitErr == nil) || wholeErr == nil && (whole != split || whole.payload > maxReplyBytes) {
			t.Fatalf("whole: %v %+v; split: %v %+v", wholeErr, whole, splitErr, split)
		}
	})
}
