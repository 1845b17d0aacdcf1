package server

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/cluster"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/member"
	"github.com/picket-ha/picket/internal/node/shardlog"
	"github.com/picket-ha/picket/internal/nodetable"
)

const errNoCluster command.Error = "ERR This instance has cluster support disabled"

// inCluster adapts a handler that needs cluster mode.
func inCluster(run clientHandler) clientHandler {
	return func(s *Server, c *client, call *command.Call) error {
		if s.cluster == nil {
			return errNoCluster
		}
		err := run(s, c, call)
		if refusal, ok := errors.AsType[cluster.Refusal](err); ok {
			return command.Error("ERR " + refusal)
		}
		return err
	}
}

func (s *Server) clusterCommands() []command.Command {
	const report, admin = command.Stale | command.Dataless, command.Admin | command.Stale | command.Dataless
	// A group's leader puts these in its log, or reads its data for them.
	const onSlots, onKeys = command.Admin | command.Stale, command.Stale
	entry := func(name string, arity int, flags command.Flags, summary string, run clientHandler) command.Command {
		return s.entries("cluster")(name, arity, flags, summary, inCluster(run))
	}
	mode := func(name, summary string, set func(*client)) command.Command {
		return entry(name, 1, command.Fast|command.Dataless|anyState, summary, func(_ *Server, c *client, call *command.Call) error {
			set(c)
			return replyOK(call)
		})
	}
	return []command.Command{
		mode("asking", "Let the next command use a slot that is being imported.", func(c *client) { c.asking = true }),
		mode("readonly", "Let this connection read from a cluster's replica.", func(c *client) { c.readOnly = true }),
		mode("readwrite", "Undo READONLY.", func(c *client) { c.readOnly = false }),
		withHelp(command.Command{Name: "cluster", Arity: -2, Group: "cluster", Summary: "Inspect and change the cluster.", Subcommands: []command.Command{
			entry("cluster|info", 2, report|command.Loading, "Report the cluster's state and counters.", (*Server).clusterInfo),
			entry("cluster|nodes", 2, report|command.Loading, "List the nodes.", (*Server).clusterNodes),
			entry("cluster|slots", 2, report|command.Loading, "List the ranges of slots, with their nodes.", (*Server).clusterSlots),
			entry("cluster|shards", 2, report|command.Loading, "List the shards.", (*Server).clusterShards),
			entry("cluster|links", 2, report, "List the connections on the bus.", (*Server).clusterLinks),
			entry("cluster|myid", 2, report|command.Loading, "Return this node's ID.", (*Server).clusterMyID),
			entry("cluster|myshardid", 2, report|command.Loading, "Return the ID of this node's shard.", (*Server).clusterMyShardID),
			entry("cluster|replicas", 3, admin, "List a primary's replicas.", (*Server).clusterReplicas),
			entry("cluster|slaves", 3, admin, "The old name of REPLICAS.", (*Server).clusterReplicas),
			entry("cluster|count-failure-reports", 3, admin, "Count the primaries that find a node failing.", (*Server).countFailureReports),
			entry("cluster|keyslot", 3, report|command.Loading, "Return a key's slot.", (*Server).keySlot),
			entry("cluster|countkeysinslot", 3, onKeys, "Count this node's keys in a slot.", (*Server).countKeysInSlot),
			entry("cluster|getkeysinslot", 4, onKeys, "List some of this node's keys in a slot.", (*Server).getKeysInSlot),
			entry("cluster|addslots", -3, onSlots, "Take slots that have no owner.", slotList{}.change),
			entry("cluster|addslotsrange", -4, onSlots, "Take ranges of slots that have no owner.", slotList{ranges: true}.change),
			entry("cluster|delslots", -3, onSlots, "Forget who owns slots.", slotList{deletes: true}.change),
			entry("cluster|delslotsrange", -4, onSlots, "Forget who owns ranges of slots.", slotList{ranges: true, deletes: true}.change),
			entry("cluster|flushslots", 2, onSlots, "Give up all slots.", (*Server).flushSlots),
			entry("cluster|setslot", -4, onSlots|command.MayReplicate, "Open, close or assign a slot.", (*Server).setSlot),
			entry("cluster|meet", -4, admin, "Bring a node into the cluster.", (*Server).meet),
			entry("cluster|forget", 3, admin, "Remove a node from the table.", func(s *Server, _ *client, call *command.Call) error {
				return okUnless(call, s.machine().Forget(nodeArg(call.Args[2])))
			}),
			entry("cluster|replicate", 3, admin, "Follow a primary.", func(s *Server, _ *client, call *command.Call) error {
				return s.changeRole(call, s.machine().Replicate(nodeArg(call.Args[2])))
			}),
			entry("cluster|failover", -2, admin, "Replace this replica's primary.", (*Server).clusterFailover),
			entry("cluster|bumpepoch", 2, admin, "Make this node's config epoch the highest.", (*Server).bumpEpoch),
			entry("cluster|set-config-epoch", 3, admin, "Give a new node its config epoch.", (*Server).setConfigEpoch),
			entry("cluster|reset", -2, admin|command.NoScript|command.NoMulti, "Forget the cluster.", (*Server).resetCluster),
			entry("cluster|saveconfig", 2, admin, "Write nodes.conf now.", func(s *Server, _ *client, call *command.Call) error {
				if err := s.saveTable(); err != nil {
					return command.Error("ERR error saving the cluster node config: " + err.Error())
				}
				return replyOK(call)
			}),
		}}),
	}
}

