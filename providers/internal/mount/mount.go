package mount

import (
	"context"
	"slices"

	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// A mount is the resource of one declaration.
type mount struct {
	kit.Watches
	*goal
	settings   kit.Settings
	entry      *entries.Resource[*entries.Table]
	tableWatch *tableWatch

	// point is where the mount table has the file system. It is empty if the name is no directory.
	point string
	// mayBeLink is set if the name may lead through a link that a check cannot safely read. linkedPoint is
	// where the last Apply found that it leads.
	mayBeLink   bool
	linkedPoint string

	// The rest is what was last seen or made. listed holds the entry's fields, and is nil if there is none.
	listed        []string
	entryChanges  []resource.Change
	isMounted     bool
	isAutomounted bool
	// hasWaited is set from when someone else was found at work on the mount until they are found gone.
	hasWaited bool
}

func (p *provider) newMount(g *goal) *mount {
	m := &mount{goal: g, settings: p.settings, tableWatch: &tableWatch{point: pointOf(g.name)}}
	m.entry = p.fstab.ResourceIn(m.editEntry, g.target)
	m.Watches = kit.Watches{m.entry}
	if pointOf(g.name) != "" {
		m.Watches = kit.Watches{m.tableWatch, m.entry}
	}
	return m
}

func (m *mount) state() string { return stateOf(m.listed != nil, m.isMounted) }

// field gives a column of the entry or, if there is no entry, what is declared for it.
func (m *mount) field(column int) string {
	if m.listed == nil {
		return m.record.Want[layout.Columns[column]]
	}
	return m.listed[column]
}

// Check implements resource.Resource.
func (m *mount) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	if err := m.lookAtTable(); err != nil {
		return nil, err
	}
	return m.compare(ctx, scope)
}

// compare is the rest of a check, once the mount table has been looked at.
func (m *mount) compare(ctx context.Context, scope resource.Scope) (changes []resource.Change, err error) {
	if m.entryChanges, err = m.entry.Check(ctx, scope); err != nil {
		return nil, err
	}
	if m.isMetBy(m.state()) {
		if len(m.entryChanges) == 0 {
			m.hasWaited = false
		}
		return slices.Clone(m.entryChanges), nil
	}
	changes = withState(m.entryChanges, m.state(), m.ensure)
	for i := range changes {
		if m.mustUnmount() && m.isAutomounted {
			changes[i].Recurs = "an automounter mounts it whenever it is used"
		}
	}
	return changes, nil
}

func (m *mount) mustUnmount() bool {
	return m.isMounted && (m.ensure == absent || m.ensure == unmounted)
}

// withState puts a change of state at the head of the entry's changes, in place of its coming or going.
func withState(entryChanges []resource.Change, from, to string) []resource.Change {
	changes := slices.Clone(entryChanges)
	if len(changes) == 0 || changes[0].Property != "ensure" {
		changes = slices.Insert(changes, 0, resource.Change{Property: "ensure"})
	}
	if changes[0].Message == "" {
		changes[0].From, changes[0].To = from, to
	}
	return changes
}

// lookAtTable finds out whether the file system is mounted.
func (m *mount) lookAtTable() error {
	for {
		t, err := readTable()
		if err != nil {
			return err
		}
		m.findIn(t)
		if !m.tableWatch.moveTo(m.point) {
			return nil
		}
	}
}

func (m *mount) findIn(t table) {
	m.point = pointOf(m.name)
	// Puppet knows a mount only by the table's own spelling. It would mount a name with a link or a doubled
	// slash in it again on every run, but never unmount it.
	m.isMounted = t.has(m.name)
	if m.point != "" && m.ensure == mounted {
		var isCertain bool
		m.point, isCertain = t.resolve(m.point)
		m.mayBeLink = !isCertain
		if m.mayBeLink && m.linkedPoint != "" {
			m.point = m.linkedPoint
		}
		m.isMounted = t.has(m.point)
	}
	m.isAutomounted = t.isAutomounted(m.point)
}

// editEntry is the mount's entries.Entry. It notes the entry as it was before the edit.
func (m *mount) editEntry(ctx context.Context, session *entries.Session[*entries.Table]) (changes []resource.Change, err error) {
	if m.listed, err = m.record.Find(ctx, session); err != nil || !m.isManaged {
		return nil, err
	}
	record := m.record
	switch {
	case m.ensure == absent:
		record.Ensure = entries.Absent
	case m.ensure != "" || m.isMounted:
		record.Ensure = entries.Present
	}
	return record.Edit(ctx, session)
}
