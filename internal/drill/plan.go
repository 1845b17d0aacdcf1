package drill

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/operator"
)

// Picket is the Server for Picket's own nodes.
const Picket = "picket"

const (
	maxServers = 9
	maxRate    = 100_000
	maxWait    = 10 * time.Minute
)

// Request is the flags of picket drill. A zero count takes its default.
type Request struct {
	SupervisorFile, Group, NodeFile string
	Server, Durability              string
	// GroupSettings and NodeSettings are NAME=VALUE, and override the files.
	GroupSettings, NodeSettings []string
	Nodes, Supervisors, Rate    int
	Faults                      []string
	Hold, Patience              time.Duration
	Dir                         string
}

// Plan is a drill that has been checked.
type Plan struct {
	Setup
	faults         []Fault
	hold, patience time.Duration
	dir            string
	// nodeCommand lacks only the config file.
	nodeCommand []string
	picket      string
}

// Setup is what is drilled.
type Setup struct {
	Server           string `json:"server"`
	Durability       string `json:"durability"`
	Nodes            int    `json:"nodes"`
	Supervisors      int    `json:"supervisors"`
	Quorum           int    `json:"quorum"`
	DownAfterMS      int64  `json:"down_after_ms"`
	CrashDownAfterMS int64  `json:"crash_down_after_ms"`
	FailoverMS       int64  `json:"failover_timeout_ms"`
	ParallelSyncs    int    `json:"parallel_syncs"`
	FenceIsolated    bool   `json:"fence_isolated"`
	// NodeSettings are lines of a config file.
	NodeSettings []string `json:"node_settings"`
	Rate         int      `json:"rate"`
	Remarks      []string `json:"remarks,omitempty"`
}

// Plan reads the files, and checks everything that can be checked before a process starts.
func (r Request) Plan() (Plan, error) {
	p := Plan{Setup: Setup{Server: r.Server, Rate: r.Rate}, hold: r.Hold, patience: r.Patience, dir: r.Dir}
	err := cmp.Or(r.checkRanges(), p.takeFaults(r), p.takeGroup(r), p.takeNodes(r), p.findPrograms())
	if err != nil {
		return Plan{}, operator.Unasked(err)
	}
	return p, nil
}

func (r Request) checkRanges() error {
	switch {
	case r.Rate < 1 || r.Rate > maxRate:
		return fmt.Errorf("--rate must be from 1 to %d", maxRate)
	case r.Hold < 0 || r.Hold > maxWait:
		return fmt.Errorf("--hold must be from 0 to %v", maxWait)
	case r.Patience <= 0 || r.Patience > maxWait:
		return fmt.Errorf("--timeout must be above zero, and at most %v", maxWait)
	case r.Group != "" && r.SupervisorFile == "":
		return errors.New("--group needs --supervisor-config")
	default:
		return nil
	}
}

func (p *Plan) takeFaults(r Request) error {
	for _, name := range r.Faults {
		if name = strings.ToLower(strings.TrimSpace(name)); !slices.Contains(FaultNames(), name) {
			return fmt.Errorf("--fault: %.32q is none of %s", name, strings.Join(FaultNames(), ", "))
		}
		p.faults = append(p.faults, Fault(name))
	}
	if len(p.faults) == 0 {
		return errors.New("--fault needs one of " + strings.Join(FaultNames(), ", "))
	}
	return nil
}

// GroupSettingNames are what is taken from a supervisor's config.
func GroupSettingNames() []string {
	return []string{"quorum", "down-after-milliseconds", "crash-down-after-milliseconds", "failover-timeout", "parallel-syncs", "fence-isolated-master"}
}

// NodeSettingNames are what is taken from a node's config. None names a place or a secret.
func NodeSettingNames() []string {
	return []string{
		"durability", "durability-group-size", "appendonly", "appendfsync", "no-appendfsync-on-rewrite", "save",
		"min-replicas-to-write", "min-slaves-to-write", "min-replicas-max-lag", "min-slaves-max-lag",
		"repl-backlog-size", "repl-timeout", "repl-ping-replica-period", "repl-ping-slave-period", "repl-disable-tcp-nodelay",
		"replica-read-only", "slave-read-only", "hz",
	}
}

func splitSetting(flag, text string, names []string) (name, value string, err error) {
	end := strings.IndexAny(text, "= \t")
	if end < 0 {
		return "", "", fmt.Errorf("%s: %s needs =VALUE", flag, directive.SafeName(text))
	}
	if name = strings.ToLower(text[:end]); !slices.Contains(names, name) {
		return "", "", fmt.Errorf("%s: %s is none of %s", flag, directive.SafeName(name), strings.Join(names, ", "))
	}
	return name, strings.TrimSpace(text[end+1:]), nil
}

// readGroups gives the settings of picket up in place of a file.
func (r Request) readGroups() (config.Supervisor, error) {
	if r.SupervisorFile != "" {
		path, err := filepath.Abs(r.SupervisorFile) // It must not pass for a flag.
		if err != nil {
			return config.Supervisor{}, err
		}
		return config.Peruse([]string{path})
	}
	return config.Peruse(strings.Fields(`--sentinel monitor g 127.0.0.1 1 2 --sentinel down-after-milliseconds g 1000
		--sentinel crash-down-after-milliseconds g 100 --sentinel failover-timeout g 10000`))
}

