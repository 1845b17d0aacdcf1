package main

import (
	"errors"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/drill"
	"github.com/picket-ha/picket/internal/logging"
)

const drillHelp = `Start a throwaway group on loopback, and put its primary through a crash, a freeze
and a partition under writes. Report how long writes stopped, and how many that
had been acknowledged were lost. It needs Linux, and no root.

Only the settings that bear on a failover are taken from your files. The nodes,
folders, scripts and webhooks that they name are left alone. In place of a file
that is not given, the settings are those of "picket up".

Exit status: 0 if every fault ended in a failover, 2 if one did not or majority
durability lost a write, 4 if --max-outage or --max-lost was passed, and 1 if the
drill could not be run.`

func drillCommand() *cobra.Command {
	var output operatorFlags
	var request drill.Request
	var limits drill.Limits
	cmd := &cobra.Command{
		Use:   "drill",
		Short: "Measure outage and lost writes for your settings, on a throwaway group",
		Long:  drillHelp,
		Example: `  picket drill
  picket drill --durability async
  picket drill --supervisor-config sentinel.conf --node-config redis.conf --server redis`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logging.RouteGoRedis(zap.NewNop())
			ctx := cmd.Context()
			if !signal.Ignored(syscall.SIGHUP) { // It is not under nohup, so a terminal that closes ends the drill.
				var release func()
				ctx, release = signal.NotifyContext(ctx, syscall.SIGHUP)
				defer release()
			}
			plan, err := request.Plan()
			if err == nil && (limits.Outage < 0 || limits.Lost < -1) {
				err = errors.New("--max-outage and --max-lost must not be negative")
			}
			if err != nil {
				return output.print(cmd, nil, err)
			}
			report, err := drill.Run(ctx, plan, cmd.ErrOrStderr())
			if err := output.print(cmd, report, err); err != nil {
				return err
			}
			return report.Err(limits)
		},
	}
	addDrillFlags(cmd, &request)
	cmd.Flags().DurationVar(&limits.Outage, "max-outage", 0, "fail if writes stop for longer than this in any fault (default: no limit)")
	cmd.Flags().IntVar(&limits.Lost, "max-lost", -1, "fail if any fault loses more than this `number` of writes; -1 is no limit")
	cmd.Flags().BoolVar(&output.json, "json", false, "print JSON")
	completeDrill(cmd)
	return cmd
}

func addDrillFlags(cmd *cobra.Command, request *drill.Request) {
	flags := cmd.Flags()
	flags.StringVar(&request.SupervisorFile, "supervisor-config", "", "your supervisors' config `file`")
	flags.StringVar(&request.Group, "group", "", "the `name` of the group in that file, if it has several")
	flags.StringVar(&request.NodeFile, "node-config", "", "your nodes' config `file`")
	flags.StringVar(&request.Server, "server", drill.Picket, "the nodes' `program`: picket, redis, valkey, or the path of a redis-server")
	flags.StringVar(&request.Durability, "durability", "", "async or majority, as the nodes' `mode`")
	flags.StringArrayVar(&request.GroupSettings, "set", nil, "a group's `setting`, such as down-after-milliseconds=5000; may be repeated")
	flags.StringArrayVar(&request.NodeSettings, "node-set", nil, "a node's `setting`, such as min-replicas-to-write=1; may be repeated")
	flags.IntVar(&request.Nodes, "nodes", 0, "the `number` of nodes (default: 3, or durability-group-size)")
	flags.IntVar(&request.Supervisors, "supervisors", 0, "the `number` of supervisors (default: 3, or twice the quorum less one)")
	flags.StringSliceVar(&request.Faults, "fault", drill.FaultNames(), "the `faults` to run")
	flags.IntVar(&request.Rate, "rate", 500, "the most `writes` a second from each of the two clients")
	flags.DurationVar(&request.Hold, "hold", time.Second, "how long a fault goes on after the failover")
	flags.DurationVar(&request.Patience, "timeout", 20*time.Second, "how long to wait for a failover beyond down-after-milliseconds")
	flags.StringVar(&request.Dir, "dir", "", "the `folder` in which to make the throwaway one (default: $TMPDIR or /tmp)")
}
