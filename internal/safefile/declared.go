package safefile

import (
	"path/filepath"
	"slices"
	"sync/atomic"
)

// A Link is a symbolic link that root's own catalog declares.
type Link struct{ Path, Target string }

// declaredLinks holds the folders of the declared links, by their last name and their target.
var declaredLinks atomic.Pointer[map[Link][]string]

// TrustLinks has these links followed whoever owns them, for as long as each has its target. They take
// the place of those given before.
func TrustLinks(links []Link) {
	folders := map[Link][]string{}
	for _, link := range links {
		key := Link{filepath.Base(link.Path), link.Target}
		folders[key] = append(folders[key], filepath.Dir(link.Path))
	}
	declaredLinks.Store(&folders)
}

// maxNesting bounds how many declared links may lie on the way to another.
const maxNesting = 3

// isDeclared reports whether the link at a place, which has this target, is one of the trusted.
func (w *walk) isDeclared(p *Place, target string) bool {
	folders := declaredLinks.Load()
	if folders == nil {
		return false
	}
	candidates, here := (*folders)[Link{p.name, target}], filepath.Dir(p.path)
	if slices.Contains(candidates, here) {
		return true
	}
	// A link may be declared by way of other links.
	if w.nesting == maxNesting {
		return false
	}
	for _, folder := range candidates {
		if place, err := (&walk{nesting: w.nesting + 1}).locate(folder, true); err == nil {
			place.Close()
			if place.path == here {
				return true
			}
		}
	}
	return false
}
