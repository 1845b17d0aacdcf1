package operator

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

// Removed is a member whose removal is committed.
type Removed struct {
	Group            string          `json:"group"`
	Member           snapshot.Member `json:"removed"`
	CommittedMembers int             `json:"committed_members"`
}

// String is for a terminal.
func (r Removed) String() string {
	return line("%s: removed member %s at %s; committed members: %d", r.Group, r.Member.ID, r.Member.Addr, r.CommittedMembers)
}

// RemoveMember removes a stopped member, named by its address or its ID, and waits for the commit.
func (c Client) RemoveMember(ctx context.Context, group, who string) (Removed, error) {
	who, err := parseMember(who)
	if err != nil {
		return Removed{}, err
	}
	v, err := c.find(ctx, group)
	switch {
	case err != nil:
		return Removed{}, err
	case newGroup(v).Mode == modeAsync:
		return Removed{}, fail(exitRefused, "%s has durability async, and so no members", v.Name)
	case v.Primary.Down:
		return Removed{}, fail(exitRefused, "only a working primary can remove a member, and %s", v.Problem)
	}
	primary, _, err := c.inspect(ctx, v.Primary.Addr)
	if err != nil {
		return Removed{}, fail(exitError, "primary %s: %v", v.Primary.Addr, err)
	}
	member, err := pickMember(primary.Durability.Members, v.Replicas, who)
	if err != nil {
		return Removed{}, err
	}
	if err := c.node(primary.Addr).order(ctx, "PICKET", "REMOVE", string(member.ID)); err != nil {
		return Removed{}, err
	}
	removed := Removed{Group: v.Name, Member: member}
	err = c.await(ctx, func(ctx context.Context) error {
		now, committed, err := c.inspect(ctx, primary.Addr)
		switch ledger := now.Durability.Members; {
		case err != nil:
			return err
		case !now.Durability.Leading:
			return errors.New(primary.Addr + " is no longer the primary")
		case hasMember(ledger, member.ID) || committed != len(ledger):
			return errors.New("the removal is not committed yet")
		}
		removed.CommittedMembers = committed
		return nil
	})
	return removed, err
}

func parseMember(text string) (string, error) {
	if id, err := model.ParseToken[model.NodeID](strings.ToLower(strings.TrimSpace(text))); err == nil && id != "" {
		return string(id), nil
	}
	addr, err := ParseAddr(text)
	if err != nil {
		return "", fail(exitError, "%.64q is neither HOST:PORT nor a member's ID of %d hexadecimal digits", text, model.TokenLength)
	}
	return addr.String(), nil
}

// pickMember takes an ID, an address in the ledger, or else the address at which a supervisor knows the node.
func pickMember(members []snapshot.Member, known []snapshot.Node, who string) (snapshot.Member, error) {
	found := slices.DeleteFunc(slices.Clone(members), func(m snapshot.Member) bool { return string(m.ID) != who && m.Addr != who })
	if i := slices.IndexFunc(known, func(n snapshot.Node) bool { return n.Addr == who }); i >= 0 && len(found) == 0 {
		found = slices.DeleteFunc(slices.Clone(members), func(m snapshot.Member) bool { return m.ID != known[i].Durability.Node })
	}
	if len(found) == 1 {
		return found[0], nil
	}
	var list []string
	for _, m := range members {
		list = append(list, string(m.ID)+" at "+m.Addr)
	}
	if len(found) > 1 {
		return snapshot.Member{}, fail(exitRefused, "several members are at %s; give an ID: %s", who, strings.Join(list, ", "))
	}
	return snapshot.Member{}, fail(exitRefused, "%s is not a member; the primary lists [%s]", who, strings.Join(list, ", "))
}
