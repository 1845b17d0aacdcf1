package main

import "github.com/spf13/cobra"

func statusCommand() *cobra.Command {
	var flags operatorFlags
	cmd := &cobra.Command{
		Use:   "status [GROUP|CLUSTER]",
		Short: "Show each group's primary, nodes and supervisors",
		Long: `Show each group's primary, nodes and supervisors, and what is wrong with them.
Each shard of a supervised cluster is a group.

Exit status: 0 if every group has a working primary, 2 if one has none, and 1 if
no supervisor could be asked.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := flags.client()
			if err != nil {
				return err
			}
			status, err := client.Status(cmd.Context(), groupArgument(args))
			if err := flags.print(cmd, status, err); err != nil {
				return err
			}
			return status.Err()
		},
	}
	flags.addTo(cmd)
	flags.addNodeAccess(cmd)
	return cmd
}
