package pinned

import "slices"

// IsRecorded is false only of the zero Manifest, which stands for files that were never pinned.
func (m Manifest) IsRecorded() bool { return m.recorded }

// SameOnDisk reports whether two sets, which may be nil, lean on the same paths and found the same there.
func (s *Set) SameOnDisk(other *Set) bool { return s == other || s.fromDisk().Equal(other.fromDisk()) }

// Extend reports whether two manifests can be of one deploy, and if so returns one that serves for both.
// Other facts or exports make a catalog use other files; only an edit changes one that both use.
func (m Manifest) Extend(earlier Manifest) (extended Manifest, isSameDeploy bool) {
	var novel []*Entry
	rest := earlier.entries
	for _, e := range m.entries {
		for len(rest) > 0 && rest[0] != e && Compare(rest[0], e) < 0 {
			rest = rest[1:]
		}
		switch {
		case len(rest) > 0 && rest[0].equal(e):
			rest = rest[1:]
		case len(rest) > 0 && Compare(rest[0], e) == 0:
			return Manifest{}, false
		default:
			novel = append(novel, e)
		}
	}
	if len(novel) == 0 && earlier.recorded {
		return earlier, true
	}
	if _, changed := earlier.Changed(); changed {
		// A file that only the earlier catalogs used has been edited, and does not belong with the rest.
		return m, true
	}
	entries := slices.Concat(earlier.entries, novel)
	slices.SortFunc(entries, Compare)
	return Manifest{recorded: m.recorded, entries: entries}, true
}
