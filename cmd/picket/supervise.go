package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/daemon"
	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/pidfile"
	"github.com/picket-ha/picket/internal/supervisor"
)

func superviseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "supervise [FILE] [--directive value ...]",
		Short: "Watch primaries and fail them over, in place of Redis Sentinel",
		Long: `Watch primaries and fail them over, in place of Redis Sentinel.

FILE is a sentinel.conf, or YAML if its name ends in .yaml or .yml. It is never
written. PICKET_* variables override it, and any directive can be given as a flag.`,
		Example: `  picket supervise sentinel.conf
  picket supervise --port 26380 --sentinel monitor mymaster 127.0.0.1 6379 2`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE:                  supervise,
	}
}

func supervise(cmd *cobra.Command, args []string) error {
	if wantsHelp(args) {
		return cmd.Help()
	}
	cfg, err := config.LoadSupervisor(args)
	if err != nil {
		return err
	}
	return daemon.Run(cmd.Context(), cfg.Daemonize, func(ready func()) error { return runSupervisor(cmd.Context(), cfg, ready) })
}

func runSupervisor(ctx context.Context, cfg config.Supervisor, ready func()) error {
	logger, closeLog, err := logging.New(logging.Options{File: cfg.LogFile, Level: cfg.LogLevel, JSON: cfg.LogJSON})
	if err != nil {
		return err
	}
	defer closeLog()
	logging.RouteGoRedis(logger)
	for _, warning := range cfg.Warnings {
		logger.Warn(warning)
	}
	pid := pidfile.File{Path: cfg.PidFile, Logger: logger}
	defer pid.Remove()
	return supervisor.Run(ctx, cfg, logger, func() { pid.Write(); ready() })
}
