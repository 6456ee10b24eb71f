package file

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/sources"
	"github.com/tautcm/taut/providers/internal/tree"
	"github.com/tautcm/taut/providers/resource"
)

// A walk is one check. It adds to the file's steps, each folder before what it holds.
type walk struct {
	*file
	// locals and copies count the entries met in the tree and in its sources.
	locals, copies int
}

// A level is a folder whose entries are being walked.
type level struct {
	parent *level
	path   string
	depth  int
	// local is nil if the folder is yet to be made.
	local *entry
	// origins are the source folders that give it entries, best first.
	origins []*sources.Found
}

func (r *recursion) skips(path, name string) bool {
	_, spared := slices.BinarySearch(r.spared, path)
	return spared || safefile.IsTemporary(name) || r.ignore.MatchVisible(name)
}

func (w *walk) start(ctx context.Context, scope resource.Scope, noticed *tree.Scope) {
	g, source, err := w.rootGoal(ctx, scope)
	var origins []*sources.Found
	if err == nil && w.recursion != nil {
		origins, err = w.rootOrigins(ctx, &g, source)
		if w.recursion.maxFiles > 0 {
			noticed = nil // Only a whole walk can count.
		}
	}
	if err != nil {
		w.failures.add(err)
		return
	}
	e, err := w.locate(&g)
	defer e.close()
	if err != nil {
		w.failures.add(err)
		return
	}
	w.visit(ctx, g, e, &level{path: g.path, origins: origins}, noticed)
	if w.isOverfull() {
		w.steps = slices.DeleteFunc(w.steps, func(s *step) bool { return s.goal.path != w.path })
		w.failures.add(fmt.Errorf("the tree has more than the %d entries that max_files allows", w.recursion.maxFiles))
	}
}

func (w *walk) isOverfull() bool {
	return w.recursion != nil && w.recursion.maxFiles > 0 && max(w.locals, w.copies) > w.recursion.maxFiles
}

// rootOrigins finds the folders that a tree mirrors: its sources, or the target that it links into.
func (w *walk) rootOrigins(ctx context.Context, g *goal, first *sources.Found) ([]*sources.Found, error) {
	switch {
	case w.target != "" && g.ensure != absent:
		if !filepath.IsAbs(w.target) {
			return nil, fmt.Errorf("a link that recurses needs an absolute target, not %q", w.target)
		}
		target, err := sources.List{{Name: w.target, Path: w.target}}.First(ctx, w.follow)
		g.ensure, g.target = folder, ""
		return folders(target), err
	case first == nil || g.ensure != folder:
		return nil, nil
	case !w.recursion.allSources:
		return folders(first), nil
	}
	var origins []*sources.Found
	for _, source := range w.sources {
		found, err := source.Find(ctx, w.follow)
		if err != nil {
			return nil, err
		}
		origins = append(origins, folders(found)...)
	}
	return origins, nil
}

func folders(candidates ...*sources.Found) []*sources.Found {
	return slices.DeleteFunc(candidates, func(c *sources.Found) bool { return c == nil || kindOf(c.Stat.Mode) != folder })
}

// visit plans one entry and then, if it is or will be a folder, the part of it that is in scope.
func (w *walk) visit(ctx context.Context, g goal, e *entry, here *level, scope *tree.Scope) {
	s, err := w.plan(ctx, g, e)
	if err != nil {
		w.failures.add(err)
		return
	}
	if s != nil {
		w.steps = append(w.steps, s)
	} else {
		w.remember(&g, e)
	}
	if w.recursion == nil || here.depth >= w.recursion.limit {
		return
	}
	switch {
	case s != nil && s.action == create && s.goal.ensure == folder:
		scope = nil
	case e.kind == folder && (s == nil || s.action == keep || s.action == spare):
		here.local = e
	case len(here.origins) > 0 && (s == nil || s.action == keep):
		w.failures.add(fmt.Errorf("cannot copy into %s, which is a %s that replace => false leaves in place", g.path, e.kind))
		return
	default:
		return
	}
	names, err := w.names(here, scope)
	w.failures.add(err)
	for _, name := range names {
		if ctx.Err() != nil || w.isOverfull() {
			return
		}
		w.failures.add(w.visitChild(ctx, here, name, scope.Beneath(name)))
	}
}

// names lists a level's entries. If any folder cannot be listed there are none, so that a purge never
// acts on part of the truth.
func (w *walk) names(l *level, scope *tree.Scope) (names []string, err error) {
	if l.loops() {
		return nil, fmt.Errorf("%s leads back to a directory that holds it", l.path)
	}
	if scope != nil {
		return scope.Names(), nil
	}
	if l.local != nil && !w.recursion.remote {
		if names, err = l.local.real.Names(); err != nil {
			return nil, err
		}
	}
	for _, origin := range l.origins {
		more, err := origin.Names()
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// loops reports whether links have led back to a folder above, or a source holds its own copy.
func (l *level) loops() bool {
	same := func(a, b *unix.Stat_t) bool { return a.Ino != 0 && a.Ino == b.Ino && a.Dev == b.Dev } // What is pinned has none.
	for above := l.parent; above != nil; above = above.parent {
		if l.local != nil && above.local != nil && same(&l.local.stat, &above.local.stat) {
			return true
		}
		for _, origin := range l.origins {
			isOrigin := func(other *sources.Found) bool { return same(&origin.Stat, &other.Stat) }
			if slices.ContainsFunc(above.origins, isOrigin) || above.local != nil && same(&origin.Stat, &above.local.stat) {
				return true
			}
		}
	}
	return false
}

func (w *walk) visitChild(ctx context.Context, parent *level, name string, scope *tree.Scope) (err error) {
	here := &level{parent: parent, path: filepath.Join(parent.path, name), depth: parent.depth + 1}
	if w.recursion.skips(here.path, name) {
		return nil
	}
	for _, origin := range parent.origins {
		found, err := origin.Child(name).Find(ctx, w.follow)
		if err != nil {
			return err
		} else if found != nil {
			here.origins = append(here.origins, found)
		}
	}
	if here.origins == nil && w.recursion.remote {
		return nil
	}
	g, err := w.childGoal(here)
	if err != nil {
		return err
	}
	e := &entry{kind: absent}
	if parent.local != nil {
		at, atErr := parent.local.real.Child(name)
		e, err = examine(at, atErr, w.follows(&g))
		defer e.close()
	}
	if err != nil || e.kind == absent && here.origins == nil {
		return err
	}
	if e.kind != absent && !w.recursion.remote {
		w.locals++
	}
	here.origins = folders(here.origins...)
	w.visit(ctx, g, e, here, scope)
	return nil
}

func (w *walk) childGoal(here *level) (goal, error) {
	g := goal{path: here.path}
	if here.origins != nil {
		w.copies++
	}
	switch {
	case here.origins != nil && w.target == "":
		err := w.copyFrom(&g, here.origins[0])
		return g, err
	case here.origins != nil && kindOf(here.origins[0].Stat.Mode) == folder:
		g.ensure = folder
	case here.origins != nil:
		g.ensure, g.target = link, here.origins[0].Path
	case w.recursion.purge:
		g.ensure = absent
	case w.content != nil:
		g.ensure, g.content = regular, w.content
	}
	return g, nil
}
