package fallback

import (
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// A watch is the resource.Watcher of a resource that Puppet syncs: what its type's rule gives, behind a pacer.
type watch struct {
	kit.Watches
	pacer pacer
	// firewall is set for the types of puppetlabs-firewall, and is among the Watches too.
	firewall *firewallMember
}

func newWatch(m managed) *watch {
	rule, isKnown := watchRules[m.declaration.TypeName()]
	if !isKnown {
		rule = watchUnknown
	}
	w := &watch{Watches: rule(m)}
	for _, watcher := range w.Watches {
		if member, isMember := watcher.(*firewallMember); isMember {
			w.firewall = member
			member.pacer = &w.pacer
		}
	}
	return w
}

// Watch implements resource.Watcher.
func (w *watch) Watch(wake func()) {
	w.pacer.start(wake)
	w.Watches.Watch(w.pacer.wake)
}

// Unwatch implements resource.Watcher.
func (w *watch) Unwatch() {
	w.Watches.Unwatch()
	w.pacer.stop()
}

// Watching implements resource.Watcher. Events that the pacer holds back for long are no better than polling.
func (w *watch) Watching() []watchers.Sight {
	sights := w.Watches.Watching()
	if w.pacer.isSlow() {
		for i := range sights {
			sights[i].Manner = max(sights[i].Manner, watchers.ByPolling)
		}
	}
	return sights
}

// beginCheck is called as a check is about to be sent to Ruby, and endCheck with its result.
func (w *watch) beginCheck() {
	w.pacer.beginCheck()
	if w.firewall != nil {
		w.firewall.beginCheck()
	}
}

func (w *watch) endCheck(scope resource.Scope, result resource.Result) {
	w.pacer.endCheck(scope, hasDrifted(result.Changes))
	if w.firewall != nil {
		w.firewall.endCheck(result)
	}
}

// applying is called before an attempt at a change, and what it returns afterwards.
func (w *watch) applying() (done func(hasChanged bool)) {
	if w.firewall != nil {
		w.firewall.beginApply()
	}
	return func(hasChanged bool) {
		if hasChanged {
			w.pacer.applied()
		}
		if w.firewall != nil {
			w.firewall.endApply()
		}
	}
}

func hasDrifted(changes []resource.Change) bool {
	return len(changes) > 0 && changes[0].Kind != resource.Unknown
}
