package watchers

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// SubscribeNetwork calls changed when an interface, an address or IPv4's default route may have changed.
// Subscribe first, then read. Any goroutine may call changed, which must not block.
func SubscribeNetwork(poller *Poller, changed func()) *KernelSubscription {
	s := &KernelSubscription{what: "addresses and routes", poller: poller, changed: changed}
	notices, err := openRouteSocket()
	s.start(notices, err, func(notices *os.File) error { return followNetwork(notices, changed) })
	return s
}

func openRouteSocket() (*os.File, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	filter := onlyDefaultRoutes()
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without the filter all still works, at the cost of reading each route.
	_ = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program)
	const groups = unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR | unix.RTMGRP_IPV4_ROUTE
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}); err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("bind", err)
	}
	return os.NewFile(uintptr(fd), "rtnetlink"), nil
}

// prefixLengthOffset is that of rtm_dst_len in a struct rtmsg.
const prefixLengthOffset = 1

// onlyDefaultRoutes has the kernel drop the notices of other routes, of which a router has thousands a second.
func onlyDefaultRoutes() []unix.SockFilter {
	const (
		// typeOffset is that of the low byte of nlmsg_type, which is all of it for these types.
		typeOffset  = 4
		loadByte    = unix.BPF_LD | unix.BPF_B | unix.BPF_ABS
		jumpIfEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		keepBytes   = unix.BPF_RET | unix.BPF_K
	)
	return []unix.SockFilter{
		{Code: loadByte, K: typeOffset},
		{Code: jumpIfEqual, K: unix.RTM_NEWROUTE, Jt: 1},
		{Code: jumpIfEqual, K: unix.RTM_DELROUTE, Jf: 2},
		{Code: loadByte, K: unix.SizeofNlMsghdr + prefixLengthOffset},
		{Code: jumpIfEqual, K: 0, Jf: 1},
		{Code: keepBytes, K: ^uint32(0)},
		{Code: keepBytes, K: 0},
	}
}

func followNetwork(notices *os.File, changed func()) error {
	seen := networkNotices{}
	buffer := make([]byte, 32<<10)
	for {
		length, err := notices.Read(buffer)
		if err != nil && !errors.Is(err, unix.ENOBUFS) {
			return err
		}
		messages, parseErr := syscall.ParseNetlinkMessage(buffer[:length])
		// Some notices were dropped or cut short, so anything may have happened.
		isNews := err != nil || parseErr != nil
		if isNews {
			clear(seen)
		}
		for _, message := range messages {
			isNews = seen.isNews(message) || isNews
		}
		if isNews {
			changed()
		}
	}
}

// networkNotices holds the last notice of each interface and address, without what is no fact. A router's
// advertisement renews each address's lifetime every few seconds, and a wireless link reports each scan.
type networkNotices map[string]string

func (seen networkNotices) isNews(message syscall.NetlinkMessage) bool {
	kind, data := message.Header.Type, message.Data
	var subject, state string
	switch {
	case (kind == unix.RTM_NEWROUTE || kind == unix.RTM_DELROUTE) && len(data) >= unix.SizeofRtMsg:
		return data[prefixLengthOffset] == 0
	case (kind == unix.RTM_NEWLINK || kind == unix.RTM_DELLINK) && len(data) >= unix.SizeofIfInfomsg:
		// A struct ifinfomsg has the index at 4, and then the flags.
		subject = fmt.Sprint("link ", binary.NativeEndian.Uint32(data[4:]))
		state = string(data[8:12]) + attributes(message, unix.IFLA_IFNAME, unix.IFLA_ADDRESS, unix.IFLA_MTU)
	case (kind == unix.RTM_NEWADDR || kind == unix.RTM_DELADDR) && len(data) >= unix.SizeofIfAddrmsg:
		// A struct ifaddrmsg has the family, prefix length, flags, scope and index.
		subject = "address " + string(data[:2]) + string(data[4:8]) + attributes(message, unix.IFA_LOCAL, unix.IFA_ADDRESS)
		state = string(data[2:4]) + attributes(message, unix.IFA_LABEL)
	default:
		return false
	}
	if kind == unix.RTM_DELLINK || kind == unix.RTM_DELADDR {
		delete(seen, subject)
		return true
	}
	isNews := seen[subject] != state
	seen[subject] = state
	return isNews
}

// attributes joins the values of those of the given types.
func attributes(message syscall.NetlinkMessage, types ...uint16) (joined string) {
	all, _ := syscall.ParseNetlinkRouteAttr(&message) // the header has told the rest apart well enough
	for _, wanted := range types {
		for _, attribute := range all {
			if attribute.Attr.Type == wanted {
				joined += string(attribute.Value)
			}
		}
	}
	return joined
}
