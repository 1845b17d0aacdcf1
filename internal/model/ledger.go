package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The random names of majority durability, each TokenLength hexadecimal digits.
type (
	// NodeID names a node for as long as it keeps its disk.
	NodeID string
	// GroupID names a group from its founding on.
	GroupID string
	// Attempt names one leader's one try at an election.
	Attempt string
)

// TokenLength is the number of digits in a NodeID, a GroupID and an Attempt.
const TokenLength = 16

// Token spells 64 random bits as one of those names.
func Token[T ~string](bits uint64) T { return T(fmt.Sprintf("%016x", bits)) }

// ParseToken reads one of those names. An empty text gives an empty name.
func ParseToken[T ~string](text string) (T, error) {
	if text != "" && (len(text) != TokenLength || strings.Trim(text, "0123456789abcdef") != "") {
		return "", fmt.Errorf("%.64q is not %d hexadecimal digits", text, TokenLength)
	}
	return T(text), nil
}

// Position orders copies of a group's data: by the epoch of the last marker in them, then by offset.
type Position struct {
	Epoch  Epoch
	Offset Offset
}

// Compare returns a negative number if p is behind other.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Epoch, other.Epoch), cmp.Compare(p.Offset, other.Offset))
}

func (p Position) String() string {
	return p.Epoch.String() + "/" + strconv.FormatInt(int64(p.Offset), 10)
}

// ParsePosition reads what String wrote.
func ParsePosition(text string) (Position, error) {
	epochText, offsetText, _ := strings.Cut(text, "/")
	epoch, epochErr := ParseEpoch(epochText)
	offset, offsetErr := strconv.ParseUint(offsetText, 10, 63)
	if epochErr != nil || offsetErr != nil {
		return Position{}, fmt.Errorf("position %.64q is not EPOCH/OFFSET", text)
	}
	return Position{Epoch: epoch, Offset: Offset(offset)}, nil
}

// Promise is the highest epoch that a node has accepted. Attempt is empty once it follows that epoch's primary.
type Promise struct {
	Epoch   Epoch
	Attempt Attempt
}

// MaxMembers bounds a group.
const MaxMembers = 9

// Member is a node whose acknowledgements count. Only its ID matters for safety.
type Member struct {
	ID   NodeID
	Addr Addr
}

// Ledger is a group's own record of itself. It travels in the replication
// stream, and so is part of the data. The first of each epoch is that epoch's marker.
type Ledger struct {
	Group GroupID
	Epoch Epoch
	// Formed is set once the group has had enough committed members to serve.
	Formed  bool
	Members []Member
}

// ledgerPrefix starts a ledger's text, and gives the format's version.
const ledgerPrefix = "picket-ledger-1,"

// Has reports whether a node is a member.
func (l Ledger) Has(id NodeID) bool {
	return slices.ContainsFunc(l.Members, func(m Member) bool { return m.ID == id })
}

// Majority is more than half of the members.
func (l Ledger) Majority() int { return len(l.Members)/2 + 1 }

// String returns one word, or none for a zero ledger.
func (l Ledger) String() string {
	if l.Group == "" {
		return ""
	}
	fields := []string{string(l.Group), l.Epoch.String(), "forming"}
	if l.Formed {
		fields[2] = "formed"
	}
	for _, m := range l.Members {
		fields = append(fields, string(m.ID)+"/"+m.Addr.Host+"/"+m.Addr.PortText())
	}
	return ledgerPrefix + strings.Join(fields, ",")
}

// ParseLedger reads what String wrote.
func ParseLedger(text string) (Ledger, error) {
	if text == "" {
		return Ledger{}, nil
	}
	body, known := strings.CutPrefix(text, ledgerPrefix)
	fields := strings.SplitN(body, ",", 3+MaxMembers+1)
	if !known || len(fields) < 4 || len(fields) > 3+MaxMembers || fields[0] == "" || fields[2] != "formed" && fields[2] != "forming" {
		return Ledger{}, fmt.Errorf("ledger %.64q is malformed, or from a later release", text)
	}
	group, groupErr := ParseToken[GroupID](fields[0])
	epoch, epochErr := ParseEpoch(fields[1])
	ledger, err := Ledger{Group: group, Epoch: epoch, Formed: fields[2] == "formed"}, errors.Join(groupErr, epochErr)
	for _, field := range fields[3:] {
		idText, addrText, _ := strings.Cut(field, "/")
		host, port, _ := strings.Cut(addrText, "/")
		id, idErr := ParseToken[NodeID](idText)
		addr, addrErr := ParseAddr(host, port)
		if idErr == nil && (id == "" || ledger.Has(id)) {
			idErr = fmt.Errorf("member %q is missing or repeated", id)
		}
		ledger.Members, err = append(ledger.Members, Member{ID: id, Addr: addr}), errors.Join(err, idErr, addrErr)
	}
	if err != nil {
		return Ledger{}, fmt.Errorf("ledger: %w", err)
	}
	return ledger, nil
}
