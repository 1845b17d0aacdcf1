package settings

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
)

const (
	busPortOffset = 10000
	// The bus has room for this much of an announced address and of a host name.
	maxAnnouncedIP = 45
	maxHostname    = 255
)

// Cluster has the cluster-* directives.
type Cluster struct {
	Enabled bool
	// ConfigFile is absolute once Load has returned.
	ConfigFile string
	// NodeTimeout may be 0.
	NodeTimeout time.Duration
	// Port is the bus's, or 0 for the clients' port + 10000.
	Port uint16

	// What the node tells others of itself. Each is zero unless it was set. AnnounceIP may be a host name.
	AnnounceIP, AnnounceHostname, AnnounceName     string
	AnnouncePort, AnnounceTLSPort, AnnounceBusPort uint16
	PreferredEndpoint                              Endpoint

	ValidityFactor, MigrationBarrier                       int
	AllowReplicaMigration, RequireFullCoverage, NoFailover bool
	AllowReadsWhenDown, AllowShardPubSubWhenDown           bool
	// LinkSendLimit bounds the unsent bytes of one bus link. 0 is no limit.
	LinkSendLimit int
}

// Endpoint is how redirections name a node.
type Endpoint uint8

// The values of cluster-preferred-endpoint-type.
const (
	EndpointIP Endpoint = iota
	EndpointHostname
	EndpointUnknown
)

func clusterRows() []row {
	port, count := number[uint16](0, math.MaxUint16), number[int](0, math.MaxInt32)
	endpoint := choice[Endpoint]("ip", "hostname", "unknown-endpoint")
	return []row{
		{"cluster-enabled", "no", fixed, field(yesNo(), func(s *Settings) *bool { return &s.Cluster.Enabled })},
		{"cluster-config-file", "nodes.conf", fixed, kept("cluster-config-file", parseClusterFile)},
		{"cluster-node-timeout", "15000", 0, millis("cluster-node-timeout", func(s *Settings) *time.Duration { return &s.Cluster.NodeTimeout })},
		{"cluster-port", "0", fixed, field(port, func(s *Settings) *uint16 { return &s.Cluster.Port })},
		{"cluster-announce-ip", "", 0, field(text(parseAnnouncedIP), func(s *Settings) *string { return &s.Cluster.AnnounceIP })},
		{"cluster-announce-hostname", "", 0, field(text(parseHostname), func(s *Settings) *string { return &s.Cluster.AnnounceHostname })},
		{"cluster-announce-human-nodename", "", 0, field(text(parseNodeName), func(s *Settings) *string { return &s.Cluster.AnnounceName })},
		{"cluster-announce-port", "0", 0, field(port, func(s *Settings) *uint16 { return &s.Cluster.AnnouncePort })},
		{"cluster-announce-tls-port", "0", 0, field(port, func(s *Settings) *uint16 { return &s.Cluster.AnnounceTLSPort })},
		{"cluster-announce-bus-port", "0", 0, field(port, func(s *Settings) *uint16 { return &s.Cluster.AnnounceBusPort })},
		{"cluster-preferred-endpoint-type", "ip", 0, field(endpoint, func(s *Settings) *Endpoint { return &s.Cluster.PreferredEndpoint })},
		{"cluster-replica-validity-factor cluster-slave-validity-factor", "10", 0, field(count, func(s *Settings) *int { return &s.Cluster.ValidityFactor })},
		{"cluster-migration-barrier", "1", 0, field(count, func(s *Settings) *int { return &s.Cluster.MigrationBarrier })},
		{"cluster-allow-replica-migration", "yes", 0, field(yesNo(), func(s *Settings) *bool { return &s.Cluster.AllowReplicaMigration })},
		{"cluster-require-full-coverage", "yes", 0, field(yesNo(), func(s *Settings) *bool { return &s.Cluster.RequireFullCoverage })},
		{"cluster-replica-no-failover cluster-slave-no-failover", "no", 0, field(yesNo(), func(s *Settings) *bool { return &s.Cluster.NoFailover })},
		{"cluster-allow-reads-when-down", "no", 0, field(yesNo(), func(s *Settings) *bool { return &s.Cluster.AllowReadsWhenDown })},
		{"cluster-allow-pubsubshard-when-down", "yes", 0, field(yesNo(), func(s *Settings) *bool { return &s.Cluster.AllowShardPubSubWhenDown })},
		{"cluster-link-sendbuf-limit", "0", 0, field(memory[int](0), func(s *Settings) *int { return &s.Cluster.LinkSendLimit })},
		// valkey-cli asks for this before it moves a slot, and gives up on an empty answer.
		{"cluster-databases", "1", hidden | list | neverWritten, value{
			set: kept("cluster-databases", anyText).set,
			get: func(*Settings) string { return "1" },
		}},
	}
}

