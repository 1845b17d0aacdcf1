package main

import "github.com/spf13/cobra"

func memberCommand() *cobra.Command {
	var flags operatorFlags
	remove := &cobra.Command{
		Use:   "remove [GROUP] HOST:PORT|ID",
		Short: "Remove a member that has been stopped for good",
		Long: `Remove a member that has been stopped for good, and wait until that is committed.
GROUP may be left out when there is only one.` + changeExitHelp,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := flags.client()
			if err != nil {
				return err
			}
			last := len(args) - 1
			removed, err := client.RemoveMember(cmd.Context(), groupArgument(args[:last]), args[last])
			return flags.print(cmd, removed, err)
		},
	}
	flags.addTo(remove)
	flags.addNodeAccess(remove)
	flags.addTimeout(remove)
	cmd := &cobra.Command{
		Use:   "member",
		Short: "Change the members of a group with majority durability",
		Long: `Change the members of a group with majority durability.

The primary itself adds a node that has caught up, and replaces a member whose
address a new node has taken.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(remove)
	return cmd
}
