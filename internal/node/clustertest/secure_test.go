package clustertest

import (
	"crypto/tls"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestMixedClusterOverTLS(t *testing.T) {
	t.Parallel()
	certificate := testbed.NewAuthority(t).Issue("node")
	c := testbed.StartClusterNodes(t, testbed.ClusterSpec{Certificate: &certificate})
	plainPorts := map[*testbed.Server]int{}
	for _, kind := range []testbed.Kind{testbed.PicketNode, testbed.Redis, testbed.PicketNode} {
		port := testbed.Port(t)
		node := c.SpareOf(kind, fmt.Sprint("port ", port), "tls-auth-clients optional")
		c.Nodes, plainPorts[node] = append(c.Nodes, node), port
	}
	ours, theirs, replica := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	picket := func(args ...string) {
		p := testbed.Run(t, append(append([]string{testbed.Picket(t), "cluster"}, args...),
			"--cacert", certificate.CAFile, "--cert", certificate.CertFile, "--key", certificate.KeyFile)...)
		if p.Wait() != 0 {
			t.Fatalf("picket cluster %v: %s", args, p.Log())
		}
	}
	ours.Do("CLUSTER", "ADDSLOTSRANGE", 0, 16382)
	theirs.Do("CLUSTER", "ADDSLOTS", 16383)
	theirs.Meet(ours, replica)
	replica.Meet(ours)
	replica.Replicate(theirs)
	c.Wait()

	// Each client is sent to the port that is like its own, also by a node that has read its table back.
	replica.Restart()
	c.Wait()
	for _, pair := range [][2]*testbed.Server{{ours, theirs}, {theirs, ours}, {replica, ours}} {
		asked, owner := pair[0], pair[1]
		key := testbed.KeyIn(owner.Self().Slots[0].First)
		plain := redis.NewClient(&redis.Options{Addr: testbed.Addr(plainPorts[asked]), Protocol: 2})
		for client, port := range map[*redis.Client]int{asked.Client(): owner.Port, plain: plainPorts[owner]} {
			addr, shards := testbed.Addr(port), fmt.Sprintf("port %d tls-port %d", plainPorts[owner], owner.Port)
			for answer, want := range map[string]string{
				client.Get(t.Context(), key).String(): addr, client.ClusterNodes(t.Context()).Val(): addr + "@",
				client.Do(t.Context(), "CLUSTER", "SLOTS").String(): strings.Replace(addr, ":", " ", 1), client.Do(t.Context(), "CLUSTER", "SHARDS").String(): shards,
			} {
				if !strings.Contains(answer, want) {
					t.Errorf("%s answers %s, want %s in it", asked, answer, want)
				}
			}
		}
		_ = plain.Close()
	}

	key := testbed.KeyIn(0)
	ours.Do("SET", key, "v")
	for _, move := range [][2]*testbed.Server{{ours, theirs}, {theirs, ours}} {
		from, to := move[0], move[1]
		to.Do("CLUSTER", "SETSLOT", 0, "IMPORTING", string(from.NodeID()))
		from.Do("CLUSTER", "SETSLOT", 0, "MIGRATING", string(to.NodeID()))
		picket("check", "--fix", ours.Addr())
		c.Wait()
		to.Do("GET", key)
	}

	anonymous := certificate.ClientConfig()
	anonymous.Certificates = nil
	conn, err := tls.Dial("tcp", testbed.Addr(ours.BusPort()), anonymous)
	if err == nil {
		_ = conn.SetDeadline(time.Now().Add(testbed.Patience))
		_, err = io.ReadAll(conn)
		_ = conn.Close()
	}
	if !strings.Contains(fmt.Sprint(err), "certificate required") {
		t.Errorf("the bus answers a caller without a certificate with %v", err)
	}
}
