// Package entries is the mechanism behind every type that manages part of a file. The entries that are
// checked or applied together share one read and one write of each file, and a write is made only over
// the content that was read, so no update is lost to another resource or another program.
package entries

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/secrets"
	"github.com/tautcm/taut/providers/resource"
)

// An Entry brings the documents of a session into line with one declaration, and returns what it
// changed. It must do nothing to them if it fails.
type Entry[D Document] func(ctx context.Context, session *Session[D]) ([]resource.Change, error)

// A Kind is one format of file, shared by all the entries of a type.
type Kind[D Document] struct {
	// Name is the batch group.
	Name     string
	Parse    func(text string) D
	Settings kit.Settings
	// CountsAttempts marks the types for which Puppet's exit status counts a change that it then could not write.
	CountsAttempts bool

	// applying spares the kind's own batches from racing each other.
	applying sync.Mutex
	// last holds the access of each file that the daemon has seen in sync.
	last        map[Store]safefile.Access
	remembering sync.Mutex
}

// A Resource is one entry as the engine drives it.
type Resource[D Document] struct {
	watch
	kind  *Kind[D]
	entry Entry[D]
	// secret is set for an entry with a Sensitive value, and marks its files.
	secret *secrets.Marks
}

// Resource returns the resource for an entry, which watches whichever paths are current at each check.
func (k *Kind[D]) Resource(entry Entry[D], paths func(context.Context) []string) *Resource[D] {
	return &Resource[D]{watch: watch{files: k.Settings.Files, paths: paths}, kind: k, entry: entry}
}

// Declared notes whether the entry's declaration has a Sensitive value, and returns the resource.
func (r *Resource[D]) Declared(site *kit.Site, declaration *graph.Resource) *Resource[D] {
	if slices.ContainsFunc(declaration.Params, func(p graph.Param) bool { return graph.HasSensitive(p.Value) }) {
		r.secret = &secrets.Marks{Vardir: r.kind.Settings.Vardir, ReadOnly: site.Noop}
	}
	return r
}

// HasHeldSecret reports whether the entry has a Sensitive value, or the file at a path has ever held one.
func (r *Resource[D]) HasHeldSecret(path string) bool {
	return r.secret != nil || secrets.Marks{Vardir: r.kind.Settings.Vardir}.Cover(path)
}

// Unit returns the unit of a declared entry in a plain file.
func (k *Kind[D]) Unit(site *kit.Site, declaration *graph.Resource, entry Entry[D], path string) resource.Unit {
	return k.unitOf(k.ResourceIn(entry, path).Declared(site, declaration), path)
}

// ResourceIn is Resource for paths that never move.
func (k *Kind[D]) ResourceIn(entry Entry[D], paths ...string) *Resource[D] {
	return k.Resource(entry, func(context.Context) []string { return paths })
}

func (k *Kind[D]) unitOf(r *Resource[D], path string) resource.Unit {
	return resource.Unit{Resource: r, Traits: resource.Traits{Group: k.Name, Passive: true, Path: path}}
}

// Check implements resource.Resource.
func (r *Resource[D]) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	result := r.CheckBatch(ctx, []resource.Resource{r}, scope)[0]
	return result.Changes, result.Err
}

// Apply implements resource.Resource.
func (r *Resource[D]) Apply(ctx context.Context, changes []resource.Change) ([]resource.Change, error) {
	result := r.ApplyBatch(ctx, []resource.Resource{r}, [][]resource.Change{changes})[0]
	return result.Changes, result.Err
}

// member finds the entry within a resource that embeds it.
func (r *Resource[D]) member() *Resource[D] { return r }

func unwrap[D Document](r resource.Resource) *Resource[D] {
	return r.(interface{ member() *Resource[D] }).member()
}

// CheckBatch implements resource.Batcher.
func (r *Resource[D]) CheckBatch(ctx context.Context, members []resource.Resource, _ resource.Scope) []resource.Result {
	for _, member := range members {
		unwrap[D](member).follow(ctx)
	}
	session := newSession(r.kind)
	session.checking = true
	results := make([]resource.Result, len(members))
	for i, member := range members {
		results[i] = session.run(ctx, i, unwrap[D](member))
	}
	if r.kind.Settings.Daemon {
		session.remember()
		session.label(results)
	}
	return results
}

const retryPause = 20 * time.Millisecond

// ApplyBatch implements resource.Batcher. It works from the files as they are now, since other entries may
// have edited them after the check.
func (r *Resource[D]) ApplyBatch(ctx context.Context, members []resource.Resource, planned [][]resource.Change) []resource.Result {
	if planned == nil {
		planned = make([][]resource.Change, len(members))
	}
	results := r.apply(ctx, members, planned)
	for i := range results {
		if len(members) > 1 && errors.Is(results[i].Err, ErrRejected) {
			results[i] = r.apply(ctx, members[i:i+1], planned[i:i+1])[0]
		}
	}
	return results
}

func (r *Resource[D]) apply(ctx context.Context, members []resource.Resource, planned [][]resource.Change) []resource.Result {
	results := make([]resource.Result, len(members))
	pending := make([]int, len(members))
	for i := range pending {
		pending[i] = i
	}
	for start := time.Now(); ; time.Sleep(retryPause) {
		r.kind.applying.Lock()
		session := newSession(r.kind)
		for _, i := range pending {
			results[i] = session.run(ctx, i, unwrap[D](members[i]))
		}
		failures := session.commit(ctx, results, planned, time.Since(start))
		r.kind.applying.Unlock()
		pending = slices.DeleteFunc(pending, func(i int) bool {
			isOvertaken := errors.Is(failures[i], resource.ErrOvertaken)
			if isOvertaken {
				results[i] = resource.Result{Err: failures[i]}
			} else if failures[i] != nil {
				results[i] = resource.Result{Changes: r.kind.attempted(results[i].Changes), Err: failures[i]}
			}
			return !isOvertaken || errors.Is(failures[i], errUnforeseen)
		})
		if len(pending) == 0 || ctx.Err() != nil || time.Since(start) > 2*patience {
			return results
		}
	}
}

func (k *Kind[D]) attempted(changes []resource.Change) []resource.Change {
	if !k.CountsAttempts || k.Settings.Daemon || len(changes) == 0 {
		return nil
	}
	return []resource.Change{{Subject: changes[0].Subject, Property: changes[0].Property, Message: "was to change, but could not be written"}}
}
