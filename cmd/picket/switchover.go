package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator"
)

func switchoverCommand() *cobra.Command {
	var flags operatorFlags
	var request model.Switchover
	var to string
	cmd := &cobra.Command{
		Use:   "switchover [GROUP]",
		Short: "Hand a group over to another primary",
		Long: `Hand a group over to another primary, and wait for the
outcome. GROUP may be left out when there is only one.` + changeExitHelp,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := flags.client()
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("to") {
				if request.To, err = operator.ParseAddr(to); err != nil {
					return fmt.Errorf("--to: %w", err)
				}
			}
			request.Group = groupArgument(args)
			switched, err := client.Switchover(cmd.Context(), request)
			return flags.print(cmd, switched, err)
		},
	}
	flags.addTo(cmd)
	flags.addTimeout(cmd)
	cmd.Flags().StringVar(&to, "to", "", "the new primary's `host:port` (default: the best replica)")
	cmd.Flags().BoolVar(&request.AcceptDataLoss, "accept-data-loss", false, "if no promotion is safe, promote the best copy that is left")
	_ = cmd.RegisterFlagCompletionFunc("to", flags.completeReplicas) // The flag exists.
	return cmd
}
