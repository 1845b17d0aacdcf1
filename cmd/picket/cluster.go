package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/term"

	"github.com/picket-ha/picket/internal/clusteradmin"
	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator"
)

const clusterExitHelp = `

Exit status: 0 if it is done, 1 for bad input or a node that cannot be asked, 2 if
it was refused and nothing has changed, and 3 if it stopped halfway. The same
command then goes on from there.`

func clusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Create, check and reshape a cluster of Picket, Redis or Valkey nodes",
		Long: `Create, check and reshape a cluster of Picket, Redis or Valkey nodes.

SEED is the HOST:PORT of any member. NODE is a member's HOST:PORT, or the start
of its ID.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(createCommand(), checkCommand(), addNodeCommand(), removeNodeCommand(), rebalanceCommand())
	return cmd
}

func createCommand() *cobra.Command {
	var replicas int
	cmd := withAdmin(&cobra.Command{
		Use:     "create HOST:PORT...",
		Short:   "Make a cluster of empty nodes",
		Long:    "Make a cluster of empty nodes. The primaries, and each shard's nodes, are spread\nover the hosts." + clusterExitHelp,
		Example: "  picket cluster create --replicas 1 10.0.0.{1,2,3}:{7000,7001}",
		Args:    cobra.MinimumNArgs(1),
	}, func(cmd *cobra.Command, admin *clusteradmin.Admin, args []string) (fmt.Stringer, error) {
		addrs := make([]model.Addr, len(args))
		for i, text := range args {
			var err error
			if addrs[i], err = operator.ParseAddr(text); err != nil {
				return nil, err
			}
		}
		return admin.Create(cmd.Context(), addrs, replicas)
	})
	cmd.Flags().IntVar(&replicas, "replicas", 0, "the `number` of replicas for each primary; nodes that are left over become replicas too")
	return cmd
}

func checkCommand() *cobra.Command {
	var fix bool
	var health clusteradmin.Health
	cmd := withAdmin(&cobra.Command{
		Use:   "check SEED",
		Short: "Show the shards, and what is wrong with them",
		Long: `Show the shards, and what is wrong with them.

Exit status: 0 if there is no problem, 2 if there is one, 1 if SEED cannot be
asked, and 3 if --fix stopped halfway.`,
		Args:     cobra.ExactArgs(1),
		PostRunE: func(*cobra.Command, []string) error { return health.Err() },
	}, func(cmd *cobra.Command, admin *clusteradmin.Admin, _ []string) (_ fmt.Stringer, err error) {
		if fix {
			_, err = admin.Resume(cmd.Context())
		}
		if err == nil {
			health, err = admin.Check(cmd.Context())
		}
		return health, err
	})
	cmd.Flags().BoolVar(&fix, "fix", false, "first finish the moves of any open slots")
	return cmd
}

func addNodeCommand() *cobra.Command {
	var role clusteradmin.Role
	cmd := withAdmin(&cobra.Command{
		Use:   "add-node SEED HOST:PORT",
		Short: "Add an empty node",
		Long:  "Add an empty node, as a replica or as a primary to which rebalance then gives slots." + clusterExitHelp,
		Args:  cobra.ExactArgs(2),
	}, func(cmd *cobra.Command, admin *clusteradmin.Admin, args []string) (fmt.Stringer, error) {
		addr, err := operator.ParseAddr(args[1])
		if err != nil {
			return nil, err
		}
		if cmd.Flags().Changed("replica-of") && role.Of == "" {
			return nil, errors.New("--replica-of needs a node")
		}
		return admin.AddNode(cmd.Context(), addr, role)
	})
	cmd.Flags().BoolVar(&role.Replica, "replica", false, "as a replica of the primary that has the fewest")
	cmd.Flags().StringVar(&role.Of, "replica-of", "", "as a replica in the shard of this `NODE`")
	return cmd
}

func removeNodeCommand() *cobra.Command {
	var wholeShard bool
	cmd := withAdmin(&cobra.Command{
		Use:   "remove-node SEED NODE",
		Short: "Remove a node, after moving its slots to the others",
		Long: `Remove a node. A primary first gives its slots to the other primaries, and then
its replicas. The node is left running, empty and alone.` + clusterExitHelp,
		Args: cobra.ExactArgs(2),
	}, func(cmd *cobra.Command, admin *clusteradmin.Admin, args []string) (fmt.Stringer, error) {
		return admin.RemoveNode(cmd.Context(), args[1], wholeShard)
	})
	cmd.Flags().BoolVar(&wholeShard, "shard", false, "remove every node of its shard")
	return cmd
}

func rebalanceCommand() *cobra.Command {
	var weights map[string]int
	var dryRun bool
	cmd := withAdmin(&cobra.Command{
		Use:   "rebalance SEED",
		Short: "Give each primary its share of the slots",
		Long:  "Give each primary its share of the slots, with as few moves as that takes. Slots\nthat an earlier move left open are finished first." + clusterExitHelp,
		Args:  cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, admin *clusteradmin.Admin, _ []string) (fmt.Stringer, error) {
		if dryRun {
			return admin.Propose(cmd.Context(), weights)
		}
		return admin.Rebalance(cmd.Context(), weights)
	})
	cmd.Flags().StringToIntVar(&weights, "weight", nil, "`NODE=N` gives a shard N shares in place of 1; may be repeated")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show the moves")
	return cmd
}

// withAdmin adds the shared flags to a command whose first argument is a node's address.
func withAdmin(cmd *cobra.Command, work func(*cobra.Command, *clusteradmin.Admin, []string) (fmt.Stringer, error)) *cobra.Command {
	var flags operatorFlags
	flags.addNodePassword(cmd)
	flags.addShared(cmd, "nodes")
	cmd.Flags().StringVar(&flags.user, "user", "", "the nodes' ACL user `name` (default: the default user)")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", clusteradmin.DefaultPatience, "how long to go on trying without any progress")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := flags.clusterOptions(args[0])
		if err != nil {
			return flags.print(cmd, nil, err)
		}
		bar := &clusteradmin.Bar{Out: cmd.ErrOrStderr()}
		if options.Progress = bar; !term.IsTerminal(int(os.Stderr.Fd())) {
			options.Progress = &clusteradmin.Lines{Out: cmd.ErrOrStderr()}
		}
		admin := clusteradmin.New(options)
		defer admin.Close()
		result, err := work(cmd, admin, args)
		bar.Clear()
		return flags.print(cmd, result, err)
	}
	return cmd
}

func (f *operatorFlags) clusterOptions(seed string) (options clusteradmin.Options, err error) {
	logging.RouteGoRedis(zap.NewNop())
	if options.Patience = f.timeout; f.timeout <= 0 {
		return options, errors.New("--timeout must be above zero")
	}
	if options.Seed, err = operator.ParseAddr(seed); err != nil {
		return options, err
	}
	if options.Login.Password, err = operator.ReadPassword(f.nodePasswordFile, "PICKET_NODE_PASSWORD"); err != nil {
		return options, err
	}
	if options.Login.User = f.user; f.user != "" && options.Login.Password == "" {
		return options, errors.New("--user needs a password, from --node-password-file or PICKET_NODE_PASSWORD")
	}
	options.TLS, err = f.tlsConfig()
	return options, err
}
