// Package tidy removes files by name, age and size.
package tidy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/file"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/tree"
	"github.com/tautcm/taut/providers/resource"
)

// A Provider implements the tidy type.
type Provider struct {
	settings kit.Settings
	files    *file.Provider
}

// New returns the provider.
func New(settings kit.Settings) *Provider { return &Provider{settings, file.New(settings)} }

// Prepare implements kit.Provider.
func (p *Provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	catalog := p.files.For(site)
	return kit.Each(func(_ *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		parsed, err := parse(declaration)
		if err != nil {
			return resource.Unit{}, err
		}
		t := &tidy{rules: parsed, provider: p, spared: catalog.ManagedWithin(parsed.path)}
		if catalog.Manager(t.path) != nil {
			t.spared = slices.Insert(t.spared, 0, t.path)
		}
		if !p.settings.Daemon {
			t.bornBefore = time.Now()
		}
		return resource.Unit{
			Resource: t,
			Traits:   resource.Traits{Passive: true, Aggregates: true, Path: t.path},
			Identity: declaration.Ref.String(), // Several may clean one path.
			Context:  strings.Join(t.spared, "\x00"),
		}, nil
	}).Prepare(ctx, site, declarations)
}

type tidy struct {
	rules
	provider *Provider
	// spared lists the paths that files manage, sorted.
	spared []string
	// Puppet chooses what to tidy before it applies anything, so an apply spares what it made itself.
	bornBefore time.Time
	watch      watch

	// doomed is what the last check found, each folder after what it holds.
	doomed []removal
}

// A removal is made only if its path is still as the check saw it.
type removal struct {
	resource.Resource
	path    string
	changes []resource.Change
}

func (r removal) subject() string { return "File[" + r.path + "]" }

// A sweep is one look through the tree.
type sweep struct {
	*tidy
	now, nextDue int64
	entries      int
}

// Check implements resource.Resource.
func (t *tidy) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	noticed := t.watch.noticed.Take()
	if scope == resource.Everything || t.maxFiles > 0 || !t.seesEverything() {
		noticed = nil
	}
	t.doomed = nil
	s := sweep{tidy: t, now: time.Now().Unix(), nextDue: never}
	place, err := safefile.Locate(t.path)
	if err == nil {
		err = s.visit(ctx, place, t.path, 0, noticed)
	}
	if err != nil && !safefile.IsMissing(err) {
		t.watch.noticed.Add(t.path, t.path, true)
		return nil, err
	}
	t.watch.expect(s.nextDue, noticed == nil)
	t.watch.removalsWait.Store(t.doomed != nil)
	changes := make([]resource.Change, len(t.doomed))
	for i, doomed := range t.doomed {
		t.watch.noticed.Add(t.path, doomed.path, false) // The next check finds it again unless it has gone.
		changes[i] = doomed.changes[0]
		changes[i].Subject, changes[i].From = doomed.subject(), "present"
	}
	return changes, nil
}

// visit closes the place.
func (s *sweep) visit(ctx context.Context, place *safefile.Place, path string, depth int, scope *tree.Scope) error {
	defer place.Close()
	stat, err := place.Stat()
	if err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR && depth < s.depth {
		if err := s.visitEntries(ctx, place, path, depth, scope); err != nil {
			return err
		}
	}
	_, spared := slices.BinarySearch(s.spared, path)
	switch due := s.due(filepath.Base(path), &stat); {
	case spared:
	case due > s.now:
		s.nextDue = min(s.nextDue, due)
	case s.bornBefore.IsZero() || !place.Born().After(s.bornBefore):
		doomed := removal{Resource: s.provider.files.Removal(path), path: path}
		if doomed.changes, err = doomed.Check(ctx, resource.Everything); len(doomed.changes) == 0 {
			return err
		}
		s.doomed = append(s.doomed, doomed)
	}
	return ctx.Err()
}

func (s *sweep) visitEntries(ctx context.Context, place *safefile.Place, path string, depth int, scope *tree.Scope) (err error) {
	var names []string
	if scope != nil {
		names = scope.Names()
	} else if names, err = place.Names(); err != nil {
		return err
	}
	if s.entries += len(names); s.maxFiles > 0 && s.entries > s.maxFiles {
		return fmt.Errorf("the tree has more than the %d entries that max_files allows", s.maxFiles)
	}
	slices.Sort(names)
	for _, name := range slices.DeleteFunc(names, safefile.IsTemporary) {
		child, err := place.Child(name)
		if err == nil {
			err = s.visit(ctx, child, filepath.Join(path, name), depth+1, scope.Beneath(name))
		}
		if err != nil && !safefile.IsMissing(err) {
			return err
		}
	}
	return nil
}

// Apply implements resource.Resource.
func (t *tidy) Apply(ctx context.Context, due []resource.Change) (made []resource.Change, err error) {
	t.watch.removalsWait.Store(false)
	subjects := make(map[string]bool, len(due))
	for _, change := range due {
		subjects[change.Subject] = true
	}
	var failures []error
	var gaveWay error
	for _, doomed := range t.doomed {
		if !subjects[doomed.subject()] {
			continue
		}
		changes, err := doomed.Apply(ctx, doomed.changes)
		for _, change := range changes {
			change.Subject = cmp.Or(change.Subject, doomed.subject())
			made = append(made, change)
		}
		if errors.Is(err, resource.ErrOvertaken) {
			gaveWay = err
		} else if err != nil && len(failures) < 3 {
			failures = append(failures, err)
		}
	}
	t.doomed = nil
	return made, cmp.Or(errors.Join(failures...), gaveWay)
}
