package api

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/model"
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

func (c *client) info(_ context.Context, args [][]byte) error {
	asked := map[string]bool{}
	for _, arg := range args {
		asked[session.Keyword(arg)] = true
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
	return nil
}

func (s *Server) serverInfo() []string {
	uptime := time.Since(s.startedAt)
	executable, _ := os.Executable() // It is empty if it cannot be told.
	return []string{
		"redis_version:" + session.RedisVersion,
		"picket_version:" + s.options.Version,
		"redis_mode:sentinel",
		"os:" + runtime.GOOS + " " + runtime.GOARCH,
		fmt.Sprint("arch_bits:", strconv.IntSize),
		fmt.Sprint("process_id:", os.Getpid()),
		"run_id:" + s.runID,
		fmt.Sprint("tcp_port:", s.options.Port),
		fmt.Sprint("server_time_usec:", time.Now().UnixMicro()),
		fmt.Sprint("uptime_in_seconds:", int64(uptime/time.Second)),
		fmt.Sprint("uptime_in_days:", int64(uptime/(24*time.Hour))),
		"executable:" + executable,
		"config_file:" + s.options.ConfigFile,
	}
}

func (s *Server) clientsInfo() []string {
	var paused, tracking, subscribed int
	for _, c := range s.clients.all() {
		seen := c.look()
		if seen.paused {
			paused++
		}
		if seen.tracking.On {
			tracking++
		}
		if seen.class() == "pubsub" {
			subscribed++
		}
	}
	return []string{
		fmt.Sprint("connected_clients:", s.stats.connected.Load()),
		fmt.Sprint("maxclients:", s.options.MaxClients),
		fmt.Sprint("blocked_clients:", paused),
		fmt.Sprint("tracking_clients:", tracking),
		fmt.Sprint("pubsub_clients:", subscribed),
	}
}

func (s *Server) statsInfo() []string {
	channels, patterns := s.hub.counts()
	return []string{
		fmt.Sprint("total_connections_received:", s.stats.accepted.Load()),
		fmt.Sprint("total_commands_processed:", s.stats.commands.Load()),
		fmt.Sprint("total_net_input_bytes:", s.stats.bytesIn.Load()),
		fmt.Sprint("total_net_output_bytes:", s.stats.bytesOut.Load()),
		fmt.Sprint("rejected_connections:", s.stats.rejected.Load()),
		fmt.Sprint("pubsub_channels:", channels),
		fmt.Sprint("pubsub_patterns:", patterns),
		fmt.Sprint("total_error_replies:", s.stats.errorReplies.Load()),
		fmt.Sprint("client_output_buffer_limit_disconnections:", s.stats.slowDropped.Load()),
		fmt.Sprint("acl_access_denied_auth:", s.accounts.log.Total(acl.BadLogin)),
		fmt.Sprint("acl_access_denied_cmd:", s.accounts.log.Total(acl.BadCommand)),
		fmt.Sprint("acl_access_denied_channel:", s.accounts.log.Total(acl.BadChannel)),
	}
}

func (*Server) cpuInfo() []string {
	return append(cpuTimes(syscall.RUSAGE_SELF, ""), cpuTimes(syscall.RUSAGE_CHILDREN, "_children")...)
}

func cpuTimes(who int, suffix string) []string {
	var usage syscall.Rusage
	if err := syscall.Getrusage(who, &usage); err != nil {
		return nil
	}
	return []string{
		fmt.Sprintf("used_cpu_sys%s:%d.%06d", suffix, usage.Stime.Sec, usage.Stime.Usec),
		fmt.Sprintf("used_cpu_user%s:%d.%06d", suffix, usage.Utime.Sec, usage.Utime.Usec),
	}
}

func (s *Server) groupsInfo() []string {
	var scripts []model.ScriptRun
	var crashPoints model.CrashPoints
	if controls := s.options.Controls; controls != nil {
		scripts, crashPoints = controls.Scripts(), controls.CrashPoints()
	}
	groups, running := s.supervisor.Groups(), 0
	for _, script := range scripts {
		if script.PID != 0 {
			running++
		}
	}
	lines := []string{
		fmt.Sprint("sentinel_masters:", len(groups)),
		// Picket has no TILT mode, but monitoring expects these lines.
		"sentinel_tilt:0", "sentinel_tilt_since_seconds:-1", "sentinel_total_tilt:0",
		fmt.Sprint("sentinel_running_scripts:", running),
		fmt.Sprint("sentinel_scripts_queue_length:", len(scripts)),
		fmt.Sprintf("sentinel_simulate_failure_flags:%d", crashPoints),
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
			i, group.Settings.Name, status, group.Primary.Addr.Host, group.Primary.Addr.Port,
			len(listedReplicas(group)), len(listedPeers(group))+1))
	}
	return lines
}
