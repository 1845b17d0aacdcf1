package chaos

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxRedirections = 4

// router is a client of a cluster. It follows MOVED and ASK, and never resends what may have run.
type router struct {
	*client
	cluster *cluster
	conns   map[int]*conn
	// ports has the node at which each tag is tried first.
	ports map[string]int
}

func (c *cluster) runClient(ctx context.Context, each *client) {
	r := &router{client: each, cluster: c, conns: map[int]*conn{}, ports: map[string]int{}}
	for pause(ctx, time.Duration(r.random.Int64N(int64(r.maxPause)))) {
		tag, batch := c.tags[r.random.IntN(len(c.tags))], make([]operation, 1)
		if r.random.IntN(5) == 0 {
			batch = make([]operation, 2)
		}
		for i := range batch {
			batch[i] = c.history.drawIn(tag, r.random, r.writes)
		}
		start := c.history.now()
		replies := r.route(ctx, tag, batch)
		r.recordAll(batch, replies, start)
	}
}

// route returns nothing if the outcome is unknown.
func (r *router) route(ctx context.Context, tag string, batch []operation) (replies []reply) {
	if r.ports[tag] == 0 {
		r.ports[tag] = r.cluster.nodes[r.random.IntN(len(r.cluster.nodes))].publicPort
	}
	port, asking, moves := r.ports[tag], false, r.cluster.mover.started.Load()
	for range maxRedirections {
		replies = r.send(ctx, port, asking, batch)
		// No node can tell an ASK of this move from one of the move before last, so neither can be relied on then.
		if asking && r.cluster.mover.started.Load() > moves+1 && len(replies) > 0 && !replies[0].refused {
			r.cluster.staleAsks.Add(1)
			return nil
		}
		if len(replies) > 0 && !replies[0].refused {
			return replies
		}
		code, to := redirection(replies)
		switch {
		case code == "MOVED":
			port, asking, r.ports[tag] = to, false, to
		case code == "ASK":
			port, asking = to, true
		case code == "TRYAGAIN" || r.sticks && len(replies) > 0 && code != "CLUSTERDOWN":
			return replies
		default:
			delete(r.ports, tag)
			return replies
		}
	}
	return replies
}

func redirection(replies []reply) (code string, port int) {
	if len(replies) == 0 {
		return "", 0
	}
	text := replies[0].text
	code, _, _ = strings.Cut(text, " ")
	port, _ = strconv.Atoi(text[strings.LastIndex(text, ":")+1:]) // Dial refuses port 0.
	return code, port
}

// send runs one command, or several as a transaction.
func (r *router) send(ctx context.Context, port int, asking bool, batch []operation) []reply {
	if r.conns[port] == nil {
		// Each host's clients are beside a member of another shard.
		socket, err := r.d.network.Dial(r.cluster.members(r.host)[r.host].Server, port)
		if err != nil {
			return slices.Repeat([]reply{{refused: true, text: "UNSENT"}}, len(batch))
		}
		r.conns[port] = newConn(ctx, socket)
	}
	// The first reply shows that the connection works, so that fewer outcomes are unknown.
	first, commands, timeout := "PING", []string{batch[0].command()}, clientTimeout
	if asking {
		first = "ASKING"
	}
	if len(batch) > 1 {
		commands = []string{"MULTI", batch[0].command(), batch[1].command(), "EXEC"}
	}
	if r.sticks {
		timeout = time.Hour
	}
	replies, err := r.conns[port].exchange(timeout, first)
	if err == nil && !replies[0].refused {
		replies, err = r.conns[port].exchange(timeout, commands...)
	} else {
		replies, commands = slices.Repeat([]reply{{refused: true, text: "UNSENT"}}, len(batch)), nil
	}
	if err != nil {
		r.conns[port].close()
		delete(r.conns, port)
	}
	if len(commands) <= 1 {
		return replies
	}
	if i := slices.IndexFunc(replies, func(r reply) bool { return r.refused }); i > 0 {
		return slices.Repeat(replies[i:i+1], len(batch)) // One refusal discards the transaction.
	}
	return outcomes(replies, len(batch))
}
