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
func (p *Ports) Set(text string) error {
	invalid := errors.New("give the first port, or three different ones with commas, from 1 to 65535")
	var ports []uint16
	for word := range strings.SplitSeq(text, ",") {
		port, err := strconv.ParseUint(strings.TrimSpace(word), 10, 16)
		if err != nil {
			return invalid
		}
		ports = append(ports, uint16(port))
	}
	if len(ports) == 1 && ports[0] <= math.MaxUint16-2 {
		ports = append(ports, ports[0]+1, ports[0]+2)
	}
	if len(ports) != size || !Ports(ports).valid() {
		return invalid
	}
	*p = Ports(ports)
	return nil
}

// Type names the value in a flag's help.
func (*Ports) Type() string { return "ports" }

// String returns what Set reads, or nothing for the zero value.
func (p *Ports) String() string {
	if *p == (Ports{}) {
		return ""
	}
	return fmt.Sprintf("%d,%d,%d", p[0], p[1], p[2])
}

func (p Ports) valid() bool {
	sorted := slices.Compact(slices.Sorted(slices.Values(p[:])))
	return len(sorted) == size && sorted[0] != 0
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
	for _, port := range next.SupervisorPorts {
		if err := check(port); err != nil {
			return layout{}, nil, fmt.Errorf("%w. Stop that program, or move the supervisors with --supervisor-ports", err)
		}
	}
	checkForNode := func(port uint16) error {
		if slices.Contains(next.SupervisorPorts[:], port) {
			return fmt.Errorf("port %d is a supervisor's", port)
		}
		return check(port)
	}
	if options.NodePorts != (Ports{}) {
		next.NodePorts = options.NodePorts
	}
	for i, port := range next.NodePorts {
		taken := checkForNode(port)
		if taken == nil {
			continue
		}
		if options.NodePorts == (Ports{}) {
			next.NodePorts[i] = freePortAfter(port, next.NodePorts, checkForNode)
		}
		if next.NodePorts[i] == port {
			return layout{}, nil, fmt.Errorf("%w. Choose the nodes' ports with --node-ports", taken)
		}
		notes = append(notes, fmt.Sprintf("Note: %v, so %s uses %d.", taken, nodeName(i), next.NodePorts[i]))
	}
	return next, notes, nil
}

// freePortAfter returns port itself if it finds no other.
func freePortAfter(port uint16, ours Ports, check func(uint16) error) uint16 {
	for n := int(port) + 1; n <= min(int(port)+maxPortSearch, math.MaxUint16); n++ {
		if !slices.Contains(ours[:], uint16(n)) && check(uint16(n)) == nil {
			return uint16(n)
		}
	}
	return port
}
