//go:build !linux

package partition

import (
	"errors"
	"net"
)

func callerSocket(net.Conn) (uint32, error) { return 0, errors.ErrUnsupported }
