package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/picket-ha/picket/internal/journal"
	"github.com/picket-ha/picket/internal/operator"
)

func eventsCommand() *cobra.Command {
	var flags operatorFlags
	var query operator.EventQuery
	cmd := &cobra.Command{
		Use:   "events [GROUP...]",
		Short: "Show a supervisor's events, with their reasons",
		Long: `Show the events of the first supervisor that answers. GROUP and --event take
patterns. With --json, each event is a line.

Exit status: 0, or 1 if no supervisor could be asked, or the one that was followed
has been away for longer than --timeout.`,
		Example: "  picket events --follow --event +switch-master",
		RunE: func(cmd *cobra.Command, groups []string) error {
			client, err := flags.client()
			if err != nil {
				return err
			}
			if query.Groups = groups; query.Last < 0 {
				return errors.New("--last must not be negative")
			}
			return client.Events(cmd.Context(), query, func(event operator.Event) error {
				if flags.json {
					return json.NewEncoder(cmd.OutOrStdout()).Encode(event)
				}
				_, err := fmt.Fprint(cmd.OutOrStdout(), event)
				return err
			})
		},
	}
	flags.addTo(cmd)
	cmd.Flags().DurationVar(&flags.timeout, "timeout", flags.timeout, "how long to wait for a supervisor that has gone away")
	cmd.Flags().BoolVarP(&query.Follow, "follow", "f", false, "go on showing events as they happen")
	cmd.Flags().IntVarP(&query.Last, "last", "n", 30, "how many earlier events to show")
	cmd.Flags().StringSliceVar(&query.Names, "event", nil, "show only the events whose names match a `pattern`; may be repeated")
	return cmd
}

func historyCommand() *cobra.Command {
	var flags operatorFlags
	var steps bool
	cmd := &cobra.Command{
		Use:   "history [GROUP...]",
		Short: "Show the recent failovers, and why they happened",
		Long: `Show the recent failovers and switchovers, each as the supervisor that saw the
most of it tells it. GROUP takes patterns.

Exit status: 0, or 1 if no supervisor could be asked.`,
		RunE: func(cmd *cobra.Command, groups []string) error {
			client, err := flags.client()
			if err != nil {
				return err
			}
			history, err := client.History(cmd.Context(), journal.Filter{Groups: groups})
			history.Steps = steps
			return flags.print(cmd, history, err)
		},
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&steps, "steps", false, "show every step, with its time")
	return cmd
}