func nodeArg(arg []byte) nodetable.ID { return nodetable.ID(printable(arg, maxEcho)) }

// changeRole does not leave a new role to the end of the batch, where the client's next commands would miss it.
func (s *Server) changeRole(call *command.Call, err error) error {
	if err == nil {
		s.followTable()
	}
	return okUnless(call, err)
}

func (s *Server) meet(_ *client, call *command.Call) error {
	args := call.Args[2:]
	if len(args) > 3 {
		return subcommandSyntaxError(call)
	}
	port, err := command.Int(args[1])
	if err != nil {
		return command.Error("ERR Invalid base port specified: " + printable(args[1], maxEcho))
	}
	busPort := port + nodetable.BusOffset
	if len(args) == 3 {
		if busPort, err = command.Int(args[2]); err != nil {
			return command.Error("ERR Invalid bus port specified: " + printable(args[2], maxEcho))
		}
	}
	ip, err := netip.ParseAddr(string(args[0]))
	if err != nil || ip.Zone() != "" || min(port, busPort) <= 0 || max(port, busPort) > 1<<16-1 {
		return command.Error("ERR Invalid node address specified: " + printable(args[0], maxEcho) + ":" + printable(args[1], maxEcho))
	}
	if err := s.machine().Meet(nodetable.Endpoint{IP: ip.Unmap().String(), Port: uint16(port), BusPort: uint16(busPort)}); err != nil {
		return command.Error("ERR " + err.Error())
	}
	return replyOK(call)
}

func (s *Server) clusterFailover(_ *client, call *command.Call) error {
	mode := cluster.Lossless
	switch args := call.Args[2:]; {
	case len(args) == 0:
	case len(args) > 1:
		return subcommandSyntaxError(call)
	case command.Is(args[0], "force"):
		mode = cluster.Force
	case command.Is(args[0], "takeover"):
		mode = cluster.Takeover
	default:
		return command.ErrSyntax
	}
	// The group's leader may take over: that is the way out when most primaries are lost.
	if s.inGroup() && (!s.leading() || mode != cluster.Takeover) {
		return errMember
	}
	return s.changeRole(call, s.machine().Failover(mode))
}

func (s *Server) bumpEpoch(_ *client, call *command.Call) error {
	m, outcome := s.machine(), "STILL "
	if m.BumpEpoch() {
		outcome = "BUMPED "
	}
	call.Reply.Simple(outcome + m.Myself().Epoch().String())
	return nil
}

func (s *Server) setConfigEpoch(_ *client, call *command.Call) error {
	number, err := command.Int(call.Args[2])
	if err != nil {
		return err
	}
	epoch, err := model.ParseEpoch(strconv.FormatInt(number, 10))
	if err != nil || number > cluster.MaxFirstEpoch {
		return command.Error(fmt.Sprintf("ERR Invalid config epoch specified: %d", number))
	}
	return okUnless(call, s.machine().SetEpoch(epoch))
}

func (s *Server) resetCluster(_ *client, call *command.Call) error {
	args := call.Args[2:]
	hard := len(args) == 1 && command.Is(args[0], "hard")
	switch {
	case len(args) > 1:
		return subcommandSyntaxError(call)
	case len(args) == 1 && !hard && !command.Is(args[0], "soft"):
		return command.ErrSyntax
	case s.keyCount() > 0 && (s.leading() || s.cluster.Myself().Is(nodetable.Primary)):
		return command.Error("ERR CLUSTER RESET can't be called with master nodes containing keys")
	}
	if s.inGroup() {
		if err := os.Remove(s.stored.path); err != nil && !errors.Is(err, os.ErrNotExist) {
			return command.Error("ERR cannot leave the group: " + err.Error())
		}
		s.endDrain()
		s.abandonHeld("this node leaves its group")
	}
	s.dropReplicas()
	if s.upstream != nil {
		s.lead()
	}
	s.replaceKeyspace(s.newKeyspace())
	s.history.Reset(newHistoryID(), 0)
	if s.cluster.log = (shardlog.Log{}); s.durable != nil {
		s.startMember(member.Record{}, model.Ledger{})
	}
	s.disk.Replaced()
	s.machine().Reset(hard)
	return s.changeRole(call, nil)
}
