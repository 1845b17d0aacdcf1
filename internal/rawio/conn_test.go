package rawio

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestItActsAsAConn(t *testing.T) {
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer func() { _ = listener.Close() }()
	sender := must(Wrap(must(net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)))))
	receiver := must(Wrap(must(listener.AcceptTCP())))
	defer func() { _ = receiver.Close() }()

	_ = receiver.SetReadDeadline(time.Now().Add(time.Millisecond))
	if n, err := receiver.Read(make([]byte, 1)); n != 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a silent socket gives %d, %v", n, err)
	}
	_ = receiver.SetReadDeadline(time.Time{})
	sent, result := make([]byte, 16<<20), make(chan error, 1) // More than the kernel holds.
	must(rand.Read(sent))
	go func() {
		_, err := sender.Write(sent)
		result <- errors.Join(err, sender.Close())
	}()
	if got, err := io.ReadAll(receiver); err != nil || !bytes.Equal(got, sent) || <-result != nil {
		t.Errorf("got %d bytes, and %v", len(got), err)
	}
}
