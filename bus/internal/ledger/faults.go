package ledger

import (
	"cmp"
	"fmt"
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
	return sortedByText(faults)
}

func sortedByText(faults []error) []error {
	slices.SortFunc(faults, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return faults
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
		isImport, homeRules := key.Writer == record.ByAdmin, n.home != nil && n.home.State != record.Imported
		isWithdrawn := isImport && !homeRules && l.imports == older && !slices.Contains(n.imports, key)
		isOverruled := isImport && homeRules && n.brokerHome == unheard
		if a.exists() && (n.brokerHome == older || isWithdrawn || isOverruled) {
			return true
		}
	}
	return false
}

// Ahead tells of what the reader knows and the broker has lost, to a wipe or a restore. Readers that join
// now will not agree with this one. Now is the broker's time of day, by which pauses end.
func (l *Ledger) Ahead(except record.Token, now time.Time) (faults []error) {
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
	for format, names := range map[string][]string{
		"the broker lacks the latest records of %s, which this node still holds; run taut on each, " +
			"or retire those that are gone with `taut nodes retire --force NAME`": active,
		"the broker has lost the retirement of %s, which this node still heeds; run `taut nodes retire NAME` again":            retired,
		"the broker lacks the latest import of %s, which this node still holds; run `taut exports import` again":               imported,
		"the broker lacks the latest pause record of %s, which this node still heeds; run `taut pause` or `taut resume` again": l.pausesAhead(now),
	} {
		if len(names) > 0 {
			faults = append(faults, fmt.Errorf(format, list(names)))
		}
	}
	return sortedByText(faults)
}

func (l *Ledger) pausesAhead(now time.Time) (names []string) {
	for token, pause := range l.pauses {
		if !l.currentPauses[token] && pause.InForce(now) {
			names = append(names, describePause(pause))
		}
	}
	for _, pause := range l.olderPauses {
		if pause.InForce(now) {
			names = append(names, describePause(pause))
		}
	}
	return names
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
