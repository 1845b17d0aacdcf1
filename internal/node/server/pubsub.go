package server

import (
	"maps"
	"slices"

	"github.com/picket-ha/picket/internal/glob"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/resp"
)

// topicKind is one of the three namespaces that a client can subscribe in.
type topicKind uint8

const (
	byChannel topicKind = iota
	byPattern
	byShard
	topicKinds
)

// prefix turns "subscribe" into "psubscribe" or "ssubscribe".
func (k topicKind) prefix() string { return [...]string{"", "p", "s"}[k] }

type subscriptions [topicKinds]map[string]struct{}

func (s *subscriptions) count() int { return len(s[byChannel]) + len(s[byPattern]) + len(s[byShard]) }

type topics struct {
	subscribers [topicKinds]map[string]map[*client]struct{}
	// ownPushes has the messages for the client whose command is running. They must not land inside its reply.
	ownPushes resp.Writer
}

func (t *topics) init() {
	for kind := range topicKinds {
		t.subscribers[kind] = map[string]map[*client]struct{}{}
	}
}

func (t *topics) empty() bool {
	return len(t.subscribers[byChannel])+len(t.subscribers[byPattern]) == 0
}

func (t *topics) appendOwnPushes(c *client) {
	c.reply.Buf = append(c.reply.Buf, t.ownPushes.Buf...)
	t.ownPushes.Reset()
}

func (t *topics) join(c *client, kind topicKind, name string) {
	if c.subscriptions[kind] == nil {
		c.subscriptions[kind] = map[string]struct{}{}
	}
	if t.subscribers[kind][name] == nil {
		t.subscribers[kind][name] = map[*client]struct{}{}
	}
	c.subscriptions[kind][name], t.subscribers[kind][name][c] = struct{}{}, struct{}{}
}

func (t *topics) leave(c *client, kind topicKind, name string) {
	delete(c.subscriptions[kind], name)
	if delete(t.subscribers[kind][name], c); len(t.subscribers[kind][name]) == 0 {
		delete(t.subscribers[kind], name)
	}
}

func (t *topics) leaveAll(c *client) {
	for kind := range topicKinds {
		for name := range c.subscriptions[kind] {
			t.leave(c, kind, name)
		}
	}
}

func (s *Server) pubSubCommands() []command.Command {
	const group, flags = "pubsub", command.PubSub | anyState | command.Dataless
	const changing, sending = flags | command.NoScript | command.Subscribed, flags | command.Fast | command.MayReplicate
	entry := func(name string, arity int, flags command.Flags, summary string, run func(*command.Call) error) command.Command {
		return command.Command{Name: name, Arity: arity, Flags: flags, Group: group, Summary: summary, Run: run}
	}
	// Shard channels stand where keys do, so that clients can route by them.
	sharded := func(last int, cmd command.Command) command.Command {
		cmd.Keys = command.Keys{First: 1, Last: last, Step: 1}
		return cmd
	}
	return []command.Command{
		entry("subscribe", -2, changing|command.DenyOOM, "Listen to channels.", s.handler(byChannel.subscribe)),
		entry("psubscribe", -2, changing|command.DenyOOM, "Listen to the channels that match patterns.", s.handler(byPattern.subscribe)),
		sharded(-1, entry("ssubscribe", -2, changing|command.DenyOOM, "Listen to shard channels.", s.handler(byShard.subscribe))),
		entry("unsubscribe", -1, changing, "Stop listening to channels.", s.handler(byChannel.unsubscribe)),
		entry("punsubscribe", -1, changing, "Stop listening to patterns.", s.handler(byPattern.unsubscribe)),
		sharded(-1, entry("sunsubscribe", -1, changing, "Stop listening to shard channels.", s.handler(byShard.unsubscribe))),
		entry("publish", 3, sending, "Send a message to a channel.", s.handler(byChannel.publish)),
		sharded(1, entry("spublish", 3, sending, "Send a message to a shard channel.", s.handler(byShard.publish))),
		withHelp(command.Command{Name: "pubsub", Arity: -2, Group: group, Summary: "Inspect subscriptions.", Subcommands: []command.Command{
			entry("pubsub|channels", -2, flags, "List the channels that have subscribers.", s.handler(byChannel.list)),
			entry("pubsub|shardchannels", -2, flags, "List the shard channels that have subscribers.", s.handler(byShard.list)),
			entry("pubsub|numsub", -2, flags, "Count the subscribers of channels.", s.handler(byChannel.countSubscribers)),
			entry("pubsub|shardnumsub", -2, flags, "Count the subscribers of shard channels.", s.handler(byShard.countSubscribers)),
			entry("pubsub|numpat", 2, flags, "Count the patterns that have subscribers.", func(call *command.Call) error {
				call.Reply.Int(int64(len(s.topics.subscribers[byPattern])))
				return nil
			}),
		}}),
	}
}

