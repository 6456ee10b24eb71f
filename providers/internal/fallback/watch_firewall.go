package fallback

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// watchFirewallRule follows the rule's own chain. A rule that is to be absent could appear in any.
func watchFirewallRule(m managed) kit.Watches {
	place := firewallPlace{table: cmp.Or(m.text("table"), "filter"), chain: cmp.Or(m.text("chain"), "INPUT")}
	if m.text("ensure") == "absent" || m.hides("table") || m.hides("chain") {
		place = firewallPlace{}
	}
	return kit.Watches{m.shared.firewall.follow(place)}
}

// watchFirewallChain reads a name of the form chain:table:protocol, whose chain may have colons of its own.
func watchFirewallChain(m managed) kit.Watches {
	parts := strings.Split(m.name(), ":")
	last := len(parts) - 1
	if last < 2 {
		return kit.Watches{m.shared.firewall.follow(firewallPlace{})}
	}
	place := firewallPlace{table: parts[last-1], chain: strings.Join(parts[:last-1], ":")}
	watches := kit.Watches{m.shared.firewall.follow(place)}
	if parts[last] == "ethernet" {
		// Its tables cannot be read without having their modules loaded.
		watches = append(watches, kit.Unwatched("the tables of legacy ebtables"))
	}
	return watches
}

// A firewallPlace is a chain. The zero value stands for all that iptables shows.
type firewallPlace struct{ table, chain string }

func (p firewallPlace) isTouchedBy(change watchers.NetfilterChange) bool {
	if p == (firewallPlace{}) {
		return change.TouchesIptables()
	}
	return change.TouchesChain(p.table, p.chain)
}

func (p firewallPlace) String() string {
	if p == (firewallPlace{}) {
		return "all of iptables' chains"
	}
	return "the chain " + p.chain + " of the table " + p.table
}

// ownChangesGap is how long after taut's own change to the firewall it is checked again. The next of a
// row of changes comes sooner, so the row is followed by one check.
const ownChangesGap = time.Second

// A firewallWatch serves all the resources of puppetlabs-firewall from one subscription to netfilter.
// It spares Ruby what it can: a member wakes only for its own chain, keeps the result of its check for as
// long as nothing changes there, and does not wake while taut itself is changing the firewall.
type firewallWatch struct {
	files *watchers.Files

	// subscribing guards the opening and closing of netfilter, which calls changed and so takes the mutex.
	subscribing sync.Mutex

	mutex     sync.Mutex
	netfilter *watchers.Netfilter
	members   []*firewallMember
	// applying counts the members that are being changed. afterwards is set for ownChangesGap after the last.
	applying   int
	afterwards *time.Timer
}

// A firewallMember is the resource.Watcher of one rule, chain or purge.
type firewallMember struct {
	watch *firewallWatch
	place firewallPlace
	pacer *pacer

	// The watch's mutex guards the fields below.
	wake func()
	// drift is what the last check found. isCurrent is set while another would find the same.
	drift     []resource.Change
	isCurrent bool
	// isTouched is set if something has changed since the last check began.
	isTouched  bool
	isChecking bool
}

func (f *firewallWatch) follow(place firewallPlace) *firewallMember {
	return &firewallMember{watch: f, place: place}
}

// changed wakes the members whose chains were changed. One that has drifted, or may be found to have, wakes for
// any chain, since a script that is filling the others has not finished.
func (f *firewallWatch) changed(change watchers.NetfilterChange) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, m := range f.members {
		isTouched := m.place.isTouchedBy(change)
		if isTouched {
			m.isTouched, m.isCurrent = true, false
		}
		mayHaveDrifted := m.drift != nil || m.isTouched || m.isChecking
		if f.applying == 0 && (isTouched || mayHaveDrifted && change.TouchesIptables()) {
			m.wake()
		}
	}
}

// look polls what gives no event, so that what a member keeps is not outdated.
func (f *firewallWatch) look() {
	f.mutex.Lock()
	netfilter := f.netfilter
	f.mutex.Unlock()
	if netfilter != nil {
		netfilter.Look()
	}
}

// wakeAfterOwnChanges makes up for the wakes that were left out, since another's change may be among them.
func (f *firewallWatch) wakeAfterOwnChanges() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.applying > 0 {
		return
	}
	for _, m := range f.members {
		if m.isTouched {
			m.pacer.forgive()
			m.wake()
		}
	}
}

// Watch implements resource.Watcher.
func (m *firewallMember) Watch(wake func()) {
	f := m.watch
	f.subscribing.Lock()
	defer f.subscribing.Unlock()
	netfilter := f.netfilter
	if netfilter == nil {
		netfilter = watchers.SubscribeNetfilter(f.files.Poller(), f.changed)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	m.wake = wake
	f.netfilter = netfilter
	f.members = append(f.members, m)
}

// Unwatch implements resource.Watcher.
func (m *firewallMember) Unwatch() {
	f := m.watch
	f.subscribing.Lock()
	defer f.subscribing.Unlock()
	f.mutex.Lock()
	netfilter := f.netfilter
	f.members = slices.DeleteFunc(f.members, func(other *firewallMember) bool { return other == m })
	isLast := len(f.members) == 0
	if isLast {
		f.netfilter = nil
	}
	m.wake, m.isCurrent = nil, false
	f.mutex.Unlock()
	if isLast && netfilter != nil {
		netfilter.Close()
	}
}

// Watching implements resource.Watcher.
func (m *firewallMember) Watching() []watchers.Sight {
	m.watch.mutex.Lock()
	defer m.watch.mutex.Unlock()
	if m.watch.netfilter == nil {
		return []watchers.Sight{{What: m.place.String()}}
	}
	return m.watch.netfilter.IptablesSights(m.place.String())
}

// recall returns what the last check found, if that still holds.
func (m *firewallMember) recall() (drift []resource.Change, isCurrent bool) {
	m.watch.mutex.Lock()
	defer m.watch.mutex.Unlock()
	return slices.Clone(m.drift), m.isCurrent && !m.isBlind()
}

// isBlind is called with the watch's mutex held, for a member that is watching.
func (m *firewallMember) isBlind() bool {
	return slices.ContainsFunc(m.watch.netfilter.IptablesSights(""), func(sight watchers.Sight) bool {
		return sight.Manner == watchers.EachRunInterval
	})
}

func (m *firewallMember) beginCheck() {
	m.watch.mutex.Lock()
	defer m.watch.mutex.Unlock()
	m.isTouched, m.isCurrent, m.isChecking = false, false, true
}

func (m *firewallMember) endCheck(result resource.Result) {
	m.watch.mutex.Lock()
	defer m.watch.mutex.Unlock()
	m.drift, m.isChecking = slices.Clone(result.Changes), false
	m.isCurrent = m.wake != nil && !m.isTouched && result.Err == nil
}

func (m *firewallMember) beginApply() {
	m.watch.mutex.Lock()
	defer m.watch.mutex.Unlock()
	m.watch.applying++
	m.drift, m.isCurrent = nil, false
}

func (m *firewallMember) endApply() {
	f := m.watch
	f.mutex.Lock()
	isLast := f.applying == 1
	f.mutex.Unlock()
	if isLast {
		f.look() // What this finds in legacy tables is still taken for taut's own change.
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.applying--
	if f.applying > 0 || f.netfilter == nil {
		return
	}
	if f.afterwards != nil {
		f.afterwards.Stop()
	}
	f.afterwards = time.AfterFunc(ownChangesGap, f.wakeAfterOwnChanges)
}
