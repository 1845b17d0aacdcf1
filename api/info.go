package api

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/picket-ha/picket/internal/session"
)

type infoSection struct {
	title string
	lines func(*Server) []string
}

func infoSections() []infoSection {
	return []infoSection{
		{"Server", (*Server).serverInfo},
		{"Clients", (*Server).clientsInfo},
		{"Stats", (*Server).statsInfo},
		{"CPU", (*Server).cpuInfo},
		{"Sentinel", (*Server).groupsInfo},
	}
}

func (c *client) info(_ context.Context, args [][]byte) {
	asked := map[string]bool{}
	for _, arg := range args {
		asked[keyword(arg)] = true
	}
	all := len(args) == 0 || asked["all"] || asked["default"] || asked["everything"]
	oneLine := strings.NewReplacer("\r", " ", "\n", " ")
	var text strings.Builder
	for _, section := range infoSections() {
		if !all && !asked[strings.ToLower(section.title)] {
			continue
		}
		text.WriteString(when(text.Len() > 0, "\r\n") + "# " + section.title + "\r\n")
		for _, line := range section.lines(c.server) {
			text.WriteString(oneLine.Replace(line) + "\r\n")
		}
	}
	c.reply.BulkString(text.String()) // Sentinel sends no verbatim string, even in RESP3.
}

func (s *Server) serverInfo() []string {
	uptime := time.Since(s.startedAt)
	return []string{
		"redis_version:" + session.RedisVersion,
		"picket_version:" + s.options.Version,
		"redis_mode:sentinel",
		fmt.Sprint("arch_bits:", strconv.IntSize),
		fmt.Sprint("process_id:", os.Getpid()),
		"run_id:" + s.runID,
		fmt.Sprint("tcp_port:", s.options.Port),
		fmt.Sprint("server_time_usec:", time.Now().UnixMicro()),
		fmt.Sprint("uptime_in_seconds:", int64(uptime/time.Second)),
		fmt.Sprint("uptime_in_days:", int64(uptime/(24*time.Hour))),
		"config_file:" + s.options.ConfigFile,
	}
}

func (s *Server) clientsInfo() []string {
	return []string{
		fmt.Sprint("connected_clients:", s.stats.connected.Load()),
		fmt.Sprint("maxclients:", s.options.MaxClients),
	}
}

func (s *Server) statsInfo() []string {
	channels, patterns := s.hub.counts()
	return []string{
		fmt.Sprint("total_connections_received:", s.stats.accepted.Load()),
		fmt.Sprint("total_commands_processed:", s.stats.commands.Load()),
		fmt.Sprint("rejected_connections:", s.stats.rejected.Load()),
		fmt.Sprint("pubsub_channels:", channels),
		fmt.Sprint("pubsub_patterns:", patterns),
		fmt.Sprint("client_output_buffer_limit_disconnections:", s.stats.slowDropped.Load()),
	}
}

func (*Server) cpuInfo() []string {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		return nil
	}
	return []string{
		fmt.Sprintf("used_cpu_sys:%d.%06d", usage.Stime.Sec, usage.Stime.Usec),
		fmt.Sprintf("used_cpu_user:%d.%06d", usage.Utime.Sec, usage.Utime.Usec),
	}
}

func (s *Server) groupsInfo() []string {
	groups := s.supervisor.Groups()
	lines := []string{
		fmt.Sprint("sentinel_masters:", len(groups)),
		// Picket has no TILT mode, scripts or simulated failures, but monitoring expects these lines.
		"sentinel_tilt:0", "sentinel_tilt_since_seconds:-1", "sentinel_total_tilt:0",
		"sentinel_running_scripts:0", "sentinel_scripts_queue_length:0", "sentinel_simulate_failure_flags:0",
	}
	for i, group := range groups {
		status := "ok"
		if group.ObjectivelyDownSince != 0 {
			status = "odown"
		} else if group.Primary.Link.DownSince != 0 {
			status = "sdown"
		}
		// Sentinel puts no brackets around an IPv6 address here.
		lines = append(lines, fmt.Sprintf("master%d:name=%s,status=%s,address=%s:%d,slaves=%d,sentinels=%d",
			i, group.Settings.Name, status, group.Primary.Addr.Host, group.Primary.Addr.Port, len(group.Replicas), len(group.Peers)+1))
	}
	return lines
}
