package model

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// Epoch numbers elections. A group's config epoch is that of the election
// which chose its primary.
type Epoch int64

// ParseEpoch reads a decimal epoch.
func ParseEpoch(text string) (Epoch, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, fmt.Errorf("epoch %.64q is not a whole number from 0 up", text)
	}
	return Epoch(n), nil
}

func (e Epoch) String() string { return strconv.FormatInt(int64(e), 10) }

// Offset counts the bytes of one replication history.
type Offset int64

// RunID names one run of a node's process.
type RunID string

// HistoryID is a replication ID. Offsets compare only within one.
type HistoryID string

// SupervisorID names a voter for as long as it keeps its state.
type SupervisorID string

// IDLength is the number of hexadecimal digits in a SupervisorID.
const IDLength = 40

// ParseSupervisorID accepts exactly IDLength hexadecimal digits.
func ParseSupervisorID(text string) (SupervisorID, error) {
	if len(text) != IDLength || strings.Trim(text, "0123456789abcdefABCDEF") != "" {
		return "", fmt.Errorf("ID %.64q is not %d hexadecimal digits", text, IDLength)
	}
	return SupervisorID(text), nil
}

// Addr is where a node or a supervisor listens.
type Addr struct {
	Host string
	Port uint16
}

const maxHostLength = 253

// ParseAddr accepts an IP address or a host name, and a port from 1 to 65535.
// An IP address is put in its canonical form, so that equal addresses compare equal.
func ParseAddr(host, port string) (Addr, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return Addr{}, fmt.Errorf("port %.64q is not a number from 1 to 65535", port)
	}
	name, zone, _ := strings.Cut(host, "%")
	if ip, err := netip.ParseAddr(host); err == nil && isPlainName(zone) {
		return Addr{Host: ip.Unmap().String(), Port: uint16(number)}, nil
	}
	if name != host || host == "" || !isPlainName(host) {
		return Addr{}, fmt.Errorf("host %.64q is neither an IP address nor a host name", host)
	}
	return Addr{Host: host, Port: uint16(number)}, nil
}

func isPlainName(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
	return len(text) <= maxHostLength && strings.Trim(text, allowed) == ""
}

// PortText returns the port in decimal.
func (a Addr) PortText() string { return strconv.Itoa(int(a.Port)) }

// String returns host:port, with brackets around an IPv6 address.
func (a Addr) String() string {
	if strings.Contains(a.Host, ":") {
		return "[" + a.Host + "]:" + a.PortText()
	}
	return a.Host + ":" + a.PortText()
}

// Words returns "host port", as events spell an address.
func (a Addr) Words() string { return a.Host + " " + a.PortText() }
