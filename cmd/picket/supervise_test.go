package main

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

func linkAs(t *testing.T, name string) string {
	link := filepath.Join(t.TempDir(), name)
	if err := os.Symlink(testbed.Picket(t), link); err != nil {
		t.Fatal(err)
	}
	return link
}

func TestSentinelsNamesAnswerHelpAndVersion(t *testing.T) {
	for _, name := range []string{"redis-sentinel", "valkey-sentinel"} {
		for flag, want := range map[string]string{"-v": "picket version", "--version": "picket version", "--help": name + " [FILE]"} {
			if p := testbed.Run(t, linkAs(t, name), flag); p.Wait() != 0 || !strings.Contains(p.Log(), want) {
				t.Errorf("%s %s printed %q", name, flag, p.Log())
			}
		}
	}
}

func TestUnderSentinelsNameItServesUntilTerminated(t *testing.T) {
	link := linkAs(t, "redis-sentinel")
	dir, err := os.MkdirTemp("", "socket") // A socket's path must be short.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	manager, err := net.ListenPacket("unixgram", filepath.Join(dir, "notify"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = manager.Close() }()
	t.Setenv("NOTIFY_SOCKET", manager.LocalAddr().String())

	p := testbed.Run(t, link, "--bind", testbed.Host, "--port", strconv.Itoa(testbed.Port(t)), "--pidfile", "pid")
	_ = manager.SetDeadline(time.Now().Add(testbed.Patience))
	message := make([]byte, 64)
	if n, _, err := manager.ReadFrom(message); !strings.HasPrefix(string(message[:n]), "READY=1\n") {
		t.Fatalf("systemd would hear %q, %v", message[:n], err)
	}
	pidFile := filepath.Join(p.Dir, "pid")
	if text, err := os.ReadFile(pidFile); string(text) != strconv.Itoa(p.PID())+"\n" {
		t.Errorf("the pid file holds %q, %v", text, err)
	}
	p.Signal(syscall.SIGHUP)
	testbed.Eventually(t, "a reload", func() bool { return strings.Contains(p.Log(), "reloaded") })
	if code := p.Terminate(); code != 0 {
		t.Errorf("exit status %d", code)
	}
	if _, err := os.Stat(pidFile); err == nil {
		t.Error("the pid file is left behind")
	}
}
