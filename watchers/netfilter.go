package watchers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Netfilter follows the packet filter of this network namespace. nf_tables announces each transaction over
// netlink. Legacy iptables announces nothing and is polled, and so is nf_tables while it cannot be listened to.
// Neither packet counters nor the elements of sets count as changes.
type Netfilter struct {
	changed func(NetfilterChange)
	poll    *Poll
	state   atomic.Pointer[netfilterState]

	// mutex guards the fields below it, and is held for the whole of a look.
	mutex  sync.Mutex
	socket *os.File
	// polled is the fingerprint of what gives no event. It is empty before the first look.
	polled string
	closed bool
}

// netfilterState is what the last look learned about the watching itself.
type netfilterState struct {
	// deaf is why nf_tables is not being listened to, and unpollable why it cannot be polled either.
	deaf, unpollable error
	hasLegacy        bool
	legacyFailure    error
}

// SubscribeNetfilter calls changed once for each transaction, and whenever polling finds a difference.
// Subscribe first, then read. Any goroutine may call changed, which must neither block nor call the
// Netfilter; a call already under way may arrive after Close.
func SubscribeNetfilter(poller *Poller, changed func(NetfilterChange)) *Netfilter {
	n := &Netfilter{changed: changed}
	n.Look()
	// Look does its own comparing, since it is also called between the poller's rounds.
	probe := func(context.Context) (string, error) {
		n.Look()
		return "", nil
	}
	n.poll = poller.Subscribe(fmt.Sprintf("netfilter %p", n), probe, func() {})
	return n
}

// Look polls now, and calls changed before it returns if there is a difference. It also tries again to
// listen to nf_tables, if that has failed.
func (n *Netfilter) Look() {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.closed {
		return
	}
	var state netfilterState
	// What happened while nobody listened is unknown, so each new socket changes the fingerprint.
	isNewSocket := false
	if n.socket == nil {
		n.socket, state.deaf = listenToNftables()
		if state.deaf == nil {
			isNewSocket = true
			go n.listen(n.socket)
		}
	}
	var generation, legacy string
	if state.deaf != nil && !errors.Is(state.deaf, errNoNftables) {
		generation, state.unpollable = nftablesGeneration()
	}
	legacy, state.legacyFailure = legacyFingerprint()
	state.hasLegacy = legacy != ""
	n.state.Store(&state)

	before := n.polled
	n.polled = generation + "/" + legacy
	if before != "" && (isNewSocket || n.polled != before) {
		n.changed(NetfilterChange{isUnknown: true})
	}
}

// listen reports transactions until the socket is closed or breaks. The next look opens another.
func (n *Netfilter) listen(socket *os.File) {
	err := readTransactions(socket, n.changed)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.closed {
		return
	}
	_ = socket.Close()
	n.socket = nil
	state := *n.state.Load()
	state.deaf = err
	n.state.Store(&state)
}

// readTransactions returns only when the socket can be read no more.
func readTransactions(socket *os.File, changed func(NetfilterChange)) error {
	buffer := make([]byte, 64<<10)
	var transaction NetfilterChange
	for {
		size, err := socket.Read(buffer)
		if errors.Is(err, unix.ENOBUFS) {
			// The kernel has dropped messages, perhaps with the one that ends the transaction.
			transaction = NetfilterChange{}
			changed(NetfilterChange{isUnknown: true})
			continue
		}
		if err != nil {
			return err
		}
		for message := range nftablesMessages(buffer[:size]) {
			if message.kind != unix.NFT_MSG_NEWGEN {
				transaction.add(message)
				continue
			}
			if !transaction.isEmpty() {
				changed(transaction)
			}
			transaction = NetfilterChange{}
		}
	}
}

// Sight says how nf_tables is watched at present, under the name that users know the rules by.
func (n *Netfilter) Sight(what string) Sight {
	switch state := n.state.Load(); {
	case state.unpollable != nil:
		return Sight{What: what, Manner: EachRunInterval, Blind: fmt.Errorf("cannot listen to nf_tables, nor poll it: %w", state.unpollable)}
	case state.deaf != nil:
		return Sight{What: what, Manner: ByPolling, Blind: fmt.Errorf("cannot listen to nf_tables: %w", state.deaf)}
	}
	return Sight{What: what}
}

// IptablesSights is Sight for rules that iptables manages, and that may be in legacy tables too.
func (n *Netfilter) IptablesSights(what string) []Sight {
	const legacy = "the tables of legacy iptables"
	state := n.state.Load()
	var sights []Sight
	// With legacy tables and no nf_tables, polling is simply how this host is watched.
	if !state.hasLegacy || !errors.Is(state.deaf, errNoNftables) {
		sights = append(sights, n.Sight(what))
	}
	switch {
	case state.legacyFailure != nil:
		blind := fmt.Errorf("cannot poll legacy iptables: %w", state.legacyFailure)
		sights = append(sights, Sight{What: legacy, Manner: EachRunInterval, Blind: blind})
	case state.hasLegacy:
		sights = append(sights, Sight{What: legacy, Manner: ByPolling})
	}
	return sights
}

// Close ends the subscription.
func (n *Netfilter) Close() {
	n.poll.Close()
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.closed = true
	if n.socket != nil {
		_ = n.socket.Close()
	}
}
