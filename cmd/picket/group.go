package main

import "github.com/spf13/cobra"

func groupCommand() *cobra.Command {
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
	cmd := &cobra.Command{
		Use:   "group",
		Short: "Change the voters of a group",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(forget)
	return cmd
}
