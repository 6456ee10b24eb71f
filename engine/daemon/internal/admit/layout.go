package admit

import (
	"path"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// A Layout finds the resources of one plan by what they change on the machine.
type Layout struct {
	Index *graph.Index

	resolve    Resolver
	footprints []resource.Footprint
	// byName has each footprint under its Name and its Likeness, and the other two under each spelling of a path.
	byName, byPath, byEdit map[string][]*resource.Footprint
	mayEditAnything        []*resource.Footprint
}

// A Resolver follows the links in a path, as far as that exists.
type Resolver func(path string) string

// NewLayout indexes the footprints of a catalog's units, which are in the order of application.
func NewLayout(index *graph.Index, footprints []resource.Footprint, resolve Resolver) *Layout {
	l := &Layout{
		Index:      index,
		resolve:    resolve,
		footprints: footprints,
		byName:     make(map[string][]*resource.Footprint, len(footprints)),
		byPath:     map[string][]*resource.Footprint{},
		byEdit:     map[string][]*resource.Footprint{},
	}
	for i := range footprints {
		l.add(&footprints[i])
	}
	return l
}

func (l *Layout) add(footprint *resource.Footprint) {
	l.byName[footprint.Name] = append(l.byName[footprint.Name], footprint)
	if footprint.Likeness != "" {
		l.byName[footprint.Likeness] = append(l.byName[footprint.Likeness], footprint)
	}
	if footprint.Path != "" {
		for _, spelling := range l.spellings(footprint.Path) {
			l.byPath[spelling] = append(l.byPath[spelling], footprint)
		}
	}
	for _, edited := range slices.Concat(footprint.Edits, footprint.Accounts) {
		for _, spelling := range l.followed(edited) {
			l.byEdit[spelling] = append(l.byEdit[spelling], footprint)
		}
	}
	if footprint.MayEditAnything {
		l.mayEditAnything = append(l.mayEditAnything, footprint)
	}
}

// spellings gives a path as it is written and as it really is. A link at its end is itself the thing.
func (l *Layout) spellings(written string) []string {
	return slices.Compact([]string{written, path.Join(l.resolve(path.Dir(written)), path.Base(written))})
}

// followed is spellings for whatever opens the path, and so follows a link at its end too.
func (l *Layout) followed(written string) []string {
	return slices.Compact(append(l.spellings(written), l.resolve(written)))
}

// A Selection is a set of declarations.
type Selection map[*graph.Resource]bool

func (s Selection) add(footprints ...*resource.Footprint) {
	for _, footprint := range footprints {
		s[footprint.Declaration] = true
	}
}

// Owner returns the resource that declares the file at a path, or nil.
func (l *Layout) Owner(path string) *graph.Resource {
	for _, spelling := range l.followed(path) {
		if owner := l.ownerAt(spelling); owner != nil {
			return owner
		}
	}
	return nil
}

func (l *Layout) ownerAt(spelling string) *graph.Resource {
	for _, footprint := range l.byPath[spelling] {
		if footprint.Reach != resource.Tidying && footprint.Reach != resource.Mounting {
			return footprint.Declaration
		}
	}
	return nil
}

// Writers lists, in order, the resources that would write or purge a path. With beneath, it adds those that
// write anything in the folder.
func (l *Layout) Writers(path string, beneath bool) []*graph.Resource {
	chosen := Selection{}
	for _, spelling := range l.followed(path) {
		l.selectWriters(chosen, spelling)
		if beneath {
			l.selectBeneath(chosen, spelling, nil)
		}
	}
	var writers []*graph.Resource
	for _, footprint := range l.footprints {
		if chosen[footprint.Declaration] {
			writers = append(writers, footprint.Declaration)
		}
	}
	return writers
}

// selectWriters goes up from a path to the root, and adds whatever reaches down to it.
func (l *Layout) selectWriters(chosen Selection, spelling string) {
	isDeclared := l.ownerAt(spelling) != nil
	// A tree stops at the first thing that another resource declares.
	isShielded := false
	for at := spelling; ; at = path.Dir(at) {
		for _, footprint := range l.byPath[at] {
			var reaches bool
			switch footprint.Reach {
			case resource.Itself, resource.Mounting:
				reaches = at == spelling
			case resource.Tree:
				reaches = !isShielded
			case resource.Removal:
				reaches = true
			case resource.Tidying:
				reaches = !isDeclared || at == spelling
			}
			if reaches {
				chosen.add(footprint)
			}
		}
		chosen.add(l.byEdit[at]...)
		isShielded = isShielded || l.ownerAt(at) != nil
		if at == path.Dir(at) {
			return
		}
	}
}

// selectBeneath adds whatever writes in a folder, but for what is at or beneath the spared names, which are
// relative to it and sorted.
func (l *Layout) selectBeneath(chosen Selection, folder string, spared []string) {
	for _, index := range []map[string][]*resource.Footprint{l.byPath, l.byEdit} {
		for spelling, footprints := range index {
			if name, isBeneath := relative(spelling, folder); isBeneath && !isSpared(name, spared) {
				chosen.add(footprints...)
			}
		}
	}
}

func relative(inner, folder string) (name string, isBeneath bool) {
	if folder == "/" {
		return inner[1:], inner != "/"
	}
	rest, hasPrefix := strings.CutPrefix(inner, folder)
	if !hasPrefix {
		return "", false
	}
	return strings.CutPrefix(rest, "/")
}

func isSpared(name string, spared []string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if _, found := slices.BinarySearch(spared, name); found {
			return true
		}
	}
	return false
}

// declaredBeneath lists what resources declare in a folder, relative to it and sorted.
func (l *Layout) declaredBeneath(folder string) []string {
	var names []string
	for spelling := range l.byPath {
		if name, isBeneath := relative(spelling, folder); isBeneath && l.ownerAt(spelling) != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Paths lists those that resources name, but for any that is Sensitive.
func (l *Layout) Paths() []string {
	var paths []string
	for _, footprint := range l.footprints {
		params := footprint.Declaration.Params
		if graph.HasSensitive(params.Get("path")) || graph.HasSensitive(params.Get("target")) {
			continue
		}
		if paths = append(paths, footprint.Edits...); footprint.Path != "" {
			paths = append(paths, footprint.Path)
		}
	}
	return paths
}
