package up

import (
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/picket-ha/picket/internal/model"
)

const (
	host      = "127.0.0.1"
	groupName = "mymaster"
	// size is the number of nodes, and of supervisors.
	size          = 3
	firstNodePort = 6379
	maxPortSearch = 1000
)

// Ports are those of the three nodes or the three supervisors. The zero value is no choice.
type Ports [size]uint16

// Set reads a flag: three ports with commas, or the first of three in a row.
func (p *Ports) Set(text string) error { return setPorts(p[:], text) }

// Type names the value in a flag's help.
func (*Ports) Type() string { return "ports" }

// String returns what Set reads, or nothing for the zero value.
func (p *Ports) String() string { return listPorts(p[:]) }

func (p Ports) valid() bool { return arePorts(p[:]) }

// ClusterPorts are those of a cluster's nine nodes. The zero value is no choice.
type ClusterPorts [size * size]uint16

// Set reads a flag: nine ports with commas, or the first of nine in a row.
func (p *ClusterPorts) Set(text string) error { return setPorts(p[:], text) }

func setPorts(into []uint16, text string) error {
	invalid := fmt.Errorf("give the first port, or %d different ones with commas, from 1 to 65535", len(into))
	var ports []uint16
	for word := range strings.SplitSeq(text, ",") {
		port, err := strconv.ParseUint(strings.TrimSpace(word), 10, 16)
		if err != nil {
			return invalid
		}
		ports = append(ports, uint16(port))
	}
	for first := len(ports) == 1; first && len(ports) < len(into); {
		ports = append(ports, ports[len(ports)-1]+1) // One past the last port is 0, which is refused.
	}
	if len(ports) != len(into) || !arePorts(ports) {
		return invalid
	}
	copy(into, ports)
	return nil
}

func listPorts(ports []uint16) string {
	if ports[0] == 0 {
		return ""
	}
	words := make([]string, len(ports))
	for i, port := range ports {
		words[i] = address(port).PortText()
	}
	return strings.Join(words, ",")
}

func arePorts(ports []uint16) bool {
	sorted := slices.Compact(slices.Sorted(slices.Values(ports)))
	return len(sorted) == len(ports) && sorted[0] != 0
}

func address(port uint16) model.Addr { return model.Addr{Host: host, Port: port} }

// checkPort binds the port and does not connect, so whoever has it notices nothing.
func checkPort(port uint16) error {
	listener, err := net.Listen("tcp", address(port).String())
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("port %d is in use by another program", port)
	}
	if err != nil {
		return err
	}
	return listener.Close()
}

// choosePorts settles this run's ports from the flags and the last run's. Clients
// are told the supervisors' ports, so only the nodes' move by themselves.
func choosePorts(options Options, last layout, check func(uint16) error) (next layout, notes []string, err error) {
	next = last
	if options.SupervisorPorts != (Ports{}) {
		next.SupervisorPorts = options.SupervisorPorts
	}
	if options.NodePorts != (Ports{}) {
		next.NodePorts = options.NodePorts
	}
	notes, err = claimPorts(next.SupervisorPorts, next.NodePorts[:], options.NodePorts == Ports{}, check, check)
	return next, notes, err
}

// claimPorts checks that the ports are free. It changes a node's that is not, if they are movable.
func claimPorts(supervisors Ports, nodes []uint16, movable bool, check, checkNode func(uint16) error) (notes []string, err error) {
	for _, port := range supervisors {
		if err := check(port); err != nil {
			return nil, fmt.Errorf("%w. Stop that program, or move the supervisors with --supervisor-ports", err)
		}
	}
	checkForNode := func(port uint16) error {
		if slices.Contains(supervisors[:], port) {
			return fmt.Errorf("port %d is a supervisor's", port)
		}
		return checkNode(port)
	}
	for i, port := range nodes {
		taken := checkForNode(port)
		if taken == nil {
			continue
		}
		if movable {
			nodes[i] = freePortAfter(port, nodes, checkForNode)
		}
		if nodes[i] == port {
			return nil, fmt.Errorf("%w. Choose the nodes' ports with --node-ports", taken)
		}
		notes = append(notes, fmt.Sprintf("Note: %v, so %s uses %d.", taken, nodeName(i), nodes[i]))
	}
	return notes, nil
}

// freePortAfter returns port itself if it finds no other.
func freePortAfter(port uint16, ours []uint16, check func(uint16) error) uint16 {
	for n := int(port) + 1; n <= min(int(port)+maxPortSearch, math.MaxUint16); n++ {
		if !slices.Contains(ours, uint16(n)) && check(uint16(n)) == nil {
			return uint16(n)
		}
	}
	return port
}
