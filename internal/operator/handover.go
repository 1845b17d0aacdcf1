package operator

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

const (
	// A switchover can be refused for a moment, as when several shards of one host hand over at once.
	handoverAttempts = 6
	handoverPause    = 500 * time.Millisecond
	// repointWait bounds the wait for the other nodes to follow the new primary.
	repointWait = 3 * time.Second
)

// Leaver is a node that is about to stop, by the addresses that supervisors may have for it.
type Leaver struct {
	Ports []uint16
	// Announced has the addresses by which it is reached through NAT.
	Announced []model.Addr
	// Hosts are the node's own, and Machine those of the whole machine. Either may hold names.
	Hosts, Machine []string
	Lookup         func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func (l Leaver) is(ctx context.Context, node snapshot.Node) bool {
	addr, err := ParseAddr(node.Addr)
	return err == nil && (slices.Contains(l.Announced, addr) || slices.Contains(l.Ports, addr.Port) && l.leadsTo(ctx, addr.Host, l.Hosts))
}

func (l Leaver) leadsTo(ctx context.Context, host string, hosts []string) bool {
	if slices.Contains(hosts, host) {
		return true
	}
	found, _ := l.Lookup(ctx, "ip", host) // A name that does not resolve is taken for another machine's.
	return slices.ContainsFunc(found, func(ip netip.Addr) bool { return slices.Contains(hosts, ip.Unmap().String()) })
}

// HandedOver is the end of a handover. Switched is nil if the node was no primary.
type HandedOver struct {
	Switched *Switched `json:"switched"`
}

// String is for a terminal.
func (h HandedOver) String() string {
	if h.Switched == nil {
		return line("this node is no group's primary, so there is nothing to hand over")
	}
	return h.Switched.String()
}

// Handover has the supervisors replace the node if it is a primary. All of it takes at most the Timeout.
func (c Client) Handover(ctx context.Context, node Leaver) (result HandedOver, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	for attempt := 0; ; attempt++ {
		groups, _, err := c.survey(ctx, "")
		if err != nil {
			return result, err
		}
		index := slices.IndexFunc(groups, func(views []view) bool { return node.is(ctx, views[0].Primary) })
		if index < 0 {
			return result, nil
		}
		group := groups[index][0]
		successors, err := node.successors(ctx, group)
		if err != nil {
			return result, Refused(err)
		}
		switched, err := c.Switchover(ctx, model.Switchover{Group: group.Name, To: successors[attempt%len(successors)]})
		if err == nil {
			c.awaitRepointing(ctx, group.from, switched)
			return HandedOver{&switched}, nil
		}
		if ExitCode(err) != exitRefused || attempt+1 == handoverAttempts || strings.Contains(err.Error(), "NOPERM") {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(handoverPause):
		}
	}
}

// successors lists whom to ask for in turn, where zero leaves the choice to the supervisors.
// Replicas on other machines go first, as those on this one may be about to stop too.
func (l Leaver) successors(ctx context.Context, group view) ([]model.Addr, error) {
	if up := group.peersUp() + 1; up <= (len(group.Peers)+1)/2 {
		return nil, errors.New("most of the supervisors are down, so nobody can take over")
	}
	var remote []model.Addr
	local := false
	for _, replica := range group.Replicas {
		switch addr, err := ParseAddr(replica.Addr); {
		case err != nil || replica.Down:
		case l.leadsTo(ctx, addr.Host, l.Machine):
			local = true
		default:
			remote = append(remote, addr)
		}
	}
	switch {
	case local:
		return append(remote, model.Addr{}), nil
	case len(remote) > 0:
		return []model.Addr{{}}, nil
	}
	return nil, errors.New("no replica is up, so nobody can take over")
}

// awaitRepointing lets the leader finish, as it may be this machine's supervisor and the next to stop.
// If it does not, the others repair what is left.
func (c Client) awaitRepointing(ctx context.Context, supervisor string, switched Switched) {
	c.Timeout = repointWait
	_ = c.await(ctx, func(ctx context.Context) error {
		views, err := c.read(ctx, supervisor, switched.Group)
		if len(views) == 1 && slices.ContainsFunc(views[0].Replicas, func(n snapshot.Node) bool { return !n.Down && n.Upstream != switched.Primary }) {
			return errors.New("a node does not follow the new primary yet")
		}
		return err
	})
}
