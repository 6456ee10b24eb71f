package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

// abandonAfter is how long a first view waits for a node that is halfway through a change. The node may be
// dead, and must not keep every new collector from starting.
const abandonAfter = time.Minute

var errMissing = errors.New("the node lists it, but the broker does not have it")

// Changes tells what a Commit has done.
type Changes struct {
	// View says that a compile could see a change, and Faults that those may differ.
	View, Faults bool
	// Order says that the ledger knows more of what is old, which is worth saving though the view is the same.
	Order bool
}

// claims lists the wanted records that count for a node, and tells how the broker's word for that stands.
func (l *Ledger) claims(name record.Token) (keys []record.Key, word standing) {
	n := l.nodes[name]
	switch {
	case n.home != nil && n.home.State != record.Imported:
		keys, word = append(n.home.Keys(name), n.home.UnpublishedKeys(name)...), n.brokerHome
		keys = append(keys, l.heldOutOfSight(n, n.mayStillPublish)...)
	case l.activeInAnotherSpelling(name) && (n.home != nil || n.imports != nil):
	case n.home != nil || n.imports != nil:
		keys, word = slices.Concat(n.imports, l.heldOutOfSight(n, isImport)), l.imports
	default:
		keys = append(n.unlisted(record.ByNode), l.heldOutOfSight(n, isImport)...)
	}
	// With no list that can be read, imports are better believed than left out of their pools.
	if keys == nil && !l.importsKnown && l.imports == unreadable && (n.home == nil || n.home.State == record.Imported) {
		keys = n.unlisted(record.ByAdmin)
	}
	keys = slices.DeleteFunc(keys, func(key record.Key) bool { return !l.wants(key) })
	slices.SortFunc(keys, func(a, b record.Key) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(keys), word
}

// heldOutOfSight lists records that are held and may no longer be read. The broker leaves those out of homes
// and the list of imports, which is no withdrawal: a slip in the policy must not empty a pool.
func (l *Ledger) heldOutOfSight(n *node, mayExist func(record.Key) bool) (keys []record.Key) {
	for _, r := range n.held {
		if !l.canRead(r.Key) && mayExist(r.Key) {
			keys = append(keys, r.Key)
		}
	}
	return keys
}

func isImport(key record.Key) bool { return key.Writer == record.ByAdmin }

// mayStillPublish reports whether a home that has been abridged leaves room for a record.
func (n *node) mayStillPublish(key record.Key) bool {
	isThere := n.home.Elsewhere || record.Environment(n.home.Environment) == key.Environment
	return n.home.State == record.Active && key.Writer == record.ByNode && isThere
}

// unlisted gives the records of a node that has no home yet, or none that can be read. With nothing to replace,
// its first exports need not wait for one. A move must, so the node stays in the environment where it is
// held, or else is in that of its latest record.
func (n *node) unlisted(writer record.Token) (keys []record.Key) {
	belongs := func(key record.Key) bool {
		return key.Writer == writer && (key.Type != record.StatusType || n.brokerHome == unreadable)
	}
	var environment record.Token
	var latest uint64
	for key, a := range n.arrived {
		if a.counts() && belongs(key) {
			if keys = append(keys, key); a.sequence >= latest {
				environment, latest = key.Environment, a.sequence
			}
		}
	}
	for _, r := range n.held {
		if r.Key.Writer == writer {
			keys, environment = append(keys, r.Key), r.Key.Environment
		}
	}
	return slices.DeleteFunc(keys, func(key record.Key) bool { return key.Environment != environment })
}

// isDue reports whether a claimed record is bound to come.
func (l *Ledger) isDue(n *node, key record.Key) bool {
	return l.canRead(key) && (n.home == nil || !slices.Contains(n.home.UnpublishedKeys(key.Node), key))
}

// isHalfway reports whether the sets that have come are not those that the home lists. That is normal for
// a moment, since they are written one by one, and come through separate feeds.
func (l *Ledger) isHalfway(n *node, claims []record.Key) bool {
	if n.brokerHome == unreadable {
		return false
	}
	return slices.ContainsFunc(claims, func(key record.Key) bool {
		var listed record.Change
		if n.home != nil {
			listed = n.home.Changes[key.Type]
		}
		switch a := n.arrived[key]; {
		case key.Writer != record.ByNode || !l.isDue(n, key):
			return false
		case !a.counts():
			return listed != 0
		default:
			return a.err == nil && a.change != listed
		}
	})
}

// Commit makes what has been received the view, for each node that is not in the middle of a change.
func (l *Ledger) Commit(now time.Time) Changes {
	changes := l.pending
	l.pending = Changes{}
	for name := range l.touched {
		n := l.nodes[name]
		hadFaults, wasAhead := len(n.faults) > 0, n.isAhead
		held := l.settle(name, now)
		revived := n.expiredAt != nil && (!publishesForItself(held) || !lastHeartbeat(held).Equal(*n.expiredAt))
		if revived {
			n.expiredAt = nil
		}
		if revived || !slices.EqualFunc(held, n.held, (*Record).looksLike) {
			changes.View = true
			clear(l.sorted)
		}
		n.held = held
		n.isAhead = l.knowsBetter(name)
		changes.Faults = changes.Faults || hadFaults || len(n.faults) > 0 || n.isAhead != wasAhead
	}
	clear(l.touched)
	return changes
}

// settle returns what is now to be held of a node, and notes its faults and whether it is waited for.
func (l *Ledger) settle(name record.Token, now time.Time) []*Record {
	n := l.nodes[name]
	claims, word := l.claims(name)
	missing := slices.DeleteFunc(slices.Clone(claims), func(key record.Key) bool {
		return word != current || n.arrived[key].exists() || n.arrived[key].isOlder || !l.isDue(n, key)
	})
	isHalfway := l.isHalfway(n, claims)
	// After a wipe or a restore a node may look halfway, though nothing of it is on its way.
	isUnderWay := isHalfway && (word == current || n.home == nil) || len(missing) > 0
	l.noteWaiting(name, isUnderWay, now)

	n.faults = nil
	if n.homeFault != nil && len(n.held)+len(n.arrived) > 0 {
		n.faults = append(n.faults, fault(record.HomeKey(name), n.homeFault))
	}
	if n.isOverdue {
		for _, key := range missing {
			n.faults = append(n.faults, fault(key, errMissing))
		}
		if len(missing) == 0 {
			n.faults = append(n.faults, fmt.Errorf("node %q is halfway through a change of its exports; run taut there, or retire it", name.Text()))
		}
	}

	if l.awaited[name] && n.isOverdue && (!isHalfway || l.isAbandoned(n, now)) {
		delete(l.awaited, name)
		isHalfway = isHalfway && !l.isFirstView(claims)
	}
	if isHalfway || l.waiting[name] {
		return n.withNewHeartbeat()
	}
	return n.resolve(claims)
}

func (l *Ledger) noteWaiting(name record.Token, isUnderWay bool, now time.Time) {
	switch n := l.nodes[name]; {
	case !isUnderWay:
		n.waitingSince, n.isOverdue = time.Time{}, false
		delete(l.waiting, name)
		delete(l.awaited, name)
	case n.waitingSince.IsZero():
		n.waitingSince, l.waiting[name] = now, true
	}
}

// isAbandoned goes by the broker's clock too, since a one-off run cannot wait for long.
func (l *Ledger) isAbandoned(n *node, now time.Time) bool {
	var latest record.Stamp
	for key, a := range n.arrived {
		if key.Type != record.StatusType {
			latest = max(latest, a.stamp)
		}
	}
	return max(now.Sub(n.waitingSince), l.order.brokerTime(now).Sub(latest)) >= abandonAfter
}

func (l *Ledger) isFirstView(claims []record.Key) bool {
	for scope, progress := range l.scopes {
		if !progress.Complete && slices.ContainsFunc(claims, scope.Covers) {
			return true
		}
	}
	return false
}

// withNewHeartbeat gives what is held, but lets the node show that it is alive.
func (n *node) withNewHeartbeat() []*Record {
	held := slices.Clone(n.held)
	for i, r := range held {
		if a := n.arrived[r.Key]; r.Key.Type == record.StatusType && a.counts() {
			held[i] = cmp.Or(a.record, r)
		}
	}
	return held
}

// resolve picks, for each claim, the record that came or else the last good one.
func (n *node) resolve(claims []record.Key) (held []*Record) {
	for _, key := range claims {
		var came *Record
		if a := n.arrived[key]; a.counts() {
			if came = a.record; a.err != nil {
				n.faults = append(n.faults, fault(key, a.err))
			}
		}
		if r := cmp.Or(came, find(n.held, key)); r != nil {
			held = append(held, r)
			continue
		}
		// The last good value may be from an import, but never from an environment that the node has left.
		for _, old := range n.held {
			staysPut := old.Key.Environment == key.Environment || old.Key.Environment == record.Unknown
			if old.Key.Type == key.Type && staysPut && !slices.Contains(claims, old.Key) && !slices.Contains(held, old) {
				held = append(held, old)
			}
		}
	}
	return held
}

// Waiting reports whether records are on their way that are not overdue yet.
func (l *Ledger) Waiting() bool { return len(l.waiting) > 0 }

// Overdue says that whatever was on its way at the given time should have come. The next Commit makes a
// fault of what has not.
func (l *Ledger) Overdue(since time.Time) {
	for name := range l.waiting {
		if n := l.nodes[name]; !n.waitingSince.After(since) {
			l.touch(name).isOverdue = true
			delete(l.waiting, name)
		}
	}
	for name := range l.awaited {
		l.touch(name)
	}
}

// Await makes a first view wait for the nodes that the last Commit found in the middle of a change. Those
// that begin one later are in the view already, so churn cannot starve it.
func (l *Ledger) Await() {
	for name, n := range l.nodes {
		if l.waiting[name] || n.isOverdue && l.isHalfwayNow(name) {
			l.awaited[name] = true
		}
	}
}

func (l *Ledger) isHalfwayNow(name record.Token) bool {
	claims, _ := l.claims(name)
	return l.isHalfway(l.nodes[name], claims)
}

// Awaits reports whether a first view of a scope would lack an awaited node, and whether all such are overdue.
func (l *Ledger) Awaits(scope Scope) (awaits, overdue bool) {
	overdue = true
	for name := range l.awaited {
		if claims, _ := l.claims(name); slices.ContainsFunc(claims, scope.Covers) {
			awaits, overdue = true, overdue && l.nodes[name].isOverdue
		}
	}
	return awaits, overdue
}

// Awaiting reports whether any node is awaited.
func (l *Ledger) Awaiting() bool { return len(l.awaited) > 0 }

// Abandon takes the nodes that have been awaited since a time as they are, for a reader that only looks.
func (l *Ledger) Abandon(since time.Time) {
	l.Overdue(since)
	l.Commit(since.Add(abandonAfter))
}
