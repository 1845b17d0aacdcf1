package listen

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
)

// OpenUnix listens on a Unix socket, which is removed when the listener is closed.
// Permissions of 0 leave them to the umask. It replaces a socket that a dead
// process left behind, but neither a live one nor any other file.
func OpenUnix(ctx context.Context, path string, permissions fs.FileMode) (net.Listener, error) {
	if isAbandoned(ctx, path) {
		_ = os.Remove(path) // If it stays, Listen says so.
	}
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		if permissions == 0 {
			return nil
		}
		// On Linux the file is created with the socket's mode, so it is never more open than was asked.
		return socket.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), uint32(permissions)) })
	}}
	listener, err := config.Listen(ctx, "unix", path)
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("%w (another server, or a file that is not a socket, is there)", syscall.EADDRINUSE)
	}
	if err == nil && permissions != 0 {
		if err = os.Chmod(path, permissions); err != nil {
			_ = listener.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("unixsocket %q: %w", path, err)
	}
	return listener, nil
}

func isAbandoned(ctx context.Context, path string) bool {
	if file, err := os.Lstat(path); err != nil || file.Mode().Type() != fs.ModeSocket {
		return false
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
