package operator

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/diagnosis"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/probe"
	"github.com/picket-ha/picket/internal/sleep"
)

// roundPatience bounds one round of all the nodes, however many of them hang.
const roundPatience = 20 * time.Second

// sampleNodes reads each node twice, with at least the time of sample between the two rounds.
func (c Client) sampleNodes(ctx context.Context, addrs []string, sample time.Duration) map[string]diagnosis.Reading {
	readings, readAt := make([]diagnosis.Reading, len(addrs)), make([]time.Time, len(addrs))
	round := func(read func(ctx context.Context, i int) error) {
		ctx, cancel := context.WithTimeout(ctx, roundPatience)
		defer cancel()
		inParallel(len(addrs), func(i int) {
			if readings[i].Unread != "" {
				return
			}
			if err := read(ctx, i); err != nil {
				readings[i] = diagnosis.Reading{Unread: err.Error()}
			}
		})
	}
	round(func(ctx context.Context, i int) (err error) {
		readings[i].Before, err = c.parsedInfo(ctx, addrs[i])
		readAt[i] = time.Now()
		return err
	})
	sleep.For(ctx, sample)
	round(func(ctx context.Context, i int) (err error) {
		r := &readings[i]
		if r.After, err = c.parsedInfo(ctx, addrs[i]); err != nil {
			return err
		}
		r.Interval, r.Stock = time.Since(readAt[i]), infoField(r.After, "picket_version") == ""
		if r.Config, err = c.node(addrs[i]).config(ctx); err != nil {
			r.Withheld = err.Error()
		}
		if r.BacklogBytes, err = strconv.ParseInt(infoField(r.After, "repl_backlog_size"), 10, 64); err != nil {
			return errors.New("its INFO has no repl_backlog_size")
		}
		return nil
	})
	byAddr := map[string]diagnosis.Reading{}
	for i, addr := range addrs {
		byAddr[addr] = readings[i]
	}
	return byAddr
}

func (c Client) parsedInfo(ctx context.Context, addr string) (model.NodeInfo, error) {
	text, err := c.nodeInfo(ctx, addr)
	if err != nil {
		return model.NodeInfo{}, err
	}
	info, err := probe.ParseInfo(text)
	info.Text = text
	return info, err
}

func infoField(info model.NodeInfo, name string) string {
	_, rest, _ := strings.Cut(info.Text, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// config names each setting, since a wildcard would fetch the passwords, and one at a time, as Redis 6 wants.
func (s server) config(ctx context.Context) (*diagnosis.Config, error) {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	client := s.connect()
	defer func() { _ = client.Close() }()
	pipeline, replies := client.Pipeline(), map[string]*redis.MapStringStringCmd{}
	for _, name := range []string{
		"save", "appendonly", "appendfsync", "repl-diskless-sync", "repl-diskless-sync-delay",
		"maxmemory", "maxmemory-policy", "cluster-replica-no-failover", "cluster-node-timeout",
	} {
		replies[name] = pipeline.ConfigGet(ctx, name)
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return nil, fmt.Errorf("CONFIG GET: %w", err)
	}
	value := func(name string) string { return replies[name].Val()[name] }
	timeoutMS, _ := strconv.ParseInt(value("cluster-node-timeout"), 10, 32) // One that is too large is read as the largest.
	return &diagnosis.Config{
		Snapshots: value("save") != "", AppendOnly: value("appendonly") == "yes", SyncsAlways: value("appendfsync") == "always",
		DelaysCopy:  value("repl-diskless-sync") == "yes" && value("repl-diskless-sync-delay") != "0",
		Evicts:      value("maxmemory") != "0" && value("maxmemory-policy") != "noeviction",
		NeverStands: value("cluster-replica-no-failover") == "yes", NodeTimeout: time.Duration(timeoutMS) * time.Millisecond,
	}, nil
}
