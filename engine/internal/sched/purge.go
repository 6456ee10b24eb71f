package sched

import (
	"cmp"
	"path"
	"strings"

	"github.com/tautcm/taut/providers/resource"
)

func isPurge(change resource.Change) bool { return change.Kind == resource.Extra }

// whyNotPurge says what keeps n from removing something that nothing declares, if anything does. A package
// operation leaves such things about, and so does the editor of someone who has paused a file.
func (m *Machine) whyNotPurge(n *Node, change resource.Change) string {
	if m.hold != "" || m.packageWork > 0 {
		return "nothing is purged during a package operation"
	}
	return m.pausedBeside(n, change)
}

// withoutPurgesBesidePaused serves a one-off apply, which cannot wait for a pause to end. It reports what it leaves out.
func (m *Machine) withoutPurgesBesidePaused(n *Node, changes []resource.Change) []resource.Change {
	if len(m.pausedWithPaths()) == 0 {
		return changes
	}
	var due []resource.Change
	for _, change := range changes {
		if reason := m.pausedBeside(n, change); reason != "" {
			m.emit(n, Event{Kind: WouldChange, Changes: []resource.Change{change}, Reason: reason})
		} else {
			due = append(due, change)
		}
	}
	return due
}

func (m *Machine) pausedBeside(n *Node, change resource.Change) string {
	if change.Path == "" {
		return ""
	}
	root := n.traits().Path
	realRoot, realVictim := m.realPath(root), change.Path
	if within(change.Path, root) {
		realVictim = path.Join(realRoot, change.Path[len(root):])
	}
	for _, paused := range m.pausedWithPaths() {
		own := paused.traits().Path
		if isBeside(own, root, change.Path) || isBeside(m.realPath(own), realRoot, realVictim) {
			return "nothing is purged beside " + paused.step.Unit.Declaration.Ref.String() + ", which is paused"
		}
	}
	return ""
}

// isBeside reports whether what a purge of root would remove may belong to someone's work on the paused path.
func isBeside(paused, root, victim string) bool {
	folder := path.Dir(paused)
	return folder == path.Dir(victim) || within(victim, folder) && within(folder, root) || overlap(paused, victim)
}

// SetRealPaths says where those of the resources' paths lead that pass through a link.
func (m *Machine) SetRealPaths(realPaths map[string]string) { m.realPaths = realPaths }

func (m *Machine) realPath(declared string) string { return cmp.Or(m.realPaths[declared], declared) }

func (m *Machine) pausedWithPaths() []*Node {
	if m.pausedPaths == nil {
		m.pausedPaths = []*Node{}
		for n := range m.each {
			if n.paused != "" && n.traits().Path != "" {
				m.pausedPaths = append(m.pausedPaths, n)
			}
		}
	}
	return m.pausedPaths
}

// reviewWaits follows the end of something that a purge, or the start of a stopped service, may have waited for.
func (m *Machine) reviewWaits() {
	if !m.someWaitForOthers {
		return
	}
	m.someWaitForOthers = false
	for n := range m.each {
		if n.delay.forOthers {
			m.markDirty(n, resource.Noticed, n.cause)
		}
	}
}

// within reports whether a path is the folder or lies in it. An empty path is nowhere.
func within(inner, folder string) bool {
	rest, hasPrefix := strings.CutPrefix(inner, folder)
	return folder != "" && hasPrefix && (rest == "" || rest[0] == '/' || folder == "/")
}

func overlap(a, b string) bool { return within(a, b) || within(b, a) }
