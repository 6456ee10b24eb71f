// Package ledger turns the messages that a reader has received into its view of the cluster. It does
// no I/O. Its one rule: what is held is dropped only when a home record says so, and never because
// the broker lacks it. That is all that a wipe needs.
package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// A Ledger is not safe for concurrent use.
type Ledger struct {
	scopes  map[Scope]*Progress
	nodes   map[record.Token]*node
	pauses  map[record.Token]record.Pause
	touched map[record.Token]bool
	faults  map[record.Key]error // of public records
	sorted  map[record.Token][]*Record
	// capitalized lists the rare names that are not in lower case, by their folded form.
	capitalized map[record.Token][]record.Token
	// importsHeard says that the list of imports came over this connection, and importsTouched that
	// it came since the last Commit.
	importsHeard, importsTouched bool
}

// Progress is how far the reading of a scope has come.
type Progress struct {
	// Complete stays set once the whole scope has been seen, through restarts too.
	Complete bool
	// Fresh says that this process has read the scope, and does not just have it from disk.
	Fresh bool
	// Denied says that the broker refuses the scope on this connection.
	Denied bool
}

type node struct {
	home    *record.Home
	imports []record.Key
	held    []*Record
	// expiredAt is set while the node is expired, to the time of its last heartbeat.
	expiredAt *time.Time
	faults    []error

	// The rest is about this connection alone.
	homeHeard bool
	homeFault error
	heard     time.Time
	arrived   map[record.Key]arrival
	// excused are disagreements with the home record that have been waited for once already.
	excused []record.Key
}

// An arrival with neither a record nor an error is one that was cleared.
type arrival struct {
	sequence uint64
	record   *Record
	err      error
}

func (a arrival) present() bool { return a.record != nil || a.err != nil }

// New returns an empty ledger.
func New() *Ledger {
	return &Ledger{
		scopes: map[Scope]*Progress{}, nodes: map[record.Token]*node{}, pauses: map[record.Token]record.Pause{},
		touched: map[record.Token]bool{}, faults: map[record.Key]error{}, sorted: map[record.Token][]*Record{},
		capitalized: map[record.Token][]record.Token{},
	}
}

func (l *Ledger) touch(name record.Token) *node {
	if l.nodes[name] == nil {
		l.nodes[name] = &node{arrived: map[record.Key]arrival{}}
		l.noteSpelling(name)
	}
	l.touched[name] = true
	return l.nodes[name]
}

func (l *Ledger) touchAll() {
	for name := range l.nodes {
		l.touched[name] = true
	}
}

// Reconnect forgets what the last connection delivered, but not what is held.
func (l *Ledger) Reconnect() {
	l.importsHeard = false
	clear(l.faults)
	for _, progress := range l.scopes {
		progress.Denied = false
	}
	for _, n := range l.nodes {
		n.homeHeard, n.homeFault, n.excused = false, nil, nil
		clear(n.arrived)
	}
	l.touchAll()
}

// Scopes is what the reader follows. The caller may change the values, but not the keys.
func (l *Ledger) Scopes() map[Scope]*Progress { return l.scopes }

// Want adds a scope, and reports whether it is new.
func (l *Ledger) Want(scope Scope) bool {
	if l.scopes[scope] != nil {
		return false
	}
	added := &Progress{}
	for wider, progress := range l.scopes {
		added.Complete = added.Complete || progress.Complete && wider.Covers(scope.Filter())
	}
	l.scopes[scope] = added
	l.touchAll()
	return true
}

// Keep drops every other scope with its records, and returns those scopes.
func (l *Ledger) Keep(scopes []Scope) (dropped []Scope) {
	for scope := range l.scopes {
		if !slices.Contains(scopes, scope) {
			dropped = append(dropped, scope)
			delete(l.scopes, scope)
		}
	}
	if dropped == nil {
		return nil
	}
	for _, n := range l.nodes {
		n.held = slices.DeleteFunc(slices.Clone(n.held), func(r *Record) bool { return !l.wants(r.Key) })
		maps.DeleteFunc(n.arrived, func(key record.Key, _ arrival) bool { return !l.wants(key) })
		n.faults = nil
	}
	clear(l.sorted)
	l.touchAll()
	return dropped
}

func (l *Ledger) wants(key record.Key) bool {
	for scope := range l.scopes {
		if scope.Covers(key) {
			return true
		}
	}
	return false
}

func (l *Ledger) canRead(key record.Key) bool {
	for scope, progress := range l.scopes {
		if scope.Covers(key) && !progress.Denied {
			return true
		}
	}
	return false
}

