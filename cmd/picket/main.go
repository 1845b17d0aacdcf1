// Picket is a high-availability supervisor for Redis.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/picket-ha/picket/internal/operator"
	"github.com/picket-ha/picket/internal/supervisor"
	"github.com/picket-ha/picket/internal/up"
	"github.com/picket-ha/picket/internal/version"
)

// exitSimulatedFailure is Sentinel's status for SENTINEL SIMULATE-FAILURE.
const exitSimulatedFailure = 99

func main() {
	// A closed standard output must not end a server.
	signal.Ignore(syscall.SIGPIPE)
	up.Tether()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := commandFor(filepath.Base(os.Args[0])).ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "picket:", err)
		if errors.Is(err, supervisor.ErrSimulatedFailure) {
			os.Exit(exitSimulatedFailure)
		}
		os.Exit(operator.ExitCode(err))
	}
}

// commandFor lets a link named like Sentinel's binary take its place.
func commandFor(program string) *cobra.Command {
	if program == "redis-sentinel" || program == "valkey-sentinel" {
		return sentinelCommand(program)
	}
	return rootCommand()
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "picket",
		Short:         "A high-availability supervisor for Redis",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(configCommand(), eventsCommand(), historyCommand())
	root.AddCommand(upCommand(), superviseCommand(), nodeCommand(), statusCommand(), switchoverCommand(), memberCommand())
	root.AddCommand(groupCommand(), clusterCommand())
	root.AddCommand(handoverCommand())
	root.AddCommand(doctorCommand(), drillCommand())
	completeTree(root)
	return root
}

// wantsHelp is for the servers, whose flags are directives that cobra does not parse.
func wantsHelp(args []string) bool {
	return len(args) > 0 && (args[0] == "-h" || args[0] == "--help")
}
