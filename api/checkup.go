package api

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"slices"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

func (c *client) checkup(ctx context.Context, args [][]byte) error {
	if len(args) > 1 {
		return wrongArity("sentinel|picket-checkup")
	}
	supervisor := c.server.supervisor
	chosen := func() []*model.GroupStatus {
		if len(args) == 0 {
			return supervisor.Groups()
		}
		return withSiblings(supervisor.Groups(), string(args[0]))
	}
	var names []string
	for _, group := range chosen() {
		names = append(names, group.Settings.Name)
	}
	unsaved, err := c.server.options.Controls.Examine(ctx, names)
	if err != nil {
		return err
	}
	document := snapshot.Checkup{ID: supervisor.Identity().ID, Machine: machineID(), Unsaved: unsaved, Groups: []snapshot.GroupCheckup{}}
	for _, group := range chosen() {
		document.Groups = append(document.Groups, snapshot.CheckupOf(group, supervisor.Now()))
	}
	return replyJSON(c, document)
}

// withSiblings picks a group or a cluster. A shard comes with the others, whose primaries elect its own.
func withSiblings(groups []*model.GroupStatus, name string) []*model.GroupStatus {
	cluster := name
	if i := slices.IndexFunc(groups, func(g *model.GroupStatus) bool { return g.Settings.Name == name }); i >= 0 {
		cluster = groups[i].Settings.Cluster
	}
	return slices.DeleteFunc(slices.Clone(groups), func(g *model.GroupStatus) bool {
		return g.Settings.Name != name && (cluster == "" || g.Settings.Cluster != cluster)
	})
}

// machineID is the same in all the containers of one Linux host, and empty on other systems.
func machineID() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return ""
	}
	digest := sha256.Sum256(boot)
	return hex.EncodeToString(digest[:8])
}
