package main

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/picket-ha/picket/internal/daemon"
	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/node/collector"
	"github.com/picket-ha/picket/internal/node/server"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/pidfile"
	"github.com/picket-ha/picket/internal/systemd"
)

func nodeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "node [FILE] [--directive value ...]",
		Short: "Run a Redis-compatible data node",
		Long: `Run a Redis-compatible data node.

FILE is a redis.conf, which SIGHUP has read again. Any directive can also be given as a flag.`,
		Example: `  picket node redis.conf
  picket node --port 6380 --replicaof 127.0.0.1 6379`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE:                  runNode,
	}
}

func runNode(cmd *cobra.Command, args []string) error {
	if wantsHelp(args) {
		return cmd.Help()
	}
	// This lasts until the process ends, which a SIGHUP must never cause.
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	cfg, err := settings.Load(args)
	if err != nil {
		return err
	}
	return daemon.Run(cmd.Context(), cfg.Daemonize, func(ready func()) error {
		return serveNode(cmd.Context(), cfg, server.Process{Args: args, Reloads: reloads}, ready)
	})
}

func serveNode(ctx context.Context, cfg *settings.Settings, process server.Process, ready func()) error {
	// The server applies loglevel, which CONFIG SET can change.
	logger, closeLog, err := logging.New(logging.Options{File: cfg.LogFile, Level: logging.Debug, JSON: cfg.LogJSON})
	if err != nil {
		return err
	}
	defer closeLog()
	// A node that cannot save goes on running, so it must hear each signal and not only the first.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // It was told to stop before it had started.
	}
	pid := pidfile.File{Path: cfg.PidFile, Logger: logger}
	defer pid.Remove()
	// A signal ends ctx, and may not end the node.
	steering, stopSteering := context.WithCancel(context.WithoutCancel(ctx))
	heap, steerer := collector.New(), sync.WaitGroup{}
	steerer.Go(func() { heap.Run(steering) })
	defer steerer.Wait()
	defer stopSteering()
	process.Stops, process.Manager, process.Ready = signals, systemd.Open(), func() { pid.Write(); ready() }
	defer process.Manager.Close()
	return server.Run(cfg, logger, heap, process)
}
