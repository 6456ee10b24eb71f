package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

// namesInFault bounds a list of nodes, which after a wipe may be the whole fleet.
const namesInFault = 20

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

// IsOutside reports whether a name is that of a node which is known, but not from a given environment.
func (l *Ledger) IsOutside(name, environment record.Token) bool {
	n := l.nodes[name]
	if n == nil || n.home != nil && record.Environment(n.home.Environment) == environment {
		return false
	}
	keys := slices.AppendSeq(slices.Clone(n.imports), maps.Keys(n.arrived))
	for _, r := range n.held {
		keys = append(keys, r.Key)
	}
	isInside := func(key record.Key) bool { return key.Environment == environment }
	hasLeft := n.home != nil && n.home.Environment != "" // a fault may say where to
	return hasLeft || !slices.ContainsFunc(keys, isInside)
}

// NoneReadable reports whether other nodes have records of a type, and not one of them can be read.
func (l *Ledger) NoneReadable(typeToken, except record.Token) (none bool) {
	for name, n := range l.nodes {
		if name == except {
			continue
		}
		if slices.ContainsFunc(n.held, func(r *Record) bool { return r.Key.Type == typeToken }) {
			return false
		}
		claims, _ := l.claims(name)
		none = none || slices.ContainsFunc(claims, func(key record.Key) bool { return key.Type == typeToken && n.arrived[key].err != nil })
	}
	return none
}

// knowsBetter reports whether a reader that joined now would get less of a node than this one holds, or
// something older.
func (l *Ledger) knowsBetter(name record.Token) bool {
	n := l.nodes[name]
	_, word := l.claims(name)
	for _, r := range n.held {
		a := n.arrived[r.Key]
		if l.canRead(r.Key) && (a.isOlder || word == older || word != current && !a.exists()) {
			return true
		}
	}
	// The broker may also show what the reader knows to have gone.
	for key, a := range n.arrived {
		homeRules := n.home != nil && n.home.State != record.Imported
		isWithdrawn := isImport(key) && !homeRules && l.imports == older && !slices.Contains(n.imports, key)
		isOverruled := isImport(key) && homeRules && n.brokerHome == unheard
		if a.exists() && (n.brokerHome == older || isWithdrawn || isOverruled) {
			return true
		}
	}
	return false
}

// Ahead tells of what the reader knows and the broker has lost, to a wipe or a restore. Readers that join
// now will not agree with this one.
func (l *Ledger) Ahead(except record.Token) (faults []error) {
	var active, retired, imported []string
	for name, n := range l.nodes {
		switch {
		case !n.isAhead || name == except || n.expiredAt != nil:
		case n.home != nil && n.home.State == record.Retired:
			retired = append(retired, name.Text())
		case n.home != nil && n.home.State == record.Active, publishesForItself(n.held):
			active = append(active, name.Text())
		default:
			imported = append(imported, name.Text())
		}
	}
	add := func(names []string, format string) {
		if len(names) > 0 {
			faults = append(faults, fmt.Errorf(format, list(names)))
		}
	}
	add(retired, "the broker has lost the retirement of %s, which this node still heeds; run `taut nodes retire NAME` again")
	add(imported, "the broker lacks the latest import of %s, which this node still holds; run `taut exports import` again")
	add(active, "the broker lacks the latest records of %s, which this node still holds; run taut on each, "+
		"or retire those that are gone with `taut nodes retire --force NAME`")
	return faults
}

// PausesAhead does the same for the pauses that bear on an environment, or on any if it is empty. Now is the
// broker's time of day, by which they end.
func (l *Ledger) PausesAhead(environment string, now time.Time) []error {
	disputed := slices.Collect(maps.Values(l.olderPauses))
	for token, pause := range l.pauses {
		if !l.currentPauses[token] {
			disputed = append(disputed, pause)
		}
	}
	var names []string
	for _, pause := range disputed {
		isElsewhere := pause.Node == "" && pause.Environment != "" && environment != "" && !strings.EqualFold(pause.Environment, environment)
		if pause.InForce(now) && !isElsewhere {
			names = append(names, describePause(pause))
		}
	}
	if names == nil {
		return nil
	}
	return []error{fmt.Errorf("the broker lacks the latest pause record of %s, which this node still heeds; "+
		"run `taut pause` or `taut resume` again", list(names))}
}

func describePause(pause record.Pause) string {
	if pause.Node != "" {
		return "node " + pause.Node
	}
	if pause.Environment != "" {
		return "environment " + pause.Environment
	}
	return "the fleet"
}

func list(names []string) string {
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > namesInFault {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesInFault], ", "), len(names)-namesInFault)
	}
	return strings.Join(names, ", ")
}
