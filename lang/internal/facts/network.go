package facts

import (
	"bufio"
	"cmp"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A network is the machine's interfaces, and the name of the one that has the default route, if any has.
type network struct {
	links        []link
	defaultRoute string
}

func (m machine) readNetwork() network {
	links := readLinks()
	for i, l := range links {
		links[i].dhcpServer = m.dhcpServer(l)
	}
	return network{links, m.defaultRoute()}
}

// legacyNetworkNames are the older names of an interface's facts.
var legacyNetworkNames = map[string]string{
	"ip": "ipaddress", "ip6": "ipaddress6", "mac": "macaddress", "mtu": "mtu", "scope6": "scope6",
	"netmask": "netmask", "netmask6": "netmask6", "network": "network", "network6": "network6",
}

func (t tree) setNetwork(n network) {
	all, servers := tree{}, tree{}
	primary := n.defaultRoute
	for _, l := range n.links {
		facts := tree{}
		facts.put("mac", l.mac)
		if l.mtu > 0 {
			facts["mtu"] = int64(l.mtu)
		}
		facts.put("dhcp", l.dhcpServer)
		facts.bind("", l.addresses, netip.Addr.Is4)
		facts.bind("6", l.addresses, netip.Addr.Is6)
		for name, legacy := range legacyNetworkNames {
			t.put(legacy+"_"+l.name, facts[name])
		}
		all[l.name] = facts
		servers.put(l.name, facts["dhcp"])
		if primary == "" && slices.ContainsFunc(l.addresses, address.isRoutable) {
			primary = l.name
		}
	}
	t.set("networking.interfaces", all)
	t.set("interfaces", strings.Join(all.names(), ","))
	t.set("networking.primary", primary)
	facts, _ := all[primary].(tree)
	for name, legacy := range legacyNetworkNames {
		if t.branch("networking").put(name, facts[name]); name != "mtu" {
			t.setAlias(legacy, "networking."+name, facts[name])
		}
	}
	t.branch("networking").put("dhcp", facts["dhcp"])
	servers["system"], t["dhcp_servers"] = facts["dhcp"], servers
}

// defaultRoute reads only the top of the table, which is sorted by destination. A router's has a million lines.
func (m machine) defaultRoute() string {
	table, err := os.Open(filepath.Join(m.root, "/proc/net/route"))
	if err != nil {
		return ""
	}
	defer table.Close()
	const anywhere = "00000000"
	// The columns are Iface, Destination, Gateway, Flags, RefCnt, Use, Metric and Mask.
	for lines := bufio.NewScanner(table); lines.Scan(); {
		switch row := strings.Fields(lines.Text()); {
		case len(row) < 8 || row[0] == "Iface":
		case row[1] != anywhere:
			return ""
		case row[0] != "*" && row[7] == anywhere:
			return row[0]
		}
	}
	return ""
}

func (m machine) dhcpServer(l link) (server string) {
	for _, dir := range []string{"/var/lib/dhcp/", "/var/lib/dhclient/"} {
		for _, row := range m.rows(dir + "dhclient." + l.name + ".leases") {
			if len(row) == 3 && row[1] == "dhcp-server-identifier" {
				server = strings.TrimSuffix(row[2], ";")
			}
		}
	}
	return cmp.Or(m.settings("/run/systemd/netif/leases/"+strconv.Itoa(l.index), "=")["SERVER_ADDRESS"], server)
}

// bind adds the addresses of one family. The first that is routable, or else the first, stands for all.
func (t tree) bind(suffix string, addresses []address, inFamily func(netip.Addr) bool) {
	var bindings []tree
	chosen := -1
	for _, a := range addresses {
		if inFamily(a.Addr()) {
			if chosen < 0 && a.isRoutable() {
				chosen = len(bindings)
			}
			bindings = append(bindings, a.binding())
		}
	}
	if len(bindings) == 0 {
		return
	}
	main := bindings[max(chosen, 0)]
	t["bindings"+suffix] = bindings
	t["ip"+suffix], t["netmask"+suffix], t["network"+suffix] = main["address"], main["netmask"], main["network"]
	t.put("scope6", main["scope6"])
}

func (a address) isRoutable() bool {
	ip := a.Addr()
	return !ip.IsLoopback() && !ip.IsLinkLocalUnicast() && (ip.Is4() || !ip.IsPrivate())
}

var (
	siteLocal = netip.MustParsePrefix("fec0::/10")
	// addressFlags are Facter's names for the IFA_F bits, from the lowest.
	addressFlags = []string{"temporary", "noad", "optimistic", "dadfailed", "homeaddress", "deprecated", "tentative", "permanent"}
)

func (a address) binding() tree {
	ip := a.Addr()
	mask, _ := netip.AddrFromSlice(net.CIDRMask(a.Bits(), ip.BitLen()))
	binding := tree{"address": ip.String(), "netmask": mask.String(), "network": a.Masked().Addr().String()}
	if ip.Is4() {
		return binding
	}
	switch {
	case ip.IsLinkLocalUnicast():
		binding["scope6"] = "link"
	case siteLocal.Contains(ip):
		binding["scope6"] = "site"
	case ip.IsLoopback():
		binding["scope6"] = "host"
	default:
		binding["scope6"] = "global"
	}
	flags := []string{}
	for bit, name := range addressFlags {
		if a.flags&(1<<bit) != 0 {
			flags = append(flags, name)
		}
	}
	binding["flags"] = flags
	return binding
}
