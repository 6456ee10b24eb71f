package watchers

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var errNoNftables = errors.New("the kernel does not have it loaded")

const (
	// netfilterQueue holds the announcements of a transaction of some thousands of rules.
	netfilterQueue = 4 << 20
	// nfgenmsgSize is that of the header which follows netlink's own, and starts with the family.
	nfgenmsgSize = 4
)

// openNetfilterSocket never has the kernel load nf_tables, as joining its group or asking it anything would.
func openNetfilterSocket(groups uint32) (*os.File, error) {
	if isUnloadedModule("nf_tables") {
		return nil, errNoNftables
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_NETFILTER)
	if errors.Is(err, unix.EPROTONOSUPPORT) {
		return nil, errNoNftables
	}
	if err != nil {
		return nil, err
	}
	// A smaller queue only overflows sooner, which is reported as a change.
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, netfilterQueue)
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "netlink"), nil
}

// isUnloadedModule is false for a part of netfilter that is built into the kernel.
func isUnloadedModule(name string) bool {
	var system unix.Utsname
	if _, err := os.Stat("/sys/module/" + name); err == nil || unix.Uname(&system) != nil {
		return false
	}
	release := unix.ByteSliceToString(system.Release[:])
	files, _ := filepath.Glob(filepath.Join("/lib/modules", release, "kernel/net/netfilter", name+".ko*"))
	return len(files) > 0
}

func listenToNftables() (*os.File, error) {
	return openNetfilterSocket(1 << (unix.NFNLGRP_NFTABLES - 1))
}

// nftablesGeneration returns a text that each transaction changes.
func nftablesGeneration() (string, error) {
	socket, err := openNetfilterSocket(0)
	if err != nil {
		return "", err
	}
	defer socket.Close()
	request, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{ // The header has a fixed size.
		Len:   unix.NLMSG_HDRLEN + nfgenmsgSize,
		Type:  unix.NFNL_SUBSYS_NFTABLES<<8 | unix.NFT_MSG_GETGEN,
		Flags: unix.NLM_F_REQUEST,
	})
	if _, err := socket.Write(append(request, make([]byte, nfgenmsgSize)...)); err != nil {
		return "", err
	}
	if err := socket.SetReadDeadline(time.Now().Add(time.Second)); err != nil {
		return "", err
	}
	reply := make([]byte, 4096)
	size, err := socket.Read(reply)
	if err != nil {
		return "", err
	}
	for message := range nftablesMessages(reply[:size]) {
		return hex.EncodeToString(message.attribute(unix.NFTA_GEN_ID)), nil
	}
	// The only other answer is an error, whose negated number follows the header.
	return "", unix.Errno(-int32(binary.NativeEndian.Uint32(reply[unix.NLMSG_HDRLEN:])))
}

type nftablesMessage struct {
	kind, family uint8
	flags        uint16
	attributes   []byte
}

// nftablesMessages yields those in one datagram.
func nftablesMessages(datagram []byte) iter.Seq[nftablesMessage] {
	return func(yield func(nftablesMessage) bool) {
		messages, _ := syscall.ParseNetlinkMessage(datagram) // The kernel sends whole messages.
		for _, message := range messages {
			if message.Header.Type>>8 != unix.NFNL_SUBSYS_NFTABLES || len(message.Data) < nfgenmsgSize {
				continue
			}
			if !yield(nftablesMessage{
				kind: uint8(message.Header.Type), family: message.Data[0],
				flags: message.Header.Flags, attributes: message.Data[nfgenmsgSize:],
			}) {
				return
			}
		}
	}
}

// attribute returns nil if the message has none of this kind.
func (m nftablesMessage) attribute(kind uint16) []byte {
	for rest := m.attributes; len(rest) >= unix.NLA_HDRLEN; {
		size := int(binary.NativeEndian.Uint16(rest))
		if size < unix.NLA_HDRLEN || size > len(rest) {
			return nil
		}
		if binary.NativeEndian.Uint16(rest[2:]) == kind {
			return rest[unix.NLA_HDRLEN:size]
		}
		padded := (size + unix.NLA_ALIGNTO - 1) &^ (unix.NLA_ALIGNTO - 1)
		rest = rest[min(padded, len(rest)):]
	}
	return nil
}

func (m nftablesMessage) text(kind uint16) string { return unix.ByteSliceToString(m.attribute(kind)) }
