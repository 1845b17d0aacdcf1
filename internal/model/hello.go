package model

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// HelloChannel is the pub/sub channel on which supervisors find each other.
const HelloChannel = "__sentinel__:hello"

// HelloPeriod is how often a hello goes to each node and each peer.
const HelloPeriod = 2 * time.Second

// MaxHelloLength bounds a hello's text, in bytes.
const MaxHelloLength = 2048

// Hello says who a supervisor is and which primary it believes in.
type Hello struct {
	// From has an empty host in an outgoing hello when no address is
	// announced. The link fills in its own local address.
	From         Voter
	CurrentEpoch Epoch
	Group        string
	Primary      Addr
	ConfigEpoch  Epoch
}

// String returns the hello as it travels.
func (h Hello) String() string {
	return strings.Join([]string{
		h.From.Addr.Host, h.From.Addr.PortText(), string(h.From.ID), h.CurrentEpoch.String(),
		h.Group, h.Primary.Host, h.Primary.PortText(), h.ConfigEpoch.String(),
	}, ",")
}

// ParseHello reads the eight comma-separated fields of a hello.
func ParseHello(text string) (Hello, error) {
	if len(text) > MaxHelloLength {
		return Hello{}, fmt.Errorf("hello is longer than %d bytes", MaxHelloLength)
	}
	field := strings.Split(text, ",")
	if len(field) != 8 {
		return Hello{}, fmt.Errorf("hello has %d fields, not 8", len(field))
	}
	from, fromErr := ParseAddr(field[0], field[1])
	id, idErr := ParseSupervisorID(field[2])
	current, currentErr := ParseEpoch(field[3])
	primary, primaryErr := ParseAddr(field[5], field[6])
	config, configErr := ParseEpoch(field[7])
	if err := errors.Join(fromErr, idErr, currentErr, primaryErr, configErr); err != nil {
		return Hello{}, fmt.Errorf("hello: %w", err)
	}
	return Hello{From: Voter{ID: id, Addr: from}, CurrentEpoch: current, Group: field[4], Primary: primary, ConfigEpoch: config}, nil
}