// Receive notes a message that came at the given time. Only a pause takes effect before Commit.
func (l *Ledger) Receive(message link.Message, now time.Time) {
	switch key := message.Key; {
	case key == record.ImportsKey:
		l.receiveImports(message.Payload)
	case key.Writer == record.ByAdmin && key.Environment == record.Public && key.Type == record.PauseType:
		l.receivePause(key, message.Payload)
	case !key.Node.IsName():
	case key == record.HomeKey(key.Node):
		n := l.touch(key.Node)
		home, err := record.DecodeHome(message.Payload)
		if n.homeFault = err; err == nil {
			n.home, n.homeHeard = &home, true
			for _, other := range l.otherSpellings(key.Node) {
				l.touch(other)
			}
		}
	case key.Environment != record.Public && l.wants(key):
		l.touch(key.Node).receive(message, now)
	}
}

func (l *Ledger) receiveImports(payload []byte) {
	l.importsTouched = true
	imports, err := record.Decode[record.Imports](payload)
	if l.faults[record.ImportsKey] = err; err != nil {
		return
	}
	l.importsHeard = true
	for name, n := range l.nodes {
		if n.imports != nil {
			l.touch(name).imports = nil
		}
	}
	for _, key := range imports.Records {
		n := l.touch(key.Node)
		n.imports = append(n.imports, key)
	}
}

func (l *Ledger) receivePause(key record.Key, payload []byte) {
	if len(payload) == 0 {
		delete(l.pauses, key.Node)
		delete(l.faults, key)
		return
	}
	pause, err := record.Decode[record.Pause](payload)
	if l.faults[key] = err; err == nil {
		l.pauses[key.Node] = pause
	}
}

func (n *node) receive(message link.Message, now time.Time) {
	key := message.Key
	if message.Sequence <= n.arrived[key].sequence {
		return // overlapping scopes each deliver it
	}
	next := arrival{sequence: message.Sequence}
	if old := find(n.held, key); old != nil && key.Type != record.StatusType && bytes.Equal(old.Payload, message.Payload) {
		next.record = old
	} else if len(message.Payload) > 0 {
		next.record = &Record{Key: key, Payload: message.Payload, Stored: message.Stored}
		if next.err = next.record.decode(); next.err != nil {
			next.record = nil
		}
	}
	n.arrived[key] = next
	if key.Type == record.StatusType {
		n.heard = now
	}
}

func find(records []*Record, key record.Key) *Record {
	for _, r := range records {
		if r.Key == key {
			return r
		}
	}
	return nil
}

