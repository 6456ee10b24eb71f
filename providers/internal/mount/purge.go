package mount

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// A purge removes each mount and each entry of /etc/fstab that nothing declares, as if it were declared absent.
type purge struct {
	kit.Watches
	provider *provider
	declared map[string]bool
	fstab    *entries.Resource[*entries.Table]

	// listed holds the names in fstab at the last check, and victims the mounts to remove by their subjects.
	listed  []string
	victims map[string]*mount
}

// Purge implements entries.Purger.
func (p *provider) Purge(site *kit.Site) resource.Unit {
	r := &purge{provider: p, declared: map[string]bool{}}
	for name := range entries.Names(site, "Mount") {
		r.declared[canonicalName(name)] = true
	}
	r.fstab = p.fstab.ResourceIn(r.readNames, defaultFile.Path)
	r.Watches = kit.Watches{&tableWatch{}, r.fstab}
	return resource.Unit{Resource: r, Context: entries.Digest(r.declared), Edits: editsOnly(defaultFile.Path)}
}

func (r *purge) readNames(ctx context.Context, session *entries.Session[*entries.Table]) ([]resource.Change, error) {
	opened, err := session.Open(ctx, defaultFile)
	r.listed = opened.Document.Keys()
	return nil, err
}

// undeclared lists what is to go, with each directory before what is in it.
func (r *purge) undeclared(t table) []string {
	spared := maps.Clone(r.declared)
	for name := range r.declared {
		if point := pointOf(name); point != "" {
			resolved, _ := t.resolve(point)
			spared[resolved] = true
		}
	}
	names := slices.AppendSeq(slices.Clone(r.listed), maps.Keys(t))
	names = slices.DeleteFunc(names, func(name string) bool { return spared[name] })
	slices.Sort(names)
	return slices.Compact(names)
}

// Check implements resource.Resource.
func (r *purge) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	t, err := readTable()
	if err != nil {
		return nil, err
	}
	if _, err := r.fstab.Check(ctx, scope); err != nil {
		return nil, err
	}
	r.victims = map[string]*mount{}
	var changes []resource.Change
	for _, name := range r.undeclared(t) {
		victim := r.provider.newMount(&goal{
			name: name, ensure: absent, target: defaultFile.Path, isManaged: true,
			record: entries.Record{Key: name, Target: defaultFile},
		})
		victim.findIn(t)
		found, err := victim.compare(ctx, scope)
		if err != nil {
			return nil, err
		}
		subject := graph.Ref{Type: "Mount", Title: name}.String()
		r.victims[subject] = victim
		changes = append(changes, asPurged(found, subject)...)
	}
	return changes, nil
}

func asPurged(changes []resource.Change, subject string) []resource.Change {
	for i := range changes {
		changes[i].Subject, changes[i].Kind, changes[i].Refreshes = subject, resource.Extra, false
	}
	return changes
}

// Apply implements resource.Resource. As in Puppet, nothing is removed beneath an undeclared mount that stays.
// A catalog that forgets the root file system therefore fails, and takes nothing else away.
func (r *purge) Apply(ctx context.Context, changes []resource.Change) (made []resource.Change, err error) {
	staying := map[string]bool{}
	for _, victim := range r.victims {
		staying[victim.name] = true
	}
	for _, change := range changes {
		victim := r.victims[change.Subject]
		if slices.ContainsFunc(slices.Collect(parents(victim.point)), func(above string) bool { return staying[above] }) {
			continue
		}
		removed, failure := victim.Apply(ctx, nil)
		made = append(made, asPurged(removed, change.Subject)...)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", change.Subject, failure))
			continue
		}
		delete(staying, victim.name)
	}
	return made, err
}
