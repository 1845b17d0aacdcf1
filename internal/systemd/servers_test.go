package systemd_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

const beat = "WATCHDOG=1"

// service is a server whose manager is the test.
type service struct {
	*testbed.Server
	t      *testing.T
	socket net.PacketConn
}

func start(t *testing.T, kind testbed.Kind, config ...string) service {
	dir, err := os.MkdirTemp("", "socket") // A socket's path must be short.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket, err := net.ListenPacket("unixgram", filepath.Join(dir, "notify"))
	must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	t.Setenv("NOTIFY_SOCKET", socket.LocalAddr().String())
	t.Setenv("WATCHDOG_USEC", "200000")
	s := service{testbed.Start(t, kind, config...), t, socket}
	s.await("READY=1\nSTATUS=")
	return s
}

// next returns false if no message comes in time.
func (s service) next(limit time.Duration) (string, bool) {
	must(s.t, s.socket.SetDeadline(time.Now().Add(limit)))
	message := make([]byte, 4096)
	n, _, err := s.socket.ReadFrom(message)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		must(s.t, err)
	}
	return string(message[:n]), err == nil
}

func (s service) await(text string) string {
	s.t.Helper()
	for deadline := time.Now().Add(testbed.Patience); ; {
		message, came := s.next(time.Until(deadline))
		if !came {
			s.t.Fatalf("the manager never heard %q", text)
		}
		if strings.Contains(message, text) {
			return message
		}
	}
}

func (s service) reloadWith(line string) (status string) {
	s.t.Helper()
	text, err := os.ReadFile(s.ConfigPath)
	must(s.t, err)
	must(s.t, os.WriteFile(s.ConfigPath, append(text, line+"\n"...), 0o600))
	s.Signal(syscall.SIGHUP)
	s.await("RELOADING=1\nMONOTONIC_USEC=")
	return s.await("READY=1")
}

// send does not wait for the reply.
func (s service) send(command string) {
	conn, err := net.Dial("tcp", s.Addr())
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	_, err = conn.Write([]byte(command + "\r\n"))
	must(s.t, err)
}

func TestTheManagerHearsOfAServersWholeLife(t *testing.T) {
	for kind, supervised := range map[testbed.Kind]string{testbed.PicketSupervisor: "systemd", testbed.PicketNode: "auto"} {
		t.Run(string(kind), func(t *testing.T) {
			s := start(t, kind, "supervised "+supervised)
			s.await(beat)
			if status := s.reloadWith("pidfile pid"); !strings.Contains(status, "takes a restart: pidfile") {
				t.Errorf("after a change of pidfile: %q", status)
			}
			status := s.reloadWith(`"nonsense\nSTOPPING=1" 1`)
			if !strings.Contains(status, "old configuration stays in use") || !strings.Contains(status, ".conf:") || strings.Count(status, "\n") != 2 {
				t.Errorf("after a bad line: %q", status)
			}
			s.await(beat)
			s.Signal(syscall.SIGTERM)
			s.await("STOPPING=1")
			if code := s.Wait(); code != 0 {
				t.Errorf("exit status %d", code)
			}
		})
	}
}

func TestANodeFeedsTheWatchdogDuringAScript(t *testing.T) {
	s := start(t, testbed.PicketNode, "busy-reply-threshold 1")
	s.send(`EVAL "while true do end" 0`)
	testbed.Eventually(t, "the script to run", func() bool { return strings.Contains(s.Log(), "keeping the node busy") })
	for came := true; came; {
		_, came = s.next(time.Millisecond)
	}
	for range 4 {
		s.await(beat)
	}
}

func TestANodeThatHangsStarvesTheWatchdog(t *testing.T) {
	s := start(t, testbed.PicketNode, "enable-debug-command yes")
	s.await(beat)
	s.send("DEBUG SLEEP 1000")
	testbed.Eventually(t, "the beats to end", func() bool {
		_, came := s.next(400 * time.Millisecond)
		return !came
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
