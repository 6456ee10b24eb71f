// Package ledger turns the messages that a reader has received into its view of the cluster. It does
// no I/O. It keeps three rules.
//
// Nothing goes because the broker lacks it. What is held is dropped only when a home record says so,
// which is all that a wipe needs.
//
// Time never runs backwards. A record is news only if the broker stored it after the last one that the
// reader took for that subject, so a restored broker's older records change nothing. "After" is by the
// stamps of the broker's clock; no writer's clock or memory matters. A wiped or restored broker may be on
// a slower clock, so each connection reads that clock, and whatever it stamped while the reader was away
// is news too, unless the reader has had it before. See order.go.
//
// A node changes in one step. Its sets of exports replace those that are held only when all have come
// that its home lists. Until then that node stays as it was, and no other waits for it. See commit.go.
package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

// A Ledger is not safe for concurrent use.
type Ledger struct {
	scopes map[Scope]*Progress
	nodes  map[record.Token]*node
	pauses map[record.Token]record.Pause
	order  order
	// importsConfirm is the Confirms of the list of imports, and importsKnown says that there has been one.
	importsConfirm []record.Stamp
	importsKnown   bool

	touched map[record.Token]bool
	// waiting has the nodes whose records have not all come, until that is overdue.
	waiting map[record.Token]bool
	// awaited has the nodes without which a first view would be partial.
	awaited map[record.Token]bool
	// pending is what the next Commit has to report, beyond what it finds itself.
	pending Changes
	faults  map[record.Key]error // of public records
	sorted  map[record.Token][]*Record
	// capitalized lists the rare names that are not in lower case, by their folded form.
	capitalized map[record.Token][]record.Token

	// The rest is about this connection alone.
	imports standing
	// currentPauses has the pause records that have come and are believed, and olderPauses the others.
	currentPauses map[record.Token]bool
	olderPauses   map[record.Token]record.Pause
}

// A standing is how the broker's copy of a record compares with what the reader believes.
type standing int

const (
	unheard standing = iota // it has not come
	current
	older
	unreadable
)

// Progress is how far the reading of a scope has come.
type Progress struct {
	// Complete stays set once the whole scope has been seen, through restarts too.
	Complete bool
	// Fresh says that this process has read the scope, and does not just have it from disk.
	Fresh bool
	// Denied says that the broker refuses the scope on this connection.
	Denied bool
	// Hopeless says that waiting will not make it complete.
	Hopeless bool
}

type node struct {
	// home is the latest that has come. What is held follows it once its records have come too.
	home    *record.Home
	imports []record.Key
	held    []*Record
	// expiredAt is set while the node is expired, to the time of its last heartbeat.
	expiredAt *time.Time
	faults    []error
	// isAhead says that the reader knows better of this node than the broker does.
	isAhead bool

	// The rest is about this connection alone.
	brokerHome standing
	homeFault  error
	heard      time.Time
	arrived    map[record.Key]arrival
	// waitingSince is zero unless some of its records have yet to come.
	waitingSince time.Time
	isOverdue    bool
}

// An arrival with neither a record nor an error is one that was cleared.
type arrival struct {
	sequence uint64
	stamp    record.Stamp
	change   record.Change
	record   *Record
	err      error
	// isOlder says that it is not news. A later home may yet confirm it.
	isOlder bool
}

func (a arrival) exists() bool { return a.record != nil || a.err != nil }

func (a arrival) counts() bool { return a.exists() && !a.isOlder }

// New returns an empty ledger.
func New() *Ledger {
	return &Ledger{
		scopes: map[Scope]*Progress{}, nodes: map[record.Token]*node{}, pauses: map[record.Token]record.Pause{},
		order:   order{marks: map[record.Key]mark{}},
		touched: map[record.Token]bool{}, waiting: map[record.Token]bool{}, awaited: map[record.Token]bool{},
		faults: map[record.Key]error{}, sorted: map[record.Token][]*Record{},
		capitalized:   map[record.Token][]record.Token{},
		currentPauses: map[record.Token]bool{}, olderPauses: map[record.Token]record.Pause{},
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

// Connect forgets what the last connection delivered, but not what is held. It is given a reading of the
// broker's clock, and the time on this machine just before that was asked for.
func (l *Ledger) Connect(clock record.Stamp, asked time.Time) {
	l.pending.Order = l.order.connect(clock, asked) || l.pending.Order
	l.imports = unheard
	clear(l.faults)
	clear(l.currentPauses)
	clear(l.olderPauses)
	clear(l.waiting)
	clear(l.awaited)
	for _, progress := range l.scopes {
		progress.Denied = false
	}
	for _, n := range l.nodes {
		n.brokerHome, n.homeFault = unheard, nil
		n.waitingSince, n.isOverdue = time.Time{}, false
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
		n.faults, n.isAhead = nil, false
	}
	maps.DeleteFunc(l.order.marks, func(key record.Key, _ mark) bool { return key.Environment != record.Public && !l.wants(key) })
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

func find(records []*Record, key record.Key) *Record {
	for _, r := range records {
		if r.Key == key {
			return r
		}
	}
	return nil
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

// Holds reports whether the view has any record of a scope.
func (l *Ledger) Holds(scope Scope) bool {
	return slices.ContainsFunc(l.Records(scope.Type), func(r *Record) bool { return scope.Covers(r.Key) })
}

// HeldNodes lists the nodes of which records are held, expired ones too.
func (l *Ledger) HeldNodes() (names []record.Token) {
	for name, n := range l.nodes {
		if len(n.held) > 0 {
			names = append(names, name)
		}
	}
	return names
}

// Pauses lists the pauses that have not been cleared, the fleet's first.
func (l *Ledger) Pauses() []record.Pause {
	return slices.SortedFunc(maps.Values(l.pauses), func(a, b record.Pause) int { return cmp.Compare(a.Environment, b.Environment) })
}
