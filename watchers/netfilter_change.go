package watchers

import (
	"slices"

	"golang.org/x/sys/unix"
)

// A NetfilterChange says where a transaction changed the packet filter, so that a subscriber can pass over
// the chains of Docker, kube-proxy or fail2ban.
type NetfilterChange struct {
	// isUnknown is set if anything may have changed.
	isUnknown bool
	// chains are those of iptables' tables. One with no name stands for its whole table.
	chains map[chainName]bool
	// elsewhere is set if a table was changed that iptables does not show.
	elsewhere bool
}

type chainName struct{ table, chain string }

var (
	iptablesFamilies = []uint8{unix.NFPROTO_IPV4, unix.NFPROTO_IPV6, unix.NFPROTO_BRIDGE}
	iptablesTables   = []string{"filter", "nat", "mangle", "raw", "rawpost", "security", "broute"}
)

// TouchesIptables reports whether anything may have changed that iptables, ip6tables or ebtables shows.
func (c NetfilterChange) TouchesIptables() bool { return c.isUnknown || len(c.chains) > 0 }

// TouchesChain reports whether such a chain or its rules may have changed, for any of those three.
func (c NetfilterChange) TouchesChain(table, chain string) bool {
	return c.isUnknown || c.chains[chainName{table, chain}] || c.chains[chainName{table: table}]
}

func (c NetfilterChange) isEmpty() bool { return !c.TouchesIptables() && !c.elsewhere }

// Linux 6.3 added messages for `nft destroy`.
const (
	nftMsgDestroyChain      = 27
	nftMsgDestroyRule       = 28
	nftMsgDestroySetElement = 30
)

func (c *NetfilterChange) add(message nftablesMessage) {
	// Every kind of message has its table as its first attribute.
	name := chainName{table: message.text(unix.NFTA_TABLE_NAME)}
	switch message.kind {
	case unix.NFT_MSG_NEWSETELEM, unix.NFT_MSG_DELSETELEM, nftMsgDestroySetElement:
		return
	case unix.NFT_MSG_NEWRULE, unix.NFT_MSG_DELRULE, nftMsgDestroyRule:
		name.chain = message.text(unix.NFTA_RULE_CHAIN)
	case unix.NFT_MSG_DELCHAIN, nftMsgDestroyChain:
		name.chain = message.text(unix.NFTA_CHAIN_NAME)
	case unix.NFT_MSG_NEWCHAIN:
		// Without these flags it may be a renaming, which does not give the old name.
		if message.flags&(unix.NLM_F_CREATE|unix.NLM_F_EXCL) != 0 {
			name.chain = message.text(unix.NFTA_CHAIN_NAME)
		}
	}
	if !slices.Contains(iptablesFamilies, message.family) || !slices.Contains(iptablesTables, name.table) {
		c.elsewhere = true
		return
	}
	if c.chains == nil {
		c.chains = map[chainName]bool{}
	}
	c.chains[name] = true
}
