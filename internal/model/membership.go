package model

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Membership is what a node with majority durability says of itself in INFO. It is zero for any other node.
type Membership struct {
	Node NodeID
	// Group is empty until the node has founded or joined one.
	Group   GroupID
	Promise Promise
	Ledger  Ledger
	// Position is its data's, and Held the most that it may have acknowledged.
	Position, Held Position
	// Intact says that it still has all that it ever acknowledged.
	Intact  bool
	Leading bool
	// Stalled is how long a primary has been waiting to commit.
	Stalled time.Duration
}

// Fields returns the lines for INFO, as names and values.
func (m Membership) Fields() [][2]string {
	flag := map[bool]string{false: "0", true: "1"}
	return [][2]string{
		{"durability_node", string(m.Node)},
		{"durability_group", string(m.Group)},
		{"durability_promise", m.Promise.Epoch.String()},
		{"durability_attempt", string(m.Promise.Attempt)},
		{"durability_ledger", m.Ledger.String()},
		{"durability_position", m.Position.String()},
		{"durability_held", m.Held.String()},
		{"durability_intact", flag[m.Intact]},
		{"durability_leading", flag[m.Leading]},
		{"durability_stalled_ms", strconv.FormatInt(m.Stalled.Milliseconds(), 10)},
	}
}

// ParseMembership reads the INFO lines that start with "durability_".
func ParseMembership(field map[string]string) (m Membership, err error) {
	if field["durability_node"] == "" {
		return m, nil
	}
	var errs [8]error
	var stalled uint64
	m.Node, errs[0] = ParseToken[NodeID](field["durability_node"])
	m.Group, errs[1] = ParseToken[GroupID](field["durability_group"])
	m.Promise.Epoch, errs[2] = ParseEpoch(field["durability_promise"])
	m.Promise.Attempt, errs[3] = ParseToken[Attempt](field["durability_attempt"])
	m.Ledger, errs[4] = ParseLedger(field["durability_ledger"])
	m.Position, errs[5] = ParsePosition(field["durability_position"])
	m.Held, errs[6] = ParsePosition(field["durability_held"])
	stalled, errs[7] = strconv.ParseUint(field["durability_stalled_ms"], 10, 42)
	if err := errors.Join(errs[:]...); err != nil {
		return Membership{}, fmt.Errorf("durability: %w", err)
	}
	m.Intact, m.Leading = field["durability_intact"] == "1", field["durability_leading"] == "1"
	m.Stalled = time.Duration(stalled) * time.Millisecond
	return m, nil
}

// Backing counts the answers that vouch for promoting m: intact members, by m's own
// ledger, that hold no more than it does. With a majority of them, m has every commit.
func (m Membership) Backing(answers []Membership) (count int) {
	for _, member := range m.Ledger.Members {
		if slices.ContainsFunc(answers, func(answer Membership) bool {
			return answer.Node == member.ID && answer.Group == m.Group && answer.Intact && answer.Position.Compare(m.Position) <= 0
		}) {
			count++
		}
	}
	return count
}

// CanLead reports whether the answers to one fence make m, which is among them, safe to promote.
func (m Membership) CanLead(answers []Membership) bool {
	return m.Intact && m.Backing(answers) >= m.Ledger.Majority()
}

// Order is what a supervisor tells a node with majority durability. Each operation uses some of the fields.
type Order struct {
	Group GroupID
	// Promise is the leader's epoch and attempt. For Follow, it has the epoch of the primary.
	Promise Promise
	// Node is the founder, for Found. For Fence it is optional, and makes a
	// primary first deliver its replies and wait for that successor to hold everything.
	Node NodeID
	// Run is the run that answered the fence, for Promote.
	Run RunID
	// Addr is the node's own address for Found and Promote, and the primary's for Follow.
	Addr Addr
	// Survivors, for Promote, accepts data loss: they take the place of the members.
	Survivors []Member
}

// Words returns the command that carries the order.
func (o Order) Words(op NodeOp) []string {
	verb := map[NodeOp]string{Found: "FOUND", Fence: "FENCE", Promote: "PROMOTE", Follow: "FOLLOW"}[op]
	words := []string{"PICKET", verb, "epoch", o.Promise.Epoch.String()}
	add := func(name, value string) {
		if value != "" {
			words = append(words, name, value)
		}
	}
	add("group", string(o.Group))
	add("attempt", string(o.Promise.Attempt))
	add("node", string(o.Node))
	add("run", string(o.Run))
	if o.Addr != (Addr{}) {
		words = append(words, "host", o.Addr.Host, "port", o.Addr.PortText())
	}
	if len(o.Survivors) > 0 {
		add("survivors", Ledger{Group: o.Group, Members: o.Survivors}.String())
	}
	return words
}

// ParseOrder reads the names and values that follow the command's verb.
func ParseOrder(field map[string]string) (o Order, err error) {
	var errs [6]error
	var survivors Ledger
	o.Promise.Epoch, errs[0] = ParseEpoch(field["epoch"])
	o.Group, errs[1] = ParseToken[GroupID](field["group"])
	o.Promise.Attempt, errs[2] = ParseToken[Attempt](field["attempt"])
	o.Node, errs[3] = ParseToken[NodeID](field["node"])
	survivors, errs[4] = ParseLedger(field["survivors"])
	if field["host"] != "" {
		o.Addr, errs[5] = ParseAddr(field["host"], field["port"])
	}
	o.Run, o.Survivors = RunID(field["run"]), survivors.Members
	return o, errors.Join(errs[:]...)
}

// Switchover is an operator's request for a new primary.
type Switchover struct {
	Group string
	// To is zero if any replica will do.
	To Addr
	// AcceptDataLoss promotes the best copy that is left, when no promotion is safe.
	AcceptDataLoss bool
}

// Rejection is why an operator's request was refused, as a reply on Sentinel's port.
type Rejection string

func (r Rejection) Error() string { return string(r) }
