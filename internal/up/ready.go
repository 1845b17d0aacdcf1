package up

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/sleep"
)

const (
	// askTimeout is longer than a supervisor holds a reply during a failover.
	askTimeout = 2500 * time.Millisecond
	// startPatience leaves time to load and copy a large data set.
	startPatience    = 5 * time.Minute
	progressInterval = 5 * time.Second
)

func newClient(port uint16) *redis.Client {
	return redis.NewClient(&redis.Options{
		Addr: address(port).String(), Protocol: 2, DisableIdentity: true,
		MaxRetries: -1, DialerRetries: 1, DialTimeout: askTimeout, ReadTimeout: askTimeout,
	})
}

// ask has a client of its own, since go-redis stops dialling for a while after some failures.
func ask(ctx context.Context, c *child, args ...any) *redis.Cmd {
	client := newClient(c.port)
	defer func() { _ = client.Close() }()
	return client.Do(ctx, args...)
}

// await polls ready, whose error says what is missing, and fails if a child exits.
func (g *group) await(ctx context.Context, ready func(context.Context) error) error {
	began, told := time.Now(), time.Now()
	for sleep.For(ctx, pollInterval) {
		for _, c := range g.children() {
			if c.hasExited() {
				return errors.New(c.obituary())
			}
		}
		switch missing := ready(ctx); {
		case missing == nil:
			return nil
		case redis.IsAuthError(missing):
			return fmt.Errorf("%w. Take the password out of its node.conf in %s", missing, g.folder.dir)
		case time.Since(began) > startPatience:
			return fmt.Errorf("not ready after %v: %w. The logs are in %s", startPatience, missing, g.folder.dir)
		case time.Since(told) > progressInterval:
			told = time.Now()
			g.console.print("Still waiting: " + missing.Error())
		}
	}
	return ctx.Err()
}

// infoOf returns the fields of a node's INFO.
func infoOf(ctx context.Context, node *child) (map[string]string, error) {
	text, err := ask(ctx, node, "INFO").Text()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", node.name, err)
	}
	info := make(map[string]string)
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	return info, nil
}

// nodesLoaded is as far as the nodes that have been launched get without supervisors: only an election makes a primary.
func (g *group) nodesLoaded(ctx context.Context) error {
	for _, c := range g.nodes {
		if c.cmd == nil {
			continue
		}
		switch info, err := infoOf(ctx, c); {
		case err != nil:
			return err
		case info["loading"] != "0":
			return fmt.Errorf("%s is loading its data", c.name)
		case info["durability_group"] == "" && info["role"] == "slave" && info["master_link_status"] != "up" && g.unfounded(ctx):
			// Supervisors find the replicas of a new group in its primary's INFO.
			return fmt.Errorf("%s has not yet copied the primary's data", c.name)
		}
	}
	return nil
}

func (g *group) unfounded(ctx context.Context) bool {
	info, err := infoOf(ctx, g.nodes[g.layout.Primary])
	return err == nil && info["durability_group"] == ""
}

// membersServe holds once the group could lose any one node.
func (g *group) membersServe(ctx context.Context) error {
	g.refreshPrimary(ctx)
	primary, replicas := g.split(int(g.primary.Load()))
	lead, err := infoOf(ctx, primary[0])
	if err != nil {
		return err
	}
	if members := lead["durability_members"]; members != strconv.Itoa(size) {
		return fmt.Errorf("the group has %s members, not %d; %s says more", members, size, g.operatorCommand("status"))
	}
	for _, c := range replicas {
		switch info, err := infoOf(ctx, c); {
		case err != nil:
			return err
		case info["master_link_status"] != "up" || info["durability_intact"] != "1" || info["durability_ledger"] != lead["durability_ledger"]:
			return fmt.Errorf("%s has not yet caught up with the primary", c.name)
		}
	}
	return ask(ctx, primary[0], "DBSIZE").Err()
}

// supervisorsAgree holds once any of them could lead a failover.
func (g *group) supervisorsAgree(ctx context.Context) error {
	others := strconv.Itoa(size - 1)
	for _, c := range g.supervisors {
		view, err := viewOf(ctx, c)
		switch {
		case redis.HasErrorPrefix(err, "No such master"):
			return fmt.Errorf("%s has been removed from %s; to start afresh, stop and delete %s", groupName, c.name, g.folder.dir)
		case err != nil:
			return fmt.Errorf("%s: %w", c.name, err)
		case view["flags"] != "master":
			return fmt.Errorf("%s does not yet see a healthy primary; %s says more", c.name, g.operatorCommand("status"))
		case view["num-slaves"] != others:
			return fmt.Errorf("%s knows %s replicas, not %s", c.name, view["num-slaves"], others)
		case view["num-other-sentinels"] != others:
			return fmt.Errorf("%s knows %s other supervisors, not %s", c.name, view["num-other-sentinels"], others)
		}
		if err := ask(ctx, c, "SENTINEL", "CKQUORUM", groupName).Err(); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

func viewOf(ctx context.Context, supervisor *child) (map[string]string, error) {
	words, err := ask(ctx, supervisor, "SENTINEL", "MASTER", groupName).StringSlice()
	view := make(map[string]string)
	for i := 1; i < len(words); i += 2 {
		view[words[i-1]] = words[i]
	}
	return view, err
}

// refreshPrimary takes the newest view among the supervisors that answer.
func (g *group) refreshPrimary(ctx context.Context) {
	primary, newest := -1, uint64(0)
	for _, c := range g.supervisors {
		view, errView := viewOf(ctx, c)
		epoch, errEpoch := strconv.ParseUint(view["config-epoch"], 10, 64)
		if node := g.nodeAt(view["port"]); errView == nil && errEpoch == nil && node >= 0 && epoch >= newest {
			primary, newest = node, epoch
		}
	}
	if primary >= 0 {
		g.primary.Store(int32(primary))
	}
}

func (g *group) nodeAt(port string) int {
	return slices.IndexFunc(g.nodes, func(c *child) bool { return address(c.port).PortText() == port })
}