func parseClusterFile(given string) (string, error) {
	if given == "" {
		return "", errors.New("cluster-config-file can't be empty")
	}
	return redisconf.ParsePath(given)
}

func parseAnnouncedIP(given string) (string, error) {
	if len(given) > maxAnnouncedIP {
		return "", redisError("Hostnames for cluster-announce-ip must be less than 46 characters")
	}
	if ip, err := netip.ParseAddr(given); err == nil && ip.Zone() == "" {
		return given, nil
	}
	return parseHostname(given)
}

func parseHostname(given string) (string, error) {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-."
	switch {
	case len(given) > maxHostname:
		return "", redisError("Hostnames must be less than 256 characters")
	case strings.Trim(given, allowed) != "":
		return "", redisError("Hostnames may only contain alphanumeric characters, hyphens or dots")
	}
	return given, nil
}

// parseNodeName keeps out what would break a line of nodes.conf, here or on a peer.
func parseNodeName(given string) (string, error) {
	isControl := func(r rune) bool { return r < ' ' || r == 0x7f }
	if strings.ContainsAny(given, `!#$%&()*+:;<>?@[]^{|}~,= "'\`) || strings.ContainsFunc(given, isControl) {
		return "", redisError("Announced human node name contained invalid character")
	}
	return given, nil
}

// finishCluster checks and settles what cluster mode means for other directives.
func (l *loader) finishCluster() error {
	l.Cluster.ConfigFile = l.inDir(l.texts["cluster-config-file"])
	port, portName := l.ClusterPort(), "port"
	if l.TLS.Cluster {
		portName = "tls-port"
	}
	switch {
	case !l.Cluster.Enabled:
		return nil
	case l.ReplicaOf != model.Addr{}:
		return l.errorAt("replicaof", errors.New("not allowed in cluster mode; use CLUSTER REPLICATE"))
	case port == 0:
		return l.errorAt(portName, errors.New("must not be 0: a cluster knows a node by its port, or with tls-cluster yes by its tls-port"))
	case l.Cluster.Port == 0 && port > math.MaxUint16-busPortOffset:
		return l.errorAt(portName, fmt.Errorf("the cluster bus listens %d above it, so it must be at most %d; or set cluster-port",
			busPortOffset, math.MaxUint16-busPortOffset))
	case l.Cluster.Port != 0 && (l.Cluster.Port == l.Port || l.Cluster.Port == l.TLS.Port):
		return l.errorAt("cluster-port", errors.New("must differ from port and tls-port"))
	}
	if l.Port == 0 && !l.TLS.Replication {
		l.Warnings = append(l.Warnings, l.errorAt("port", errors.New("is 0, so nodes like this one cannot replicate without tls-replication yes")).Error())
	}
	if l.texts["cluster-databases"] != "1" {
		l.Warnings = append(l.Warnings, l.errorAt("cluster-databases", errors.New("ignored, as a cluster has only database 0")).Error())
	}
	l.standaloneDatabases, l.Databases = l.Databases, 1
	return nil
}

// forFile leaves out what cluster mode decides, since the cluster's own file records that.
func (s *Settings) forFile() *Settings {
	if !s.Cluster.Enabled {
		return s
	}
	saved := s.WithReplicaOf(model.Addr{})
	saved.Databases = s.standaloneDatabases
	return saved
}