// claims lists the wanted records that count for a node, and whether this connection said so.
func (l *Ledger) claims(name record.Token) (keys []record.Key, heard bool) {
	n := l.nodes[name]
	switch {
	case n.home == nil && n.homeFault == nil && n.imports == nil:
		keys = n.firstExports()
	case n.home == nil || n.home.State == record.Imported:
		if !l.activeInAnotherSpelling(name) {
			keys, heard = slices.Clone(n.imports), l.importsHeard
		}
	default:
		keys, heard = append(n.home.Keys(name), n.home.UnpublishedKeys(name)...), n.homeHeard
	}
	keys = slices.DeleteFunc(keys, func(key record.Key) bool { return !l.wants(key) })
	slices.SortFunc(keys, func(a, b record.Key) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(keys), heard
}

func (n *node) isUnpublished(key record.Key) bool {
	return n.home != nil && slices.Contains(n.home.UnpublishedKeys(key.Node), key)
}

// firstExports lists what a new node has written. With nothing to replace, that need not wait for its home.
// A move must, so the node stays in the environment where it is held, or else is in that of its latest record.
func (n *node) firstExports() (keys []record.Key) {
	isExport := func(key record.Key) bool { return key.Writer == record.ByNode && key.Type != record.StatusType }
	var environment record.Token
	var latest uint64
	for key, a := range n.arrived {
		if a.present() && isExport(key) {
			if keys = append(keys, key); a.sequence >= latest {
				environment, latest = key.Environment, a.sequence
			}
		}
	}
	for _, r := range n.held {
		if isExport(r.Key) {
			keys, environment = append(keys, r.Key), r.Key.Environment
		}
	}
	return slices.DeleteFunc(keys, func(key record.Key) bool { return key.Environment != environment })
}

// disagreements lists records that are claimed but have not come, and a node's own that have come but
// are not claimed. Each is normal for a moment, since homes and records come through separate feeds.
func (l *Ledger) disagreements(name record.Token) (missing, unclaimed []record.Key) {
	claims, heard := l.claims(name)
	n := l.nodes[name]
	for _, key := range claims {
		if heard && !n.arrived[key].present() && l.canRead(key) && !n.isUnpublished(key) {
			missing = append(missing, key)
		}
	}
	for key, a := range n.arrived {
		if a.present() && key.Writer == record.ByNode && n.home != nil && !slices.Contains(claims, key) {
			unclaimed = append(unclaimed, key)
		}
	}
	return missing, unclaimed
}

// Settled reports whether the feeds agree, so that a Commit would show no node halfway through a
// change. Unclaimed records count only when live: on a first reading they are leftovers.
func (l *Ledger) Settled(live bool) bool {
	for name := range l.touched {
		keys, unclaimed := l.disagreements(name)
		if live {
			keys = append(keys, unclaimed...)
		}
		if slices.ContainsFunc(keys, func(key record.Key) bool { return !slices.Contains(l.nodes[name].excused, key) }) {
			return false
		}
	}
	return true
}

var errMissing = errors.New("the node lists it, but the broker does not have it")

// Commit makes what has been received the view. It reports whether a compile could see a change, and
// whether the faults may differ.
func (l *Ledger) Commit() (changed, faulty bool) {
	faulty, l.importsTouched = l.importsTouched, false
	for name := range l.touched {
		n := l.nodes[name]
		missing, unclaimed := l.disagreements(name)
		faulty = faulty || len(n.faults) > 0
		n.excused, n.faults = slices.Concat(unclaimed, missing), nil
		for _, key := range missing {
			n.faults = append(n.faults, fault(key, errMissing))
		}
		if n.homeFault != nil && len(n.held)+len(n.arrived) > 0 {
			n.faults = append(n.faults, fault(record.HomeKey(name), n.homeFault))
		}
		claims, _ := l.claims(name)
		held := n.resolve(claims)
		revived := n.expiredAt != nil && (!publishesForItself(held) || lastHeartbeat(held).After(*n.expiredAt))
		if revived {
			n.expiredAt = nil
		}
		if revived || !slices.EqualFunc(held, n.held, (*Record).looksLike) {
			changed = true
			clear(l.sorted)
		}
		n.held, faulty = held, faulty || len(n.faults) > 0
	}
	clear(l.touched)
	return changed, faulty
}

// resolve picks, for each claim, the record that came or else the last good one.
func (n *node) resolve(claims []record.Key) (held []*Record) {
	for _, key := range claims {
		a := n.arrived[key]
		if a.err != nil {
			n.faults = append(n.faults, fault(key, a.err))
		}
		if r := cmp.Or(a.record, find(n.held, key)); r != nil {
			held = append(held, r)
			continue
		}
		if n.isUnpublished(key) { // nothing will come to replace a set from elsewhere
			continue
		}
		// The last good value may be from before a move, or from an import.
		for _, old := range n.held {
			if old.Key.Type == key.Type && !slices.Contains(claims, old.Key) && !slices.Contains(held, old) {
				held = append(held, old)
			}
		}
	}
	return held
}

// Records lists what is held of one type, or of record.Any, by node name. The caller must not change it.
func (l *Ledger) Records(typeToken record.Token) []*Record {
	records, known := l.sorted[typeToken]
	if known {
		return records
	}
	names := map[*Record]string{}
	for name, n := range l.nodes {
		for _, r := range n.held {
			if typeToken.Matches(r.Key.Type) && n.expiredAt == nil {
				records, names[r] = append(records, r), name.Text()
			}
		}
	}
	slices.SortStableFunc(records, func(a, b *Record) int { return cmp.Compare(names[a], names[b]) })
	l.sorted[typeToken] = records
	return records
}

// Pauses lists the pauses that have not been cleared, the fleet's first.
func (l *Ledger) Pauses() []record.Pause {
	return slices.SortedFunc(maps.Values(l.pauses), func(a, b record.Pause) int { return cmp.Compare(a.Environment, b.Environment) })
}

// Faults tells of each record that cannot be used, but for those of one node.
func (l *Ledger) Faults(except record.Token) (faults []error) {
	for key, err := range l.faults {
		if err != nil {
			faults = append(faults, fault(key, err))
		}
	}
	for name, n := range l.nodes {
		if name != except && n.expiredAt == nil {
			faults = append(faults, n.faults...)
		}
	}
	slices.SortFunc(faults, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return faults
}
