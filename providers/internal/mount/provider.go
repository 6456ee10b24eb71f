// Package mount provides the mount type: an entry in fstab, and whether its file system is mounted.
//
// The two make four states, which have Puppet's names: absent (neither), unmounted (only the entry), ghost
// (mounted with no entry) and mounted (both). The entry is edited by package entries. Mounting is left to
// mount and umount, which read that entry, so no option is ever on a command line.
//
// A check reads fstab and the kernel's mount table, and never touches the file system itself. It therefore
// neither waits for a dead server nor sets off an automount.
package mount

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

type provider struct {
	settings kit.Settings
	fstab    *entries.Kind[*entries.Table]
}

// New returns the provider.
func New(settings kit.Settings) kit.Provider {
	return &provider{
		settings: settings,
		fstab:    &entries.Kind[*entries.Table]{Name: "mount", Parse: layout.ParseTable, Settings: settings, CountsAttempts: true},
	}
}

func (p *provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	targets := entries.Targets(declarations, defaultFile)
	targetNames := fmt.Sprint(targets)
	automatic := relationships(site)
	return kit.Each(func(site *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		goal, err := readGoal(declaration)
		if err != nil {
			return resource.Unit{}, err
		}
		goal.record.Elsewhere = targets
		m := p.newMount(goal)
		m.entry.Declared(site, declaration)
		return resource.Unit{
			Resource:  m,
			Traits:    resource.Traits{Mount: goal.ensure == mounted},
			Identity:  graph.Ref{Type: "Mount", Title: goal.name}.String(),
			Context:   targetNames,
			Automatic: automatic[declaration],
			Edits:     editsOnly(goal.target),
		}, nil
	}).Prepare(ctx, site, declarations)
}

func editsOnly(path string) func(context.Context) []string {
	return func(context.Context) []string { return []string{path} }
}

// relationships puts each mount after the mounts above it, and before the files beneath it. The directory
// that it is mounted on gets no relationship, as in Puppet.
func relationships(site *kit.Site) map[*graph.Resource][]graph.Dependency {
	byPoint := map[string]*graph.Resource{}
	for _, declaration := range site.OfType("Mount") {
		if point := Point(declaration); point != "" {
			byPoint[point] = declaration
		}
	}
	found := map[*graph.Resource][]graph.Dependency{}
	for _, declaration := range site.OfType("Mount") {
		for directory := range parents(Point(declaration)) {
			if above := byPoint[directory]; above != nil {
				found[declaration] = append(found[declaration], graph.Dependency{Before: above, After: declaration})
			}
		}
	}
	for _, typeName := range []string{"File", "Concat_file"} {
		for _, file := range site.OfType(typeName) {
			for directory := range parents(filepath.Clean(file.Name())) {
				// Puppet orders no file after the root file system.
				if above := byPoint[directory]; above != nil && directory != "/" {
					found[above] = append(found[above], graph.Dependency{Before: above, After: file})
				}
			}
		}
	}
	return found
}
