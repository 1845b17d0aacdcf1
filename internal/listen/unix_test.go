package listen

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"syscall"
	"testing"
)

func TestUnixSocket(t *testing.T) {
	t.Chdir(t.TempDir()) // A socket's path is at most some hundred bytes.
	const path = "picket.sock"
	first, err := OpenUnix(t.Context(), path, 0o770)
	if err != nil {
		t.Fatal(err)
	}
	if file, err := os.Stat(path); err != nil || file.Mode().Perm() != 0o770 {
		t.Fatalf("got %v, %v", file, err)
	}
	if _, err := OpenUnix(t.Context(), path, 0); !errors.Is(err, syscall.EADDRINUSE) {
		t.Fatalf("a live socket gave %v", err)
	}
	first.(*net.UnixListener).SetUnlinkOnClose(false)
	_ = first.Close()
	second, err := OpenUnix(t.Context(), path, 0)
	if err != nil {
		t.Fatalf("a dead socket gave %v", err)
	}
	_ = second.Close()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("after Close: %v", err)
	}

	if err := os.WriteFile(path, []byte("data"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = OpenUnix(t.Context(), path, 0)
	if content, _ := os.ReadFile(path); err == nil || string(content) != "data" {
		t.Fatalf("an ordinary file gave %v, and now holds %q", err, content)
	}
}
