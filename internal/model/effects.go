package model

// Event is a pub/sub message with Sentinel's name and payload.
type Event struct {
	Name    string
	Payload string
	Group   string
	// Reason says why, for the log.
	Reason string
}

// Notice is a line for the log that has no event.
type Notice struct {
	Warning bool
	Group   string
	Text    string
}

// Ticket pairs a Question from a peer with its Answer.
type Ticket uint64

// TicketAnswer is an Answer that is safe to send: any vote in it is on disk.
type TicketAnswer struct {
	Ticket Ticket
	Answer Answer
}

// Effects collects the work that the decision code asks of its driver.
type Effects struct {
	// Shards come before all else, in their order.
	Shards []ShardChange
	// Unwatching comes before watching, and both before any request.
	UnwatchNodes []NodeKey
	UnwatchPeers []Addr
	// WatchNodes asks for each node's hello channel to be read.
	WatchNodes []NodeKey
	ToNodes    []NodeRequest
	ToPeers    []PeerRequest
	Answers    []TicketAnswer
	// Gossip holds hellos that carry a new primary.
	Gossip []Hello
	// Resolve holds host names to look up. Each must be answered, in any time.
	Resolve  []string
	Switches []Switch
	Events   []Event
	Notices  []Notice
}

// Switch is a change of primary, for the client-reconfig-script.
type Switch struct {
	Group    string
	Old, New Addr
	// Led is set on the supervisor that promoted it.
	Led bool
}

// Voice speaks about one group, in Sentinel's payload formats.
type Voice struct {
	Out     *Effects
	Names   *Names
	Group   string
	Primary Addr
}

// Say emits an event with a ready payload.
func (v Voice) Say(name, payload, reason string) {
	v.Out.Events = append(v.Out.Events, Event{Name: name, Payload: payload, Group: v.Group, Reason: reason})
}

// AboutPrimary emits an event about the group's primary.
func (v Voice) AboutPrimary(name, reason string) { v.AboutNode(name, v.Primary, reason) }

// AboutNode emits an event about the primary or a replica.
func (v Voice) AboutNode(name string, node Addr, reason string) { v.Say(name, v.Node(node), reason) }

// AboutPeer emits an event about another supervisor.
func (v Voice) AboutPeer(name string, peer Voter, reason string) {
	v.Say(name, "sentinel "+string(peer.ID)+" "+v.Words(peer.Addr)+v.suffix(), reason)
}

// Node returns the payload that describes a node.
func (v Voice) Node(node Addr) string {
	if node == v.Primary {
		return "master " + v.Group + " " + v.Words(node)
	}
	return "slave " + v.Names.Public(node).String() + " " + v.Words(node) + v.suffix()
}

// Words spells an address for an event.
func (v Voice) Words(addr Addr) string { return v.Names.Public(addr).Words() }

func (v Voice) suffix() string { return " @ " + v.Group + " " + v.Words(v.Primary) }

// Note logs a decision that has no event.
func (v Voice) Note(text string) {
	v.Out.Notices = append(v.Out.Notices, Notice{Group: v.Group, Text: text})
}

// Warn logs something that needs an operator. It is said once for as long as
// the text stays the same; last remembers it.
func (v Voice) Warn(last *string, text string) {
	if *last != text && text != "" {
		v.Out.Notices = append(v.Out.Notices, Notice{Warning: true, Group: v.Group, Text: text})
	}
	*last = text
}