func (r Request) pickGroup(groups []config.Group) (int, error) {
	i := slices.IndexFunc(groups, func(g config.Group) bool { return g.Name == r.Group })
	switch {
	case len(groups) == 0:
		return 0, fmt.Errorf("%s names no group", r.SupervisorFile)
	case r.Group == "" && len(groups) > 1:
		return 0, fmt.Errorf("%s has %d groups; name one with --group, such as %q", r.SupervisorFile, len(groups), groups[0].Name)
	case r.Group != "" && i < 0:
		return 0, fmt.Errorf("%s has no group named %q", r.SupervisorFile, r.Group)
	default:
		return max(i, 0), nil
	}
}

func (p *Plan) takeGroup(r Request) error {
	cfg, err := r.readGroups()
	if err != nil {
		return err
	}
	i, err := r.pickGroup(cfg.Groups)
	if err != nil {
		return err
	}
	for _, text := range r.GroupSettings {
		name, value, err := splitSetting("--set", text, GroupSettingNames())
		if err != nil {
			return err
		}
		if cfg, _, err = cfg.Set(cfg.Groups[i].Name, []string{name, value}); err != nil {
			return fmt.Errorf("--set: %.64q is no value for %s", value, name)
		}
	}
	return p.takeSettings(cfg.Groups[i].Settings, r.Supervisors)
}

func (p *Plan) takeSettings(group model.Settings, supervisors int) error {
	p.Quorum, p.ParallelSyncs, p.FenceIsolated = group.Quorum, group.ParallelSyncs, group.FenceIsolated
	p.DownAfterMS, p.CrashDownAfterMS, p.FailoverMS = group.DownAfter.Milliseconds(), group.CrashDownAfter.Milliseconds(), group.FailoverTimeout.Milliseconds()
	if group.Cluster != "" {
		p.Remarks = append(p.Remarks, "these are a cluster's settings, drilled on a plain group: the cluster's own election and timeout are left out")
	}
	if max(group.DownAfter, group.CrashDownAfter) > maxWait {
		return fmt.Errorf("a drill waits at most %v for a primary to count as down; lower down-after-milliseconds with --set", maxWait)
	}
	if p.Supervisors = cmp.Or(supervisors, max(3, 2*min(p.Quorum, maxServers)-1)); p.Supervisors < 2 || p.Supervisors > maxServers {
		return fmt.Errorf("a drill runs 2 to %d supervisors, not %d; see --supervisors", maxServers, p.Supervisors)
	}
	return nil
}

// readNodeLines gives the settings of picket up in place of a file.
func (r Request) readNodeLines() (lines []directive.Line, err error) {
	add := func(source string, words ...string) {
		lines = append(lines, directive.Line{Place: directive.Place{Source: source}, Args: words})
	}
	if r.NodeFile != "" {
		if lines, err = directive.ReadFile(r.NodeFile); err != nil {
			return nil, err
		}
	} else {
		add("the default", "appendonly", "yes")
		add("the default", "appendfsync", "always")
		if r.Server == Picket {
			add("the default", "durability", "majority")
		}
	}
	for _, text := range r.NodeSettings {
		name, value, err := splitSetting("--node-set", text, NodeSettingNames())
		if err != nil {
			return nil, err
		}
		words, err := directive.Split(cmp.Or(value, `""`))
		if err != nil {
			return nil, fmt.Errorf("--node-set: %w", err)
		}
		add("--node-set", append([]string{name}, words...)...)
	}
	if r.Durability != "" {
		add("--durability", "durability", r.Durability)
	}
	return lines, nil
}

func (p *Plan) takeNodes(r Request) error {
	lines, err := r.readNodeLines()
	if err != nil {
		return err
	}
	node, err := settings.Peruse(lines)
	if err != nil {
		return err
	}
	p.Durability, p.Nodes, p.NodeSettings = "async", cmp.Or(r.Nodes, 3), []string{}
	for _, line := range lines {
		name := strings.ToLower(line.Args[0])
		if slices.Contains(NodeSettingNames(), name) && !strings.HasPrefix(name, "durability") {
			p.NodeSettings = append(p.NodeSettings, directive.Join(append([]string{name}, line.Args[1:]...)))
		}
	}
	if node.Durability == settings.Majority {
		p.Durability, p.Nodes = "majority", cmp.Or(r.Nodes, max(3, node.GroupSize))
		p.NodeSettings = append(p.NodeSettings, "durability majority", "durability-group-size "+strconv.Itoa(node.GroupSize))
	}
	switch {
	case p.Nodes < 2 || p.Nodes > maxServers:
		return fmt.Errorf("--nodes must be from 2 to %d", maxServers)
	case p.lossless() && r.Server != Picket:
		return errors.New("only Picket's nodes have majority durability; add --durability async, or leave out --server")
	case p.lossless() && p.Nodes < node.GroupSize:
		return fmt.Errorf("%d nodes would never serve, as durability-group-size is %d", p.Nodes, node.GroupSize)
	default:
		return nil
	}
}

func (s Setup) lossless() bool { return s.Durability == "majority" }

func (p *Plan) findPrograms() (err error) {
	if p.picket, err = os.Executable(); err != nil || p.Server == Picket {
		p.nodeCommand = []string{p.picket, "node"}
		return err
	}
	program := p.Server
	if program == "redis" || program == "valkey" {
		program += "-server"
	}
	if program, err = exec.LookPath(program); err == nil {
		program, err = filepath.Abs(program) // The children run in the throwaway folder.
	}
	if err != nil {
		return fmt.Errorf("--server: %w", err)
	}
	p.nodeCommand = []string{program}
	return nil
}
