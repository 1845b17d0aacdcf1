// Package export writes the sentinel.conf with which Redis Sentinel or Valkey
// Sentinel takes over from a supervisor.
//
// Invariants: nothing is written or locked, so the supervisor may be running;
// and the result is what that supervisor would itself start from.
//
// The caller stops the supervisor first if the result is to have its last vote.
package export

import (
	"fmt"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/decide"
	"github.com/picket-ha/picket/internal/statefile"
)

// SentinelConf takes the words after "picket supervise". The text holds passwords.
func SentinelConf(args []string) (text string, warnings []string, err error) {
	cfg, err := config.LoadSupervisor(args)
	if err != nil {
		return "", nil, err
	}
	saved, found, err := statefile.Read(cfg.StateFile)
	if err != nil {
		return "", nil, err
	}
	cfg = cfg.Amend(saved.Amendments)
	text, warnings = cfg.SentinelConf(decide.Restore(cfg.Seed, saved, ""))
	if !found {
		warnings = append(warnings, fmt.Sprintf("there is no state file at %s, so this has only what the configuration says", cfg.StateFile))
	}
	return text, append(cfg.Warnings, warnings...), nil
}
