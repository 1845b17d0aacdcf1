package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/up"
)

func upCommand() *cobra.Command {
	var options up.Options
	var nodePorts string
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run a supervised group of three nodes, or a cluster, on this machine",
		Long: `Run three nodes and three supervisors on loopback, as the group "mymaster".
With --cluster, run three shards of three nodes, as the cluster "mycluster".
Each supervisor serves HTTP 2000 above its port, from 28379.

A process that is killed starts again, and Ctrl-C stops them all. The data, the
ports and the current primary are kept for the next run.`,
		Example: `  picket up
  picket up --cluster
  picket up --dir /tmp/second --node-ports 7000 --supervisor-ports 27000`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logging.RouteGoRedis(zap.NewNop())
			set := options.NodePorts.Set
			if options.Cluster {
				set = options.ClusterPorts.Set
			}
			if err := set(nodePorts); err != nil && cmd.Flags().Changed("node-ports") {
				return fmt.Errorf("--node-ports: %w", err)
			}
			return up.Run(cmd.Context(), options, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Dir, "dir", "", "`folder` for data, configs and logs (default: picket or picket-cluster in $XDG_STATE_HOME or ~/.local/state)")
	flags.BoolVar(&options.Cluster, "cluster", false, "run a cluster of three shards")
	flags.StringVar(&nodePorts, "node-ports", "", "the first node's port, or all the `ports` with commas (default: the first free from 6379, or 7000 for a cluster)")
	flags.Var(&options.SupervisorPorts, "supervisor-ports", "the first supervisor's port, or three with commas (default: 26379)")
	return cmd
}
