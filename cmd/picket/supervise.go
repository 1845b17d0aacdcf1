package main

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/daemon"
	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/pidfile"
	"github.com/picket-ha/picket/internal/supervisor"
	"github.com/picket-ha/picket/internal/systemd"
	"github.com/picket-ha/picket/internal/version"
)

func superviseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "supervise [FILE] [--directive value ...]",
		Short: "Watch primaries and fail them over, in place of Redis Sentinel",
		Long: `Watch primaries and fail them over, in place of Redis Sentinel.

FILE is a sentinel.conf, or YAML if its name ends in .yaml or .yml. It is never
written, and SIGHUP has it read again. PICKET_* variables override it, and any
directive can be given as a flag.`,
		Example: `  picket supervise sentinel.conf
  picket supervise --port 26380 --sentinel monitor mymaster 127.0.0.1 6379 2`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE:                  supervise,
	}
}

// sentinelCommand is "picket supervise" as a program of its own.
func sentinelCommand(program string) *cobra.Command {
	cmd := superviseCommand()
	cmd.Use = strings.Replace(cmd.Use, "supervise", program, 1)
	cmd.Example = strings.ReplaceAll(cmd.Example, "picket supervise", program)
	cmd.SilenceUsage, cmd.SilenceErrors, cmd.CompletionOptions.DisableDefaultCmd = true, true, true
	return cmd
}

func supervise(cmd *cobra.Command, args []string) error {
	if wantsHelp(args) {
		return cmd.Help()
	}
	if len(args) > 0 && (args[0] == "-v" || args[0] == "--version") {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "picket version", version.String())
		return err
	}
	// This lasts until the process ends, which a SIGHUP must never cause.
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	cfg, err := config.LoadSupervisor(args)
	if err != nil {
		return err
	}
	return daemon.Run(cmd.Context(), cfg.Daemonize, func(ready func()) error { return runSupervisor(cmd.Context(), cfg, reloads, ready) })
}

func runSupervisor(ctx context.Context, cfg config.Supervisor, reloads <-chan os.Signal, ready func()) error {
	var level logging.LevelVar
	level.Set(cfg.LogLevel)
	logger, closeLog, err := logging.New(logging.Options{File: cfg.LogFile, Level: &level, JSON: cfg.LogJSON, Syslog: cfg.Syslog})
	if err != nil {
		return err
	}
	defer closeLog()
	logging.RouteGoRedis(logger)
	var tuning runtimeTuning
	tuning.follow(model.UsualPace)
	manager := systemd.Open()
	defer manager.Close()
	pid := pidfile.File{Path: cfg.PidFile, Logger: logger}
	defer pid.Remove()
	return supervisor.Run(ctx, cfg, supervisor.Options{
		Logger: logger, LogLevel: &level, Reloads: reloads, Manager: manager, Ready: func() { pid.Write(); ready() },
		Paced: tuning.follow,
		Lookup: func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		},
	})
}
