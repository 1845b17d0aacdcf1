package clustertest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/nodetable"
	"github.com/picket-ha/picket/internal/testbed"
)

// Packets are built here from the format, apart from the node's own encoder.
const (
	headerBytes                                                   = 2256
	ping, pong, fail, publish, voteRequest, update, failoverStart = 0, 1, 3, 4, 5, 7, 8
	lengthAt, typeAt, gossipCountAt                               = 4, 12, 14
)

// strangersPacket claims every slot, at a high epoch, for a node that nobody has met.
func strangersPacket(kind uint16, port int, body ...[]byte) []byte {
	packet := slices.Concat(append([][]byte{make([]byte, headerBytes)}, body...)...)
	copy(packet, "RCmb")
	binary.BigEndian.PutUint32(packet[lengthAt:], uint32(len(packet)))
	for at, value := range map[int]int{8: 1, 10: port, typeAt: int(kind), 22: 1000, 30: 1000, 2248: port + testbed.ClusterBusOffset, 2250: int(nodetable.Primary)} {
		binary.BigEndian.PutUint16(packet[at:], uint16(value))
	}
	copy(packet[40:], strings.Repeat("5", 40))
	copy(packet[80:], bytes.Repeat([]byte{0xff}, 2048))
	return packet
}

func patched(packet []byte, at int, with ...byte) []byte {
	packet = slices.Clone(packet)
	copy(packet[at:], with)
	return packet
}

// standing returns what a node holds true of the cluster.
func standing(s *testbed.Server) string {
	lines := []string{clusterInfo(s, "current_epoch"), clusterInfo(s, "state"), clusterInfo(s, "stats_messages_auth-ack_sent")}
	for _, e := range s.NodeTable().Entries {
		e.PingSent, e.PongReceived = 0, 0
		lines = append(lines, e.String())
	}
	return strings.Join(slices.Sorted(slices.Values(lines)), "\n")
}

func TestAStrangerChangesNothing(t *testing.T) {
	c := start(t, testbed.ClusterSpec{Primaries: 2, NodeTimeout: patientTimeout})
	node, peer, port := c.Nodes[0], []byte(c.Nodes[1].NodeID()), testbed.Port(t)
	before, listener := standing(node), dial(t, node.Addr())
	listener.do("SUBSCRIBE news")
	rumour := slices.Concat(bytes.Repeat([]byte("6"), 40), make([]byte, 64))
	copy(rumour[48:], testbed.Host)
	binary.BigEndian.PutUint16(rumour[94:], uint16(port))
	binary.BigEndian.PutUint16(rumour[96:], uint16(port+testbed.ClusterBusOffset))
	link := dial(t, testbed.Addr(node.BusPort()))
	_, err := link.Write(slices.Concat(
		patched(strangersPacket(pong, port, rumour), gossipCountAt, 0, 1),
		strangersPacket(fail, port, peer),
		strangersPacket(update, port, []byte{0, 0, 0, 0, 0, 0, 9, 9}, peer, bytes.Repeat([]byte{0xff}, 2048)),
		patched(strangersPacket(voteRequest, port), 2253, 2),
		strangersPacket(failoverStart, port),
		strangersPacket(publish, port, []byte{0, 0, 0, 4, 0, 0, 0, 5}, []byte("newsfalse")),
		patched(strangersPacket(ping, port, rumour), gossipCountAt, 0, 1),
	))
	must(t, err)
	answer := make([]byte, headerBytes)
	_, err = io.ReadFull(link, answer)
	must(t, err)
	if binary.BigEndian.Uint16(answer[typeAt:]) != pong || string(answer[40:80]) != string(node.NodeID()) {
		t.Errorf("the PING was answered with %q", answer[:80])
	}
	if after := standing(node); after != before {
		t.Errorf("it went from\n%s\nto\n%s", before, after)
	}
	node.Do("SET", testbed.KeyIn(0), "still served")
	node.Do("PUBLISH", "news", "true")
	listener.expect("*[$message $news $true]")
}

func TestABadPacketClosesOnlyItsLink(t *testing.T) {
	beyondRedis(t)
	c := start(t, testbed.ClusterSpec{Primaries: 2, NodeTimeout: patientTimeout})
	node, port := c.Nodes[0], testbed.Port(t)
	before, good, bystander := standing(node), strangersPacket(ping, port), dial(t, testbed.Addr(node.BusPort()))
	for name, packet := range map[string][]byte{
		"a client's request":     []byte("*1\r\n$4\r\nPING\r\n"),
		"too short for a header": patched(good, lengthAt, 0, 0, 0, 8),
		"4 GiB":                  patched(good, lengthAt, 0xff, 0xff, 0xff, 0xff),
		"a PING of 100 MiB":      patched(good, lengthAt, 6, 64, 0, 0),
		"missing gossip":         patched(good, gossipCountAt, 0xff, 0xff),
		"a missing extension":    patched(patched(good, 2214, 0, 1), 2253, 4),
		"an endless extension":   patched(patched(strangersPacket(ping, port, make([]byte, 8)), 2214, 0xff, 0xff), 2253, 4),
		"a FAIL of nobody":       strangersPacket(fail, port),
		"a message past its end": strangersPacket(publish, port, []byte{0xff, 0xff, 0xff, 0xff, 0, 0, 0, 9}, []byte("12345678")),
	} {
		link := dial(t, testbed.Addr(node.BusPort()))
		_, err := link.Write(packet)
		must(t, err)
		// It must be the packet that closes it, and not the idleness that follows.
		must(t, link.SetReadDeadline(time.Now().Add(patientTimeout/2)))
		if answer, err := io.ReadAll(link); len(answer) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s: answered with %d bytes, or left open (%v)", name, len(answer), err)
		}
	}
	_, err := bystander.Write(good)
	must(t, err)
	_, err = io.ReadFull(bystander, make([]byte, headerBytes))
	must(t, err)
	if after := standing(node); after != before {
		t.Errorf("it went from\n%s\nto\n%s", before, after)
	}
}

func TestANodeNeedsAWholeFileOfItsOwn(t *testing.T) {
	beyondRedis(t)
	c := start(t, testbed.ClusterSpec{Primaries: 1})
	owner := c.Nodes[0]
	id, file := owner.NodeID(), filepath.Join(owner.Dir, "nodes.conf")
	owner.Do("CLUSTER", "SAVECONFIG") // The lock must outlast the file's replacement.
	second := testbed.New(t, subject(), testbed.Port(t), "cluster-enabled yes", fmt.Sprintf("cluster-config-file %q", file))
	if second.Launch(); second.Wait() == 0 || !strings.Contains(second.Log(), "nodes.conf") {
		t.Fatal("a second node did not refuse the file by its name")
	}
	owner.Kill()
	second.Start()
	if second.NodeID() != id {
		t.Error("the file did not pass to the next node")
	}
	second.Kill()
	const damaged = "not a node\n"
	must(t, os.WriteFile(file, []byte(damaged), 0o600))
	owner.Launch()
	if status := owner.Wait(); status != 1 {
		t.Errorf("a damaged file ended it with status %d", status)
	}
	if text, _ := os.ReadFile(file); string(text) != damaged {
		t.Errorf("the damaged file was replaced with %q", text)
	}
}
