//go:build !linux

package testbed

import (
	"errors"
	"net"
)

func callerSocket(net.Conn) (uint32, error) { return 0, errors.ErrUnsupported }
