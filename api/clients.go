package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/session"
)

// registry holds the open connections. No other lock is taken under its own.
type registry struct {
	mu   sync.Mutex
	byID map[int64]*client
}

func (r *registry) add(c *client) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byID[c.id] = c
}

func (r *registry) remove(c *client) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, c.id)
}

func (r *registry) find(id int64) *client {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[id]
}

// all returns the oldest first.
func (r *registry) all() []*client {
	r.mu.Lock()
	clients := slices.Collect(maps.Values(r.byID))
	r.mu.Unlock()
	slices.SortFunc(clients, func(a, b *client) int { return cmp.Compare(a.id, b.id) })
	return clients
}

// profile is what other connections can learn of a client.
type profile struct {
	name, libName, libVersion, user string
	protocol                        resp.Protocol
	lastCommand                     *command
	commands                        int64
	activeAt                        time.Time
	noEvict, paused                 bool
	tracking                        tracking
}

func (c *client) edit(change func(*profile)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.profile)
}

// glimpse is a copy of a client's profile, with the number of its subscriptions.
type glimpse struct {
	profile
	channels, patterns int
}

// look may be called from any goroutine.
func (c *client) look() (seen glimpse) {
	c.mu.Lock()
	seen.profile = c.profile
	c.mu.Unlock()
	c.server.hub.mu.Lock()
	defer c.server.hub.mu.Unlock()
	seen.channels, seen.patterns = len(c.subscriptions.names[byChannel]), len(c.subscriptions.names[byPattern])
	return seen
}

func (g glimpse) class() string { return cmp.Or(when(g.channels+g.patterns > 0, "pubsub"), "normal") }

func (c *client) addrs() (remote, local string, isUnix bool) {
	if socket, ok := c.conn.LocalAddr().(*net.UnixAddr); ok {
		return socket.Name + ":0", socket.Name + ":0", true
	}
	return c.conn.RemoteAddr().String(), c.conn.LocalAddr().String(), false
}

// describe returns a line of CLIENT LIST, without its end. It may be called from any goroutine.
func (c *client) describe() string {
	seen, unsent := c.look(), c.outbox.unsent()
	remote, local, isUnix := c.addrs()
	flags := when(seen.class() == "pubsub", "P") + when(seen.paused, "b") + when(seen.tracking.On, "t") +
		when(seen.tracking.Broadcast, "B") + when(isUnix, "U") + when(seen.noEvict, "e")
	last := "NULL"
	if seen.lastCommand != nil {
		last = seen.lastCommand.name
	}
	return fmt.Sprintf("id=%d addr=%s laddr=%s fd=%d name=%s age=%d idle=%d flags=%s db=0 sub=%d psub=%d ssub=0 multi=-1 watch=0 "+
		"qbuf=0 qbuf-free=0 argv-mem=0 multi-mem=0 obl=0 oll=0 omem=%d tot-mem=%d events=r cmd=%s user=%s redir=%d resp=%d "+
		"lib-name=%s lib-ver=%s tot-cmds=%d",
		c.id, remote, local, descriptor(c.conn), seen.name, time.Since(c.connectedAt)/time.Second, time.Since(seen.activeAt)/time.Second,
		cmp.Or(flags, "N"), seen.channels, seen.patterns, unsent, unsent, last, seen.user, seen.tracking.target(), seen.protocol,
		seen.libName, seen.libVersion, seen.commands)
}

// descriptor returns -1 for a connection that is closed, or has none.
func descriptor(conn net.Conn) int {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	number := -1
	if socket, ok := conn.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { number = int(fd) })
		}
	}
	return number
}

func (c *client) ownInfo(context.Context, [][]byte) error {
	c.reply.Verbatim("txt", c.describe()+"\n")
	return nil
}

func (c *client) listClients(_ context.Context, args [][]byte) error {
	class, ids, err := session.ParseList(args)
	if err != nil {
		return err
	}
	var clients []*client
	if ids == nil {
		clients = c.server.clients.all()
	}
	for _, id := range ids {
		clients = append(clients, c.server.clients.find(id))
	}
	var text strings.Builder
	for _, other := range clients {
		if other != nil && (class == "" || other.look().class() == class) {
			text.WriteString(other.describe() + "\n")
		}
	}
	c.reply.Verbatim("txt", text.String())
	return nil
}

func (c *client) kill(_ context.Context, args [][]byte) error {
	kill, err := session.ParseKill(args, func(name string) bool {
		_, exists := c.server.accounts.find(name)
		return exists
	})
	if err != nil {
		return err
	}
	killed := 0
	for _, other := range c.server.clients.all() {
		seen := other.look()
		facts := session.Client{ID: other.id, Class: seen.class(), User: seen.user, Age: time.Since(other.connectedAt), IsCaller: other == c}
		if facts.Addr, facts.LocalAddr, _ = other.addrs(); kill.Matches(facts) {
			other.dismiss(c)
			killed++
		}
	}
	return kill.Reply(&c.reply, killed)
}

// unblock finds nobody: a held reply or a pause is not a blocking command.
func (c *client) unblock(context.Context, [][]byte) error {
	if _, _, err := session.ParseUnblock(c.words); err != nil {
		return err
	}
	c.reply.Int(0)
	return nil
}
