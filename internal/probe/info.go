package probe

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/model"
)

const (
	// maxReplicas bounds how many replicas one INFO can introduce.
	maxReplicas = 256
	// maxLinkDownSeconds keeps a duration, and sums of a few, from overflowing.
	maxLinkDownSeconds = 1 << 30
)

// infoParser gathers the fields of an INFO, which may come in any order.
type infoParser struct {
	info                       model.NodeInfo
	upstreamHost, upstreamPort string
	replicaOffset              model.Offset
	hasReplicaOffset           bool
	durability                 map[string]string
	err                        error
}

// ParseInfo reads a data node's INFO. The result shares no memory with text.
// A field that decisions rest on is an error if it is damaged, never a default.
func ParseInfo(text string) (model.NodeInfo, error) {
	p := infoParser{info: model.NodeInfo{Priority: model.DefaultPriority}, durability: map[string]string{}}
	for line := range strings.Lines(text) {
		if name, value, found := strings.Cut(line, ":"); found {
			p.field(name, strings.TrimSpace(value))
		}
	}
	if p.info.Role == model.RoleReplica {
		p.finishReplica()
	}
	var err error
	p.info.Membership, err = model.ParseMembership(p.durability)
	switch {
	case p.err != nil:
		return model.NodeInfo{}, p.err
	case err != nil:
		return model.NodeInfo{}, nonsense("INFO has bad " + err.Error())
	case p.info.RunID == "":
		return model.NodeInfo{}, nonsense("INFO has no run_id")
	case p.info.Role == model.RoleUnknown:
		return model.NodeInfo{}, nonsense("INFO has no role; is this a data node?")
	}
	return p.info, nil
}

func (p *infoParser) field(name, value string) {
	switch info := &p.info; name {
	case "run_id":
		info.RunID = model.RunID(p.id(name, value))
	case "role":
		p.role(value)
	case "loading", "async_loading":
		info.Loading = info.Loading || value == "1"
	case "master_replid":
		info.History = model.HistoryID(p.id(name, value))
	case "master_replid2":
		if strings.Trim(value, "0") != "" {
			info.Parent = model.HistoryID(p.id(name, value))
		}
	case "master_repl_offset":
		info.Offset = model.Offset(p.number(name, value, 0))
	case "slave_repl_offset":
		p.replicaOffset, p.hasReplicaOffset = model.Offset(p.number(name, value, -1)), true
	case "second_repl_offset":
		info.Fork = model.Offset(max(p.number(name, value, -1)-1, 0))
	case "master_host":
		p.upstreamHost = value
	case "master_port":
		p.upstreamPort = value
	case "master_link_status":
		info.LinkUp = value == "up"
	case "master_link_down_since_seconds":
		// A clock that was set back also gives a negative number.
		seconds := p.number(name, value, math.MinInt64)
		info.LinkDownFor = time.Duration(min(max(seconds, -1), maxLinkDownSeconds)) * time.Second
	case "slave_priority":
		info.Priority = int(min(p.number(name, value, 0), math.MaxInt32))
	case "replica_announced":
		info.Hidden = value == "0"
	default:
		switch {
		case strings.HasPrefix(name, "durability_"):
			p.durability[name] = strings.Clone(value)
		case isNumbered(name, "slave"):
			p.replica(value)
		case isNumbered(name, "db"):
			info.Keys += min(p.number(name, attribute(value, "keys"), 0), math.MaxInt64-info.Keys)
		}
	}
}

func (p *infoParser) reject(name, value string) {
	if p.err == nil {
		p.err = nonsense(fmt.Sprintf("INFO has a bad %.32s: %.64q", name, value))
	}
}

func (p *infoParser) number(name, value string, least int64) int64 {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n < least {
		p.reject(name, value)
		return 0
	}
	return n
}

// id reads a run ID or a replication ID, which look like a supervisor's.
func (p *infoParser) id(name, value string) string {
	id, err := model.ParseSupervisorID(value)
	if err != nil {
		p.reject(name, value)
	}
	return strings.Clone(string(id))
}

func (p *infoParser) role(value string) {
	switch value {
	case model.RolePrimary.Wire():
		p.info.Role = model.RolePrimary
	case model.RoleReplica.Wire():
		p.info.Role = model.RoleReplica
	default:
		p.reject("role", value)
	}
}

func (p *infoParser) replica(value string) {
	if len(p.info.Replicas) == maxReplicas {
		return
	}
	addr, err := model.ParseAddr(attribute(value, "ip"), attribute(value, "port"))
	if err == nil && !slices.Contains(p.info.Replicas, addr) {
		addr.Host = strings.Clone(addr.Host)
		p.info.Replicas = append(p.info.Replicas, addr)
	}
}

func (p *infoParser) finishReplica() {
	if p.hasReplicaOffset {
		// While a full copy is pending the replica's own field reads 1, although it still holds its data.
		p.info.Offset = max(p.replicaOffset, p.info.Offset)
	}
	port, err := strconv.ParseUint(p.upstreamPort, 10, 16)
	if err != nil {
		p.reject("master_port", p.upstreamPort)
	}
	// The port may be 0, which ParseAddr refuses. A node also accepts any text
	// as a host; it then follows nobody that we know, and must still be repairable.
	upstream, err := model.ParseAddr(p.upstreamHost, "1")
	if err != nil {
		upstream.Host = "?"
	}
	p.info.Upstream = model.Addr{Host: strings.Clone(upstream.Host), Port: uint16(port)}
}

// isNumbered reports whether name is prefix and a number, as in db0.
func isNumbered(name, prefix string) bool {
	digits, found := strings.CutPrefix(name, prefix)
	return found && digits != "" && strings.Trim(digits, "0123456789") == ""
}

// attribute finds a value in a list such as ip=10.0.0.1,port=6379.
func attribute(list, name string) string {
	for pair := range strings.SplitSeq(list, ",") {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}
