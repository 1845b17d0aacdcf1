package main

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/operator"
	"github.com/picket-ha/picket/internal/tlsconf"
)

func handoverCommand() *cobra.Command {
	var flags operatorFlags
	var supervisorFile string
	cmd := &cobra.Command{
		Use:   "handover NODE-FILE",
		Short: "Move the primary's role off a node of this machine that is about to stop",
		Long: `Ask the supervisors for a switchover if the node that runs on this machine from
NODE-FILE is the primary of a group or a shard. Otherwise do nothing. This is the
ExecStop of the node's systemd unit.` + changeExitHelp,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// systemd also runs ExecStop after a crash, when waiting would only delay the restart.
			if os.Getenv("SERVICE_RESULT") != "" && os.Getenv("MAINPID") == "" {
				return nil
			}
			node, err := describeLeaver(args[0])
			if err != nil {
				return err
			}
			client, err := flags.client()
			if err == nil && supervisorFile != "" && !cmd.Flags().Changed("supervisor") {
				client, err = clientOfSupervisor(client, supervisorFile)
			}
			if err != nil {
				return err
			}
			result, err := client.Handover(cmd.Context(), node)
			return flags.print(cmd, result, err)
		},
	}
	flags.addTo(cmd)
	flags.timeout = 15 * time.Second
	flags.addTimeout(cmd)
	cmd.Flags().StringVar(&supervisorFile, "supervisor-config", "", "without --supervisor, ask the one that runs on this machine from this `file`, with the login and TLS that it uses for its peers")
	return cmd
}

func describeLeaver(file string) (node operator.Leaver, err error) {
	cfg, err := settings.Load([]string{file})
	if err != nil {
		return node, err
	}
	interfaces, err := net.InterfaceAddrs()
	if err != nil {
		return node, fmt.Errorf("this machine's addresses: %w", err)
	}
	for _, addr := range interfaces {
		if network, ok := addr.(*net.IPNet); ok {
			node.Machine = append(node.Machine, network.IP.String())
		}
	}
	node.Lookup = net.DefaultResolver.LookupNetIP
	node.Ports = []uint16{cfg.Port, cfg.TLS.Port}
	for _, bind := range cfg.Bind {
		if host := strings.TrimPrefix(bind, "-"); isWildcard(host) {
			node.Hosts = append(node.Hosts, node.Machine...)
		} else {
			node.Hosts = append(node.Hosts, host)
		}
	}
	node.Announced = []model.Addr{
		{Host: cfg.AnnounceHost, Port: cmp.Or(cfg.AnnouncePort, cfg.ReplicationPort())},
		{Host: cfg.Cluster.AnnounceIP, Port: cmp.Or(cfg.Cluster.AnnouncePort, cfg.ClusterPort())},
	}
	return node, nil
}

func isWildcard(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.HasSuffix(host, "*") || err == nil && ip.IsUnspecified()
}

// clientOfSupervisor keeps the password and TLS that flags gave.
func clientOfSupervisor(client operator.Client, file string) (operator.Client, error) {
	cfg, err := config.LoadSupervisor([]string{file})
	if err != nil {
		return client, err
	}
	host := strings.TrimPrefix(cfg.Bind[0], "-")
	if isWildcard(host) {
		host = "127.0.0.1"
		if !slices.Contains(cfg.Bind, "*") && strings.Contains(cfg.Bind[0], ":") {
			host = "::1"
		}
	}
	client.Supervisors = []model.Addr{{Host: host, Port: cfg.MainPort()}}
	if client.Password == "" {
		client.User, client.Password = cfg.PeerLogin.User, cfg.PeerLogin.Password
	}
	if client.TLS != nil || cfg.MainPort() != cfg.TLS.Port {
		return client, nil
	}
	cfg.TLS.Replication = true
	certificates, err := tlsconf.Load(cfg.TLS)
	if err == nil {
		client.TLS = certificates.Client()
	}
	return client, err
}
