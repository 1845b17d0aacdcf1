package config

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/picket-ha/picket/internal/model"
)

// groupDraft is a Group in the making. Its hosts are not yet resolved.
type groupDraft struct {
	Group
	seed     model.GroupState
	replicas []knownMember
	voters   []knownMember
}

// knownMember is a replica or a voter that Redis Sentinel wrote down.
type knownMember struct {
	from entry
	addr model.Addr
	id   model.SupervisorID
}

func applyMonitor(d *draft, e entry) (err error) {
	if err := checkGroupName(e.group); err != nil {
		return err
	}
	d.group.Name = e.group
	if d.group.Primary, err = model.ParseAddr(e.values[0], e.values[1]); err != nil {
		return err
	}
	if d.group.Quorum, err = parseCount(e.values[2]); err != nil {
		return fmt.Errorf("quorum %w", err)
	}
	return nil
}

func applyKnownReplica(d *draft, e entry) error {
	addr, err := model.ParseAddr(e.values[0], e.values[1])
	d.group.replicas = append(d.group.replicas, knownMember{from: e, addr: addr})
	return err
}

func applyKnownVoter(d *draft, e entry) error {
	// Redis Sentinel writes port 0 for a peer whose address another has taken.
	if len(e.values) < 3 || e.values[1] == "0" {
		d.warn(e, "is ignored, because it has no ID or no port")
		return nil
	}
	addr, addrErr := model.ParseAddr(e.values[0], e.values[1])
	id, idErr := model.ParseSupervisorID(e.values[2])
	d.group.voters = append(d.group.voters, knownMember{from: e, addr: addr, id: id})
	return cmp.Or(addrErr, idErr)
}

// settleGroup completes the current group, and adds it to Groups and Seed.
func (d *draft) settleGroup(given map[string]entry) (err error) {
	g := &d.group
	if g.Primary.Host, err = d.hosts.resolve(g.Primary.Host); err != nil {
		return given["monitor"].wrap(err)
	}
	g.CrashDownAfter = cmp.Or(g.CrashDownAfter, g.DownAfter)
	if g.Login.User != "" && g.Login.Password == "" {
		d.warn(given["auth-user"], "has no effect without auth-pass")
		g.Login.User = ""
	}
	g.seed.Name, g.seed.Configured, g.seed.Primary = g.Name, g.Primary, g.Primary
	if err := d.settleReplicas(); err != nil {
		return err
	}
	if err := d.settleVoters(); err != nil {
		return err
	}
	d.Groups = append(d.Groups, g.Group)
	d.Seed.Groups = append(d.Seed.Groups, g.seed)
	d.Seed.CurrentEpoch = max(d.Seed.CurrentEpoch, g.seed.ConfigEpoch, g.seed.Vote.Epoch)
	return nil
}

func (d *draft) settleReplicas() (err error) {
	seen := map[model.Addr]bool{d.group.Primary: true}
	for _, replica := range d.group.replicas {
		if replica.addr.Host, err = d.hosts.resolve(replica.addr.Host); err != nil {
			return replica.from.wrap(err)
		}
		if !seen[replica.addr] {
			seen[replica.addr] = true
			d.group.seed.Replicas = append(d.group.seed.Replicas, model.KnownReplica{Addr: replica.addr})
		}
	}
	return nil
}

// settleVoters makes sure that no supervisor is counted twice towards a majority.
func (d *draft) settleVoters() (err error) {
	ids, addrs := make(map[model.SupervisorID]bool), make(map[model.Addr]bool)
	for _, voter := range d.group.voters {
		if voter.addr.Host, err = d.hosts.resolve(voter.addr.Host); err != nil {
			return voter.from.wrap(err)
		}
		switch {
		case ids[voter.id]:
			return voter.from.wrap(errors.New("duplicate ID: an earlier line of this group has it"))
		case voter.id == d.Seed.ID:
			d.warn(voter.from, "is ignored, because it has this supervisor's own ID")
		case addrs[voter.addr]:
			d.warn(voter.from, "is ignored, because an earlier line has the same address")
		default:
			ids[voter.id], addrs[voter.addr] = true, true
			d.group.seed.Voters = append(d.group.seed.Voters, model.Voter{ID: voter.id, Addr: voter.addr})
		}
	}
	return nil
}
