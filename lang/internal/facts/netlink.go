package facts

import (
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A link is a network interface, or a label such as eth0:1 on one.
type link struct {
	name, mac  string
	index, mtu int
	addresses  []address
	// isRunning is set while it is up and has a carrier.
	isRunning  bool
	dhcpServer string
}

type address struct {
	netip.Prefix
	flags byte
}

// expires is true of an address from DHCP or a router's advertisement.
func (a address) expires() bool { return a.flags&unix.IFA_F_PERMANENT == 0 }

// readLinks asks the kernel. Package net would drop labels and flags, and ask again for each interface.
func readLinks() []link {
	interfaces, _ := net.Interfaces()
	links := make([]link, len(interfaces))
	for i, each := range interfaces {
		links[i] = link{name: each.Name, mac: each.HardwareAddr.String(), index: each.Index, mtu: each.MTU}
		links[i].isRunning = each.Flags&net.FlagRunning != 0
	}
	dump, _ := syscall.NetlinkRIB(syscall.RTM_GETADDR, syscall.AF_UNSPEC)
	messages, _ := syscall.ParseNetlinkMessage(dump)
	for _, message := range messages {
		if message.Header.Type != syscall.RTM_NEWADDR || len(message.Data) < syscall.SizeofIfAddrmsg {
			continue
		}
		a, index, label := parseAddress(&message)
		i := slices.IndexFunc(links, func(l link) bool { return l.name == label || label == "" && l.index == index })
		if !a.IsValid() || i < 0 && label == "" {
			continue
		}
		if i < 0 {
			i, links = len(links), append(links, link{name: label})
		}
		links[i].addresses = append(links[i].addresses, a)
	}
	return links
}

// parseAddress reads a struct ifaddrmsg (family, prefix length, flags, scope, index) and its attributes.
func parseAddress(message *syscall.NetlinkMessage) (a address, index int, label string) {
	var local, peer netip.Addr
	attributes, _ := syscall.ParseNetlinkRouteAttr(message)
	for _, attribute := range attributes {
		switch attribute.Attr.Type {
		case syscall.IFA_LOCAL:
			local, _ = netip.AddrFromSlice(attribute.Value)
		case syscall.IFA_ADDRESS:
			peer, _ = netip.AddrFromSlice(attribute.Value)
		case syscall.IFA_LABEL:
			label = unix.ByteSliceToString(attribute.Value)
		}
	}
	header := message.Data
	return address{netip.PrefixFrom(cmp.Or(local, peer), int(header[1])), header[2]}, int(binary.NativeEndian.Uint32(header[4:])), label
}
