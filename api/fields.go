package api

import (
	"cmp"
	"strconv"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

// report describes a group's members with Sentinel's fields, as names and values in turn.
type report struct {
	group *model.GroupStatus
	now   model.Time
}

// member is what primaries, replicas and peers have in common.
type member struct {
	name, runID string
	addr        model.Addr
	link        model.LinkStatus
	sharedBy    int
	// kind comes before the flag "disconnected", and lastFlags after it, each behind a comma.
	kind, lastFlags string
	// These two are set only for a primary.
	objectivelyDownSince model.Time
	phase                model.Phase
}

func (r report) primary() []string {
	group, node, failingOver := r.group, r.group.Primary, r.group.Phase != model.PhaseNone
	fields := r.common(member{
		name: group.Settings.Name, runID: string(node.Info.RunID), addr: node.Addr, link: node.Link, sharedBy: 1,
		kind: "master", lastFlags: when(failingOver, ",failover_in_progress") + when(failingOver && group.Switching, ",force_failover") + nodeFlags(node),
		objectivelyDownSince: group.ObjectivelyDownSince, phase: group.Phase,
	})
	fields = append(r.appendRole(fields, node, model.RolePrimary),
		"config-epoch", group.ConfigEpoch.String(),
		"num-slaves", strconv.Itoa(len(listedReplicas(group))),
		"num-other-sentinels", strconv.Itoa(len(listedPeers(group))),
		"quorum", strconv.Itoa(group.Settings.Quorum),
		"failover-timeout", milliseconds(group.Settings.FailoverTimeout),
		"parallel-syncs", strconv.Itoa(group.Settings.ParallelSyncs))
	if path := group.Settings.NotificationScript; path != "" {
		fields = append(fields, "notification-script", path)
	}
	if path := group.Settings.ReconfigScript; path != "" {
		fields = append(fields, "client-reconfig-script", path)
	}
	return fields
}

func (r report) replica(node model.NodeStatus) []string {
	info := node.Info
	if node.InfoAt == 0 {
		info.Priority = model.DefaultPriority
	}
	if info.LinkDownFor < 0 {
		info.LinkDownFor = -time.Second // Sentinel's value for a link that was never up.
	}
	fields := r.common(member{
		name: node.Addr.String(), runID: string(info.RunID), addr: node.Addr, link: node.Link, sharedBy: 1,
		kind: "slave", lastFlags: syncFlag(node.Sync) + nodeFlags(node),
	})
	return append(r.appendRole(fields, node, model.RoleReplica),
		"master-link-down-time", milliseconds(info.LinkDownFor),
		"master-link-status", cmp.Or(when(info.LinkUp, "ok"), "err"),
		"master-host", cmp.Or(info.Upstream.Host, "?"),
		"master-port", info.Upstream.PortText(),
		"slave-priority", strconv.Itoa(info.Priority),
		"slave-repl-offset", strconv.FormatInt(int64(info.Offset), 10),
		"replica-announced", "1") // The others are not listed.
}

func (r report) peer(peer model.PeerStatus) []string {
	fields := r.common(member{
		name: string(peer.ID), runID: string(peer.ID), addr: peer.Addr, link: peer.Link, sharedBy: peer.SharedBy,
		kind: "sentinel", lastFlags: when(peer.SeesDown, ",master_down"),
	})
	return append(fields,
		"last-hello-message", r.age(peer.HelloAt),
		"voted-leader", cmp.Or(string(peer.Vote.For), "?"),
		"voted-leader-epoch", peer.Vote.Epoch.String())
}

func (r report) common(m member) []string {
	flags := when(m.link.DownSince != 0, "s_down,") + when(m.objectivelyDownSince != 0, "o_down,") +
		m.kind + when(m.link.Disconnected, ",disconnected") + m.lastFlags
	fields := []string{
		"name", m.name, "ip", m.addr.Host, "port", m.addr.PortText(), "runid", m.runID,
		"flags", flags,
		"link-pending-commands", strconv.Itoa(m.link.Pending), "link-refcount", strconv.Itoa(m.sharedBy),
	}
	if m.phase != model.PhaseNone {
		fields = append(fields, "failover-state", string(m.phase))
	}
	fields = append(fields,
		"last-ping-sent", r.age(m.link.PingSentAt),
		"last-ok-ping-reply", r.age(m.link.GoodReplyAt),
		"last-ping-reply", r.age(m.link.ReplyAt))
	if m.link.DownSince != 0 {
		fields = append(fields, "s-down-time", r.age(m.link.DownSince))
	}
	if m.objectivelyDownSince != 0 {
		fields = append(fields, "o-down-time", r.age(m.objectivelyDownSince))
	}
	return append(fields, "down-after-milliseconds", milliseconds(r.group.Settings.DownAfter))
}

// appendRole reports the expected role until the node has named its own, as Sentinel does.
func (r report) appendRole(fields []string, node model.NodeStatus, expected model.Role) []string {
	return append(fields,
		"info-refresh", r.age(node.InfoAt),
		"role-reported", cmp.Or(node.Info.Role, expected).Wire(),
		"role-reported-time", r.age(node.RoleSince))
}

// age is 0 for something that has not happened.
func (r report) age(since model.Time) string {
	if since == 0 {
		return "0"
	}
	return milliseconds(max(r.now.Sub(since), 0))
}

func nodeFlags(node model.NodeStatus) string {
	return when(node.ScriptKilled, ",script_kill_sent") + when(node.Rebooting, ",master_reboot")
}

func syncFlag(step model.Sync) string {
	switch step {
	case model.SyncSent:
		return ",reconf_sent"
	case model.SyncInProgress:
		return ",reconf_inprog"
	case model.SyncDone:
		return ",reconf_done"
	default:
		return ""
	}
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
