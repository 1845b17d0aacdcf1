package up

import (
	"fmt"
	"math"
	"slices"
)

// httpOffset leads from a supervisor's port to its http-port.
const httpOffset = 2000

// chooseHTTPPorts leaves a supervisor without HTTP, as port 0, rather than fail for what the group can do without.
func chooseHTTPPorts(supervisors Ports, nodes []uint16, check func(uint16) error) (ports Ports, notes []string) {
	for i, port := range supervisors {
		wanted := port + httpOffset
		var err error
		switch {
		case port > math.MaxUint16-httpOffset:
			err = fmt.Errorf("there is no port %d", int(port)+httpOffset)
		case slices.Contains(supervisors[:], wanted) || slices.Contains(nodes, wanted):
			err = fmt.Errorf("port %d has another use here", wanted)
		default:
			err = check(wanted)
		}
		if err != nil {
			notes = append(notes, fmt.Sprintf("Note: %v, so %s serves no HTTP.", err, supervisorName(i)))
			continue
		}
		ports[i] = wanted
	}
	return ports, notes
}

// dashboard is the address of the first supervisor that has one.
func (g *group) dashboard() string {
	i := slices.IndexFunc(g.httpPorts[:], func(port uint16) bool { return port != 0 })
	if i < 0 {
		return "off, for want of a port"
	}
	return "http://" + address(g.httpPorts[i]).String() + "/"
}
