package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/picket-ha/picket/internal/operator"
)

const spreadHelp = `

One supervisor is told, and gossip takes the change to the others, also to one
that is away. Exit status: 0 if every supervisor that answers has followed, 2 if
it was refused or one cannot follow, 3 if it has not reached them all, and 1 if
it could not be asked for.`

const optionsHelp = `

An option is written OPTION VALUE or OPTION=VALUE, and an empty value restores
the default. The options are quorum, down-after-milliseconds,
crash-down-after-milliseconds, failover-timeout, parallel-syncs,
fence-isolated-master, master-reboot-down-after-period, auth-user and paused.`

func groupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "group",
		Short: "Add, change, pause or remove a group on every supervisor",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(groupAddCommand(), groupSetCommand(), groupForgetCommand(),
		groupVerbCommand(operator.Client.RemoveGroup, &cobra.Command{
			Use:   "remove GROUP",
			Short: "Stop supervising a group or a cluster",
			Long:  "Stop supervising a group or a cluster, and erase its history. Its nodes are left\nas they are.",
		}),
		groupVerbCommand(operator.Client.PauseGroup, &cobra.Command{
			Use:   "pause GROUP",
			Short: "Keep watching a group or a cluster, with no failover or repair",
			Long: `Keep watching a group or a cluster, but neither fail it over nor repair it, until
picket group resume. A failover whose leader has been elected is finished. The
exit status is also 3 if the voters that have not confirmed are a majority.`,
		}),
		groupVerbCommand(operator.Client.ResumeGroup, &cobra.Command{
			Use:   "resume GROUP",
			Short: "End a pause",
			Long:  "End a pause. A primary that is down is failed over at once.",
		}))
	return cmd
}

// spreading completes a command that changes a group for every supervisor.
func spreading(cmd *cobra.Command, run func(context.Context, operator.Client, []string) (operator.Spread, error)) *cobra.Command {
	var flags operatorFlags
	cmd.Long += spreadHelp
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := flags.client()
		if err != nil {
			return err
		}
		spread, err := run(cmd.Context(), client, args)
		if err := flags.print(cmd, spread, err); err != nil {
			return err
		}
		return spread.Err()
	}
	flags.addTo(cmd)
	flags.addTimeout(cmd)
	return cmd
}

func groupVerbCommand(verb func(operator.Client, context.Context, string) (operator.Spread, error), cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	return spreading(cmd, func(ctx context.Context, client operator.Client, args []string) (operator.Spread, error) {
		return verb(client, ctx, args[0])
	})
}

// addGroupOptions returns the function that reads a command's options.
func addGroupOptions(cmd *cobra.Command) func(args []string) (operator.Options, error) {
	cmd.Long += optionsHelp
	path := cmd.Flags().String("auth-pass-file", "", "`file` with the nodes' password; the supervisors need a gossip-key")
	return func(args []string) (operator.Options, error) {
		options, err := operator.ParseOptions(args)
		switch {
		case err != nil || !cmd.Flags().Changed("auth-pass-file"):
		case *path == "":
			err = errors.New("--auth-pass-file needs a path")
		default:
			options.AuthPass, err = operator.ReadPassword(*path, "")
		}
		return options, err
	}
}

func groupAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add GROUP HOST:PORT [OPTION VALUE ...]",
		Short:   "Start supervising a group",
		Long:    "Start supervising the group whose primary is at HOST:PORT.",
		Example: "  picket group add cache 10.0.0.5:6379 --quorum 2 down-after-milliseconds 5000",
		Args:    cobra.MinimumNArgs(2),
	}
	quorum := cmd.Flags().Int("quorum", 2, "how many supervisors must see the primary down")
	readOptions := addGroupOptions(cmd)
	return spreading(cmd, func(ctx context.Context, client operator.Client, args []string) (operator.Spread, error) {
		primary, err := operator.ParseAddr(args[1])
		if err != nil {
			return operator.Spread{}, err
		}
		options, err := readOptions(args[2:])
		if err != nil {
			return operator.Spread{}, err
		}
		return client.AddGroup(ctx, args[0], primary, *quorum, options)
	})
}

func groupSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set GROUP [OPTION VALUE ...]",
		Short:   "Change the settings of a group or a cluster",
		Long:    "Change the settings of a group or a cluster. If one option is bad, none is set.",
		Example: "  picket group set cache quorum 3 failover-timeout 60000",
		Args:    cobra.MinimumNArgs(1),
	}
	readOptions := addGroupOptions(cmd)
	return spreading(cmd, func(ctx context.Context, client operator.Client, args []string) (operator.Spread, error) {
		options, err := readOptions(args[1:])
		if err != nil {
			return operator.Spread{}, err
		}
		return client.SetGroup(ctx, args[0], options)
	})
}

func groupForgetCommand() *cobra.Command {
	var flags operatorFlags
	forget := &cobra.Command{
		Use:   "forget GROUP HOST:PORT|ID",
		Short: "Stop counting a supervisor that is gone for good as a voter",
		Long: `Stop counting a supervisor that is gone for good as a voter of GROUP. A majority
of the voters must consent. The start of an ID is enough; picket status lists
the IDs.` + changeExitHelp,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := flags.client()
			if err != nil {
				return err
			}
			forgotten, err := client.Forget(cmd.Context(), args[0], args[1])
			return flags.print(cmd, forgotten, err)
		},
	}
	flags.addTo(forget)
	flags.addTimeout(forget)
	return forget
}