func (k topicKind) subscribe(s *Server, c *client, call *command.Call) error {
	for _, name := range call.Args[1:] {
		s.topics.join(c, k, string(name))
		k.confirm(c, "subscribe", name)
	}
	return nil
}

func (k topicKind) unsubscribe(s *Server, c *client, call *command.Call) error {
	names := call.Args[1:]
	if len(names) == 0 {
		names = nil
		for _, name := range slices.Sorted(maps.Keys(c.subscriptions[k])) {
			names = append(names, append([]byte{}, name...))
		}
	}
	if len(names) == 0 {
		k.confirm(c, "unsubscribe", nil)
	}
	for _, name := range names {
		s.topics.leave(c, k, string(name))
		k.confirm(c, "unsubscribe", name)
	}
	return nil
}

func (k topicKind) confirm(c *client, verb string, name []byte) {
	reply, count := &c.reply, len(c.subscriptions[byShard])
	if k != byShard {
		count = c.subscriptions.count() - count
	}
	if c.replyMode != replyOn { // CLIENT REPLY silences replies, and this is a push.
		reply = c.server.pushesOf(c)
	}
	reply.Push(3)
	reply.BulkString(k.prefix() + verb)
	if name == nil {
		reply.Null()
	} else {
		reply.Bulk(name)
	}
	reply.Int(int64(count))
}

func (k topicKind) publish(s *Server, _ *client, call *command.Call) error {
	channel, message := call.Args[1], call.Args[2]
	if k == byShard {
		call.Reply.Int(int64(s.deliver(byShard, string(channel), channel, message)))
	} else {
		call.Reply.Int(int64(s.publish(channel, message)))
	}
	if s.cluster != nil {
		s.publishOnBus(k == byShard, channel, message)
	} else if s.durable == nil || string(channel) != model.HelloChannel {
		call.Host.Replicate(noDB, call.Args)
	}
	return nil
}

// isLocalHello picks out a supervisor's hello under majority durability or in a cluster. It is
// neither replicated nor paused: supervisors publish to every node themselves.
func (s *Server) isLocalHello(cmd *command.Command, args [][]byte) bool {
	return (s.durable != nil || s.cluster != nil) && cmd.Name == "publish" && string(args[1]) == model.HelloChannel
}

func (s *Server) publish(channel, message []byte) (receivers int) {
	receivers = s.deliver(byChannel, string(channel), channel, message)
	for pattern := range s.topics.subscribers[byPattern] {
		if glob.Match(pattern, channel) {
			receivers += s.deliver(byPattern, pattern, channel, message)
		}
	}
	return receivers
}

func (s *Server) deliver(kind topicKind, topic string, channel, message []byte) (receivers int) {
	for c := range s.topics.subscribers[kind][topic] {
		w := s.pushesOf(c)
		if kind == byPattern {
			w.Push(4)
			w.BulkString("pmessage")
			w.BulkString(topic)
		} else {
			w.Push(3)
			w.BulkString(kind.prefix() + "message")
		}
		w.Bulk(channel)
		w.Bulk(message)
		c.sawData = c.sawData || string(channel) != model.HelloChannel
		s.sendLater(c)
		receivers++
	}
	return receivers
}

func (s *Server) pushesOf(c *client) *resp.Writer {
	if c != s.caller {
		return &c.reply
	}
	s.topics.ownPushes.Protocol = c.reply.Protocol
	return &s.topics.ownPushes
}

func (k topicKind) list(s *Server, _ *client, call *command.Call) error {
	if len(call.Args) > 3 {
		return subcommandSyntaxError(call)
	}
	start, count := call.Reply.Begin(), 0
	for name := range s.topics.subscribers[k] {
		if len(call.Args) == 2 || glob.Match(call.Args[2], name) {
			call.Reply.BulkString(name)
			count++
		}
	}
	call.Reply.EndArray(start, count)
	return nil
}

func (k topicKind) countSubscribers(s *Server, _ *client, call *command.Call) error {
	call.Reply.Array(2 * (len(call.Args) - 2))
	for _, name := range call.Args[2:] {
		call.Reply.Bulk(name)
		call.Reply.Int(int64(len(s.topics.subscribers[k][string(name)])))
	}
	return nil
}
