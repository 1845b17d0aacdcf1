package config

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/picket-ha/picket/internal/model"
)

// monitorCluster is a monitor line whose address is the seed of a cluster.
const monitorCluster = "monitor-cluster"

// groupDraft is a Group in the making.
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
	if d.group.Name = e.group; e.cluster {
		d.group.Cluster, d.group.seed.Cluster = e.group, &model.ClusterState{}
	}
	if d.group.Primary, err = model.ParseAddr(e.values[0], e.values[1]); err != nil {
		return err
	}
	if d.group.Quorum, err = parseCount(e.values[2]); err != nil {
		return fmt.Errorf("quorum %w", err)
	}
	return nil
}

func applyParallelSyncs(d *draft, e entry) (err error) {
	if e.values[0] == "0" {
		d.warn(e, "0 would leave every replica behind until failover-timeout, so 1 is used")
		d.group.ParallelSyncs = 1
		return nil
	}
	d.group.ParallelSyncs, err = parseCount(e.values[0])
	return err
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

// checkHost refuses a name unless names are allowed. It does not look one up, so that a supervisor starts while DNS is down.
func (s Supervisor) checkHost(addr model.Addr) error {
	if addr.IsName() && !s.ResolveNames {
		return fmt.Errorf("%q is not an IP address, and host names need resolve-hostnames yes", addr.Host)
	}
	return nil
}

// settleOptions works out the current group's settings that depend on others.
func (d *draft) settleOptions(entries given) {
	g := &d.group
	g.CrashDownAfter = cmp.Or(g.CrashDownAfter, g.DownAfter)
	if g.Login.User != "" && g.Login.Password == "" {
		d.warn(entries.last("auth-user"), "has no effect without auth-pass")
		g.Login.User = ""
	}
	g.NotificationScript, g.ReconfigScript = d.inDir(g.NotificationScript), d.inDir(g.ReconfigScript)
	g.seed.Name, g.seed.Configured, g.seed.Primary = g.Name, g.Primary, g.Primary
}

// settleGroup completes the current group, and adds it to Groups and Seed.
func (d *draft) settleGroup(entries given) error {
	g := &d.group
	if err := d.checkHost(g.Primary); err != nil {
		return entries.last("monitor").wrap(err)
	}
	for _, name := range []string{"config-epoch", "leader-epoch", "known-replica", "known-sentinel"} {
		if g.Cluster != "" && len(entries[name]) > 0 {
			return entries.last(name).wrap(errors.New("it describes one group, and cannot be given for a cluster"))
		}
	}
	d.settleOptions(entries)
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

func (d *draft) settleReplicas() error {
	seen := map[model.Addr]bool{d.group.Primary: true}
	for _, replica := range d.group.replicas {
		if err := d.checkHost(replica.addr); err != nil {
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
func (d *draft) settleVoters() error {
	ids, addrs := make(map[model.SupervisorID]bool), make(map[model.Addr]bool)
	for _, voter := range d.group.voters {
		if err := d.checkHost(voter.addr); err != nil {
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
