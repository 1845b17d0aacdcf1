package supervisor

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/testbed"
)

func TestWhichAddressANameKeeps(t *testing.T) {
	var answers []netip.Addr
	r := newResolver(func(context.Context, string) ([]netip.Addr, error) { return answers, nil }, nil, zap.NewNop())
	for _, step := range []struct{ answers, reported, located string }{
		{"", "", "db"},
		{"::1 ::ffff:127.0.0.2 127.0.0.3", "127.0.0.2", "127.0.0.2"},
		{"127.0.0.3 ::ffff:127.0.0.2", "127.0.0.2", "127.0.0.2"},
		{"", "", "127.0.0.2"},
		{"::1", "::1", "::1"},
		{"127.0.0.2 ::1", "::1", "::1"},
	} {
		answers = nil
		for text := range strings.FieldsSeq(step.answers) {
			answers = append(answers, netip.MustParseAddr(text))
		}
		if reported, located := r.resolve(t.Context(), "db").IP, r.locate(model.Addr{Host: "db"}).Host; reported != step.reported || located != step.located {
			t.Errorf("%+v: reported %q, located %q", step, reported, located)
		}
	}
}

func TestHungNamesDoNotStarveASoundOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newResolver(func(ctx context.Context, name string) ([]netip.Addr, error) {
			if name != "sound" {
				<-ctx.Done()
			}
			return []netip.Addr{netip.IPv6Loopback()}, ctx.Err()
		}, nil, zap.NewNop())
		// Until they have failed once, only fewer than maxLookups leave room.
		for _, hung := range []int{maxLookups - 1, 2*maxLookups - 2, 3*maxLookups - 3} {
			var lookups sync.WaitGroup
			for i := range hung {
				lookups.Go(func() { r.resolve(t.Context(), fmt.Sprint(i)) })
			}
			synctest.Wait()
			began := time.Now()
			if host := r.resolve(t.Context(), "sound"); host.IP != "::1" || time.Since(began) > 0 {
				t.Errorf("beside %d hung names, got %+v after %v", hung, host, time.Since(began))
			}
			lookups.Wait()
		}
	})
}

func TestFailoverNeedsNoResolver(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]string{"fails": "", "hangs": hang} {
		for _, restarted := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, restarted %t", name, restarted), func(t *testing.T) {
				t.Parallel()
				nodes := startPair(t)
				r := newRig(t, "sentinel resolve-hostnames yes", monitor("db.test", nodes.primary.Port))
				r.names.set(testbed.Host)
				r.start().awaitReplica()
				r.want("sentinel flushconfig", "OK")
				r.names.set(fault)
				if restarted {
					r.restart()
					r.awaitReplica()
					r.await("sentinel master g", "runid "+nodes.primary.Info("run_id"))
				}
				testbed.Eventually(t, "a lookup to meet the fault", r.names.wasAsked)
				nodes.primary.Kill()
				r.awaitPrimary(nodes.replica)
				if fault == hang && r.logged("cannot resolve") {
					t.Error("the failover outlasted the hung lookup")
				}
			})
		}
	}
}

func TestANameThatMovesIsFollowed(t *testing.T) {
	t.Parallel()
	const elsewhere = "127.0.0.2"
	first := testbed.Start(t, testbed.Redis)
	r := newRig(t, "sentinel resolve-hostnames yes", monitor("db.test", first.Port))
	r.names.set(testbed.Host)
	r.start().await("sentinel master g", "runid "+first.Info("run_id"))
	first.Kill()
	testbed.New(t, testbed.Redis, first.Port, "bind "+elsewhere).Launch()
	r.awaitLog("+sdown")
	r.names.set(elsewhere)
	r.awaitLog("-sdown")
	r.want("sentinel get-master-addr-by-name g", elsewhere)
}

func TestMonitorLooksANameUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, "sentinel resolve-hostnames yes").start()
	command := fmt.Sprintf("sentinel monitor g db.test %d 1", testbed.Port(t))
	r.want(command, string(errUnresolved))

	r.names.set(hang)
	hung := make(chan struct{})
	go func() {
		defer close(hung)
		r.ask(fmt.Sprintf("sentinel monitor other hung.test %d 1", testbed.Port(t)))
	}()
	testbed.Eventually(t, "a lookup", r.names.wasAsked)
	r.names.set(testbed.Host)
	r.want(command, "OK")
	r.want("sentinel get-master-addr-by-name g", testbed.Host)
	if !r.logged("+monitor master g " + testbed.Host) {
		t.Error("+monitor does not give the address")
	}
	if isClosed(hung) {
		t.Error("one MONITOR waited for another's lookup")
	}
	r.want("sentinel config set announce-hostnames yes", "OK")
	r.want("sentinel get-master-addr-by-name g", "db.test")
	r.stop()
	<-hung
}
