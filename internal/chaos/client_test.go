package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	clientTimeout = 500 * time.Millisecond
	redialPause   = 25 * time.Millisecond
	maxBatch      = 4
)

// habit is how a client behaves. Each host has one client of each habit.
type habit struct {
	name     string
	writes   bool
	maxPause time.Duration
	// sticks keeps a connection for as long as it lives, through errors and silence.
	sticks bool
}

func habits() []habit {
	return []habit{
		{name: "roamer", writes: true, maxPause: 20 * time.Millisecond},
		{name: "stayer", writes: true, maxPause: 20 * time.Millisecond, sticks: true},
		// A busy client is soon stuck on a deposed primary. Only an idle one can
		// ask it for a value after its successor has changed that value.
		{name: "idler", maxPause: 800 * time.Millisecond, sticks: true},
	}
}

// client asks a supervisor for the primary, checks ROLE on each new connection, and never resends.
type client struct {
	habit
	d      *deployment
	host   int
	random *rand.Rand
	// wroteAt is when its last acknowledged write was sent.
	wroteAt atomic.Int64
	// hushed makes it only read.
	hushed atomic.Bool
}

func (c *client) String() string { return fmt.Sprintf("%s-%d", c.name, c.host) }

// startClients returns a function that stops them and waits.
func (d *deployment) startClients(seed uint64, run func(context.Context, *client)) (stop func()) {
	ctx, cancel := context.WithCancel(d.t.Context())
	var running sync.WaitGroup
	for host := range hosts {
		for _, h := range habits() {
			c := &client{habit: h, d: d, host: host, random: rand.New(rand.NewPCG(seed, uint64(len(d.clients))))}
			d.clients = append(d.clients, c)
			running.Go(func() { run(ctx, c) })
		}
	}
	stop = func() {
		cancel()
		running.Wait()
	}
	d.t.Cleanup(stop)
	return stop
}

func (c *client) run(ctx context.Context) {
	// Its own host's supervisor comes first, because that one shares its partitions.
	for failures := 0; pause(ctx, redialPause); failures++ {
		primary, err := c.connect(ctx, c.d.supervisors[(c.host+failures)%hosts])
		if err != nil {
			continue
		}
		for pause(ctx, time.Duration(c.random.Int64N(int64(c.maxPause)))) && c.sendBatch(primary) {
		}
		primary.close()
		failures = -1
	}
}

func (c *client) dial(ctx context.Context, port int) (*conn, error) {
	socket, err := c.d.network.Dial(c.d.nodes[c.host].Server, port)
	if err != nil {
		return nil, err
	}
	return newConn(ctx, socket), nil
}

func (c *client) connect(ctx context.Context, supervisor *server) (*conn, error) {
	asked, err := c.dial(ctx, supervisor.publicPort)
	if err != nil {
		return nil, err
	}
	addr, err := asked.list("SENTINEL get-master-addr-by-name "+groupName, 2)
	if asked.close(); err != nil {
		return nil, err
	}
	port, _ := strconv.Atoi(addr[1].text) // Dial refuses port 0.
	primary, err := c.dial(ctx, port)
	if err != nil {
		return nil, err
	}
	role, err := primary.list("ROLE", 1)
	if err == nil && role[0].text != "master" {
		err = fmt.Errorf("port %d is a %s", port, role[0].text)
	}
	if err != nil {
		primary.close()
		return nil, err
	}
	return primary, nil
}

// sendBatch sends one command, a pipeline or a transaction, and reports whether to keep the connection.
func (c *client) sendBatch(primary *conn) bool {
	h, size, transaction, timeout := c.d.history, 1, false, clientTimeout
	if c.random.IntN(3) == 0 {
		size, transaction = 1+c.random.IntN(maxBatch), c.random.IntN(2) == 0
	}
	if c.sticks {
		timeout = time.Hour
	}
	batch, commands := make([]operation, size), make([]string, size)
	for i := range batch {
		batch[i] = h.draw(c.random, c.writes && !c.hushed.Load())
		commands[i] = batch[i].command()
	}
	if transaction {
		commands = slices.Concat([]string{"MULTI"}, commands, []string{"EXEC"})
	}
	start := h.now()
	replies, err := primary.exchange(timeout, commands...)
	if transaction {
		replies = outcomes(replies, size)
	}
	allRan := c.recordAll(batch, replies, start)
	return err == nil && (allRan || c.sticks)
}

// recordAll takes the replies that have come for a batch, and reports whether all of it is known to have run.
func (c *client) recordAll(batch []operation, replies []reply, start time.Duration) bool {
	h := c.d.history
	end, allRan := h.now(), true
	for i, o := range batch {
		o.client, o.start, o.end = c.String(), start, end
		var r *reply
		if i < len(replies) {
			r = &replies[i]
		}
		if !h.record(o, r) {
			allRan = false
		} else if o.verb != get {
			c.wroteAt.Store(int64(start))
		}
	}
	return allRan
}

// outcomes turns the replies to MULTI, size commands and EXEC into those of the commands.
func outcomes(replies []reply, size int) []reply {
	switch {
	case len(replies) < size+2:
		return nil
	case replies[0].refused:
		return replies[1 : size+1]
	case replies[size+1].refused:
		return slices.Repeat(replies[size+1:], size)
	default:
		return replies[size+1].items
	}
}

func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
