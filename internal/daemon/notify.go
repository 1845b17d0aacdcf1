package daemon

import (
	"net"
	"os"
)

// notifyManager tells systemd that a unit of Type=notify has started. It ignores
// errors: the server is of use without it, and systemd reports a start that timed out.
func notifyManager() {
	if path := os.Getenv("NOTIFY_SOCKET"); path != "" {
		if socket, err := net.Dial("unixgram", path); err == nil {
			_, _ = socket.Write([]byte("READY=1\n"))
			_ = socket.Close()
		}
	}
}
