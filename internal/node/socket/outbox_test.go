package socket

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"
)

func connected(t *testing.T) (*Outbox, net.Conn) {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(err)
	peer, err := net.Dial("tcp", listener.Addr().String())
	must(err)
	conn, err := listener.AcceptTCP()
	must(err)
	var writers sync.WaitGroup
	t.Cleanup(func() {
		_, _, _ = listener.Close(), peer.Close(), conn.Close()
		writers.Wait()
	})
	must(peer.SetDeadline(time.Now().Add(time.Minute)))
	_, out, err := New(conn, new(Buffers), writers.Go)
	must(err)
	return out, peer
}

// put queues some megabytes, in parts of every size, and returns them.
func put(out *Outbox, seed byte, between func()) (all []byte) {
	source := rand.NewChaCha8([32]byte{seed})
	for random := rand.New(source); len(all) < 8<<20; between() {
		part := make([]byte, random.IntN(1<<random.IntN(20)))
		_, _ = source.Read(part)
		out.Put(part)
		all = append(all, part...)
	}
	return all
}

func TestOutputThatPilesUpKeepsItsOrder(t *testing.T) {
	out, peer := connected(t)
	early := put(out, 1, func() {})
	if unsent, ok := out.Reserve(); !ok || !bytes.Equal(unsent, early) {
		t.Fatalf("the reservation got %d bytes that are not the %d queued", len(unsent), len(early))
	}
	want := put(out, 2, out.Flush)
	if out.Unsent() != len(want) {
		t.Errorf("%d bytes count as unsent, want %d", out.Unsent(), len(want))
	}
	out.Release()
	want = append(want, put(out, 3, out.Flush)...)
	got := make([]byte, len(want))
	if _, err := io.ReadFull(peer, got); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the peer got other bytes (%v)", err)
	}
	if out.Finish(time.Now().Add(time.Minute)); out.Unsent() != 0 {
		t.Errorf("%d bytes still count as unsent", out.Unsent())
	}
}

func TestOutputThatPilesUpIsNotMoved(t *testing.T) {
	out, _ := connected(t)
	for range 100_000 {
		if out.Put(make([]byte, 100)); len(out.ready) > pieceSize {
			t.Fatalf("one buffer has grown to %d bytes", len(out.ready))
		}
	}
}
