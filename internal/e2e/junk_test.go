package e2e

import (
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/testbed"
)

const helloChannel = "__sentinel__:hello"

func TestJunkChangesNothing(t *testing.T) {
	picketOnly(t)
	t.Parallel()
	d := deploy(t, layout{downAfter: 5 * time.Second})
	target := d.supervisors[0]
	for _, hello := range junkHellos(d) {
		d.primary.Do("PUBLISH", helloChannel, hello)
		target.Do("PUBLISH", helloChannel, hello)
	}
	for _, junk := range []string{
		"\x00\xff\xfe\r\n", "*x\r\n", "*1\r\n$-7\r\n", "*1\r\n$99999999999\r\n", "*99999999999\r\n",
		"*2\r\n$4\r\nPING\r\n", "\"unbalanced\r\n", strings.Repeat("x", 1<<20),
	} {
		sendAndHangUp(t, target.Addr(), junk)
	}

	d.primary.awaitHellos(len(d.supervisors))
	for _, s := range d.supervisors {
		s.events.wantNone("+new-epoch", "+config-update-from", "+sentinel-invalid-addr", "+sentinel-address-switch")
		wantEqual(t, "the config epoch", s.status(d.group)["config-epoch"], "0")
		wantEqual(t, "the count of peers", len(s.list("SENTINELS", d.group)), 2)
		must(t, s.seesHealthy(d.group, d.supervisors))
	}
	d.wantNoPromotion()

	// The subscriptions of the test and of the supervisors have survived.
	d.primary.Kill()
	d.awaitSwitch(d.group)
}

// junkHellos spoils, one field at a time, a hello that would move the primary.
func junkHellos(d *deployment) []string {
	unusedPort := strconv.Itoa(testbed.Port(d.t))
	spoil := func(field int, value string) string {
		fields := []string{
			testbed.Host, unusedPort, strings.Repeat("a", 40), "9",
			d.name, testbed.Host, strconv.Itoa(d.replicas[0].publicPort), "9",
		}
		fields[field] = value
		return strings.Join(fields, ",")
	}
	return []string{
		"", "junk", ",,,,,,,", "\x00\xff\r\n", strings.Repeat(",", 1<<16),
		spoil(0, ""), spoil(1, "70000"), spoil(2, "not an ID"), spoil(3, "-1"), spoil(4, "unknown-group"),
		spoil(5, ""), spoil(6, "port"), spoil(6, unusedPort), spoil(7, "99999999999999999999999"), spoil(7, "9,extra"),
	}
}

// sendAndHangUp returns once the server has read the bytes and closed its side.
func sendAndHangUp(t *testing.T, addr, data string) {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	defer func() { _ = conn.Close() }()
	must(t, conn.SetDeadline(time.Now().Add(testbed.Patience)))
	_, _ = io.WriteString(conn, data) // The server may close first.
	_ = conn.(*net.TCPConn).CloseWrite()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the connection stayed open after %.40q", data)
	}
}
