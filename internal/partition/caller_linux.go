package partition

import (
	"encoding/binary"
	"errors"
	"net"

	"golang.org/x/sys/unix"
)

// The layouts of sock_diag(7). Ports and addresses are in network byte order.
type (
	socketID struct {
		localPort, remotePort [2]byte
		localIP, remoteIP     [16]byte
		_                     uint32
		cookie                uint64
	}
	socketQuery struct {
		header           unix.NlMsghdr
		family, protocol uint8
		_                [6]byte
		id               socketID
	}
)

const (
	anyCookie   = ^uint64(0)
	inodeOffset = 68 // In the body of a reply.
)

// callerSocket returns the inode of the far end of a loopback connection, or 0
// if that end is closed. Reading /proc/net/tcp would tell too, but on a busy
// machine it takes long enough to look like a fault.
func callerSocket(conn net.Conn) (uint32, error) {
	caller, proxy := conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)
	query := socketQuery{family: unix.AF_INET, protocol: unix.IPPROTO_TCP, id: socketID{cookie: anyCookie}}
	query.header = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	binary.BigEndian.PutUint16(query.id.localPort[:], uint16(caller.Port))
	binary.BigEndian.PutUint16(query.id.remotePort[:], uint16(proxy.Port))
	copy(query.id.localIP[:], caller.IP.To4())
	copy(query.id.remoteIP[:], proxy.IP.To4())

	body, err := askKernel(query)
	if errors.Is(err, unix.ENOENT) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return binary.NativeEndian.Uint32(body[inodeOffset:]), nil
}

func askKernel(query socketQuery) (body []byte, err error) {
	request, err := binary.Append(nil, binary.NativeEndian, query)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	if _, err := unix.Write(fd, request); err != nil {
		return nil, err
	}
	reply := make([]byte, 4096)
	if _, err := unix.Read(fd, reply); err != nil {
		return nil, err
	}
	body = reply[unix.NLMSG_HDRLEN:]
	if messageType := binary.NativeEndian.Uint16(reply[4:]); messageType == unix.NLMSG_ERROR {
		return nil, unix.Errno(-int32(binary.NativeEndian.Uint32(body)))
	}
	return body, nil
}
