package facts

import (
	"net/netip"
	"slices"
)

// withoutOutage returns the network as it would be had no interface lost its lease or its link since it was
// as before, and names those that have. Such an address usually comes back. One that somebody removed by
// hand, or that another has replaced, does not.
func (n network) withoutOutage(before network) (mended network, lost []string) {
	mended = network{links: slices.Clone(n.links), defaultRoute: n.defaultRoute}
	earlier := make(map[string]link, len(before.links))
	for _, l := range before.links {
		earlier[l.name] = l
	}
	for i, now := range n.links {
		was := earlier[now.name]
		if !now.hasOutageSince(was) {
			continue
		}
		mended.links[i] = was
		lost = append(lost, now.name)
		if mended.defaultRoute == "" && before.defaultRoute == now.name {
			mended.defaultRoute = now.name
		}
	}
	return mended, lost
}

func (l link) hasOutageSince(was link) bool {
	for _, inFamily := range []func(netip.Addr) bool{netip.Addr.Is4, netip.Addr.Is6} {
		before, now := was.assigned(inFamily), l.assigned(inFamily)
		isNew := func(a address) bool {
			return !slices.ContainsFunc(before, func(old address) bool { return old.Prefix == a.Prefix })
		}
		if len(before) == 0 || slices.ContainsFunc(now, isNew) {
			continue
		}
		wasLeased := slices.ContainsFunc(before, address.expires) || was.dhcpServer != "" && before[0].Addr().Is4()
		if was.isRunning && !l.isRunning || wasLeased && len(now) == 0 {
			return true
		}
	}
	return false
}

// assigned leaves out the addresses that an interface makes up for itself.
func (l link) assigned(inFamily func(netip.Addr) bool) []address {
	return slices.DeleteFunc(slices.Clone(l.addresses), func(a address) bool {
		return !inFamily(a.Addr()) || a.Addr().IsLinkLocalUnicast()
	})
}
