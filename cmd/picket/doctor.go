package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
)

func doctorCommand() *cobra.Command {
	var flags operatorFlags
	var sample time.Duration
	cmd := &cobra.Command{
		Use:   "doctor [GROUP|CLUSTER]",
		Short: "Say whether a failover would work now, and what it could lose",
		Long: `Say whether a failover would work now, and what it could lose. Each finding gives
its fix. One supervisor is enough to name: the others and the nodes are found
through it. Nothing is changed, though each supervisor writes its state file.

Exit status: 0 if a failover would work and there is no warning, 4 if it would
work despite warnings, 2 if it would not, and 1 if no supervisor could be asked.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := flags.client()
			if err == nil && (sample < 100*time.Millisecond || sample > time.Hour) {
				err = errors.New("--sample must be from 100ms to 1h")
			}
			if err != nil {
				return flags.print(cmd, nil, err)
			}
			diagnosis, err := client.Doctor(cmd.Context(), groupArgument(args), sample)
			if err := flags.print(cmd, diagnosis, err); err != nil {
				return err
			}
			return diagnosis.Err()
		},
	}
	flags.addTo(cmd)
	flags.addNodeAccess(cmd)
	cmd.Flags().DurationVar(&sample, "sample", 2*time.Second, "how long to measure the write rate; a replica that is further behind than this lags")
	return cmd
}
