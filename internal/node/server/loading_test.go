package server_test

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

// A client that is told "master" stays connected, and would later read a replica's stale data.
func TestLoadingReplicaIsNoPrimary(t *testing.T) {
	primaryPort := testbed.Port(t)
	node := testbed.New(t, testbed.PicketNode, testbed.Port(t), fmt.Sprintf("replicaof %s %d", testbed.Host, primaryPort))
	// Nobody writes to the pipe, so the load never ends.
	if err := syscall.Mkfifo(filepath.Join(node.Dir, "dump.rdb"), 0o600); err != nil {
		t.Fatal(err)
	}
	node.Launch()
	testbed.Eventually(t, "the load to start", func() bool { return node.Info("loading") == "1" })
	want := fmt.Sprintf("[slave %s %d connect -1]", testbed.Host, primaryPort)
	if got := fmt.Sprint(node.Do("ROLE").Val()); got != want {
		t.Errorf("ROLE is %s, want %s", got, want)
	}
	if got := node.Info("role"); got != "slave" {
		t.Errorf("INFO has role:%s", got)
	}
}
