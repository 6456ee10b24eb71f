package file

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tautcm/taut/providers/internal/tree"
	"github.com/tautcm/taut/providers/resource"
)

// A file is the resource for one declaration, which with recursion covers a whole tree.
type file struct {
	spec
	provider  *Provider
	generated *Generated
	watch     atomic.Pointer[watch]

	// steps and failures are what the last check left for the apply.
	steps    []*step
	failures failures
	// settled is true if everything was in sync after the last check or apply.
	settled bool
	// spared holds the folders that the daemon has already said it will not remove.
	spared map[string]bool
	// fetched is what is known of a source on the web.
	fetched *download
}

// Check implements resource.Resource.
func (f *file) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	var noticed *tree.Scope
	if w := f.watch.Load(); w != nil {
		if w.awaitSources(ctx); f.recursion != nil {
			noticed = w.noticed.Take()
		}
	}
	if !f.settled || f.recursion != nil && f.blind() != nil {
		scope = resource.Everything
	}
	if scope == resource.Everything {
		noticed = nil
	}
	f.steps, f.failures, f.settled = nil, failures{}, false
	(&walk{file: f}).start(ctx, scope, noticed)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var changes []resource.Change
	for _, step := range f.steps {
		changes = step.appendChanges(changes)
	}
	if len(changes) > 0 {
		return f.redactAll(changes, nil) // Any failures are returned once the rest has been put right.
	}
	f.settled = f.failures.count == 0
	return nil, f.redactError(f.failures.err())
}

// maxRewrites is how many files of a tree are rewritten at once, so that they share the disk's syncs.
const maxRewrites = 16

// Apply implements resource.Resource.
func (f *file) Apply(ctx context.Context, _ []resource.Change) ([]resource.Change, error) {
	var made []resource.Change
	steps := f.steps
	for f.steps = nil; len(steps) > 0; {
		if err := ctx.Err(); err != nil {
			return f.redactAll(made, err)
		}
		results := make([]resource.Result, f.countIndependent(steps))
		var others sync.WaitGroup
		for i, other := range steps[1:len(results)] {
			others.Go(func() { results[i+1].Changes, results[i+1].Err = f.perform(ctx, other) })
		}
		results[0].Changes, results[0].Err = f.perform(ctx, steps[0])
		others.Wait()
		for i, result := range results {
			made, steps[i] = append(made, result.Changes...), nil
			f.failures.add(result.Err)
		}
		steps = steps[len(results):]
	}
	f.settled = f.failures.count == 0
	return f.redactAll(made, f.failures.err())
}

// countIndependent says how many of the next steps can be taken at once.
func (f *file) countIndependent(steps []*step) (n int) {
	if f.validateCommand == "" && f.backup == (backup{}) {
		for n < min(len(steps), maxRewrites) && steps[n].action == rewrite {
			n++
		}
	}
	return max(n, 1)
}

// failures keeps the first few errors of a tree, in which one entry's failure does not stop the others.
type failures struct {
	first []error
	count int
}

func (f *failures) add(err error) {
	if err == nil {
		return
	}
	if f.count++; len(f.first) < 3 {
		f.first = append(f.first, err)
	}
}

func (f *failures) err() error {
	if more := f.count - len(f.first); more > 0 {
		return fmt.Errorf("%w\nand %d more", errors.Join(f.first...), more)
	}
	return errors.Join(f.first...)
}
