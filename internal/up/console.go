package up

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/sleep"
)

// echoWindow is how long after one supervisor's event the others' count as the same.
const echoWindow = 3 * time.Second

const reconnectPause = 100 * time.Millisecond

// console is the user's terminal. Any goroutine may use it.
type console struct {
	mu     sync.Mutex
	out    io.Writer
	recent map[string]sighting
}

// sighting is an event that was shown, and the supervisors that have sent it since.
type sighting struct {
	at   time.Time
	from [size]bool
}

// print ignores errors: the group runs on when nobody reads its output.
func (c *console) print(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = fmt.Fprintln(c.out, text)
}

func (c *console) event(text string) { c.print(time.Now().Format("15:04:05.000 ") + text) }

// isNews is false for another supervisor's copy of an event that was just shown.
func (c *console) isNews(now time.Time, supervisor int, event string) bool {
	// Supervisors can differ on what follows: the current primary, and the count of a quorum.
	event, _, _ = strings.Cut(event, " @ ")
	event, _, _ = strings.Cut(event, " #quorum")
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent == nil {
		c.recent = make(map[string]sighting)
	}
	maps.DeleteFunc(c.recent, func(_ string, s sighting) bool { return now.Sub(s.at) > echoWindow })
	seen, found := c.recent[event]
	news := !found || seen.from[supervisor]
	if news {
		seen = sighting{at: now}
	}
	seen.from[supervisor] = true
	c.recent[event] = seen
	return news
}

// relay shows one supervisor's events. The subscription reconnects by itself.
func (g *group) relay(ctx context.Context, supervisor int, events *redis.PubSub) {
	for ctx.Err() == nil {
		message, err := events.ReceiveMessage(ctx)
		if err != nil {
			sleep.For(ctx, reconnectPause)
			continue
		}
		text := message.Channel + " " + message.Payload
		if !g.console.isNews(time.Now(), supervisor, text) {
			continue
		}
		g.console.event(text)
		if words := strings.Fields(message.Payload); message.Channel == "+switch-master" && len(words) == 5 {
			if node := g.nodeAt(words[4]); node >= 0 {
				g.primary.Store(int32(node))
				g.console.event(fmt.Sprintf("The primary%s is now %s, at %s", strings.TrimSuffix(" of "+words[0], " of "+groupName), nodeName(node), address(g.nodes[node].port)))
			}
		}
	}
}

func (g *group) banner() string {
	primary := g.nodes[g.primary.Load()]
	lines := []string{"", fmt.Sprintf("The group %q is ready. It acknowledges a write once two nodes have it on disk.", groupName), ""}
	for i, c := range g.children() {
		role := ""
		if c == primary {
			role = "primary"
		} else if i < size {
			role = "replica"
		}
		lines = append(lines, c.bannerLine(role))
	}
	return strings.Join(append(lines, "",
		"In another terminal:",
		"  Write a key:          "+tryCommand(primary.port, "SET greeting hello"),
		"  Find the primary:     "+tryCommand(g.supervisors[0].port, "SENTINEL GET-MASTER-ADDR-BY-NAME "+groupName),
		"  See the group:        "+g.operatorCommand("status"),
		"  Move the primary:     "+g.operatorCommand("switchover"),
		fmt.Sprintf("  Provoke a failover:   kill -9 %d", primary.cmd.Process.Pid),
		"",
		"The dashboard is "+g.dashboard(),
		"Data and logs are in "+g.folder.dir,
		"Events appear below. Ctrl-C stops everything.",
		"",
	), "\n")
}

func (c *child) bannerLine(role string) string {
	return strings.TrimRight(fmt.Sprintf("  %-13s %-16s pid %-8d %s", c.name, address(c.port), c.cmd.Process.Pid, role), " ")
}

// operatorCommand names a supervisor only if the command would not find one by itself.
func (g *group) operatorCommand(verb string) string {
	if port := g.layout.SupervisorPorts[0]; port != firstSupervisorPort {
		return fmt.Sprintf("picket %s --supervisor %s", verb, address(port))
	}
	return "picket " + verb
}

// tryCommand uses a client that the user has.
func tryCommand(port uint16, command string, flags ...string) string {
	for _, client := range []string{"redis-cli", "valkey-cli"} {
		if _, err := exec.LookPath(client); err == nil {
			return fmt.Sprintf("%s -p %d %s", strings.Join(append([]string{client}, flags...), " "), port, command)
		}
	}
	return fmt.Sprintf("echo '%s' | nc -w 1 %s", command, address(port).Words())
}
