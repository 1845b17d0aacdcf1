package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/picket-ha/picket/internal/export"
)

func configCommand() *cobra.Command {
	// With RunE and NoArgs, a misspelt subcommand is an error and not a page of help.
	command := &cobra.Command{
		Use: "config", Short: "Work with a supervisor's configuration", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	command.AddCommand(&cobra.Command{
		Use:   "export [FILE] [--directive value ...]",
		Short: "Print a sentinel.conf from which Redis Sentinel or Valkey Sentinel takes over",
		Long: `Print a sentinel.conf from which Redis Sentinel or Valkey Sentinel takes over.

Give it the arguments and PICKET_* variables that the supervisor has. The result
holds the configuration, its run-time changes and the saved state, with passwords.
The supervisor may be running, but stop it first if a Sentinel is to replace it.`,
		Example:               "  picket config export sentinel.conf > exported.conf",
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE:                  exportConfig,
	})
	return command
}

func exportConfig(cmd *cobra.Command, args []string) error {
	if wantsHelp(args) {
		return cmd.Help()
	}
	text, warnings, err := export.SentinelConf(args)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		cmd.PrintErrln("picket: warning:", warning)
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), text)
	return err
}
