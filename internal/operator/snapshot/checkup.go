package snapshot

import (
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// Checkup is the reply to SENTINEL PICKET-CHECKUP.
type Checkup struct {
	ID model.SupervisorID `json:"id"`
	// Machine is shared by supervisors that run under one kernel. It may be empty.
	Machine string `json:"machine,omitempty"`
	// Unsaved says why the state file could not be written just now.
	Unsaved string         `json:"unsaved,omitempty"`
	Groups  []GroupCheckup `json:"groups"`
}

// GroupCheckup is a group, and what else decides whether it can fail over.
type GroupCheckup struct {
	Group  Group  `json:"group"`
	Tuning Tuning `json:"tuning"`
	// Sentinels are the peers that are Redis's or Valkey's.
	Sentinels []model.SupervisorID `json:"sentinels,omitempty"`
	Obstacles []Obstacle           `json:"obstacles,omitempty"`
	// Unwilling are the replicas with priority 0.
	Unwilling []string `json:"unwilling,omitempty"`
}

// Tuning is the settings that all of a group's supervisors should share, beside the quorum.
type Tuning struct {
	DownAfterMS       int64 `json:"down_after_ms"`
	CrashDownAfterMS  int64 `json:"crash_down_after_ms"`
	FailoverTimeoutMS int64 `json:"failover_timeout_ms"`
	FenceIsolated     bool  `json:"fence_isolated"`
}

// Obstacle is what a node does not let the supervisor do.
type Obstacle struct {
	Addr string `json:"addr"`
	// Denial is the group's warning about the login, and Lack the one about the commands in Barred.
	Denial string   `json:"denial,omitempty"`
	Lack   string   `json:"lack,omitempty"`
	Barred []string `json:"barred,omitempty"`
	// LockedOut means that the login does not work at all.
	LockedOut bool `json:"locked_out,omitempty"`
}

// CheckupOf describes a group.
func CheckupOf(status *model.GroupStatus, now model.Time) GroupCheckup {
	settings := status.Settings
	checkup := GroupCheckup{Group: OfGroup(status, now), Tuning: Tuning{
		DownAfterMS: settings.DownAfter.Milliseconds(), CrashDownAfterMS: settings.CrashDownAfter.Milliseconds(),
		FailoverTimeoutMS: settings.FailoverTimeout.Milliseconds(), FenceIsolated: settings.FenceIsolated,
	}}
	for _, peer := range status.Peers {
		if peer.Identity.Kind == model.KindSentinel {
			checkup.Sentinels = append(checkup.Sentinels, peer.ID)
		}
	}
	for _, node := range slices.Concat([]model.NodeStatus{status.Primary}, status.Replicas) {
		if access := node.Access; access.Denial != "" || access.Lack != "" {
			checkup.Obstacles = append(checkup.Obstacles, Obstacle{
				Addr: node.Addr.String(), Denial: access.Denial, Lack: access.Lack, Barred: access.Barred, LockedOut: access.TurnedAway || access.LockedOut,
			})
		}
		if node.Info.Role == model.RoleReplica && node.Info.Priority == 0 {
			checkup.Unwilling = append(checkup.Unwilling, node.Addr.String())
		}
	}
	return checkup
}
