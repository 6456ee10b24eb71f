package sameuser

import (
	"encoding/binary"
	"errors"
	"math"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// These follow linux/inet_diag.h; see sock_diag(7). Ports and addresses are in network order.
type (
	socketID struct {
		Port, PeerPort       [2]byte
		Address, PeerAddress [16]byte
		Interface            uint32
		Cookie               uint64
	}
	diagRequest struct {
		Header                          unix.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		ID                              socketID
	}
	socketInfo struct {
		Family, State, Timer, Retransmits uint8
		ID                                socketID
		Expires, ReadQueue, WriteQueue    uint32
		UID, Inode                        uint32
	}
)

// isHeld reports whether a process has the socket open. Otherwise the kernel may give root as its owner:
// that is so before it is accepted, and after it is closed.
func (s socketInfo) isHeld() bool { return s.State == unix.BPF_TCP_ESTABLISHED && s.Inode != 0 }

func (s socketInfo) isUnaccepted() bool {
	return s.State == unix.BPF_TCP_SYN_RECV || s.State == unix.BPF_TCP_ESTABLISHED && s.Inode == 0
}

// findSocket looks up the TCP socket at address that is connected to peer.
func findSocket(address, peer netip.AddrPort) (socket socketInfo, found bool, err error) {
	reply, err := ask(newRequest(address, peer))
	if err != nil {
		return socket, false, err
	}
	var header unix.NlMsghdr
	if _, err := binary.Decode(reply, binary.NativeEndian, &header); err != nil {
		return socket, false, err
	}
	body := reply[unix.SizeofNlMsghdr:]
	if header.Type == unix.NLMSG_ERROR {
		var code int32
		if _, err := binary.Decode(body, binary.NativeEndian, &code); err != nil || unix.Errno(-code) == unix.ENOENT {
			return socket, false, err
		}
		return socket, false, os.NewSyscallError("sock_diag", unix.Errno(-code))
	}
	_, err = binary.Decode(body, binary.NativeEndian, &socket)
	// With no such connection, the kernel answers with whatever listens at the address.
	return socket, err == nil && socket.State != unix.BPF_TCP_LISTEN, err
}

func newRequest(address, peer netip.AddrPort) diagRequest {
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: math.MaxUint32}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	// An IPv4 connection is found as such, even if its socket is an IPv6 one.
	if address.Addr().Unmap().Is4() {
		request.Family = unix.AF_INET
	}
	request.ID.Cookie = math.MaxUint64 // any
	binary.BigEndian.PutUint16(request.ID.Port[:], address.Port())
	binary.BigEndian.PutUint16(request.ID.PeerPort[:], peer.Port())
	copy(request.ID.Address[:], address.Addr().Unmap().AsSlice())
	copy(request.ID.PeerAddress[:], peer.Addr().Unmap().AsSlice())
	return request
}

// ask needs no timeout: the kernel has answered by the time that the request has been sent.
func ask(request diagRequest) ([]byte, error) {
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, os.NewSyscallError("netlink socket", err)
	}
	defer unix.Close(fd)
	if err := unix.Sendto(fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return nil, os.NewSyscallError("sock_diag", err)
	}
	reply := make([]byte, 4096)
	n, sender, err := unix.Recvfrom(fd, reply, 0)
	if err != nil {
		return nil, os.NewSyscallError("sock_diag", err)
	}
	if from, _ := sender.(*unix.SockaddrNetlink); from == nil || from.Pid != 0 {
		return nil, errors.New("the answer is not the kernel's")
	}
	return reply[:n], nil
}
